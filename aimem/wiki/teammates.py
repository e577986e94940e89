"""Which pages came from a teammate, and what the user decided about their rules.

It is kept in the user's own ledger, where no teammate can write or read it, and applied whenever a page is read.
"""

import os
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from aimem.events import digest
from aimem.store import ledger, segments
from aimem.store.registry import Project
from aimem.wiki.page import Page


class Labels(NamedTuple):
    authors: dict[str, str]  # By a hash of the path.
    verdicts: dict[str, dict[str, str]]  # By that, then by a hash of what the rule said.

    def who(self, path: str) -> str:
        return self.authors.get(digest(path), "") if self.authors else ""

    def mark(self, path: str) -> int:
        """A number that changes with whatever is known of a page."""
        return int(digest(f"{who}{self.verdicts.get(digest(path))}", 8), 16) if (who := self.who(path)) else 0

    def apply(self, page: Page) -> Page:
        if not (who := self.who(page.path)):
            return page
        if page.kind != "rule" or page.word("status").lower() in ("rejected", "superseded"):
            return page._replace(teammate=who)
        status = self.verdicts.get(digest(page.path), {}).get(digest(substance(page)), "waiting")
        return page._replace(teammate=who, fields={**page.fields, "status": status, "origin": f"teammate {who}"})


def substance(page: Page) -> str:
    """All of a page that can reach a model unasked."""
    named = (page.word(name) for name in ("title", "category"))
    return "\n".join([*named, page.kind, page.abstract, page.word("said")[:10], str(page.pinned), page.body])


def of_project(project_ids: tuple[str, ...]) -> Labels:
    paths = map(segments.segment_path, segments.segment_names(project_ids, "team"))
    return _fold(project_ids, tuple((path, os.path.getsize(path)) for path in paths))


@lru_cache(maxsize=64)
def _fold(project_ids: tuple[str, ...], _sizes: object) -> Labels:
    labels = Labels({}, {})
    for record in segments.read_records(project_ids, "team"):
        match record:
            case {"type": "teammate", "page": str(page), "who": str(who)}:
                labels.authors[page] = who
            case {"type": "verdict", "page": str(page), "text": str(text), "status": str(status)}:
                labels.verdicts.setdefault(page, {})[text] = status
    return labels


def label(project: Project, authors: Mapping[str, str]) -> None:
    """Record who each page is from. An empty name makes a page the user's own again."""
    known = of_project(project.ids)
    if records := [
        {"type": "teammate", "page": digest(path), "who": who}
        for path, who in authors.items()
        if known.who(path) != who
    ]:
        ledger.note(project.id, "team", *records)


def decide(project: Project, rule: Page, status: str) -> None:
    verdict = {"type": "verdict", "page": digest(rule.path), "text": digest(substance(rule)), "status": status}
    ledger.note(project.id, "team", verdict)
