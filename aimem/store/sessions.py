"""Marking the events that the user undid, for views that show only a part of their session."""

from collections.abc import Sequence

from aimem import rewinds
from aimem.events import Event, SessionKey
from aimem.store import queries, rows
from aimem.store.database import Index


def marked(index: Index, events: Sequence[Event]) -> list[Event]:
    undone = {id_ for key in {event.source for event in events} for id_ in undone_in(index, key)}
    return [event._replace(undone=True) if event.id in undone else event for event in events]


def undone_in(index: Index, key: SessionKey) -> set[str]:
    session = queries.session(index, key)
    if session is None or not _has_branched(index, session.number):
        return set()
    return rewinds.undone(queries.events(index, {session.number: (-1, queries.EVERYTHING)}))


def _has_branched(index: Index, number: int) -> bool:
    """Most sessions are one straight line, which the index shows without reading them."""
    select = "SELECT parent, node, is_rewind FROM tree WHERE row BETWEEN ? AND ? ORDER BY row"
    passed, last_node = set(), ""
    for parent, node, is_rewind in index.db.execute(select, rows.span_of(number)):
        if is_rewind or (parent and parent in passed):
            return True
        passed.add(parent)
        if node and node != last_node:
            passed.add(last_node)
            last_node = node
    return False
