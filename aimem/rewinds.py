"""Which events the user took back, by a rewind or by moving to another branch of a session's tree.

An event follows the one before it in its session, unless it names a `parent`. It then follows what an earlier event
with that parent followed, or else the last event of that `node`. What the final event does not follow from is undone.
A rewind note with no parent takes back just the one event that has its `call`.
"""

from collections.abc import Sequence

from aimem.events import Event, SessionKey


def undone(events: Sequence[Event]) -> set[str]:
    sessions: dict[SessionKey, list[Event]] = {}
    for event in events:
        if event.kind != "checkpoint":
            sessions.setdefault(event.source, []).append(event)
    return {id_ for session in sessions.values() for id_ in _undone_in(session)}


def _undone_in(events: Sequence[Event]) -> set[str]:
    taken_back = {event.call for event in events if event.note == "rewind" and event.call and not event.parent}
    withdrawn = {event.id for event in events if event.call in taken_back and event.is_request}
    events = [event for event in events if event.call not in taken_back]
    follows: list[int] = []
    by_parent: dict[str, int] = {}
    by_node: dict[str, int] = {}
    for at, event in enumerate(events):
        before = at - 1
        if event.parent:
            before = by_parent.setdefault(event.parent, by_node.get(event.parent, before))
        if event.node:
            by_node[event.node] = at
        follows.append(before)
    left = {event.id for event in events}
    at = len(events) - 1
    while at >= 0:
        left.discard(events[at].id)
        at = follows[at]
    return left | withdrawn
