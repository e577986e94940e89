"""The first stage of a search: how well each row, turn and session matches, by the index alone.

Rare terms are scored everywhere. Common ones are scored only in the sessions that the rare ones put ahead, which
bounds the work without favouring new events over old.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from heapq import nlargest
from itertools import pairwise
from typing import NamedTuple

from aimem.search.terms import Weighed, worth
from aimem.session import OPENS_TURN, REPORT
from aimem.store import matching, rows
from aimem.store.database import Index
from aimem.store.matching import Matcher, Said
from aimem.store.rows import SESSION_SHIFT, STEP
from aimem.store.words import Table

# What a mention counts for in a session and in a turn, by the row's class. The user's words say what it is about.
_IN_SESSION = (1.0, 0.3, 0.3, 0.3)
_IN_TURN = (1.0, 0.4, 0.4, 0.4)
_K1 = 1.2  # BM25's, in FTS5 too.

_OPEN_ROWS = 3_000
_OPEN_OUTPUTS = 1_000
_CANDIDATE_SESSIONS = 60


class Turn(NamedTuple):
    """The talk of one turn. For a page it is the title, with one section."""

    said: list[Said]
    match: float
    end: int  # The row after its last event.

    @property
    def closing(self) -> Said | None:
        """The agent's last words in it."""
        replies = (one for one in reversed(self.said) if one.row % STEP == rows.REPLY and not one.landmarks & REPORT)
        return next(replies, None)


def saturated(mentions: float) -> float:
    """From 0 to 1, so that holding a term counts for more than repeating it."""
    return mentions / (mentions + _K1)


