"""Telling that a hit only repeats a better one: a plan that opens the next session, a summary, a page made from it."""

from collections import Counter

from aimem.search.query import tokens_of
from aimem.store import words

_RUN = 4  # Words.
_SAME = 0.9  # The share of a passage's runs that another text has, if it is a copy.
_CHARS = 20_000


class Copies:
    """The texts of the hits so far, by their number."""

    def __init__(self) -> None:
        self._runs: dict[tuple[str, ...], int] = {}
        self._short: dict[tuple[str, ...], int] = {}

    def original_of(self, passage: str) -> int | None:
        """The hit that already holds this passage. A few words are a copy only of the same few."""
        tokens = _tokens(passage)
        if len(tokens) < 3 * _RUN:
            return self._short.get(tokens)
        holders = Counter(self._runs.get(run) for run in _runs(tokens))
        return next((hit for hit, runs in holders.most_common(1) if runs >= _SAME * holders.total()), None)

    def add(self, number: int, text: str) -> None:
        tokens = _tokens(text[:_CHARS])
        if 0 < len(tokens) < 3 * _RUN:
            self._short.setdefault(tokens, number)
        self._runs.update(dict.fromkeys(_runs(tokens) - self._runs.keys(), number))


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(tokens_of(words.spaced(text.lower())))


def _runs(tokens: tuple[str, ...]) -> set[tuple[str, ...]]:
    return set(zip(*(tokens[at:] for at in range(_RUN)), strict=False))
