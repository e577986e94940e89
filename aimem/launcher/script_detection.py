"""Whether a person or a script drives the agent that called a hook, or that started our MCP server."""

import os
import time

from aimem import harness_profiles
from aimem.capture import direct_sessions
from aimem.events import Json, SessionKey
from aimem.harness_profiles import HARNESSES, arguments, scripted
from aimem.harness_profiles.base import Caller
from aimem.system import processes

_SERVING = "--acp --experimental-acp --server --stdio --headless"
_INTERPRETERS = ("node", "bun", "deno", "python")
_ENTRY_FILES = ("cli.js", "index.js", "main.mjs")


def observe(key: SessionKey, pid: int, given: Json) -> bool:
    """Find out whether a script drives the agent at `pid`, and if so have the import mark its prompt."""
    caller = Caller(_arguments(key.harness, pid), processes.is_on_terminal(pid), given)
    if key.harness not in HARNESSES:
        return _is_script(key.harness, caller)
    profile = harness_profiles.get(key.harness)
    script = given.get("headless") is True or profile.is_script(caller)
    began = processes.began(pid) or time.time()
    if not key.session.startswith(direct_sessions.ANY):
        scripted.note(*key, began, script=script)
    elif script and caller.args:
        scripted.note(key.harness, profile.script_subject(caller.args), began, script=True)
    return script


def _is_script(agent: str, caller: Caller) -> bool:
    """Does a script drive this agent, which has no profile? An editor has it serve a protocol or a stream."""
    if caller.args is None:
        return False
    given = arguments.scan(caller.args, "--input-format")
    if given.has(_SERVING) or given.value("--input-format") == "stream-json":
        return False
    return given.has("-p --prompt --print")


def _arguments(agent: str, pid: int) -> list[str] | None:
    """The process's arguments, or None if it is not that agent: another program's `-p` means something else."""
    words = processes.command_line(pid)
    if words and os.path.basename(words[0]).startswith(_INTERPRETERS):
        words = words[next((at for at, word in enumerate(words) if at and not word.startswith("-")), 0) :]
    folder, name = os.path.split(words[0]) if words else ("", "")
    return words[1:] if name.startswith(agent) or (name in _ENTRY_FILES and agent in folder) else None
