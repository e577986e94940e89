"""Which project each page of a merged wiki came from, which of those projects each team was given, and which private
pages the user has chosen to share.

It is kept in the user's own ledger, beside `teammates`' labels.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from aimem.events import digest
from aimem.shapes import sequence
from aimem.store import ledger, segments
from aimem.store.registry import Project


class Origins(NamedTuple):
    sides: dict[str, frozenset[str]]  # By a hash of the path.
    shared: dict[str, frozenset[str]]  # By that too: the ids whose team may read it.
    teams: dict[str, frozenset[str]]  # By a hash of its address. The latest is last.

    def of(self, path: str) -> frozenset[str]:
        """The ids of the project that had it. Empty for a page that is newer than every merge."""
        return self.sides.get(digest(path), frozenset())

    def is_shared(self, path: str, ids: frozenset[str]) -> bool:
        return not ids.isdisjoint(self.shared.get(digest(path), ()))


def load(project: Project) -> Origins:
    found = Origins({}, {}, {})
    for record in segments.read_records(project.ids, "team"):
        pages = list(map(str, sequence(record.get("pages"))))
        if not (ids := frozenset(project.ids) & set(map(str, sequence(record.get("ids"))))):
            continue
        if record.get("type") == "origin":
            found.sides.update(dict.fromkeys(pages, ids))
        elif record.get("type") == "shared":
            found.shared.update({page: ids.union(found.shared.get(page, ())) for page in pages})
        elif record.get("type") == "audience":
            found.teams.pop(team := str(record.get("team")), None)
            found.teams[team] = ids
    return found


def note(project: Project, sides: Mapping[str, frozenset[str]]) -> None:
    grouped: dict[frozenset[str], list[str]] = {}
    for path, ids in sides.items():
        grouped.setdefault(ids, []).append(digest(path))
    if grouped:
        notes = ({"type": "origin", "ids": sorted(ids), "pages": pages} for ids, pages in grouped.items())
        ledger.note(project.id, "team", *notes)


def share(project: Project, paths: Collection[str], ids: Collection[str]) -> None:
    ledger.note(project.id, "team", {"type": "shared", "ids": sorted(ids), "pages": list(map(digest, paths))})


def note_team(project: Project, address: str, ids: frozenset[str]) -> None:
    if load(project).teams.get(digest(address)) != ids:
        ledger.note(project.id, "team", {"type": "audience", "team": digest(address), "ids": sorted(ids)})
