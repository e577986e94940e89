"""Crush: one SQLite database a project. It has no hooks, so the delta goes in as a context file, read at exec."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from aimem.errors import AimemError
from aimem.events import Json, digest
from aimem.harness_profiles import arguments, base, crush_store, database, jail_state, scripted
from aimem.harness_profiles.base import Intent, Launch, Plan, Process, Profile, Reading, Source, Unreadable, Usage
from aimem.shapes import mapping, number, sequence, string, total
from aimem.store import worktrees
from aimem.system import files, folders, processes

if TYPE_CHECKING:
    from aimem.harness_profiles.agent import Agent
    from aimem.harness_profiles.jail_state import State
_VALUED = "-c --cwd -D --data-dir -s --session -m --model --small-model -H --host"
_UTILITIES = "completion dirs help login logout logs models projects stats update-providers schema server session"
_NO_RESUME = (
    "this Crush cannot resume a session from the command line (0.51 and later can). It starts a new one and is told "
    "the whole story; ctrl+s opens the old one."
)
_AMBIGUOUS = (
    "another Crush used this project's database during the run, so aimem did not guess which session was this one's. "
    "Take it in with `aimem run --adopt crush`."
)


class Crush(Profile):
    name = "crush"
    title = "Crush"
    variables = ("CRUSH_GLOBAL_CONFIG", "CRUSH_GLOBAL_DATA", "CRUSH_DISABLE_*", *jail_state.PROVIDER_KEYS)

    def intent(self, args: Sequence[str]) -> Intent:
        given = arguments.scan(args, _VALUED)
        unmanaged = given.word(0) in _UTILITIES.split() or given.has("-h --help -v --version")
        selects = given.has("-s --session -C --continue")
        return Intent(not unmanaged, selects, given.word(0) == "run", given.value("-c --cwd"))

    def script_subject(self, args: Sequence[str]) -> str:
        words = [word for _, word in arguments.scan(args, _VALUED).words[1:]]
        return _last_paragraph(" ".join([*words, *(args[args.index("--") + 1 :] if "--" in args else [])]))

    def with_prompt(self, args: Sequence[str], prompt: str) -> list[str]:
        return [*([] if self.intent(args).headless else ["run", "--quiet"]), *args, "--", prompt]

    def plan(self, launch: Launch) -> Plan:
        given = arguments.scan(launch.args, _VALUED)
        headless = given.word(0) == "run"
        session = launch.resume.session if launch.resume and self.can_resume(launch.executable) else ""
        own = ["--session", session] if session else []
        if launch.yolo and not headless:
            own.append("--yolo")  # `run` approves everything, and refuses the flag.
        split = given.words[0][0] + 1 if headless else 0
        cwd = os.path.join(launch.cwd, given.value("-c --cwd"))
        path = _database(cwd, given.value("-D --data-dir"), launch.executable)
        memo = {"database": path, "rows": crush_store.last_row(path)}
        if headless:
            memo["prompt"] = " ".join(launch.args[-1:] if "--" in launch.args else [w for _, w in given.words[1:]])
            scripted.note(self.name, self.script_subject(launch.args), time.time(), script=True)  # No hook will.
        remarks = [_NO_RESUME] if launch.resume and not session else []
        args = [*launch.args[:split], *own, *launch.args[split:]]
        return Plan(args, {"CRUSH_GLOBAL_CONFIG": _write_config(launch)}, session, "", remarks, memo, reads_file=True)

    def agent(self) -> "Agent":
        from aimem.harness_profiles.agent import Agent, Mcp

        config = f"{_config_folder()}/crush.json"
        mcp = Mcp(config, "mcp", {"type": "stdio"}, allow=(config, ("permissions", "allowed_tools"), "mcp_aimem_{}"))
        return Agent(self.name, self.title, ("crush", config), mcp, skills=f"{_config_folder()}/skills")

    def can_resume(self, executable: str) -> bool:
        return "--session" in _printed(executable, "--help")

    def probe(self, process: Process) -> Source | str | None:
        """Guess the session, since the store names no process: a headless turn by its prompt, a TUI by being alone."""
        path = process.memo["database"]
        prompt = process.memo.get("prompt")
        if not os.path.exists(path):
            return None
        select = (
            "SELECT m.rowid, m.session_id, m.parts FROM messages m JOIN sessions s ON s.id = m.session_id "
            "WHERE m.rowid > ? AND m.role = 'user' AND coalesce(s.parent_session_id, '') = '' ORDER BY m.rowid"
        )
        rows = database.query(path, lambda connection: connection.execute(select, [process.memo["rows"]]).fetchall())
        if not rows:
            return None
        if prompt:
            rows = [
                row
                for row in rows
                if crush_store.text_of(crush_store.parts_of(row[2])).rstrip().endswith(prompt.rstrip())
            ]
        else:
            process.memo["rows"] = rows[-1][0]
        sessions = {row[1] for row in rows}
        if len(sessions) > 1 or (not prompt and _is_shared(path, process.pid)):
            return _AMBIGUOUS
        return self.locate(sessions.pop(), path) if sessions else None

    def discover(self, cwd: str | None) -> Iterator[Source | Unreadable]:
        """List the sessions of each known database. They belong to the folder whose database they are in."""
        listed = files.read_json(os.path.join(_data_folder(), "projects.json")).get("projects")
        places = (
            (string(entry.get("path")), string(entry.get("data_dir"))) for entry in map(mapping, sequence(listed))
        )
        stores = {os.path.join(folder, data, "crush.db"): folder for folder, data in places}
        if cwd:
            stores.setdefault(_database(cwd, ""), cwd)
        for path, folder in {os.path.realpath(path): folder for path, folder in stores.items()}.items():
            try:
                yield from crush_store.sessions(path, folder, None)
            except Unreadable as fault:
                yield fault

    def locate(self, session: str, hint: str) -> Source | None:
        known = (found for found in self.discover(None) if isinstance(found, Source) and found.session == session)
        return next(iter(crush_store.sessions(hint, "", session)), None) or next(known, None)

    def read(self, source: Source, position: Json, *, final: bool) -> Reading:
        written = max(map(files.modified, source.paths))
        found = database.query(
            source.paths[0], lambda db: crush_store.read(db, source.session, position, final, written)
        )
        title = database.query(source.paths[0], lambda db: crush_store.title(db, source.session))
        return scripted.mark(source, position, base.titled(found, position, source, title), _last_paragraph)

    def usage(self, source: Source, folder: str) -> Usage:
        """Read usage. The token columns are overwritten at each step, so their sum is the context in use.

        A title that arrives after a step adds its own tokens to them, until the next step. A summary clears the first.
        """
        select = "SELECT prompt_tokens, completion_tokens, cost FROM sessions WHERE id = ?"
        row = database.query(source.paths[0], lambda db: db.execute(select, [source.session]).fetchone())
        return (
            Usage(context_tokens=total(row[0]) and total(row[0], row[1]), cost_usd=number(row[2])) if row else Usage()
        )

    def jail_state(self) -> "State":
        """It writes the settings that it keeps in its data folder, so those stay writable."""
        return jail_state.whole(_data_folder()) | jail_state.parted(_config_folder(), "", "*")


def _last_paragraph(prompt: str) -> str:
    """A prompt's last paragraph: the same on the command line as in the store, where piped input comes first."""
    return prompt.strip().rpartition("\n\n")[2].strip()