class Evidence:
    """Where the terms occur in the talk and the wiki. Each match is a share of the whole query, from 0 to 1."""

    def __init__(self, index: Index, matcher: Matcher, terms: Sequence[Weighed], limit: int) -> None:
        self._index, self._matcher, self.terms = index, matcher, terms
        total, documents = matcher.total("words"), matching.documents(index)
        self.shares = _shares([worth(one.term, one.rows, total) for one in terms])
        self._session_shares = _shares([worth(one.term, one.sessions, documents) for one in terms])
        self.mentions: list[dict[int, float]] = [{} for _ in terms]  # For each term, by row.
        self.rows: dict[int, float] = defaultdict(float)
        self.quotes = Counter[int]()  # How many of the quoted phrases each row holds.
        self._by_session: list[dict[int, float]] = [{} for _ in terms]
        self._gather(max(_CANDIDATE_SESSIONS, limit))
        self.sessions = self._match_sessions({row >> SESSION_SHIFT for row in self.rows})

    def _gather(self, wanted: int) -> None:
        room, later = _OPEN_ROWS, []
        for at, one in sorted(enumerate(self.terms), key=lambda pair: pair[1].rows):
            if one.rows <= room or one.term.quoted:
                room -= one.rows
                self._add(at, None)
            else:
                later.append(at)
        if not later:
            return
        ahead = self._match_sessions(None)
        sessions = set(nlargest(wanted, ahead, key=ahead.__getitem__))
        # A row that holds several common terms may be the answer, though no rare term puts its session ahead.
        common = sorted(self.terms, key=lambda one: one.rows)[-max(2, len(later)) :]
        together = " AND ".join(f"({one.term.match})" for one in common)
        for match in (together, self.terms[later[0]].term.match):
            if len(sessions) < wanted or (match is together and len(later) > 1):
                best = dict.fromkeys(row >> SESSION_SHIFT for row in self._matcher.best("words", match, 10 * wanted))
                sessions.update(list(best)[:wanted])
        for at in later:
            self._add(at, sessions)

    def _add(self, at: int, sessions: set[int] | None) -> None:
        one, share, sums = self.terms[at], self.shares[at], defaultdict[int, float](float)
        found = self.mentions[at] = _mentions(self._matcher, "words", one.term.match, one.rows, sessions)
        for row, mentions in found.items():
            self.rows[row] += share * math.sqrt(mentions / (mentions + _K1))
            sums[row >> SESSION_SHIFT] += mentions * _IN_SESSION[row % STEP]
        self._by_session[at] = sums
        self.quotes.update(found.keys() if one.term.quoted else ())

    def _match_sessions(self, numbers: Collection[int] | None) -> dict[int, float]:
        """BM25 of each session as one text. Without `numbers` their lengths are left out, which is quicker."""
        lengths = matching.lengths(self._index, numbers) if numbers else {}
        matches: dict[int, float] = defaultdict(float)
        for share, sums in zip(self._session_shares, self._by_session, strict=True):
            for number, mentions in sums.items():
                matches[number] += share * mentions / (mentions + _K1 * (0.25 + 0.75 * lengths.get(number, 1)))
        return matches

    def turns(self, numbers: Collection[int]) -> list[Turn]:
        """The turns of these sessions, each with its BM25 as one text."""
        cut = [turn for number in numbers if number < rows.FIRST_PAGE for turn in _turns_of(self._index, number)]
        usual = sum(len(turn.said) for turn in cut) / (len(cut) or 1)
        turn_of = {one.row: at for at, turn in enumerate(cut) for one in turn.said}
        matches = [0.0] * len(cut)
        for share, found in zip(self.shares, self.mentions, strict=True):
            sums: dict[int, float] = defaultdict(float)
            for row in found.keys() & turn_of.keys():
                sums[turn_of[row]] += found[row] * _IN_TURN[row % STEP]
            for at, mentions in sums.items():
                matches[at] += share * saturated(mentions / (0.5 + 0.5 * len(cut[at].said) / usual))
        return [Turn(turn.said, match, turn.end) for turn, match in zip(cut, matches, strict=True)]

    def section(self, row: int) -> Turn:
        """A page's section, which its title opens as a request opens a turn."""
        title = rows.span_of(row >> SESSION_SHIFT)[0]
        both = [found.get(title, 0) + found.get(row, 0) * _IN_TURN[rows.REPLY] for found in self.mentions]
        match = sum(share * saturated(mentions) for share, mentions in zip(self.shares, both, strict=True))
        return Turn([Said(title, 0, OPENS_TURN), Said(row, 0, 0)], match, row + STEP)

    def outputs(self, wanted: int) -> list[int]:
        """The tool calls and results that may match best: those with all the terms, and those with the rare ones."""
        held = [(one, share) for one, share in zip(self.terms, self.shares, strict=True) if one.outputs]
        room, matches = _OPEN_OUTPUTS, defaultdict[int, float](float)
        for one, share in sorted(held, key=lambda pair: pair[0].outputs):
            if (room := room - one.outputs) >= 0 or one.term.quoted:
                found = _mentions(self._matcher, "output", one.term.match, one.outputs)
                self.quotes.update(found.keys() if one.term.quoted else ())
                for row, mentions in found.items():
                    matches[row] += share * math.sqrt(saturated(mentions)) + one.term.quoted
        together = " AND ".join(f"({one.term.match})" for one, _ in held)
        whole = self._matcher.best("output", together, 8 * wanted) if held else []
        by_rare = nlargest(8 * wanted, matches, key=lambda row: (matches[row], row))
        return list(dict.fromkeys([*varied(whole, wanted), *varied(by_rare, wanted // 2)]))


def varied(ordered: Iterable[int], wanted: int, each: int = 2) -> list[int]:
    """The first rows, with only a few of each session while others are left."""
    seen: dict[int, int] = defaultdict(int)
    first, rest = list[int](), list[int]()
    for row in ordered:
        seen[row >> SESSION_SHIFT] += 1
        if len(first) == wanted:
            break
        (first if seen[row >> SESSION_SHIFT] <= each else rest).append(row)
    return [*first, *rest][:wanted]


def _shares(worths: Sequence[float]) -> list[float]:
    whole = sum(worths)
    return [one / whole for one in worths]


def _mentions(
    matcher: Matcher, table: Table, match: str, holders: int, sessions: set[int] | None = None
) -> dict[int, float]:
    """How often each row has a term, allowing for the row's length. FTS5 gives only BM25, so this undoes that."""
    if not holders:
        return {}
    rarity = max(math.log((max(matcher.total(table) - holders, 0) + 0.5) / (holders + 0.5)), 1e-6)
    most = (_K1 + 1) * rarity
    return {row: _K1 * -score / max(most + score, most / 20) for row, score in matcher.scores(table, match, sessions)}


def _turns_of(index: Index, number: int) -> list[Turn]:
    talk = matching.talk_of(index, number)
    starts = [at for at, said in enumerate(talk) if said.landmarks & OPENS_TURN or not at]
    ends = [*(talk[at].row for at in starts[1:]), rows.span_of(number)[1]]
    spans = pairwise([*starts, len(talk)])
    return [Turn(talk[start:stop], 0.0, end) for (start, stop), end in zip(spans, ends, strict=False)]
