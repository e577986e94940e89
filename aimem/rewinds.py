"""Which events the user took back, by a rewind or by moving to another branch of a session."""

from collections.abc import Sequence
from typing import NamedTuple


class Link(NamedTuple):
    """As much of an event as places it in its session's tree. A run of events that have no place can be one link."""

    first: int  # Where it starts and ends, in the caller's own numbering.
    last: int
    parent: str = ""
    node: str = ""
    call: str = ""
    is_rewind: bool = False
    is_request: bool = False


def undone(links: Sequence[Link]) -> list[Link]:
    """Those that are undone among one session's links, which are in order.

    An event follows the one before it, unless it names a `parent`. It then follows what an earlier event with that
    parent followed, or else the last event of that `node`. What the final event does not follow from is undone.
    A rewind note with no parent takes back just the one event that has its `call`.
    """
    taken_back = {link.call for link in links if link.is_rewind and link.call and not link.parent}
    withdrawn = [link for link in links if link.call in taken_back and link.is_request]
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
    left, at = withdrawn, len(links) - 1
    while at >= 0:
        left += links[follows[at] + 1 : at]
        at = follows[at]
    return left
