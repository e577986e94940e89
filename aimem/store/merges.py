"""Which ids were projects of their own until a merge. What one of them did before it never reaches the other."""

from collections.abc import Sequence
from typing import NamedTuple

from aimem.shapes import sequence
from aimem.store import segments

SAME_REMOTE = "a shared remote"  # As the `who` of a merge.


class Merge(NamedTuple):
    time: str
    sides: tuple[frozenset[str], frozenset[str]]
    is_reunion: bool  # Of clones of one repository, which have come to have the same remote.


def load(project_ids: Sequence[str]) -> list[Merge]:
    """The merges, oldest first. A record that gives no `sides` joins its own ledger and the one that it names."""
    found = []
    for project_id in project_ids if len(project_ids) > 1 else ():
        for record in segments.read_records([project_id], "project"):
            if record.get("type") == "alias" and (alias := str(record.get("alias"))).startswith("id:"):
                sides = [
                    frozenset(map(str, sequence(side))) for side in record.get("sides", [[project_id], [alias[3:]]])
                ]
                if len(sides) == 2:
                    found.append(Merge(str(record.get("time")), (sides[0], sides[1]), record.get("who") == SAME_REMOTE))
    return sorted(found, key=lambda merge: merge.time)


def side_of(project_id: str, other_id: str, merges: Sequence[Merge]) -> frozenset[str]:
    """The ids that were one project with `project_id`, when a merge brought it together with `other_id`."""
    pairs = (pair for merge in merges for pair in (merge.sides, merge.sides[::-1]))
    return next((own for own, other in pairs if project_id in own and other_id in other), frozenset([project_id]))
