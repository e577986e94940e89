"""The one ranker. docs/search.md explains each signal.

Rare terms are scored everywhere. Common ones are scored only in the sessions that the rare ones put ahead, which
bounds the work without favouring new events over old.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from heapq import nlargest
from typing import NamedTuple

from aimem import clock
from aimem.search import dates
from aimem.search.dates import Window
from aimem.search.query import Query, Term
from aimem.store import queries, rows
from aimem.store.database import Index
from aimem.store.matching import Matcher
from aimem.store.rows import SESSION_SHIFT, STEP

# By a row's class: what the user said, what the agent said, a tool call, a tool's output.
ROLE_WEIGHTS = (1.0, 0.6, 0.4, 0.35)
ERROR_WEIGHTS = (1.0, 0.8, 0.4, 1.0)
SATURATION = 0.5  # BM25 to this power, so that holding a term counts for more than repeating it.
NEIGHBOURS = 0.25  # What a row takes of the scores of the rows beside it.
COVERAGE = 0.7  # For how much of the query its whole session holds.
COMPLETENESS = 0.6  # For how much of it the row itself holds.
ALL_WORDS = 0.5  # And if that is all of it.
DATE_BONUS = 0.8  # For a row from the time that the question names.
DAYS_AFTER = 7  # What happened on a day is often discussed in the days after it, which get half the bonus.
REPEAT = 0.6  # What each further hit from one session keeps of its score.

_BM25_BOUND = 2.2  # For one word. A term of several forms could pass it.
_OPEN_ROWS = 9_000
_CANDIDATE_SESSIONS = 150
_CANDIDATE_ROWS = 1_500


Ranked = list[tuple[float, int]]  # Scores and rows, best first.


class Weighed(NamedTuple):
    term: Term
    matches: int
    worth: float  # Its weight times its rarity.


class Ranking(NamedTuple):
    rows: Ranked
    terms: list[Weighed]
    best: float  # The raw score of the best row, to which the others are relative.


def rank(index: Index, query: Query, matcher: Matcher, limit: int) -> Ranking:
    total = matcher.total()
    terms = [_weigh(matcher, term, total) for term in query.terms]
    if any(weighed.matches for weighed in terms):  # A lone word that is nowhere stays not found.
        terms = [_respelled(matcher, weighed, total) for weighed in terms]
    terms.sort(key=lambda weighed: weighed.matches)
    scores = _Scores(matcher, total, ERROR_WEIGHTS if query.is_error else ROLE_WEIGHTS)
    scores.gather([weighed for weighed in terms if weighed.matches], limit)
    ranked, best = _combine(scores, sum(weighed.worth for weighed in terms), limit)
    if window := window_in(index, query):
        ranked = _favour_window(index, ranked, window)
    return Ranking(_spread(ranked, scores.quoted), terms, best)


def window_in(index: Index, query: Query) -> Window | None:
    """The time that a query names. After a break, "yesterday" counts from the project's last day of work."""
    last = query.window and max(queries.last_times(index).values(), default="")
    if query.window and last and last < query.window.start:
        return dates.window(query.window.phrase, date.fromtimestamp(clock.to_seconds(last)))
    return query.window


def _respelled(matcher: Matcher, weighed: Weighed, total: int) -> Weighed:
    """Try a word that matches nothing as a slip: two letters swapped, or one too many."""
    word = weighed.term.stems[0]
    if weighed.matches or weighed.term.quoted or not (word.isascii() and word.isalpha() and 6 <= len(word) <= 20):
        return weighed
    slips = {
        word[:at] + rest
        for at in range(1, len(word) - 1)
        for rest in (word[at + 1 :], word[at + 1] + word[at] + word[at + 2 :])
    }
    tried = (_weigh(matcher, Term(f'"{slip}"', weighed.term.weight * 0.8, (slip,)), total) for slip in sorted(slips))
    return max([weighed, *tried], key=lambda one: one.matches)


def _weigh(matcher: Matcher, term: Term, total: int) -> Weighed:
    matches = matcher.count(term.match)
    return Weighed(term, matches, term.weight * math.log(1 + (total - matches + 0.5) / (matches + 0.5)))


