"""The piece of a text that best shows why it was found, in its original spelling."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from aimem.search import language
from aimem.search.query import Term
from aimem.text import plain, strip_controls

_CHARS = 200


class Snippet(NamedTuple):
    text: str
    marks: list[tuple[int, int]]


def pattern(terms: Sequence[Term]) -> re.Pattern[str]:
    stems = {language.rough_stem(stem) for term in terms for stem in term.stems}
    spelled = [
        (r"(?<![a-z0-9])" + stem.replace(" ", r"[\W_]{0,3}") + r"[a-z]{0,7}") if stem.isascii() else re.escape(stem)
        for stem in sorted(stems, key=len, reverse=True)
    ]
    return re.compile("|".join(spelled) or "(?!)")


def snippet(text: str, wanted: re.Pattern[str]) -> Snippet:
    text = unicodedata.normalize("NFC", " ".join(strip_controls(text).split()))
    found = [(match.start(), match.end(), match[0][:5]) for match in wanted.finditer(plain(text))][:200]

    def variety(at: int) -> int:
        return len({word for begin, _, word in found[at : at + 12] if begin < found[at][0] + _CHARS - 50})

    start = found[max(range(len(found)), key=variety)][0] if found else 0
    start = max(0, min(start - 40, len(text) - _CHARS))
    if start and (space := text.find(" ", start, start + 20)) >= 0:
        start = space + 1
    end = min(start + _CHARS, len(text))
    if end < len(text) and (space := text.rfind(" ", end - 20, end)) >= 0:
        end = space
    lead = "…" if start else ""
    shift = len(lead) - start
    marks = [(begin + shift, stop + shift) for begin, stop, _ in found if begin >= start and stop <= end]
    return Snippet(lead + text[start:end] + ("…" if end < len(text) else ""), marks)


def highlighted(found: Snippet) -> str:
    pieces, done = [], 0
    for start, end in found.marks:
        pieces += [found.text[done:start], "\x1b[1;33m", found.text[start:end], "\x1b[0m"]
        done = end
    return "".join(pieces) + found.text[done:]
