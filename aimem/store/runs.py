"""One launch, as its launcher, its supervisor and its hooks all know it."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from aimem import clock, records
from aimem.events import Json
from aimem.system import files, folders


class Run(NamedTuple):
    id: str
    project: str
    workstream: str
    harness: str
    worktree: str
    cwd: str
    folder: str  # Private and temporary; see `aimem.store.run_folder`.
    data_dir: str
    started: str
    launcher: int
    jailed: bool = False
    child: int = 0
    session: str = ""  # At first the session that it began in, if known; once published, the one that it is in.
    reads_file: bool = False
    max_bytes: int = 0  # How much its session may be told, and so how many hooks it was given.
    walled: bool = False  # Only its harness is in the jail, as with --jail, where hooks cannot write `state/`.
    script: bool = False  # A script drives the harness.
    heartbeat: str = ""  # This and the rest are the supervisor's to publish.
    activity: str = ""
    import_lag_ms: int = -1


class Report(NamedTuple):
    """What the supervisor tells the launcher at the end of a run."""

    remarks: tuple[str, ...] = ()
    exhausted: bool = False  # The harness's quota is used up.
    refused: bool = False  # And the last turn ended on that.
    request: str = ""  # The one that it left unanswered.


def checked(stored: Json) -> Run | None:
    """A stored run, or None if it is malformed. A jailed agent can write the data folder."""
    run = records.from_json(Run, stored)
    has_safe_ids = run and re.fullmatch(r"[0-9a-f]+", run.id + run.workstream + run.project)
    return run if run and has_safe_ids and clock.normalise(run.started) else None


def publish(run: Run) -> None:
    files.write_json(_path(run.id), run._asdict(), durable=False)


def update(run_id: str, **changes: Any) -> None:
    """Change a published run's fields. Nothing depends on them, so a failed write is no fault."""
    if (run := published(run_id)) and (changed := run._replace(**changes)) != run:
        with suppress(OSError):
            publish(changed)


def withdraw(run: Run) -> None:
    files.remove(_path(run.id))


def published(run_id: str) -> Run | None:
    return checked(files.read_json(_path(run_id))) if run_id.isalnum() else None


def all_published() -> list[Run]:
    """The runs that are live, and those that died before they could withdraw."""
    names = folders.names(folder())
    return [run for name in names if (run := published(name.removesuffix(".json")))]


def folder() -> str:
    return folders.data_path("run", "live")


def _path(run_id: str) -> str:
    return f"{folder()}/{run_id}.json"
