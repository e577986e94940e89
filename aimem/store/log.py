"""What went wrong in hooks, for `aimem doctor`. A hook always exits 0, so this is the only trace."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from aimem.errors import AimemError
from aimem.events import digest
from aimem.sanitizer.gate import clean
from aimem.system import files, folders

KEPT_SECONDS = 7 * 86400
_MOST = 40


class Fault(NamedTuple):
    agent: str
    problem: str
    time: float


def _folders() -> tuple[str, str]:
    """The second serves when the fault is the data folder itself."""
    return folders.data_path("logs", "faults"), os.path.join(folders.xdg("XDG_CACHE_HOME", ".cache"), "aimem", "faults")


def note(agent: str, problem: str) -> None:
    record = {"agent": clean(agent)[:40], "problem": clean(problem)[:400]}
    for folder in _folders():
        with suppress(OSError, AimemError):
            files.write_json(f"{folder}/{digest(str(record))}.json", record, durable=False)
            for path in sorted((f"{folder}/{name}" for name in folders.names(folder)), key=files.modified)[:-_MOST]:
                files.remove(path)
            return


def recent() -> list[Fault]:
    found = [
        Fault(str(record.get("agent")), str(record.get("problem")), files.modified(path))
        for path in _paths()
        if (record := files.read_json(path))
    ]
    return sorted((fault for fault in found if time.time() - fault.time < KEPT_SECONDS), key=lambda fault: fault.time)


def clear() -> None:
    for path in _paths():
        files.remove(path)


def _paths() -> list[str]:
    return [f"{folder}/{name}" for folder in _folders() if os.access(folder, os.R_OK) for name in folders.names(folder)]
