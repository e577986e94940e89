"""Reading a text for a query: how well it matches, and the passage that does so best, in its original spelling."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from aimem.search import language
from aimem.search.query import Term, tokens_of
from aimem.store import words
from aimem.text import strip_controls

_WINDOW = 300  # Characters within which words count as one passage.
_ADJACENT = 25
_SHOWN = 360
_FINDS = 40  # Of one term in one text.
_MARKS = "[\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\u093c\u0e38-\u0e3a\u0e48-\u0e4b]*"


class Snippet(NamedTuple):
    text: str
    marks: list[tuple[int, int]]


class Reading(NamedTuple):
    """Each match is a share of the whole query."""

    message: float  # BM25, with little penalty for length: a long explanation is as likely to answer as a short one.
    passage: float  # The terms in its best passage.
    pairs: float  # The terms that stand together as in the query.
    start: int  # Of that passage.


class Reader:
    def __init__(self, terms: Sequence[Term], shares: Sequence[float]) -> None:
        self._patterns, self._shares = [_pattern(term) for term in terms], shares

    def read(self, text: str, held: Container[int] | None = None) -> Reading:
        """`held` has the numbers of the terms that the text holds, where the index has told."""
        finds = self._finds(text, held)
        length = 0.7 + 0.3 * len(text) / 1000
        counts = Counter(term for _, _, term in finds)
        message = sum(self._shares[term] * count / (count + 1.2 * length) for term, count in counts.items())
        together = {a[2] for a, b in pairwise(finds) if b[2] == a[2] + 1 and b[0] - a[0] < _ADJACENT}
        pairs = sum(self._shares[term] + self._shares[term + 1] for term in together)
        passage, start = self._best_window(finds)
        return Reading(message, passage, pairs, start)

    def snippet(self, text: str, start: int | None = None) -> Snippet:
        """The best passage, or the one at `start`, on one line and from the start of its sentence."""
        start = self.read(text).start if start is None else start
        before = text[max(0, start - 100) : start]
        opening = max(before.rfind("\n"), before.rfind(". "), before.rfind("。"))
        is_cut = opening < 0 and start > len(before)
        start -= len(before) - 1 - (before.find(" ", 40) if is_cut else opening)
        start = 0 if len(text) <= _SHOWN else start
        shown = unicodedata.normalize("NFC", " ".join(strip_controls(text[start : start + 4 * _SHOWN]).split()))
        if len(shown) > _SHOWN or start + 4 * _SHOWN < len(text):
            shown = shown[: space if (space := shown.rfind(" ", _SHOWN - 30, _SHOWN)) > 0 else _SHOWN] + "…"
        shown = "…" * bool(start) + shown
        marks: list[tuple[int, int]] = []
        for begin, end, _ in sorted(self._finds(shown, None), key=lambda find: (find[0], -find[1])):
            if not marks or begin >= marks[-1][1]:
                marks.append((begin, end))
        return Snippet(shown, marks)

    def _finds(self, text: str, held: Container[int] | None) -> list[tuple[int, int, int]]:
        """Where each term starts and ends, in order. A word starts after no letter, or at a camelCase hump."""
        level, finds = words.level(text), []
        for term, pattern in enumerate(self._patterns):
            if held is None or term in held:
                for match in islice(pattern.finditer(level), _FINDS):
                    at = match.start()
                    if not (at and "a" <= level[at - 1] <= "z" and "a" <= text[at] <= "z"):
                        finds.append((at, match.end(), term))
        return sorted(finds)

    def _best_window(self, finds: Sequence[tuple[int, int, int]]) -> tuple[float, int]:
        best, start, share, first = 0.0, 0, 0.0, 0
        inside = [0] * len(self._shares)
        for at, _, term in finds:
            share += 0 if inside[term] else self._shares[term]
            inside[term] += 1
            while finds[first][0] < at - _WINDOW:
                inside[left := finds[first][2]] -= 1
                share -= 0 if inside[left] else self._shares[left]
                first += 1
            if share > best + 1e-9:
                best, start = share, finds[first][0]
        return best, start


def _pattern(term: Term) -> re.Pattern[str]:
    stems = sorted({language.rough_stem(words.level(stem)) for stem in term.stems}, key=len, reverse=True)
    spelled = [
        stem.replace(" ", r"[\W_]{0,3}") if stem.isascii() else _MARKS.join(map(re.escape, stem)) + _MARKS
        for stem in stems
    ]
    return re.compile(f"(?:{'|'.join(spelled)})[a-z]{{0,7}}")


def verbatim(tokens: Sequence[str], text: str) -> float:
    """The share of a query that a text has word for word, as a pasted error does. Numbers may differ."""
    asked = [token for token in tokens if not token.isdigit()][:60]
    runs = [f" {' '.join(asked[at : at + 3])} " for at in range(max(1, len(asked) - 2))]
    own = f" {' '.join(token for token in tokens_of(words.fold(text).lower()) if not token.isdigit())} "
    return sum(run in own for run in runs) / len(runs) if asked else 0.0


def highlighted(found: Snippet) -> str:
    pieces, done = [], 0
    for start, end in found.marks:
        pieces += [found.text[done:start], "\x1b[1;33m", found.text[start:end], "\x1b[0m"]
        done = end
    return "".join(pieces) + found.text[done:]
