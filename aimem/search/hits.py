"""From ranked rows to hits: one for each text however often it was copied, with what it takes to judge it unopened."""

import math
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from aimem import clock, transcript
from aimem.events import Event, Json
from aimem.search.candidates import NO_TURN, Candidate
from aimem.search.copies import Copies
from aimem.search.freshness import About, Freshness
from aimem.search.passages import Reader, Snippet
from aimem.search.ranking import Ranked
from aimem.store import queries, rows, sessions
from aimem.store.database import Index
from aimem.store.registry import Project
from aimem.text import token_count
from aimem.wiki import catalogue, paths, use
from aimem.wiki.page import INACTIVE
from aimem.wiki.page_index import PageRow

GOTCHA_WEIGHT = 1.4  # Whoever searches for a trap wants its fix before its sightings.
REPLACED_WEIGHT = 0.3  # For the source of a dream.
LINK_SHARE = 0.3  # Of a found page's score, passed to the pages that it is linked with.
_LINKING_PAGES = 3
_POINTS = 4.0  # Of the ranker's, that make a hit's score e times as large.
_PASSAGE = 500  # Characters that are compared to tell a copy.
_PAGE_LINE = 100
_CITATION = r"(?m)`[0-9a-f]{10}`$"


class Hit(NamedTuple):
    found: Event | PageRow
    project: Project
    score: float  # The best hit of a project has about 1.
    snippet: Snippet
    tokens: int  # What reading all of it would cost.
    session_title: str = ""
    branch: str = ""
    about: Sequence[About] = ()
    copies: Sequence[str] = ()  # The ids of other events and pages with the same passage.
    follows: str = ""  # The id of the pasted error that it came after.
    short_session: str = ""  # Enough of its session's id to tell that apart.

    @property
    def time(self) -> str:
        return self.found.time if isinstance(self.found, Event) else clock.from_seconds(self.found.updated)

    @property
    def title(self) -> str:
        found = self.found
        return transcript.heading(found) if isinstance(found, Event) else found.title + paths.byline(found.teammate)

    def to_json(self) -> Json:
        """An event's own fields, or a page's `path` and `kind`; what else is known of it; and what every hit has."""
        if isinstance(found := self.found, Event):
            own = {"type": "event", **found.to_json()}
        else:
            own = {"type": "page", "id": found.id, "path": paths.address(self.project, found.path), "kind": found.kind}
            own |= {name: value for name, value in (("session", found.session), ("teammate", found.teammate)) if value}
        shown = {"time": self.time, "title": self.title, "snippet": self.snippet.text, "project": self.project.name}
        known: Json = {"session_title": self.session_title, "branch": self.branch, "follows": self.follows}
        known |= {"about": [one._asdict() for one in self.about], "copies": self.copies}
        own |= {name: value for name, value in known.items() if value}
        return {**own, **shown, "score": round(self.score, 4), "tokens": self.tokens}


def collect(index: Index, ranked: Sequence[Ranked], reader: Reader, limit: int, root: str) -> list[Hit]:
    """The best hits. `root` is the checkout that files are looked for in, if any. The first ten pages count as used."""
    top = ranked[0].score if ranked else 0
    scored = _with_page_weights(index, [one._replace(score=math.exp((one.score - top) / _POINTS)) for one in ranked])
    freshness = Freshness(index, root) if root else None
    hits = [_hit(index, group, reader, freshness) for group in _grouped(scored, limit)]
    for hit in hits[:10]:
        if isinstance(hit.found, PageRow):
            use.note(index.project, hit.found.path, "found" if hit.snippet.marks else "followed")
    return hits


