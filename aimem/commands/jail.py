import os
import shlex

from aimem.commands import parsing
from aimem.errors import AimemError
from aimem.launcher import jail_needs, jail_table
from aimem.launcher.jail_needs import Needs
from aimem.system import files, folders, jail, screen
from aimem.system.own_commands import own_command
from aimem.system.programs import which
from aimem.system.settings_files import user_file

_ALIAS_MARK = "# The name that ai-jail recognises. Written by `aimem jail`."


def main(argv: list[str]) -> None:
    parser = parsing.parser("jail", "After that, `ai-jail aimem run --yolo` works and its memory lasts.")
    parser.add_switch("--apply", "merge the table into ~/.ai-jail and create the folders")
    parser.add_switch("--ai-memory", "also answer to the command name `ai-memory`")
    args = parser.read(argv)
    if jail.is_inside():
        raise AimemError("this is inside the jail, where the real paths are hidden.\nRun `aimem jail` outside it.")
    found = jail_needs.survey()
    commands = ["aimem", *(["ai-memory"] if args.ai_memory else [])]
    alias = _alias_path() if args.ai_memory else ""
    if alias and os.path.dirname(alias) not in found.read_only:
        found.read_only.append(os.path.dirname(alias))
    print(jail_table.merged("", found, commands)[0], end="")
    screen.remark(
        "this gives a jailed agent the network, and lets it read and change:\n"
        f"- the logins and sessions of {', '.join(found.harnesses) or 'no harness (none is installed)'}\n"
        f"- the memory of every project, in {folders.data_dir()}\n"
        "`aimem run --jail` needs no table, and shows one project and one harness."
    )
    if args.apply:
        _apply(found, commands, alias)
    else:
        offer = "" if args.ai_memory else " Add --ai-memory for that command name too, which ai-jail recognises."
        screen.remark(f"nothing was changed. `aimem jail --apply` merges this into {jail_table.path()}.{offer}")
    if not which("aimem"):
        screen.remark("ai-jail picks the table by the command as typed, so `aimem` must be on your PATH. It is not.")


def _alias_path() -> str:
    path = os.path.join(folders.home(), ".local/bin/ai-memory")
    for other in filter(None, (which("ai-memory"), path if os.path.lexists(path) else None)):
        if _ALIAS_MARK not in files.read_text(other)[:200]:
            raise AimemError(f"{other} is another program, which that name would hide.\nLeave out --ai-memory.")
    return path


def _apply(found: Needs, commands: list[str], alias: str) -> None:
    """Write the table and create its folders, since ai-jail skips a map whose source is missing."""
    if os.path.exists(jail_table.path()) and not os.access(jail_table.path(), os.R_OK):
        raise AimemError(f"{jail_table.path()} cannot be read.\nMend its permissions.")
    before = files.decode(stored := files.read_bytes(jail_table.path()), jail_table.path(), keep_line_ends=True)
    text, remarks = jail_table.merged(before, found, commands)
    for folder in [path.rstrip("/") for path in found.writable if path.endswith("/")]:
        folders.make(folder)
    if not os.path.lexists(user_file()):
        files.replace(user_file(), b"")
    if alias:
        files.replace(
            alias, os.fsencode(f'#!/bin/sh\n{_ALIAS_MARK}\nexec {shlex.join(own_command())} "$@"\n'), mode=0o700
        )
    if text != before:
        files.replace_users_file(jail_table.path(), files.encode_like(stored, text))
    for remark in [*remarks, f"{jail_table.path()} is ready. Try: ai-jail aimem run --yolo"]:
        screen.remark(remark)
