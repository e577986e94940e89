"""What a session has not seen of its workstream."""

from collections.abc import Sequence
from typing import NamedTuple

from aimem.events import Event, SessionKey
from aimem.session import Session, fold
from aimem.store import queries, sessions
from aimem.store.database import Index
from aimem.store.workstreams import Workstream


class Story(NamedTuple):
    workstream: str  # Its name.
    unseen: Session
    from_start: bool = False  # The reader knows nothing yet, so the goal of this part is the goal of the work.
    positions: dict[str, int] = {}  # How far the reader will have seen each session, once told.
    retracted: Sequence[Event] = ()  # Requests that the reader was told of, and that the user has undone since.

    @property
    def is_empty(self) -> bool:
        news = bool(self.unseen.events and self.retracted)
        return not news and all(event.kind in ("checkpoint", "annotation") for event in self.unseen.events)


def unseen(index: Index, workstream: Workstream, root: str, reader: SessionKey | None) -> Story:
    """What the reader has missed. A `reader` of None is a session that does not exist yet, and is told everything."""
    own = queries.select(index, [reader] if reader else [])
    told = _told(index, reader) if reader else {}
    seen, behind = {}, {}
    for number, span in queries.select(index, workstream.links).items():
        key = queries.session_by_number(index, number).key
        seen[key] = max(told.get(str(key), -1), own.get(number, (-1, -1))[1])
        if min(queries.last_seq(index, number), span[1]) > seen[key]:
            behind[number] = span
    whole = fold(queries.events(index, behind), root)  # Whole, since a rewind may reach back into what was told.
    positions = {str(event.source): event.seq for event in sorted(whole.after(seen).events, key=lambda e: e.seq)}
    since = workstream.links.get(reader, "") if reader else ""
    news = whole.after(seen, since)
    known = fold([event for event in whole.events if event.seq <= seen[event.source]])
    retracted = [event for event in known.requests if event.id in whole.undone and event.time > since]
    own_starts = [session.first for number in own if (session := queries.session_by_number(index, number)).events]
    from_start = not (told or since or (news.events and own_starts and min(own_starts) <= news.events[0].time))
    return Story(workstream.name, news, from_start, positions, retracted)


def _told(index: Index, reader: SessionKey) -> dict[str, int]:
    """How far the reader has been told each session. A delta that came with a prompt is lost if that is undone."""
    given, dropped = queries.delivered(index, reader), set()
    if any(delivery.parent for delivery, _ in given):
        own = sessions.outline(index, reader, "")
        dropped = {turn.request.parent for turn in own.turns if turn.request and turn.undone}
        dropped -= {"", *(request.parent for request in own.requests)}
    told: dict[str, int] = {}
    for offer in [offer for delivery, offer in given if delivery.parent not in dropped]:
        told |= {key: max(seq, told.get(key, -1)) for key, seq in offer.positions.items()}
    return told
