"""The second stage of a search: the few dozen rows that are worth reading, each with its turn and its text."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from aimem.events import Event
from aimem.search.evidence import Evidence, Turn, varied
from aimem.store import queries, rows
from aimem.store.database import Index
from aimem.store.matching import Matcher, Said
from aimem.store.rows import SESSION_SHIFT
from aimem.wiki import catalogue
from aimem.wiki.page import INACTIVE
from aimem.wiki.page_index import PageRow

SUBSTANTIAL = 200  # Characters. A shorter reply seldom answers a question whose words it lacks.

_SESSIONS, _TALK, _OUTPUTS, _PAGES = 20, 50, 5, 5  # So many of each are taken, and more for a long list of hits.
NO_TURN = Turn([], 0.0, 0)


class Candidate(NamedTuple):
    row: int
    found: Event | PageRow
    text: str  # Of a page, one section.
    turn: Turn


class Candidates:
    """Chooses rows and reads them. What the filters rule out is never read."""

    def __init__(self, index: Index, matcher: Matcher, evidence: Evidence) -> None:
        self._index, self._matcher, self._evidence = index, matcher, evidence
        self._turns: dict[int, list[Turn]] = {}  # By session.

    def likely(self, limit: int, also: Collection[int]) -> list[Candidate]:
        """The rows that the index says may be among the first `limit` hits, and those that the caller adds."""
        evidence = self._evidence
        outputs = evidence.outputs(_OUTPUTS + limit // 2)

        def own(row: int) -> float:
            return evidence.rows[row] + evidence.sessions[row >> SESSION_SHIFT] + 2 * evidence.quotes.get(row, 0)

        ordered = sorted(evidence.rows, key=own, reverse=True)
        pages = varied((row for row in ordered if rows.is_page(row)), _PAGES + limit, each=1)
        leaders = varied((row for row in ordered if not rows.is_page(row)), max(_SESSIONS, limit), each=1)
        self._outline([*leaders, *outputs, *also])
        exact = [row for row in ordered if row in evidence.quotes][: 2 * limit]
        return self.read([*self._talk(_TALK + limit), *leaders[:limit], *exact, *pages, *outputs, *also])

    def _outline(self, wanted: Iterable[int]) -> None:
        for turn in self._evidence.turns({row >> SESSION_SHIFT for row in wanted} - self._turns.keys()):
            self._turns.setdefault(turn.said[0].row >> SESSION_SHIFT, []).append(turn)

    def _talk(self, wanted: int) -> list[int]:
        """The likeliest rows of the outlined sessions. A turn's closing words may answer with no word of the query."""
        own, best = self._evidence.rows, max(self._evidence.rows.values(), default=0.0)
        guesses = {}
        for number, turns in self._turns.items():
            session = self._evidence.sessions.get(number, 0)
            for turn in (turn for turn in turns if turn.match):
                closing = turn.closing
                for said in turn.said:
                    if said.row in own or (said is closing and said.chars >= SUBSTANTIAL):
                        length = min(said.chars, 1500) / 1500
                        shape = best * (0.5 * length + 0.3 * (said is closing))
                        guesses[said.row] = own.get(said.row, 0) * (1 + length) + turn.match + session + shape
        return varied(sorted(guesses, key=guesses.__getitem__, reverse=True), wanted, each=12)

    def turn_of(self, row: int) -> Turn:
        if rows.is_page(row):
            return self._evidence.section(row)
        turns = self._turns.get(row >> SESSION_SHIFT, [])
        return next((turn for turn in reversed(turns) if turn.said[0].row <= row), NO_TURN)

    def read(self, wanted: Sequence[int]) -> list[Candidate]:
        allowed = self._matcher.allowed(list(dict.fromkeys(wanted)))
        self._outline(events := [row for row in allowed if not rows.is_page(row)])
        loaded = zip(events, queries.load(self._index, events), strict=True)
        found = [Candidate(row, event, event.text, self.turn_of(row)) for row, event in loaded]
        for row in filter(rows.is_page, allowed):
            (page,) = catalogue.by_numbers(self._index, [row >> SESSION_SHIFT])
            if page.status not in INACTIVE:
                found.append(Candidate(row, page, catalogue.parts(self._index, page.number)[row], self.turn_of(row)))
        return found


def replies_after(row: int, turn: Turn) -> list[Said]:
    """What the agent went on to say in a turn: its next two remarks, and its last, other than a "Done."."""
    later = [said for said in turn.said if said.row > row and said.row % rows.STEP == rows.REPLY and said.chars > 12]
    return list(dict.fromkeys([*later[:2], *later[-1:]]))
