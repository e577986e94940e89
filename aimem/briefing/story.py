"""What a session has not seen of its workstream."""

from collections.abc import Sequence
from typing import NamedTuple

from aimem import rewinds
from aimem.events import Event, SessionKey
from aimem.store import queries
from aimem.store.database import Index
from aimem.store.workstreams import Workstream


class Story(NamedTuple):
    workstream: str
    root: str  # The worktree, to which paths are shortened.
    events: list[Event]  # Unseen, in order. Undone ones are here too.
    undone: set[str]
    from_start: bool  # The reader knows nothing yet, so the first request is the goal.
    positions: dict[str, int]  # How far the reader will have seen each session, once told.
    retracted: Sequence[Event] = ()  # Requests that the reader was told of, and that the user has undone since.

    @property
    def live(self) -> list[Event]:
        return [event for event in self.events if event.id not in self.undone]

    @property
    def is_empty(self) -> bool:
        news = bool(self.events and self.retracted)
        return not news and all(event.kind in ("checkpoint", "annotation") for event in self.events)


def unseen(index: Index, workstream: Workstream, root: str, reader: SessionKey | None) -> Story:
    """`reader` is None for a session that does not exist yet, and so is told everything."""
    own = queries.select(index, [reader] if reader else [])
    told = _told(index, reader, own) if reader else {}
    linked = queries.select(index, workstream.links)
    seen = {}
    behind = []
    for number in linked:
        key = queries.session_by_number(index, number).key
        seen[key] = max(told.get(str(key), -1), own.get(number, (-1, -1))[1])
        if min(queries.last_seq(index, number), linked[number][1]) > seen[key]:
            behind.append(number)
    # Whole sessions are read, since a rewind may reach back into what was told.
    whole = queries.events(index, {number: linked[number] for number in behind})
    events = [event for event in whole if event.seq > seen[event.source]]
    positions = {str(event.source): event.seq for event in sorted(events, key=lambda event: event.seq)}
    since = workstream.links.get(reader, "") if reader else ""
    events = [event for event in events if max(event.time, event.after) > since]
    known = [e for e in whole if e.seq <= seen[e.source]]
    undone = rewinds.undone(whole)
    undone_before = rewinds.undone(known)
    retracted = [e for e in known if e.is_request and e.id in undone and e.id not in undone_before and e.time > since]
    own_starts = [session.first for number in own if (session := queries.session_by_number(index, number)).events]
    from_start = not (told or since or (events and own_starts and min(own_starts) <= events[0].time))
    return Story(
        workstream.name, root, events, undone & {event.id for event in events}, from_start, positions, retracted
    )


def _told(index: Index, reader: SessionKey, own: queries.Selection) -> dict[str, int]:
    """How far the reader has been told each session. A delta that came with a prompt is lost if that is undone."""
    offers = list(queries.delivered(index, reader).values())
    if any(offer["parent"] for offer in offers):
        events = queries.events(index, own)
        undone = rewinds.undone(events)
        dropped = {event.parent for event in events if event.is_request and event.id in undone}
        dropped -= {"", *(event.parent for event in events if event.is_request and event.id not in undone)}
        offers = [offer for offer in offers if offer["parent"] not in dropped]
    told: dict[str, int] = {}
    for offer in offers:
        for key, seq in offer.get("positions", {}).items():
            told[key] = max(seq, told.get(key, -1))
    return told
