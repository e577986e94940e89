"""A file that has the system start `aimem serve` at login."""

import json
import os
import plistlib
from collections.abc import Sequence

from aimem.system import folders
from aimem.system.own_commands import lasting_command


def definition(manager: str, args: Sequence[str]) -> tuple[str, str, str]:
    """The service file's path, its text, and the command that starts it."""
    command = lasting_command("--data-dir", folders.data_dir(), "serve", *args)
    variables = {name: os.environ[name] for name in ("PATH", "XDG_CONFIG_HOME", "XDG_DATA_HOME") if name in os.environ}
    if manager == "launchd":
        path = f"{folders.home()}/Library/LaunchAgents/aimem.serve.plist"
        job = {"Label": "aimem.serve", "ProgramArguments": command, "EnvironmentVariables": variables}
        return path, plistlib.dumps({**job, "KeepAlive": True}).decode(), f"launchctl load -w {path}"
    lines = [
        "[Unit]\nDescription=aimem serve\n\n[Service]",
        f"ExecStart={' '.join(map(_quoted, command)).replace('$', '$$')}",
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items()),
        "# Its first line holds the root token, which must not reach the journal.",
        "StandardOutput=null\nStandardError=journal\nRestart=on-failure\n\n[Install]\nWantedBy=default.target\n",
    ]
    path = f"{folders.xdg('XDG_CONFIG_HOME', '.config')}/systemd/user/aimem.service"
    return path, "\n".join(lines), "systemctl --user enable --now aimem"


def _quoted(word: str) -> str:
    return json.dumps(word, ensure_ascii=False).replace("%", "%%")