class _Scores:
    def __init__(self, matcher: Matcher, total: int, weights: Sequence[float]) -> None:
        self.matcher, self.total, self.weights = matcher, total, weights
        self.rows: dict[int, float] = defaultdict(float)
        self.matched: dict[int, float] = defaultdict(float)  # For each row, the worth of the terms that it holds.
        self.sessions: dict[int, float] = defaultdict(float)  # For each, every term's best score in it, summed.
        self.quoted: dict[int, int] = defaultdict(int)

    def gather(self, terms: Sequence[Weighed], limit: int) -> None:
        room, later = _OPEN_ROWS, []
        for weighed in terms:
            if weighed.matches <= room or weighed.term.quoted:
                room -= weighed.matches
                self._add(weighed, None)
            else:
                later.append(weighed)
        if not later:
            return
        wanted = max(_CANDIDATE_SESSIONS, limit)
        sessions = set(nlargest(wanted, self.sessions, key=self.sessions.__getitem__))
        # A row that holds several common terms may be the answer, though no rare term puts its session ahead.
        together = " AND ".join(f"({weighed.term.match})" for weighed in terms[-max(2, len(later)) :])
        for match in (together, later[0].term.match):
            if len(sessions) < wanted or (match is together and len(later) > 1):
                sessions.update(self.matcher.best_sessions(match, wanted))
        for weighed in later:
            self._add(weighed, sessions)

    def _add(self, weighed: Weighed, sessions: set[int] | None) -> None:
        found = self.matcher.scores(weighed.term.match, sessions)
        if not found:
            return
        # FTS5's own rarity is nil for a term in half the rows, as most are in a young project. Ours replaces it.
        theirs = max(math.log((self.total - weighed.matches + 0.5) / (weighed.matches + 0.5)), 1e-6)
        weights = [weight * weighed.worth for weight in self.weights]
        best: dict[int, float] = {}
        for row, score in found:
            score = min(-score / theirs, _BM25_BOUND) ** SATURATION * weights[row & (STEP - 1)]
            self.rows[row] += score
            self.matched[row] += weighed.worth
            if score > best.get(row >> SESSION_SHIFT, 0):
                best[row >> SESSION_SHIFT] = score
        for session, score in best.items():
            self.sessions[session] += score
        if weighed.term.quoted:
            for row, _ in found:
                self.quoted[row] += 1


def _combine(scores: _Scores, whole: float, limit: int) -> tuple[Ranked, float]:
    if not scores.rows:
        return [], 0.0
    by_place = {row >> rows.CLASS_BITS: score for row, score in scores.rows.items()}
    near = by_place.get
    top_session = max(scores.sessions.values())
    # Each session's best row stays a candidate, so that one noisy session cannot push the others out.
    ordered = sorted(scores.rows, key=scores.rows.__getitem__, reverse=True)
    leaders = list({row >> SESSION_SHIFT: row for row in reversed(ordered)}.values())
    leaders = nlargest(max(_CANDIDATE_ROWS // 3, limit), leaders, key=scores.rows.__getitem__)
    local = {}
    for row in {*ordered[: max(_CANDIDATE_ROWS, limit)], *leaders, *scores.quoted}:
        place = row >> rows.CLASS_BITS
        beside = near(place - 1, 0) + near(place + 1, 0) + (near(place - 2, 0) + near(place + 2, 0)) / 2
        own = scores.rows[row]
        local[row] = own + NEIGHBOURS * beside * scores.weights[row & (STEP - 1)]
    best = max(local.values())
    ranked = []
    for row, score in local.items():
        coverage, held = scores.sessions[row >> SESSION_SHIFT] / top_session, scores.matched[row] / whole
        ranked.append((score / best + COVERAGE * coverage + COMPLETENESS * held + ALL_WORDS * (held > 0.999), row))
    return ranked, best


def _favour_window(index: Index, ranked: Ranked, window: Window) -> Ranked:
    after = clock.from_seconds(clock.to_seconds(window.end) + DAYS_AFTER * 86400)
    times = queries.times_within(index, [row for _, row in ranked], window.start, after)
    share = {row: 1 if time < window.end else 0.5 for row, time in times.items()}
    return [(score * (1 + DATE_BONUS * share.get(row, 0)), row) for score, row in ranked]


def _spread(ranked: Ranked, quoted: dict[int, int]) -> Ranked:
    """Lower each further row of one session, and put rows with the quoted phrases before all others."""
    seen: dict[int, int] = defaultdict(int)
    spread = []
    for score, row in sorted(ranked, key=lambda pair: (quoted.get(pair[1], 0), *pair), reverse=True):
        spread.append((score * REPEAT ** min(seen[row >> SESSION_SHIFT], 12) + 3 * quoted.get(row, 0), row))
        seen[row >> SESSION_SHIFT] += 1
    return sorted(spread, reverse=True)