def _data_folder() -> str:
    return os.environ.get("CRUSH_GLOBAL_DATA") or os.path.join(folders.xdg("XDG_DATA_HOME", ".local/share"), "crush")


def _config_folder() -> str:
    return os.environ.get("CRUSH_GLOBAL_CONFIG") or os.path.join(folders.xdg("XDG_CONFIG_HOME", ".config"), "crush")


def _printed(executable: str, flag: str) -> str:
    """What the program prints for a flag. That is remembered until the program changes."""
    status = os.stat(executable)
    cache = folders.data_path("index", f"crush-{digest(f'{executable}:{status.st_size}:{status.st_mtime_ns}')}.json")
    if flag not in (known := files.read_json(cache)):
        import subprocess

        with suppress(subprocess.TimeoutExpired, OSError):
            done = subprocess.run([executable, flag], stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
            known[flag] = (done.stdout + done.stderr).decode(errors="replace")
            files.write_json(cache, known, durable=False)
    return string(known.get(flag))


def _database(cwd: str, chosen: str, executable: str = "") -> str:
    cwd = os.path.realpath(cwd)
    for config in (f"{cwd}/.crush.json", f"{cwd}/crush.json", f"{_config_folder()}/crush.json"):
        chosen = chosen or string(mapping(files.read_json(config).get("options")).get("data_directory"))
    return os.path.realpath(os.path.join(cwd, os.path.expanduser(chosen or _nearest(cwd, executable)), "crush.db"))


def _nearest(cwd: str, executable: str) -> str:
    """The nearest `.crush`. From 0.68, Crush looks no higher than the git root, or outside git than the folder."""
    folder = cwd
    while folder != "/" and not os.path.isdir(f"{folder}/.crush"):
        folder = os.path.dirname(folder)
    if folder != "/" and not folders.is_within(folder, worktrees.top_of(cwd)):
        version = re.search(r"(\d+)\.(\d+)", _printed(executable, "--version") if executable else "")
        folder = folder if version and (int(version[1]), int(version[2])) < (0, 68) else "/"
    return f"{cwd if folder == '/' else folder}/.crush"


def _write_config(launch: Launch) -> str:
    """Mirror the user's global folder, which the variable replaces, with our context path and server added."""
    original = _config_folder()
    mirror = folders.make(os.path.join(launch.folder, "config", "crush"))
    config = files.parse_object(files.read_bytes(f"{original}/crush.json").strip() or "{}")
    if config is None:
        raise AimemError(f"{original}/crush.json is not valid JSON, so aimem cannot add to it.\nMend that file.")
    options = mapping(config.get("options"))
    paths = [path for path in sequence(options.get("context_paths")) if "/aimem-run-" not in str(path)]
    config["options"] = {**options, "context_paths": [*paths, launch.context_file]}
    config["mcp"] = {**mapping(config.get("mcp")), "aimem": {"type": "stdio", **launch.mcp_server}}
    permissions = mapping(config.get("permissions"))
    allowed = [*sequence(permissions.get("allowed_tools")), *(f"mcp_aimem_{tool}" for tool in launch.approved_tools)]
    config["permissions"] = {**permissions, "allowed_tools": allowed}
    files.write_json(f"{mirror}/crush.json", config, durable=False)
    for name in [*folders.names(original), "../AGENTS.md"]:
        if name != "crush.json" and os.path.exists(f"{original}/{name}"):
            os.symlink(os.path.abspath(f"{original}/{name}"), f"{mirror}/{name}")
    return mirror


def _is_shared(path: str, pid: int) -> bool:
    """Does another Crush have the database open?"""
    using = [other for other in processes.named("crush") if path in processes.open_files(other)]
    own = next((member for member in processes.family(pid) if member in using), None)  # Below any wrapper or jail.
    return any(other != own for other in using)


PROFILE = Crush()
