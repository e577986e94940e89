"""What has been forgotten. A tombstone holds ids and times, never text. The index and every import apply them first."""

import os
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from aimem.events import Json
from aimem.shapes import sequence
from aimem.store import merges, segments
from aimem.system import files, folders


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
        return [
            span
            for span in self.spans
            if span.session in ("", session) and span.start <= str(time) < span.end and str(after) < span.end
        ]

    def cover_record(self, record: Json) -> bool:
        kind, time, after = record.get("type"), record.get("time"), record.get("after", "")
        if kind in ("workstream", "link"):
            return any(span.is_whole_project for span in self.spans_over("", time, after))
        return kind in ("event", "handoff") and (
            str(record.get("id")) in self.ids or bool(self.spans_over(record.get("session"), time, after))
        )

    def in_ledger(self, project_id: str) -> "Tombstones":
        """Those that apply to the records of one of a merged project's ids."""
        return self._replace(spans=tuple(span for span in self.spans if project_id not in span.spared))


def fold(records: Sequence[Json]) -> Tombstones:
    listed = (ids for record in records for name in ("ids", "page_ids") if isinstance(ids := record.get(name), list))
    ids = frozenset(map(str, chain(*listed, filter(None, (record.get("page") for record in records)))))
    return Tombstones(ids, tuple(_span(record) for record in records if record.get("end")))


def _span(record: Json) -> Span:
    spared = frozenset(map(str, sequence(record.get("spared"))))
    is_open = bool(record.get("by") in ("session", "project") or record.get("so_far") or spared)
    session, start = (str(record.get(name, "")) for name in ("session", "start"))
    return Span(session, start, str(record["end"]), record.get("by") == "project", is_open, spared)


def load(project_ids: Sequence[str]) -> Tombstones:
    found = [
        (project_id, record)
        for project_id in project_ids
        for record in segments.read_records([project_id], "forgotten")
        if record.get("type") == "tombstone"
    ]
    joined = merges.load(project_ids) if found else []
    return fold([{**record, "spared": _spared(project_id, record, joined)} for project_id, record in found])


def _spared(project_id: str, tombstone: Json, joined: Sequence[merges.Merge]) -> list[str]:
    """A tombstone lists the `projects` that it was made in. For one that does not, the times decide."""
    within = set(map(str, sequence(tombstone.get("projects"))))
    return [
        id_
        for merge in joined
        for own, other in (merge.sides, merge.sides[::-1])
        if project_id in own and (within.isdisjoint(other) if within else merge.time > str(tombstone.get("time")))
        for id_ in other - own
    ]


def settled(project_ids: Sequence[str]) -> set[str]:
    """The ends of the spans for which this machine's native stores have been searched, and the ids found listed."""
    return {str(end) for id_ in project_ids for end in sequence(files.read_json(_settled_path(id_)).get("settled"))}


def settle(project_ids: Sequence[str], ends: set[str]) -> None:
    if not ends <= (earlier := settled(project_ids)):
        files.write_json(_settled_path(project_ids[0]), {"settled": sorted(earlier | ends)})


def _settled_path(project_id: str) -> str:
    return folders.data_path("state", "forgotten", f"{project_id}.json")


def mark(project_ids: Sequence[str]) -> int:
    """Grows with every tombstone."""
    return sum(
        os.path.getsize(segments.segment_path(name)) for name in segments.segment_names(project_ids, "forgotten")
    )
