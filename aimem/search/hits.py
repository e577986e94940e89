"""From ranked rows to hits: one for each event, and one for each page."""

import re
from collections.abc import Iterator
from functools import cache, partial
from heapq import merge
from itertools import islice
from typing import NamedTuple

from aimem import clock, transcript
from aimem.events import Json
from aimem.search import snippets
from aimem.search.snippets import Snippet
from aimem.store import queries, rows, sessions
from aimem.store.database import Index
from aimem.store.registry import Project
from aimem.text import token_count
from aimem.wiki import page_index, paths, use
from aimem.wiki import reading as wiki
from aimem.wiki.page import INACTIVE, Page

# A page is what someone chose to keep. A session's page only restates its events.
PAGE_WEIGHTS = {"session": 0.7, "gotcha": 1.8}
PAGE_WEIGHT = 1.3
REPLACED_WEIGHT = 0.3  # For the source of a dream.
LINK_SHARE = 0.3  # Of a found page's score, passed to the pages that it is linked with.
_LINKING_PAGES = 3


class Hit(NamedTuple):
    score: float
    project: Project
    snippet: Snippet
    title: str
    tokens: int
    fields: Json  # With `type`, `id` and `time`; then an event's own, or a page's `path`.

    def to_json(self) -> Json:
        shown = {"title": self.title, "snippet": self.snippet.text, "project": self.project.name}
        return {**self.fields, **shown, "score": round(self.score, 4), "tokens": self.tokens}


def collect(index: Index, ranked: list[tuple[float, int]], wanted: re.Pattern[str], limit: int) -> list[Hit]:
    first_page = rows.span_of(page_index.FIRST_NUMBER)[0]
    events = _events(index, [pair for pair in ranked if pair[1] < first_page], wanted)
    found = _pages(index, [pair for pair in ranked if pair[1] >= first_page][: 10 * limit], wanted)
    hits = list(islice(merge(found, events, key=lambda hit: -hit.score), limit))
    for hit in [hit for hit in hits[:10] if "path" in hit.fields]:
        use.note(
            index.project,
            hit.fields["path"].removeprefix(wiki.GLOBAL_PREFIX),
            "found" if hit.snippet.marks else "followed",
        )
    return hits


def _events(index: Index, ranked: list[tuple[float, int]], wanted: re.Pattern[str]) -> Iterator[Hit]:
    seen, undone_in = set(), cache(partial(sessions.undone_in, index))
    for start in range(0, len(ranked), 25):
        part = ranked[start : start + 25]
        for (score, _), event in zip(part, queries.load(index, [row for _, row in part]), strict=True):
            # The same output, printed again and again in one session, is one hit. So are all of git's states.
            mark = (event.session, event.text) if event.role == "tool" or event.tool else event.id
            if (mark := "git state" if event.kind == "checkpoint" else mark) not in seen:
                seen.add(mark)
                event = event._replace(undone=event.id in undone_in(event.source))
                snippet = snippets.snippet(event.text, wanted)
                fields = {"type": "event", **event.to_json()}
                yield Hit(score, index.project, snippet, transcript.heading(event), token_count(event.text), fields)


def _pages(index: Index, ranked: list[tuple[float, int]], wanted: re.Pattern[str]) -> Iterator[Hit]:
    best = {row >> rows.SESSION_SHIFT: score for score, row in reversed(ranked)}
    entries = [entry for number in best for entry in page_index.entries(index, "number = ?", number)]
    scores = {entry: best[entry.number] * PAGE_WEIGHTS.get(entry.kind, PAGE_WEIGHT) for entry in entries}
    for entry, score in sorted(scores.items(), key=lambda pair: -pair[1])[:_LINKING_PAGES]:
        for other in page_index.neighbours(index, entry):
            scores[other] = scores.get(other, 0) + LINK_SHARE * score / (3 if other in scores else 1)
    folder = paths.folder_of(index.project) if scores else ""
    versions = page_index.replaced(index) if scores else {}
    for entry in [entry for entry in scores if entry.path in versions]:
        if (page := wiki.load(folder, entry.path)) and page.version == versions[entry.path]:
            scores[entry] *= REPLACED_WEIGHT
    for entry in sorted(scores, key=lambda entry: (-scores[entry], entry.path)):
        if entry.status not in INACTIVE and (page := wiki.load(folder, entry.path)):
            yield _page_hit(index.project, entry, page, scores[entry], wanted)


def _page_hit(project: Project, entry: page_index.PageRow, page: Page, score: float, wanted: re.Pattern[str]) -> Hit:
    fields = {"type": "page", "id": entry.id, "path": wiki.address(project, entry.path), "kind": entry.kind}
    fields["time"] = clock.from_seconds(entry.updated)
    fields |= {name: value for name, value in (("session", entry.session), ("teammate", entry.teammate)) if value}
    text = page.body.strip().removeprefix(f"# {page.title}").partition("\n## Seen\n")[0]
    snippet = snippets.snippet(text or page.abstract or page.title, wanted)
    if entry.kind == "gotcha" and "## Fix" in text:  # Whoever searches for an error wants its fix.
        symptom, fix = (snippets.snippet(part, wanted) for part in (page.abstract, text.partition("## Fix")[2]))
        snippet = symptom._replace(text=f"{symptom.text} Fix: {fix.text}")
    return Hit(score, project, snippet, entry.title + wiki.byline(entry.teammate), token_count(page.body), fields)
