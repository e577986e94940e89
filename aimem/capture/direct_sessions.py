"""The sessions that were started without the launcher and are not finalised yet. One small file each, in `state/`.

A file's time is the session's last sign of life.
"""

import os
import time
from typing import Any, NamedTuple

from aimem import records
from aimem.events import SessionKey, digest
from aimem.harness_profiles import HARNESSES
from aimem.system import files, folders, locks, processes

HEARTBEAT_SECONDS = 30  # During a long turn, the ledger is brought up to date this often.
IDLE_SECONDS = 3600  # After this long in silence, a session counts as over.
ANY = "*"  # Starts the id of a record that stands for whichever sessions a harness without hooks has in a folder.


class DirectSession(NamedTuple):
    harness: str
    session: str
    project: str  # Pinned at the first hook, wherever the agent goes later.
    cwd: str
    root: str
    started: float
    path: str = ""
    process: str = ""  # The agent's; see `processes.identity`.
    ended: bool = False
    wrapped_up: bool = False
    told: float = 0.0
    owed: str = ""  # The moment at which it is to be told, if its agent takes no text at the start.
    owed_for: str = ""  # Why it started; see `opening.Start.source`.
    handoff: str = ""  # Offered where no transcript can prove it. A completed turn accepts it.
    script: bool = False  # A script drives it now, so it takes no handoff and leaves none.
    follows_person: bool = False  # The script resumed it before the person's own handoff was made.

    @property
    def key(self) -> SessionKey:
        return SessionKey(self.harness, self.session)

    @property
    def seen(self) -> float:
        return files.modified(path_of(self.key))

    @property
    def is_over(self) -> bool:
        return self.ended or time.time() - self.seen > IDLE_SECONDS or processes.has_ended(self.process)


def path_of(key: SessionKey) -> str:
    return folders.data_path("state", "sessions", f"{digest(str(key))}.json")


def load(key: SessionKey) -> DirectSession | None:
    return _read(path_of(key))


def of_project(project_ids: tuple[str, ...]) -> list[DirectSession]:
    return [direct for direct in every() if direct.project in project_ids]


def every() -> list[DirectSession]:
    folder = folders.data_path("state", "sessions")
    return [direct for name in folders.names(folder) if name[0] != "." and (direct := _read(f"{folder}/{name}"))]


def of_caller() -> DirectSession | None:
    """The session whose agent started this process. The nearest, where one agent runs another."""
    above = list(filter(None, map(processes.identity, processes.ancestors())))
    live = (direct for direct in every() if direct.process in above and not direct.ended)
    return max(live, key=lambda direct: (-above.index(direct.process), direct.seen), default=None)


def update(direct: DirectSession, **changes: Any) -> DirectSession:
    """Durably change some fields of the stored record, which is `direct` if there is none yet."""
    with locks.held("sessions"):
        changed = (load(direct.key) or direct)._replace(**changes)
        routine = changed.harness in HARNESSES and not (changed.ended or changed.owed)  # For `commands.hook`.
        files.write_json(path_of(direct.key), {**changed._asdict(), "routine": routine})
    return changed


def mark_wrapped_up(direct: DirectSession, seen: float) -> None:
    """Record that the session is finalised, unless it has shown life since `seen`."""
    with locks.held("sessions"):
        if direct.seen == seen:
            files.write_json(path_of(direct.key), direct._replace(ended=True, wrapped_up=True)._asdict(), durable=False)
            os.utime(path_of(direct.key), (seen, seen))


def drop_if_finished(key: SessionKey, quiet_seconds: float) -> None:
    with locks.held("sessions"):
        if (direct := load(key)) and direct.wrapped_up and time.time() - direct.seen > quiet_seconds:
            files.remove(path_of(key))


def _read(path: str) -> DirectSession | None:
    return records.from_json(DirectSession, files.read_json(path))
