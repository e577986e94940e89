"""From ranked rows to hits: one for each event, and one for each page."""

import re
from collections.abc import Iterator
from heapq import merge
from itertools import islice
from typing import NamedTuple

from aimem import clock, transcript
from aimem.events import Event, Json
from aimem.search import snippets
from aimem.search.ranking import Ranked
from aimem.search.snippets import Snippet
from aimem.store import queries, rows, sessions
from aimem.store.database import Index
from aimem.store.registry import Project
from aimem.text import token_count
from aimem.wiki import catalogue, page_index, paths, use
from aimem.wiki import reading as wiki
from aimem.wiki.page import INACTIVE, Page
from aimem.wiki.page_index import PageRow

# A page is what someone chose to keep. A session's page only restates its events.
PAGE_WEIGHTS = {"session": 0.7, "gotcha": 1.8}
PAGE_WEIGHT = 1.3
REPLACED_WEIGHT = 0.3  # For the source of a dream.
LINK_SHARE = 0.3  # Of a found page's score, passed to the pages that it is linked with.
_LINKING_PAGES = 3


class Hit(NamedTuple):
    found: Event | PageRow
    project: Project
    score: float
    snippet: Snippet
    tokens: int  # What reading all of it would cost.

    @property
    def time(self) -> str:
        return self.found.time if isinstance(self.found, Event) else clock.from_seconds(self.found.updated)

    @property
    def title(self) -> str:
        found = self.found
        return transcript.heading(found) if isinstance(found, Event) else found.title + wiki.byline(found.teammate)

    def to_json(self) -> Json:
        """An event's own fields, or a page's `path` and `kind`; then those that every hit has."""
        if isinstance(found := self.found, Event):
            own = {"type": "event", **found.to_json()}
        else:
            own = {"type": "page", "id": found.id, "path": wiki.address(self.project, found.path), "kind": found.kind}
            own |= {name: value for name, value in (("session", found.session), ("teammate", found.teammate)) if value}
        shown = {"time": self.time, "title": self.title, "snippet": self.snippet.text, "project": self.project.name}
        return {**own, **shown, "score": round(self.score, 4), "tokens": self.tokens}


def collect(index: Index, ranked: Ranked, wanted: re.Pattern[str], limit: int) -> list[Hit]:
    """The best hits among the ranked rows. Each page among the first ten counts as used."""
    first_page = rows.span_of(page_index.FIRST_NUMBER)[0]
    events = _events(index, [pair for pair in ranked if pair[1] < first_page], wanted)
    pages = _pages(index, [pair for pair in ranked if pair[1] >= first_page][: 10 * limit], wanted)
    hits = list(islice(merge(pages, events, key=lambda hit: -hit.score), limit))
    for hit in hits[:10]:
        if isinstance(hit.found, PageRow):
            use.note(index.project, hit.found.path, "found" if hit.snippet.marks else "followed")
    marked = {e.id: e for e in sessions.marked(index, [hit.found for hit in hits if isinstance(hit.found, Event)])}
    return [hit._replace(found=marked.get(hit.found.id, hit.found)) for hit in hits]


def _events(index: Index, ranked: Ranked, wanted: re.Pattern[str]) -> Iterator[Hit]:
    seen = set()
    for start in range(0, len(ranked), 25):
        part = ranked[start : start + 25]
        for (score, _), event in zip(part, queries.load(index, [row for _, row in part]), strict=True):
            # The same output, printed again and again in one session, is one hit. So are all of git's states.
            mark = (event.session, event.text) if event.role == "tool" or event.tool else event.id
            if (mark := "git state" if event.kind == "checkpoint" else mark) not in seen:
                seen.add(mark)
                yield Hit(event, index.project, score, snippets.snippet(event.text, wanted), token_count(event.text))


def _page_snippet(page: Page, wanted: re.Pattern[str]) -> Snippet:
    text = page.body.strip().removeprefix(f"# {page.title}").partition("\n## Seen\n")[0]
    if page.kind == "gotcha" and "## Fix" in text:  # Whoever searches for an error wants its fix.
        symptom, fix = (snippets.snippet(part, wanted) for part in (page.abstract, text.partition("## Fix")[2]))
        return symptom._replace(text=f"{symptom.text} Fix: {fix.text}")
    return snippets.snippet(text or page.abstract or page.title, wanted)


def _pages(index: Index, ranked: Ranked, wanted: re.Pattern[str]) -> Iterator[Hit]:
    best = {row >> rows.SESSION_SHIFT: score for score, row in reversed(ranked)}
    entries = catalogue.by_numbers(index, best)
    scores = {entry: best[entry.number] * PAGE_WEIGHTS.get(entry.kind, PAGE_WEIGHT) for entry in entries}
    for entry, score in sorted(scores.items(), key=lambda pair: -pair[1])[:_LINKING_PAGES]:
        for other in catalogue.neighbours(index, entry.path):
            scores[other] = scores.get(other, 0) + LINK_SHARE * score / (3 if other in scores else 1)
    folder = paths.folder_of(index.project) if scores else ""
    versions = catalogue.replaced(index) if scores else {}
    for entry in [entry for entry in scores if entry.path in versions]:
        if (page := wiki.load(folder, entry.path)) and page.version == versions[entry.path]:
            scores[entry] *= REPLACED_WEIGHT
    for entry in sorted(scores, key=lambda entry: (-scores[entry], entry.path)):
        if entry.status not in INACTIVE and (page := wiki.load(folder, entry.path)):
            yield Hit(entry, index.project, scores[entry], _page_snippet(page, wanted), token_count(page.body))
