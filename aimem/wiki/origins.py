"""Which project each page of a merged wiki came from, and which private pages the user has chosen to share.

It is kept in the user's own ledger, beside `teammates`' labels.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from aimem.events import digest
from aimem.ledger import segments, writer
from aimem.projects.registry import Project
from aimem.shapes import sequence


class Origins(NamedTuple):
    sides: dict[str, frozenset[str]]  # By a hash of the path.
    shared: set[str]

    def of(self, path: str) -> frozenset[str]:
        """The ids of the project that had it. Empty for a page that is newer than every merge."""
        return self.sides.get(digest(path), frozenset())

    def is_shared(self, path: str) -> bool:
        return digest(path) in self.shared


def load(project: Project) -> Origins:
    found = Origins({}, set())
    for record in segments.read_records(project.ids, "team"):
        pages = list(map(str, sequence(record.get("pages"))))
        if record.get("type") == "origin" and (
            ids := frozenset(project.ids) & set(map(str, sequence(record.get("ids"))))
        ):
            found.sides.update(dict.fromkeys(pages, ids))
        elif record.get("type") == "shared" and record.get("project") in project.ids:
            found.shared.update(pages)
    return found


def note(project: Project, sides: Mapping[str, frozenset[str]]) -> None:
    grouped: dict[frozenset[str], list[str]] = {}
    for path, ids in sides.items():
        grouped.setdefault(ids, []).append(digest(path))
    if grouped:
        writer.note(
            project.id,
            "team",
            *({"type": "origin", "ids": sorted(ids), "pages": pages} for ids, pages in grouped.items()),
        )


def share(project: Project, paths: Collection[str]) -> None:
    writer.note(project.id, "team", {"type": "shared", "project": project.id, "pages": list(map(digest, paths))})
