"""Finding damaged files in the data folder, for `aimem doctor`. A wiki's history is mended on the spot."""

import glob
import re
from collections.abc import Iterator

from aimem.errors import AimemError
from aimem.setup.health import Problem, problem_of
from aimem.store import notices, registry
from aimem.store.registry import GLOBAL
from aimem.system import files, folders, locks
from aimem.system.file_changes import shown
from aimem.text import count
from aimem.wiki import damage, paths, repository
from aimem.wiki.git import Git

_AFTER_DELETING = {
    "places": "Checkouts are then recognised by their remotes; `aimem project relink NAME` joins any other.",
    "workstreams": "That workstream then goes on in new sessions, which are told its whole story.",
}


def problems(*, accept: bool) -> list[Problem]:
    """Find damaged wikis, state files and segments. `accept` stops reporting the ledger's present damage."""
    damaged = {path: lines for path in _below("ledger", "*/*.jsonl") if (lines := _damaged_lines(path))}
    accepted = folders.data_path("state", "accepted-damage.json")
    if accept and damaged:
        files.write_json(accepted, damaged)
    known = files.read_json(accepted)
    return [*_wikis(), *_state(), *(_in_ledger(path, n) for path, n in damaged.items() if known.get(path) != n)]


def histories_set_aside() -> list[str]:
    return [path for git in _below("wiki", "*/*/.git") for path in damage.set_aside(git.removesuffix("/.git"))]


def _below(folder: str, pattern: str) -> list[str]:
    return sorted(glob.glob(f"{glob.escape(folders.data_path(folder))}/{pattern}", recursive=True))


def _wikis() -> Iterator[Problem]:
    for project in filter(paths.exists, (*registry.all_projects(), GLOBAL)):
        try:
            with locks.held(f"{project.id}.wiki") as lock:
                was_damaged = damage.repair(Git(folder := paths.folder_of(project), lock))
            with repository.opened(project, writing=False):
                pass
        except (AimemError, OSError) as error:
            yield problem_of(AimemError(str(error)))
        else:
            if was_damaged:
                notices.withdraw(damage.notice(folder))
                yield problem_of(AimemError(damage.notice(folder)))
    for folder in (git.removesuffix("/.git") for git in _below("wiki", "*/*/.git")):
        if not paths.owner(folder):
            yield Problem(
                f"{shown(folder)}/{paths.MANIFEST} is damaged, so no project has that wiki",
                'Write {"format": 1, "project": "ID"} in it, with the id from `aimem project`.',
            )


def _state() -> Iterator[Problem]:
    for path in glob.glob(f"{glob.escape(folders.config_dir())}/*.json"):
        if files.parse_object(files.read_bytes(path)) is None:
            yield Problem(
                f"{shown(path)} is damaged", "Put it back from a backup, or delete it and set up again what it held."
            )
    for path in _below("state", "**/*.json"):
        if files.parse_object(files.read_bytes(path)) is None and files.modified(path):
            name = re.split("[/.]", path.removeprefix(folders.data_path("state") + "/"))[0]
            then = _AFTER_DELETING.get(name, "No event or page is lost with it.")
            yield Problem(f"{shown(path)} is damaged", f"Put it back from a backup, or delete it. {then}")


def _damaged_lines(path: str) -> int:
    """Count a segment's unreadable lines. A last one that a killed writer left unfinished is no damage."""
    try:
        with open(path, "rb") as file:
            first = (files.parse_object(file.readline()) or {}).get("type")
            whole = (line for line in file if b"\0" in line or (line.endswith(b"\n") and not line.endswith(b" torn\n")))
            return (first != "segment") + sum(files.parse_object(line) is None for line in whole)
    except FileNotFoundError:
        return 0
    except OSError:
        return 1


def _in_ledger(path: str, lines: int) -> Problem:
    again = ", or run `aimem reindex` and `aimem import` to read again the sessions that still have transcripts"
    return Problem(
        f"{shown(path)} is damaged: {count(lines, 'line')} cannot be read",
        f"Put it back from a backup{again if path.endswith('.events.jsonl') else ''}. "
        "`aimem doctor --clear` accepts it.",
    )
