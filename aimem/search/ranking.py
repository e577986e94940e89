"""The one ranker: a weighted sum of what a candidate's passage, message, turn and session say for it.

docs/search.md explains the signals, and docs/performance.md how the weights were chosen.
"""

import operator
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple, Protocol

from aimem import clock, wording
from aimem.events import Event
from aimem.search import dates, passages
from aimem.search.candidates import SUBSTANTIAL, Candidate, Candidates, replies_after
from aimem.search.dates import Window
from aimem.search.evidence import Evidence
from aimem.search.passages import Reader, Reading
from aimem.search.query import Query
from aimem.search.terms import Weighed
from aimem.store import queries, rows
from aimem.store.database import Index
from aimem.store.matching import Matcher
from aimem.store.rows import SESSION_SHIFT
from aimem.text import shape


class Signals(NamedTuple):
    # How well the words match, each relative to the best row's match.
    message: float = 0
    passage: float = 0
    pairs: float = 0
    turn: float = 0
    request: float = 0  # That of its turn.
    session: float = 0
    answered: float = 0  # Its own match again, if it is a request with a reply: the reply is what is wanted.
    # The rest are from 0 to 1.
    verbatim: float = 0
    follows: float = 0  # It is what the agent said after the pasted error.
    timely: float = 0
    closes: float = 0
    explains: float = 0
    announces: float = 0
    early: float = 0  # Its best passage is at its start, where a message says what it is about.
    # What it is.
    tool: float = 0
    report: float = 0
    summary: float = 0
    session_page: float = 0
    page: float = 0
    # Cosines with the question, if search goes by meaning.
    meaning: float = 0
    turn_meaning: float = 0
    session_meaning: float = 0


WEIGHTS = Signals(
    message=2.9, passage=1.8, pairs=0.7, turn=3.4, request=0.9, session=2.0, answered=-3.3,
    verbatim=4.0, follows=5.0, timely=3.1, closes=0.5, explains=1.0, announces=-0.9, early=0.7,
    tool=-3.0, report=-2.7, summary=-0.3, session_page=-0.5, page=1.5,
    meaning=5.1, turn_meaning=2.6, session_meaning=2.6,
)  # fmt: skip
# For each better hit from its session, from its turn, and that differs only in numbers. So none crowds out the rest.
SAME_SESSION, SAME_TURN, SAME_SHAPE = -0.35, -0.4, -3.0
QUOTED = 100.0  # For each quoted phrase that it holds.
DAYS_AFTER = 7  # What happened on a day is often discussed in the days after it, which count as half timely.

_PASTED = 0.6  # The share of a query that a text has word for word, if the query was copied from it.
_SIGHTINGS = 3
_FOLLOWING = (1.0, 0.8, 0.8)  # For each of `replies_after`.

Cosines = dict[int, float]


class Nearness(NamedTuple):
    cosine: float
    start: int  # Of the nearest passage.


class Meaning(Protocol):
    def nearest(self, matcher: Matcher, limit: int) -> list[int]: ...

    def nearness(self, read: Sequence[tuple[Candidate, int]]) -> Mapping[int, Nearness]: ...


class Ranked(NamedTuple):
    score: float
    candidate: Candidate
    start: int = 0  # Of the passage to show.
    follows: str = ""  # The id of the error that it came after.


class Ranking(NamedTuple):
    ranked: list[Ranked]  # Best first.
    reader: Reader
    fit: float  # How much of the query the best passage holds.


def rank(
    index: Index, query: Query, terms: Sequence[Weighed], matcher: Matcher, limit: int, meaning: Meaning | None
) -> Ranking:
    evidence = Evidence(index, matcher, [one for one in terms if one.occurs], limit)
    reader = Reader([one.term for one in evidence.terms], evidence.shares)
    choice = Candidates(index, matcher, evidence)
    found = {one.row: one for one in choice.likely(limit, meaning.nearest(matcher, limit) if meaning else ())}
    readings = {row: _read(one, reader, evidence) for row, one in found.items()}
    whole = [row for row in found if readings[row].passage >= _PASTED and (query.may_be_error or query.tokens[1:])]
    copied = {row: passages.verbatim(query.tokens, found[row].text) for row in whole}
    leads = _leads([found[row] for row in copied if copied[row] >= _PASTED and query.may_be_error], copied)
    for one in choice.read([row for row in leads if row not in found]):
        found[one.row], readings[one.row] = one, _read(one, reader, evidence)
    by_words = sorted(found, key=lambda row: -readings[row].message - found[row].turn.match)
    near = meaning.nearness([(found[row], readings[row].start) for row in by_words]) if meaning else {}
    best = max([*evidence.rows.values(), *(0.7 * one.passage for one in readings.values()), 0.2 if near else 1e-9])
    window, by_turn, by_session = window_in(index, query), *_best_cosines(found, near)
    ranked, unlikely = [], min(1, (len(query.tokens) - 1) / 3)  # Two or three words often stand together by chance.
    for row, one in found.items():
        signals = _signals(one, readings[row], evidence, best)._replace(
            verbatim=share * unlikely if (share := copied.get(row, 0)) >= _PASTED else 0,
            follows=leads[row][0] if row in leads else 0,
            timely=_timeliness(one, window),
            meaning=near[row].cosine if row in near else 0,
            turn_meaning=by_turn[_turn_key(one)],
            session_meaning=by_session[row >> SESSION_SHIFT],
        )
        score = sum(map(operator.mul, WEIGHTS, signals)) + QUOTED * evidence.quotes[row]
        start = near[row].start if row in near and readings[row].passage < 0.5 else readings[row].start
        ranked.append(Ranked(score, one, start, leads[row][1] if row in leads else ""))
    return Ranking(_spread(ranked), reader, max((one.passage for one in readings.values()), default=0))


