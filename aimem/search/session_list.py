"""The list of sessions, newest first: those in the ledger, and those that are only in the harnesses' own stores."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from aimem import clock
from aimem.capture import discovery, glances, live
from aimem.capture.catch_up import read_project
from aimem.capture.glances import Glance, Glances
from aimem.capture.owners import Owner, Owners
from aimem.errors import Warn
from aimem.events import Json, SessionKey
from aimem.harness_profiles.base import Source
from aimem.session import Status
from aimem.store import matching, queries, registry, sessions, workstreams
from aimem.store.database import Index
from aimem.store.indexer import with_index
from aimem.store.matching import Filters
from aimem.store.registry import Project
from aimem.store.scope import Scope
from aimem.system import jail
from aimem.text import plain

_TELLING = 16  # Characters. A shorter title says too little.


class Entry(NamedTuple):
    key: SessionKey
    owner: Owner
    title: str
    started_at: str
    updated_at: str
    status: Status
    branch: str
    events: int
    is_imported: bool  # To its end.
    source: Source | None = None  # None once the harness has deleted it, or if it is another machine's.
    workstream: str = ""  # Its name.
    short_id: str = ""

    def has_words(self, words: Sequence[str]) -> bool:
        """Is each of these `plain` words in its title, harness, branch, workstream or status, or its id's start?"""
        text = plain(f"{self.title} {self.key.harness} {self.branch} {self.workstream} {self.status}") if words else ""
        return all(word in text or (len(word) > 3 and self.key.session.lower().startswith(word)) for word in words)

    def to_json(self) -> Json:
        known = {"title": self.title, "started_at": self.started_at, "updated_at": self.updated_at}
        known |= {"status": self.status, "branch": self.branch, "workstream": self.workstream}
        named = {"session": self.key.session, "harness": self.key.harness, **{k: v or None for k, v in known.items()}}
        stored = {"imported": self.is_imported, "has_transcript": self.source is not None}
        return {**named, "events": self.events, "project": self.owner.name, **stored}


def newest(here: Scope, filters: Filters, limit: int, warn: Warn, *, everywhere: bool = False) -> list[Entry]:
    """The sessions of this project or of all. A limit of 0 is none."""
    projects = registry.all_projects() if everywhere else [here.project] if here.project else []
    entries: dict[SessionKey, Entry] = {}
    read_at: dict[str, float] = {}
    for project in projects:
        stored, times = read_project(project, partial(_stored, filters=filters, limit=limit), warn)
        entries |= {entry.key: entry for entry in stored}
        read_at = read_at | times if read_at else times
    floor = sorted(entry.updated_at for entry in entries.values())[-limit:]
    owners = Owners(None if everywhere else here, (lambda _: None) if everywhere else warn)

    def with_native(cache: Glances) -> list[Entry]:
        times = read_at | cache.times(read_at, " ".join(project.id for project in projects) or "none")
        shown = {key.session: times.pop(key.session, -1) for key in entries}  # Their sources are wanted in any case.
        found = discovery.changed(here.checkout.root or None, times, warn)
        oldest = clock.to_seconds(floor[0]) if limit and len(floor) == limit else -1
        cache.note(one for one in found if one.updated > shown.get(one.session, -1) and one.updated >= oldest)
        sources = {source.key: source for source in found}
        listed = {key: entry._replace(source=sources.get(key)) for key, entry in entries.items()}
        if filters.workstream is None and not jail.is_walled():  # Nothing can import those in a jail.
            listed |= {entry.key: entry for entry in _unread(cache, read_at, owners, filters, floor[:], limit)}
        return sorted(listed.values(), key=lambda entry: entry.updated_at, reverse=True)[: limit or None]

    return _placed(glances.using(with_native, warn))


def _stored(index: Index, filters: Filters, limit: int) -> tuple[list[Entry], dict[str, float]]:
    entries, lines = [], workstreams.all_workstreams(index.project)
    for row in matching.newest_sessions(index, filters, limit):
        summary, branch = sessions.summary(index, row, None), sessions.branch(index, row)
        title = summary.title or summary.last_reply
        if len(title) < _TELLING and (line := workstreams.holding(lines, row.key)):
            title += _after(index, [*takewhile(row.key.__ne__, line.links)])
        entry = Entry(row.key, index.project, title, row.first, row.last, summary.status, branch, row.events, True)
        entries.append(entry._replace(short_id=queries.short_id(index, row.key.session)))
    return entries, queries.read_times(index)


def _after(index: Index, earlier: Sequence[SessionKey]) -> str:
    """What to add to a title such as "go on": the last that says more, of the sessions before it."""
    rows = filter(None, (queries.session(index, key) for key in reversed(earlier)))
    titles = (sessions.summary(index, row, None).title for row in rows if row.events)
    return next((f", after “{title}”" for title in titles if len(title) >= _TELLING), "")


def _unread(
    cache: Glances, read_at: Mapping[str, float], owners: Owners, filters: Filters, floor: list[str], limit: int
) -> Iterator[Entry]:
    """The sessions with more than the ledger has, until none that is left can be newer than the `limit` in `floor`."""
    for seen in cache.newest_first():
        if limit and len(floor) == limit and seen.bound < clock.to_seconds(floor[0]):
            break
        if filters.harness not in ("", seen.source.harness) or seen.source.updated <= read_at.get(
            seen.source.session, -1
        ):
            continue
        if owner := owners.of(source := owners.settled(seen.source)):
            glance = cache.of(seen._replace(source=source), owner if isinstance(owner, Project) else None)
            if glance and _passes(glance, filters):
                if source.session not in read_at:  # Else it may be in the floor already.
                    (heapq.heappushpop if len(floor) == limit else heapq.heappush)(floor, glance.last)
                start = source.session[: queries.SHORT_SESSION]
                yield Entry(source.key, owner, *glance[:-1], is_imported=False, source=source, short_id=start)


def _passes(glance: Glance, filters: Filters) -> bool:
    is_timely = glance.last >= filters.since and glance.first < (filters.until or "A")
    return is_timely and (not filters.file or any(matching.is_file(path, filters.file) for path in glance.files))


def _placed(entries: Sequence[Entry]) -> list[Entry]:
    """The entries with their workstreams, whether they are active, and the start of each id that tells it apart."""
    placed = {entry.key: entry for entry in entries}
    for project in {entry.owner for entry in entries if isinstance(entry.owner, Project)}:
        own = [entry.key for entry in entries if entry.owner == project]
        unnamed = [key for key in own if not placed[key].is_imported]
        short = with_index(project, partial(_short_ids, keys=unnamed)) if unnamed else {}
        lines, active = workstreams.all_workstreams(project), live.in_progress(project)
        for key in own:
            line, status = workstreams.holding(lines, key), "active" if key in active else placed[key].status
            placed[key] = placed[key]._replace(
                workstream=line.name if line else "", status=status, short_id=short.get(key, placed[key].short_id)
            )
    shared = Counter(entry.short_id for entry in placed.values())
    return [
        entry._replace(short_id=entry.key.session) if shared[entry.short_id] > 1 else entry for entry in placed.values()
    ]


def _short_ids(index: Index, keys: Sequence[SessionKey]) -> dict[SessionKey, str]:
    return {key: queries.short_id(index, key.session) for key in keys}