def _with_page_weights(index: Index, scored: Sequence[Ranked]) -> list[Ranked]:
    """Each page once, by its best section, with the pages that the best ones are linked with."""
    pages = {one.candidate.found: one for one in reversed(scored) if isinstance(one.candidate.found, PageRow)}
    scores = {page: one.score * (GOTCHA_WEIGHT if page.kind == "gotcha" else 1) for page, one in pages.items()}
    for page, score in sorted(scores.items(), key=lambda pair: -pair[1])[:_LINKING_PAGES]:
        for other in catalogue.neighbours(index, page.path):
            scores[other] = scores.get(other, 0) + LINK_SHARE * score / (3 if other in scores else 1)
            pages.setdefault(other, Ranked(0, Candidate(rows.span_of(other.number)[0], other, other.title, NO_TURN)))
    folder = paths.folder_of(index.project) if pages else ""
    for page in catalogue.replaced_among(index, folder, pages):
        scores[page] *= REPLACED_WEIGHT
    standing = [page for page in pages if page.status not in INACTIVE and os.path.isfile(f"{folder}/{page.path}")]
    events = [one for one in scored if isinstance(one.candidate.found, Event)]
    return sorted(
        [*(pages[page]._replace(score=scores[page]) for page in standing), *events], key=lambda one: -one.score
    )


def _grouped(scored: Sequence[Ranked], limit: int) -> list[list[Ranked]]:
    """The first `limit` that repeat no better one, each followed by its copies. All of git's states are one."""
    groups: list[list[Ranked]] = []
    copies = Copies()
    for one in scored:
        text = "git state" if one.candidate.found.kind == "checkpoint" else one.candidate.text
        is_learned = isinstance(one.candidate.found, PageRow) and bool(re.search(_CITATION, text))
        if (number := copies.original_of(_passage(text, one), is_learned=is_learned)) is not None:
            groups[number].append(one)
        elif len(groups) == limit:
            break
        else:
            copies.add(len(groups), text, is_learned=is_learned)
            groups.append([one])
    return groups


def _passage(text: str, one: Ranked) -> str:
    """The part of a text that made it a hit. A page strings excerpts together, so of that it is one line."""
    if isinstance(one.candidate.found, PageRow) and len(line := text[one.start :].partition("\n")[0]) > _PAGE_LINE:
        return " ".join(line[:_PASSAGE].split()[:-1])  # It ends in a citation.
    start = max(0, min(one.start, len(text) - _PASSAGE))
    cut = " ".join(text[start : start + _PASSAGE].split()[1:-1])  # Its first and last words may be broken.
    return cut if cut and len(text) > _PASSAGE else text[start : start + _PASSAGE]


def _hit(index: Index, group: Sequence[Ranked], reader: Reader, freshness: Freshness | None) -> Hit:
    """The best of some copies. One that the user undid stands only for others that were undone too."""
    score = group[0].score
    if group[0].candidate.found.kind == "session":  # That page only shortens what it quotes.
        group = sorted(group, key=lambda one: isinstance(one.candidate.found, PageRow))
    if isinstance(page := (one := group[0]).candidate.found, PageRow):
        body = "\n".join(list(catalogue.parts(index, page.number).values())[1:])
        copies = [other.candidate.found.id for other in group[1:]]
        return Hit(page, index.project, score, _page_snippet(page, body, one, reader), token_count(body), copies=copies)
    for one in (*group[1:], group[0]) if _marked(index, group[0]).undone else group:
        if isinstance(one.candidate.found, Event) and not _marked(index, one).undone:
            break
    event, session = _marked(index, one), queries.session_by_number(index, one.candidate.row >> rows.SESSION_SHIFT)
    return Hit(
        event, index.project, score, reader.snippet(event.text, one.start), token_count(event.text),
        sessions.title(index, session), queries.branch_at(index, session.number, event.seq),
        freshness.of(one.candidate, event) if freshness else (),
        [other.candidate.found.id for other in group if other is not one], one.follows,
        queries.short_id(index, event.session),
    )  # fmt: skip


def _marked(index: Index, one: Ranked) -> Event:
    assert isinstance(one.candidate.found, Event)
    return sessions.marked(index, [one.candidate.found])[0]


def _page_snippet(page: PageRow, body: str, one: Ranked, reader: Reader) -> Snippet:
    text = body.strip().removeprefix(f"# {page.title}").partition("\n## Seen\n")[0].strip()
    if page.kind == "gotcha" and "## Fix" in text:  # Whoever searches for an error wants its fix.
        symptom, fix = (reader.snippet(part) for part in (page.abstract, text.partition("## Fix")[2]))
        return symptom._replace(text=f"{symptom.text} Fix: {fix.text}")
    at = text.find(one.candidate.text[one.start : one.start + 60].strip())
    return reader.snippet(text or page.abstract or page.title, at if at >= 0 else None)
