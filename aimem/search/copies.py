"""Telling that a hit only repeats a better one: a plan that opens the next session, a summary, a page made from it."""

from collections import Counter
from collections.abc import Iterator

from aimem.search.query import tokens_of
from aimem.store import words

_RUN = 4  # Words.
_SAME = 0.9  # The share of a passage's runs that another text has, if it is a copy.
_EXCERPTED = 0.6  # The same where one is a learned page, which leaves out and reformats what it quotes.
_START = 45  # Words.
_CHARS = 20_000


class Copies:
    """The texts of the hits so far, by their number."""

    def __init__(self) -> None:
        self._runs: dict[tuple[str, ...], int] = {}
        self._short: dict[tuple[str, ...], int] = {}
        self._learned: set[int] = set()

    def original_of(self, passage: str, *, is_learned: bool) -> int | None:
        """The hit that already holds this passage. Only its ends may differ, and in no number: that is another fact.

        A few words are a copy only of the same few.
        """
        tokens = _tokens(passage)
        if len(tokens) < 3 * _RUN:
            return self._short.get(tokens)
        holders = [self._runs.get(run) for run in _runs(tokens)]
        hit, runs = Counter(holders[:_START]).most_common(1)[0]
        if hit is not None and is_learned != (hit in self._learned) and runs >= _EXCERPTED * len(holders[:_START]):
            return hit
        held = [at for at, hit in enumerate(holders) if hit is not None]
        if len(held) < _SAME * len(holders) or held[-1] - held[0] >= len(held):
            return None
        if any(map(str.isdigit, tokens[: held[0]] + tokens[held[-1] + _RUN :])):
            return None
        return Counter(holders).most_common(1)[0][0]

    def add(self, number: int, text: str, *, is_learned: bool) -> None:
        tokens = _tokens(text[:_CHARS])
        self._learned.update([number] * is_learned)
        if 0 < len(tokens) < 3 * _RUN:
            self._short.setdefault(tokens, number)
        self._runs.update(dict.fromkeys(set(_runs(tokens)) - self._runs.keys(), number))


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(tokens_of(words.spaced(text.lower())))


def _runs(tokens: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    return zip(*(tokens[at:] for at in range(_RUN)), strict=False)