def window_in(index: Index, query: Query) -> Window | None:
    """The time that a query names. After a break, "yesterday" counts from the project's last day of work."""
    last = query.window and max(queries.last_times(index).values(), default="")
    if query.window and last and last < query.window.start:
        return dates.window(query.window.phrase, date.fromtimestamp(clock.to_seconds(last)))
    return query.window


def _read(one: Candidate, reader: Reader, evidence: Evidence) -> Reading:
    if isinstance(one.found, Event) and not one.found.is_talk:
        return reader.read(one.text)
    return reader.read(one.text, {at for at, found in enumerate(evidence.mentions) if one.row in found})


def _leads(sightings: Sequence[Candidate], copied: Mapping[int, float]) -> dict[int, tuple[float, str]]:
    """The replies that followed where a pasted error was seen: how surely each is about it, and that sighting's id."""
    errors = {}
    for one in sightings:
        if isinstance(event := one.found, Event) and (event.kind == "tool_result" or event.is_request):
            sure = 1 if event.failed or event.is_request or re.search(wording.REPORTS_AN_ERROR, event.text) else 0.5
            errors[one.row] = (sure * copied[one.row], one)
    leads: dict[int, tuple[float, str]] = {}
    for sure, one in sorted(errors.values(), key=lambda pair: (-pair[0], pair[1].row))[:_SIGHTINGS]:
        for said, share in zip(replies_after(one.row, one.turn), _FOLLOWING, strict=False):
            leads[said.row] = max(leads.get(said.row, (0.0, "")), (sure * share, one.found.id))
    return leads


def _signals(one: Candidate, reading: Reading, evidence: Evidence, best: float) -> Signals:
    """Those that come from its words, its place and its kind."""
    opener, closing = next(iter(one.turn.said), None), one.turn.closing
    is_asked = opener and opener.row % rows.STEP == rows.REQUEST
    signals = Signals(
        message=reading.message / best,
        passage=reading.passage / best,
        pairs=reading.pairs / best,
        turn=one.turn.match / best,
        request=evidence.rows.get(opener.row, 0) / best if opener and is_asked else 0,
        session=evidence.sessions.get(one.row >> SESSION_SHIFT, 0) / best,
    )
    if not isinstance(event := one.found, Event):
        return signals._replace(session_page=event.kind == "session", page=event.kind != "session")
    if not event.is_talk:
        return signals._replace(tool=1)
    is_answered = event.is_request and closing and closing.row > one.row and closing.chars >= SUBSTANTIAL
    start = one.text[:2000].lower().replace("’", "'")
    return signals._replace(
        answered=evidence.rows.get(one.row, 0) / best if is_answered else 0,
        closes=bool(closing and closing.row == one.row),
        explains=min(sum(map(start.count, wording.EXPLAINS)), 2) / 2,
        announces=event.is_reply and len(start) < 400 and bool(re.search(wording.NEXT_MOVE, start)),
        early=reading.start < 300,
        report=event.is_report,
        summary=event.kind == "compaction",
    )


def _timeliness(one: Candidate, window: Window | None) -> float:
    if window is None:
        return 0
    time = one.found.time if isinstance(one.found, Event) else clock.from_seconds(one.found.updated)
    after = clock.from_seconds(clock.to_seconds(window.end) + DAYS_AFTER * 86400)
    return 0 if not window.start <= time < after else 1 if time < window.end else 0.5


def _turn_key(one: Candidate) -> int:
    return one.turn.said[0].row if one.turn.said else one.row


def _best_cosines(found: Mapping[int, Candidate], near: Mapping[int, Nearness]) -> tuple[Cosines, Cosines]:
    """The best cosine in each turn, and in each session."""
    by_turn: Cosines = defaultdict(float)
    by_session: Cosines = defaultdict(float)
    for row, nearness in sorted(near.items(), key=lambda pair: pair[1].cosine):
        by_turn[_turn_key(found[row])] = by_session[row >> SESSION_SHIFT] = nearness.cosine
    return by_turn, by_session


def _spread(ranked: Sequence[Ranked]) -> list[Ranked]:
    """Lower each further hit from one session or turn, or of one shape."""
    sessions, turns, shapes, spread = Counter[int](), Counter[int](), Counter[str](), []
    for one in sorted(ranked, key=lambda one: (one.score, one.candidate.row), reverse=True):
        session, turn, text = one.candidate.row >> SESSION_SHIFT, _turn_key(one.candidate), one.candidate.text
        form = shape(text) if len(text) < 200 else text
        crowding = SAME_SESSION * sessions[session] + SAME_TURN * turns[turn] + SAME_SHAPE * shapes[form]
        spread.append(one._replace(score=one.score + crowding))
        sessions[session] += 1
        turns[turn] += 1
        shapes[form] += 1
    return sorted(spread, key=lambda one: -one.score)
