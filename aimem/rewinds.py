"""Which events the user took back, by a rewind or by moving to another branch of a session."""

from collections.abc import Sequence
from typing import NamedTuple


class Link(NamedTuple):
    """As much of an event as places it in its session's tree."""

    id: str
    seq: int
    parent: str
    node: str
    call: str
    is_rewind: bool
    is_request: bool


def undone(links: Sequence[Link]) -> set[str]:
    """The ids that are undone among one session's events, which are in order.

    An event follows the one before it, unless it names a `parent`. It then follows what an earlier event with that
    parent followed, or else the last event of that `node`. What the final event does not follow from is undone.
    A rewind note with no parent takes back just the one event that has its `call`.
    """
    taken_back = {link.call for link in links if link.is_rewind and link.call and not link.parent}
    withdrawn = {link.id for link in links if link.call in taken_back and link.is_request}
    links = [link for link in links if link.call not in taken_back]
    follows: list[int] = []
    by_parent: dict[str, int] = {}
    by_node: dict[str, int] = {}
    for at, link in enumerate(links):
        before = at - 1
        if link.parent:
            before = by_parent.setdefault(link.parent, by_node.get(link.parent, before))
        if link.node:
            by_node[link.node] = at
        follows.append(before)
    left = {link.id for link in links}
    at = len(links) - 1
    while at >= 0:
        left.discard(links[at].id)
        at = follows[at]
    return left | withdrawn
