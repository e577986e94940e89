"""Syncing by itself around sessions, in a process of its own. See `aimem.commands.autosync`."""

import os
import time

from aimem import clock
from aimem.events import Json
from aimem.sync import remotes
from aimem.system import files, folders, workers


def start(project_id: str, patience: float = 0) -> None:
    """Start a sync, and wait for it up to `patience`. After a failed one, as when offline, it does not wait."""
    if remotes.load().auto and (pid := workers.start(project_id, "autosync")) and not last().get("problem"):
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline and not os.waitpid(pid, os.WNOHANG)[0]:
            time.sleep(0.02)


def last() -> Json:
    return files.read_json(folders.data_path("state", "sync", "last.json"))


def note(problem: str) -> None:
    files.write_json(
        folders.data_path("state", "sync", "last.json"), {"time": clock.now(), "problem": problem}, durable=False
    )
