"""The checks behind `aimem doctor`. Each fault comes with its remedy."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from difflib import get_close_matches
from typing import NamedTuple

from aimem import clock
from aimem.errors import AimemError
from aimem.events import Json
from aimem.harness_profiles.agent import Agent
from aimem.learning import llm_settings
from aimem.sanitizer import paths
from aimem.search.vector_upkeep import NO_EXTRA
from aimem.setup import wiring
from aimem.setup.wiring import Part
from aimem.store import database, log, queries, registry, scope
from aimem.store.indexer import with_index
from aimem.sync import background, remotes
from aimem.system import files, folders, settings
from aimem.system.file_changes import shown
from aimem.system.own_commands import lasting_command
from aimem.system.programs import which
from aimem.system.settings_files import SettingsError, read_toml, respelled, user_file

_RIVALS = r"claude-mem\b|\bai-memory\b|\bdeja(?:-vu)?\b|\bmem0\b|supermemory|agentmemory|mempalace"
_TABLES = ("capture", "briefing", "recall", "llm", "embeddings", "dream")
_LOW_BYTES = 200 << 20


class Problem(NamedTuple):
    problem: str
    remedy: str


def state(agent: Agent, part: Part) -> str | None:
    """Whether a part is `wired`, `outdated` or `no`. None if the agent has no such part. Raises for a bad file."""
    if not (edits := wiring.edits(agent, part)):
        return None
    if not wiring.installing(edits).verbs():
        return "wired"
    return "outdated" if wiring.removing(edits).verbs() else "no"


def wiring_states(agent: Agent) -> tuple[Json, list[Problem]]:
    states: Json = {}
    problems = []
    for part in wiring.PARTS:
        try:
            states[part] = state(agent, part)
        except AimemError as error:
            states[part] = "unreadable"
            problems.append(problem_of(error))
    if stale := [part for part in ("hooks", "mcp") if states[part] == "outdated"]:
        problem = (
            f"{agent.title}'s {' and '.join(stale)} wiring is incomplete, not trusted, or runs another copy of aimem"
        )
        problems.append(Problem(problem, f"Run `aimem setup --agent {agent.name}`."))
    if states["hooks"] == "wired" and re.search(
        r'"disableAllHooks"\s*:\s*true', files.read_text(agent.hooks.file if agent.hooks else "")
    ):
        problems.append(Problem(f"{agent.title} has all hooks turned off", "Take disableAllHooks out of its settings."))
    return states, problems


def rivals(agent: Agent) -> list[str]:
    """Other memory tools in the files where hooks and plugins are."""
    paths = [edit.path for edit in wiring.edits(agent, "hooks")]
    plugins = [os.path.dirname(path) for path in paths if path.endswith(".js")]
    paths += [f"{folder}/{name}" for folder in plugins for name in folders.names(folder)]
    texts = (re.sub(r'"[^"]*"\s*:\s*false', "", f"{os.path.basename(path)} {files.read_text(path)}") for path in paths)
    return sorted({name for text in texts for name in re.findall(_RIVALS, text)})


def captures() -> tuple[dict[str, str], list[Problem]]:
    """For each agent, the time of its newest stored event."""
    times, problems = list[tuple[str, str]](), []
    for project in registry.all_projects():
        try:
            if _is_locked(path := database.path_of(project)):
                remedy = "Resume or end the program that has it open, or delete it: the index is rebuilt."
                problems.append(Problem(f"the index {shown(path)} is locked", remedy))
            else:
                times += with_index(project, queries.last_times).items()
        except AimemError as error:
            problems.append(problem_of(error))
    return dict(sorted(times)), problems


def _is_locked(path: str) -> bool:
    try:
        if os.access(path, os.W_OK):
            with closing(sqlite3.connect(path, timeout=3, isolation_level=None)) as db:
                db.execute("BEGIN IMMEDIATE")
    except sqlite3.Error as error:
        return error.sqlite_errorname.startswith("SQLITE_BUSY")
    return False


def probe() -> tuple[float | None, list[Problem]]:
    """Store a prompt through the real hook command and search for it, in a scratch folder inside the data folder."""
    began = time.monotonic()
    word = f"probe{os.urandom(4).hex()}"
    unwritable = [path for path in _places() if os.path.exists(path) and not os.access(path, os.W_OK)]
    try:
        if unwritable:
            raise PermissionError(0, "it is read-only", unwritable[0])
        with tempfile.TemporaryDirectory(prefix="probe-", dir=folders.make(folders.data_path("run"))) as scratch:
            environment = {"HOME": scratch, "AIMEM_DATA_DIR": scratch, "PATH": os.environ.get("PATH", "")}
            payload = json.dumps({"session_id": "probe", "cwd": scratch, "prompt": word})
            for args in (("hook", "--agent", "cursor", "--event", "beforeSubmitPrompt"), ("search", word)):
                command = lasting_command(*args)
                done = subprocess.run(
                    command, input=payload, cwd=scratch, env=environment, capture_output=True, text=True
                )
    except OSError as error:
        remedy = "Make it writable, or choose another data folder with AIMEM_DATA_DIR."
        return None, [Problem(f"cannot write {shown(error.filename or folders.data_dir())}: {error.strerror}", remedy)]
    except AimemError as error:
        return None, [problem_of(error)]
    if word not in done.stdout:
        said = done.stderr.strip()[-200:]
        return None, [
            Problem(f"a probe was not found again ({said})", "Check the free space, then install aimem again.")
        ]
    return time.monotonic() - began, []


def _places() -> list[str]:
    ledgers = [folders.data_path("ledger", name) for name in folders.names(folders.data_path("ledger"))]
    parts = [folders.data_path(name) for name in ("ledger", "state", "index", "wiki", "run")]
    return [folders.data_dir(), *parts, *ledgers]


def disk() -> tuple[Json, list[Problem]]:
    used = {name: _size(folders.data_path(name)) for name in ("ledger", "wiki", "index", "logs")}
    free = shutil.disk_usage(folders.data_dir()).free if os.path.isdir(folders.data_dir()) else None
    full = Problem("the data folder's disk is nearly full", "Free some space. Deleting index/ loses nothing.")
    return {**used, "free": free}, ([full] if free is not None and free < _LOW_BYTES else [])


def _size(folder: str) -> int:
    paths = (f"{parent}/{leaf}" for parent, _, leaves in os.walk(folder) for leaf in leaves)
    return sum(os.lstat(path).st_size for path in paths if os.path.lexists(path))


def check_settings() -> None:
    """Read all settings, and raise for the first that is wrong."""
    here = scope.current().checkout
    paths.from_settings(here.root, here.markers)
    settings.briefing(here.markers)
    settings.delta(here.markers)
    for read in (llm_settings.llm, settings.embeddings, settings.dream):
        read()
    for name in respelled(read_toml(user_file())).keys() - set(_TABLES):
        if meant := get_close_matches(name, _TABLES, 1, 0.75):
            raise SettingsError(user_file(), f"there is no table [{name}]; did you mean [{meant[0]}]?")


def surroundings() -> Iterator[Problem]:
    if not which("git"):
        yield Problem("git is not on PATH, and the wiki needs it", "Install git.")
    try:
        check_settings()
        if (chosen := settings.embeddings()).model:
            from aimem.search import embeddings

            embeddings.load(chosen)
    except (AimemError, ImportError) as error:
        yield problem_of(error if isinstance(error, AimemError) else AimemError(NO_EXTRA))
    if any(remotes.load()[:2]) and (problem := background.last().get("problem")):
        yield problem_of(AimemError(problem))
    for fault in log.recent_faults():
        problem, _, remedy = fault.event.partition("\n")
        remedy = remedy or "If it comes back, run `aimem setup` again."
        yield Problem(
            f"{fault.agent}, {clock.age(fault.timestamp)}: {problem.rstrip('.')}",
            f"{remedy} `aimem doctor --clear` forgets this.",
        )


def problem_of(error: AimemError) -> Problem:
    problem, _, remedy = str(error).partition("\n")
    return Problem(problem.rstrip("."), remedy)
