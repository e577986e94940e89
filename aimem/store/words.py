"""Preparing text for FTS5, whose tokenizer knows neither camelCase nor scripts written without spaces."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

from aimem.events import Event

# The talk and the wiki are indexed apart from tools' input and output, which are ten times as large.
Table = Literal["words", "output"]

# Thai, Lao, Myanmar, Khmer, Hangul, kana and Han.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u1100-\u11ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3130-\u318f"
    "\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
)
# Translates a small letter to `a`, a capital to `A`, and any other byte to a space.
_SHAPES = b" " * 65 + b"A" * 26 + b" " * 6 + b"a" * 26 + b" " * 133
_ASCII = bytes(range(128))
_STRUCK = dict(zip("øØłŁđĐħĦıς", "oOlLdDhHiσ", strict=True))  # Unicode does not take these apart.
_SPELLED = {"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "\u0640": ""}  # The last only stretches Arabic.


def table_of(event: Event) -> Table:
    return "words" if event.is_talk else "output"


def searchable(text: str) -> str:
    """The text with unspaced runs as overlapping pairs, followed by the parts of its camelCase words."""
    if not text.isascii():
        text = spaced(fold(text))
    data = text.encode()
    shapes = data.translate(_SHAPES)  # Far faster than a pattern, on text that mostly has no such word.
    parts, hump = [text], shapes.find(b"aA")
    while hump >= 0:
        end = shapes.find(b" ", hump)
        end = len(data) if end < 0 else end
        word = data[shapes.rfind(b" ", 0, hump) + 1 : end]
        if len(word) <= 60:
            parts.append(_parted(word))
        hump = shapes.find(b"aA", end)
    return " ".join(parts)


@lru_cache(maxsize=20_000)
def _parted(word: bytes) -> str:
    return " ".join(humps(word.decode()))


def spaced(text: str) -> str:
    """Write each unspaced run as tokens, one starting at each character, so that one character can be found."""
    if not has_unspaced(text):
        return text
    return re.sub(f"[{UNSPACED}]+", lambda run: f" {' '.join(pairs(run[0]))} {run[0][-1]} ", text)


def has_unspaced(text: str) -> bool:
    letters = "".join(one for one in set(unusual(text)) if one >= "\u0e00" and one.isalpha())
    return bool(letters and re.search(f"[{UNSPACED}]", letters))  # That pattern is slow to compile.


def fold(text: str) -> str:
    """One spelling for each character, with no accents or other optional marks, in any script."""
    characters = set(unusual(text))
    if any(map(_may_join, characters)):
        characters = set(unusual(text := unicodedata.normalize("NFKC", text)))
    for one in characters:  # Far faster than `translate`, since few of them change.
        text = text if (folded := _folded(one)) == one else text.replace(one, folded)
    return text


def level(text: str) -> str:
    """Lower case with bare letters, and as long as the text, so that offsets hold. A mark of its own stays."""
    changes = {ord(one): bare for one in set(unusual(text)) if len(bare := _bare(one)) == 1 and bare != one}
    return (text.translate(changes) if changes else text).lower().replace("ς", "σ")


def unusual(text: str) -> str:
    """Its characters outside ASCII. Most texts have few, so these are far quicker to go through."""
    return text.encode("utf-8", "replace").translate(None, _ASCII).decode()


@lru_cache(maxsize=4096)
def _may_join(character: str) -> bool:
    """Might it be one character with its neighbour, as a mark or a part of a Hangul syllable is?"""
    first = unicodedata.normalize("NFKC", character)[0]
    return unicodedata.category(first)[0] == "M" or "\u1100" <= first <= "\u11ff"


@lru_cache(maxsize=4096)
def _folded(character: str) -> str:
    return "".join(_SPELLED.get(one, _bare(one)) for one in unicodedata.normalize("NFKC", character))


@lru_cache(maxsize=4096)
def _bare(character: str) -> str:
    """A character without its marks. Vowel signs, viramas and kana's voicing make other letters, and so stay."""
    kept = (part for part in unicodedata.normalize("NFD", character) if unicodedata.combining(part) in (0, 8, 9))
    return _STRUCK.get(character) or unicodedata.normalize("NFC", "".join(kept))


def pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


def humps(word: str) -> list[str]:
    return re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", word)
