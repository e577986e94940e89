"""What a listing shows of sessions that are not imported, or have grown since. Nothing enters the ledger.

Reading a transcript is slow, so what was found is kept in `index/`, sanitized, until its file changes or a forget.
"""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import NamedTuple, TypeVar

from aimem import clock
from aimem.capture import discovery
from aimem.capture.catch_up import locate
from aimem.errors import AimemError, Warn
from aimem.events import LABELS, Event, Json, event_from_json
from aimem.harness_profiles import jsonl
from aimem.harness_profiles.base import Source, Unreadable
from aimem.sanitizer.gate import clean
from aimem.session import Status, fold
from aimem.store.bindings import Binding
from aimem.store.database import Index
from aimem.store.indexer import with_index
from aimem.store.notes import Cursor
from aimem.store.registry import Project
from aimem.system import files, folders

T = TypeVar("T")

_MOST_FILES = 500


class Glance(NamedTuple):
    title: str
    first: str
    last: str
    status: Status
    branch: str
    events: int
    files: list[str]


class Seen(NamedTuple):
    name: str  # Its session's id, as its file's name gives that.
    source: Source  # Described.
    bound: float  # Its last event is no later.
    glance: Glance | None  # None until it has been read.


_SCHEMA = """
CREATE TABLE IF NOT EXISTS seen (
    name TEXT PRIMARY KEY, updated REAL, bound REAL, source TEXT, glance TEXT, stored_in TEXT
);
CREATE INDEX IF NOT EXISTS by_bound ON seen (bound, name);
CREATE INDEX IF NOT EXISTS times ON seen (stored_in, name, updated);
"""


def path() -> str:
    return folders.data_path("index", "glances.1.sqlite")


def using(job: Callable[["Glances"], T], warn: Warn) -> T:
    """Run `job` with the cache. Where that is damaged, locked or cannot be written, with an empty one in memory."""
    try:
        folders.make(os.path.dirname(path()))
        os.close(os.open(path(), os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600))
        with closing(sqlite3.connect(path(), timeout=2)) as db, db:
            return job(Glances(db, warn))
    except (sqlite3.Error, OSError, AimemError, ValueError, TypeError) as error:
        if not isinstance(error, sqlite3.OperationalError | OSError | AimemError):
            files.remove(path())
        return job(Glances(sqlite3.connect(":memory:"), warn))


class Glances:
    def __init__(self, db: sqlite3.Connection, warn: Warn) -> None:
        self._db, self._warn = db, warn
        db.executescript(_SCHEMA)

    def times(self, read_at: Mapping[str, float], scope: str) -> dict[str, float]:
        """The `updated` that each source had when it was noted, but for those that the ledger has read since.

        `scope` names whose ledger that is, so that its sessions need not be loaded twice the next time.
        """
        noted = dict(self._db.execute("SELECT name, updated FROM seen WHERE stored_in < ?1 OR stored_in > ?1", [scope]))
        if stored := [name for name in noted.keys() & read_at.keys() if noted[name] <= read_at[name]]:
            update = "UPDATE seen SET stored_in = ?, glance = NULL WHERE name IN (SELECT value FROM json_each(?))"
            self._write(update, scope, json.dumps(stored))
            for name in stored:
                del noted[name]
        return noted

    def note(self, sources: Iterable[Source]) -> None:
        """Note where and when these sessions worked, which is quick."""
        rows = []
        for found in sources:
            source = discovery.describe(found, self._warn)
            text = source and json.dumps(source._replace(remote=clean(source.remote)))
            rows.append((found.session, found.updated, _bound(source) if source else None, text))
        self._db.executemany("INSERT OR REPLACE INTO seen VALUES (?, ?, ?, ?, NULL, '')", rows)
        self._db.commit()

    def newest_first(self) -> Iterator[Seen]:
        after: Sequence[object] = (float("inf"), "")
        select = "SELECT bound, name, source, glance FROM seen WHERE (bound, name) < (?, ?) ORDER BY 1 DESC, 2 DESC"
        while rows := self._db.execute(f"{select} LIMIT 100", after).fetchall():
            after = rows[-1][:2]
            for bound, name, source, glance in rows:
                harness, session, paths, *rest = json.loads(source)
                yield Seen(
                    name, Source(harness, session, tuple(paths), *rest), bound, glance and Glance(*json.loads(glance))
                )

    def of(self, seen: Seen, project: Project | None) -> Glance | None:
        """A glance at a session. None if it has been deleted, or nothing in it is to be shown."""
        source = seen.source
        is_there = (
            os.path.exists(source.paths[0])
            if _is_lines(source)
            else any(locate([Binding(*source.key, source.paths[0])], self._warn))
        )
        if not is_there:
            self._write("DELETE FROM seen WHERE name = ?", seen.name)
            return None
        if seen.glance is None and (glance := _glance(source, project, self._warn)):
            self._write("UPDATE seen SET glance = ? WHERE name = ?", json.dumps(glance), seen.name)
            return glance
        if seen.glance is None:
            self._write("UPDATE seen SET bound = NULL WHERE name = ?", seen.name)
        return seen.glance

    def _write(self, statement: str, *values: object) -> None:
        self._db.execute("PRAGMA synchronous = OFF")
        self._db.execute(statement, values)
        self._db.commit()


def _is_lines(source: Source) -> bool:
    return source.paths[-1].endswith(".jsonl")


def _bound(source: Source) -> float:
    """The time of its last record, where that is at hand. A store that was copied has later times on its files."""
    with suppress(Unreadable):
        for record in jsonl.newest_first(source.paths[-1], b'"timestamp"', 1 << 16) if _is_lines(source) else ():
            if last := clock.moment(record.get("timestamp")):
                return last
    return source.updated


def read(source: Source, project: Project | None, warn: Warn) -> list[Event]:
    """The events and labels that an import would store of a described source."""
    from aimem.capture import pipeline
    from aimem.capture.admission import Admission

    def job(index: Index | None) -> list[Event]:
        events: dict[str, Json] = {}
        for batch in pipeline.batches(source, Cursor(), pipeline.sanitizer_for(source.cwd, warn, source.came_from)):
            originals = pipeline.originals_of(index, batch)
            admitted = pipeline.admitted(Admission(index), batch) if index else batch.events
            events |= {one.id: json.loads(one.record.line) for one in admitted if one.copy_of not in originals}
        return list(filter(None, map(event_from_json, events.values())))

    try:
        return with_index(project, job) if project else job(None)
    except Unreadable as fault:
        warn(str(fault))
        return []


def _glance(source: Source, project: Project | None, warn: Warn) -> Glance | None:
    found = read(source, project, warn)
    labels = {str(event.note): event.text for event in found if event.note in LABELS}
    session = fold([event for event in found if event.note not in LABELS], "", labels)
    if not session.work:
        return None
    touched = list(dict.fromkeys(path for event in session.events for path in event.files))[:_MOST_FILES]
    first, last = session.events[0].time, session.events[-1].time
    return Glance(session.title, first, last, session.status, session.branch, len(session.events), touched)
