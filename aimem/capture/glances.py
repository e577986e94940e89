"""What a listing shows of sessions that are not imported, or have grown since. Nothing enters the ledger.

Reading a transcript is slow, so what was found is kept in `index/`, sanitized, until its file changes or a forget.
"""

import json
from collections.abc import Container
from contextlib import suppress
from typing import NamedTuple

from aimem.capture import discovery
from aimem.errors import AimemError, Warn
from aimem.events import LABELS, Event, Json, event_from_json
from aimem.harness_profiles.base import Source, Unreadable
from aimem.session import Status, fold
from aimem.store.database import Index
from aimem.store.indexer import with_index
from aimem.store.notes import Cursor
from aimem.store.registry import Project
from aimem.system import files, folders

_MOST_FILES = 500


class Glance(NamedTuple):
    title: str
    first: str
    last: str
    status: Status
    branch: str
    events: int
    files: list[str]


def path() -> str:
    return folders.data_path("index", "glances.1.json")


class Glances:
    """The cache. For each source it has `updated`, what `describe` found, and perhaps a `Glance`."""

    def __init__(self, warn: Warn) -> None:
        self._known: Json = files.read_json(path())
        self._warn, self._is_changed = warn, False

    def described(self, source: Source) -> Source | None:
        name = f"{source.harness}:{source.paths[0]}:{source.session}"
        match self._known.get(name):
            case [source.updated, [str(session), str(cwd), str(remote), str(came_from)], _]:
                return Source(source.harness, session, source.paths, source.updated, cwd, remote, came_from)
            case [source.updated, None, _]:
                return None
        from aimem.sanitizer.gate import clean

        found = discovery.describe(source, self._warn)
        place = found and [found.session, found.cwd, clean(found.remote), found.came_from]
        self._known[name], self._is_changed = [source.updated, place, None], True
        return found

    def of(self, found: Source, described: Source, project: Project | None) -> Glance | None:
        """A glance at a source that was `described`. None if nothing in it is to be shown."""
        entry = self._known[f"{found.harness}:{found.paths[0]}:{found.session}"]
        if not isinstance(entry[2], list) or len(entry[2]) not in (0, len(Glance._fields)):
            entry[2], self._is_changed = list(_glance(described, project, self._warn) or ()), True
        return Glance(*entry[2]) if entry[2] else None

    def save(self, existing: Container[str]) -> None:
        """Keep what is known of the sources whose first paths are `existing`."""
        if self._is_changed:
            kept = {
                name: one for name, one in self._known.items() if name.partition(":")[2].rpartition(":")[0] in existing
            }
            with suppress(OSError, AimemError):  # A sandbox may not let it be written.
                files.write_json(path(), kept, durable=False)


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
