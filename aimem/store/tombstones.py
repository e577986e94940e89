"""What has been forgotten. A tombstone holds ids and times, never text. The index and every import apply them first."""

from collections.abc import Sequence
from typing import NamedTuple

from aimem import records
from aimem.events import Json
from aimem.shapes import sequence
from aimem.store import merges, segments
from aimem.system import files, folders

FORGETTABLE = ("event", "label", "handoff")  # The types of record that hold text.


class Tombstone(NamedTuple):
    """The record of one forget."""

    by: str = ""  # What was named: a message, session, page, date, project or text.
    projects: tuple[str, ...] = ()  # The ids of the project that it was made in.
    ids: tuple[str, ...] = ()  # Of events and handoffs.
    page: str = ""
    page_ids: tuple[str, ...] = ()
    session: str = ""  # With `start` and `end`, a `Span`.
    start: str = ""
    end: str = ""
    so_far: bool = False
    who: str = ""  # This and `pages`, a count, are for the audit.
    pages: int = 0
    time: str = ""
    reading: int = 1  # The `READING` with which native stores were searched for `ids`.
    reported: Json = {}  # By session, the last `seq` among forgotten events that came from hooks.
    type: str = "tombstone"


class Span(NamedTuple):
    session: str  # Empty for all.
    start: str
    end: str
    is_whole_project: bool
    is_open: bool  # Its end only stands for "so far", or it speaks for a part of the project.
    spared: frozenset[str]  # The ids that a later merge brought in.


class Tombstones(NamedTuple):
    ids: frozenset[str]  # Of events, handoffs and pages.
    spans: tuple[Span, ...]

    @property
    def wiped(self) -> str:
        """When the whole project was last forgotten."""
        return max((span.end for span in self.spans if span.is_whole_project and not span.spared), default="")

    def spans_over(self, session: object, time: object, after: object = "") -> list[Span]:
        spans = (span for span in self.spans if span.session in ("", session))
        return [span for span in spans if span.start <= str(time) < span.end and str(after) < span.end]

    def cover_record(self, record: Json) -> bool:
        kind, time, after = record.get("type"), record.get("time"), record.get("after", "")
        if kind in ("workstream", "link"):
            return any(span.is_whole_project for span in self.spans_over("", time, after))
        return kind in FORGETTABLE and (
            str(record.get("id")) in self.ids or bool(self.spans_over(record.get("session"), time, after))
        )

    def in_ledger(self, project_id: str) -> "Tombstones":
        """The tombstones that apply to the records of one of a merged project's ids."""
        return self._replace(spans=tuple(span for span in self.spans if project_id not in span.spared))


def read(project_ids: Sequence[str]) -> list[Tombstone]:
    stored = segments.read_records(project_ids, "forgotten")
    return list(filter(None, (records.from_json(Tombstone, record) for record in stored)))


def fold(found: Sequence[tuple[Tombstone, frozenset[str]]]) -> Tombstones:
    """What these tombstones cover together. Each comes with its `Span.spared`."""
    ids = frozenset(id_ for one, _ in found for id_ in (*one.ids, *one.page_ids, one.page) if id_)
    spans = []
    for one, spared in [pair for pair in found if pair[0].end]:
        is_open = one.by in ("session", "project") or one.so_far or bool(spared)
        spans.append(Span(one.session, one.start, one.end, one.by == "project", is_open, spared))
    return Tombstones(ids, tuple(spans))


def load(project_ids: Sequence[str]) -> Tombstones:
    found = [(project_id, tombstone) for project_id in project_ids for tombstone in read([project_id])]
    joined = merges.load(project_ids) if found else []
    return fold([(tombstone, _spared(project_id, tombstone, joined)) for project_id, tombstone in found])


def _spared(project_id: str, tombstone: Tombstone, joined: Sequence[merges.Merge]) -> frozenset[str]:
    """The ids that were merged in after it was made. For one that lists no `projects`, the times decide."""
    spared, within = set[str](), tombstone.projects
    for merge in joined:
        for own, other in (merge.sides, merge.sides[::-1]):
            if project_id in own and (other.isdisjoint(within) if within else merge.time > tombstone.time):
                spared |= other - own
    return frozenset(spared)


def settled(project_ids: Sequence[str]) -> set[str]:
    """The ends of the spans for which this machine's native stores have been searched, and the ids found listed."""
    return {str(end) for id_ in project_ids for end in sequence(files.read_json(_settled_path(id_)).get("settled"))}


def settle(project_ids: Sequence[str], ends: set[str]) -> None:
    if not ends <= (earlier := settled(project_ids)):
        files.write_json(_settled_path(project_ids[0]), {"settled": sorted(earlier | ends)})


def _settled_path(project_id: str) -> str:
    return folders.data_path("state", "forgotten", f"{project_id}.json")


def mark(project_ids: Sequence[str]) -> int:
    """A number that grows with every tombstone."""
    return segments.size_of(project_ids, "forgotten")
