"""What a session has not seen of its workstream."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aimem import rewinds
from aimem.capture import live
from aimem.events import Event, SessionKey
from aimem.session import Session
from aimem.store import queries, sessions, workstreams
from aimem.store.database import Index
from aimem.store.queries import Selection
from aimem.store.workstreams import Workstream


class Gap(NamedTuple):
    """Where the part that a reader lacks is stored."""

    selection: Selection = {}
    since: str = ""  # The reader cleared the slate then, and wants nothing earlier.


class Story(NamedTuple):
    workstream: str  # Its name.
    unseen: Session  # Of a very long story, only a `sessions.sketch`.
    events: int = 0  # How many there are in all.
    gap: Gap = Gap()
    positions: dict[str, int] = {}  # How far the reader will have seen each session, once told.
    retracted: Sequence[Event] = ()  # Requests that the reader was told of, and that the user has undone since.
    parent: str = ""  # The name of the workstream that it is a side line of.
    goes_on: bool = False  # It ends in a turn of that one's, which went on without it.

    @property
    def is_empty(self) -> bool:
        events = self.unseen.events
        is_news = (event.kind not in ("checkpoint", "annotation") or event.opens_turn for event in events)
        return not (events and self.retracted) and not any(is_news)

    @property
    def is_whole(self) -> bool:
        return len(self.unseen.events) >= self.events

    @property
    def harnesses(self) -> list[str]:
        return list(dict.fromkeys(event.harness for event in self.unseen.events))


def reach(index: Index, workstream: Workstream) -> Selection:
    """A workstream's whole story: its sessions, what they took over from earlier ones, and what it branched from."""
    ends: dict[int, int] = {}
    line: Workstream | None = workstream
    until, passed, asked = "", set[str](), queries.asked_for(index)
    while line and line.id not in passed:
        passed.add(line.id)
        parts: list[tuple[Selection, str]] = [(queries.select_until(index, line.links, line.left), until)]
        inherited = [told_to(index, key) for key in line.picked_up]
        inherited += [one.positions for one in asked if SessionKey(one.harness, one.session) in line.links]
        parts += [(_selection_of(index, positions), until) for positions in inherited]
        for number, end, time in ((number, end, time) for part, time in parts for number, (_, end) in part.items()):
            end = min(end, queries.last_seq(index, number, time)) if time else end
            ends[number] = max(end, ends.get(number, -1))
        until = min(line.parted, until or line.parted)
        line = workstreams.by_id(index.project, line.parent) if line.parent else None
    return {number: (-1, end) for number, end in ends.items()}


def _selection_of(index: Index, told: Mapping[str, int]) -> Selection:
    found = (
        (queries.session(index, SessionKey(*name.split(":", 1))), seq) for name, seq in told.items() if ":" in name
    )
    return {row.number: (-1, seq) for row, seq in found if row}


def positions_of(index: Index, selection: Selection) -> dict[str, int]:
    return {str(queries.session_by_number(index, number).key): last for number, (_, last) in selection.items()}


def gap_of(index: Index, workstream: Workstream, reader: SessionKey | None) -> Gap:
    """What the reader has missed. A `reader` of None is a session that does not exist yet, and lacks everything."""
    own = queries.select(index, [reader] if reader else [])
    told = told_to(index, reader) if reader else {}
    behind = {}
    for number, (_, end) in reach(index, workstream).items():
        key = queries.session_by_number(index, number).key
        seen = max(told.get(str(key), -1), own.get(number, (-1, -1))[1])
        if (last := min(queries.last_seq(index, number), end)) > seen:
            behind[number] = (seen, last)
    return Gap(behind, workstream.links.get(reader, "") if reader else "")


def unseen(index: Index, workstream: Workstream, root: str, reader: SessionKey | None) -> Story:
    gap = gap_of(index, workstream, reader)
    undone, regretted = set[str](), list[int]()
    for number, (seen, last) in gap.selection.items():
        if queries.has_branched(index, number):  # A rewind may reach back into what was told.
            gone, known = rewinds.undone(queries.links(index, number, last)), queries.links(index, number, seen)
            undone |= queries.ids_within(index, gone)
            regretted += sorted(
                link.first for link in set(known) & set(gone) - set(rewinds.undone(known)) if link.is_request
            )
    retracted = [event for event in queries.load(index, regretted) if event.time > gap.since]
    news = sessions.sketch(index, gap.selection, root, gap.since, undone)
    told = Story(
        workstream.name, news, queries.extent(index, *gap)[0], gap, positions_of(index, gap.selection), retracted
    )
    if parent := workstream.parent and workstreams.by_id(index.project, workstream.parent):
        return told._replace(parent=parent.name, goes_on=_goes_on(index, news, parent))
    return told


def _goes_on(index: Index, news: Session, parent: Workstream) -> bool:
    if (
        (turn := news.unanswered) is None
        or turn.ending != "open"
        or (last := turn.events[-1]).source not in parent.links
    ):
        return False
    row = queries.session(index, last.source)
    return last.source in live.in_progress(index.project) or bool(row and queries.has_talk(index, row.number, last.seq))


def told_to(index: Index, reader: SessionKey) -> dict[str, int]:
    """How far the reader has been told each session. A delta that came with a prompt is lost if that is undone."""
    given, dropped = queries.delivered(index, reader), set()
    own = queries.select(index, [reader]) if any(delivery.parent for delivery, _ in given) else {}
    for links in (queries.links(index, number) for number in own if queries.has_branched(index, number)):
        undone = set(rewinds.undone(links))
        dropped |= {link.parent for link in undone if not link.is_rewind}
        dropped -= {"", *(link.parent for link in links if link not in undone and not link.is_rewind)}
    told: dict[str, int] = {}
    for offer in [offer for delivery, offer in given if delivery.parent not in dropped]:
        told |= {key: max(seq, told.get(key, -1)) for key, seq in offer.positions.items()}
    return told
