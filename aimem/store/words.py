"""Preparing text for FTS5, whose tokenizer knows neither camelCase nor scripts written without spaces."""

import re
import unicodedata

# Thai, Lao, Myanmar, Khmer, Hangul, kana and Han.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u1100-\u11ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3130-\u318f"
    "\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
)
# Translates a small letter to `a`, a capital to `A`, and any other byte to a space.
_SHAPES = b" " * 65 + b"A" * 26 + b" " * 6 + b"a" * 26 + b" " * 133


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
            parts += humps(word.decode())
        hump = shapes.find(b"aA", end)
    return " ".join(parts)


def spaced(text: str) -> str:
    """Write each unspaced run as tokens, one starting at each character, so that one character can be found."""
    return re.sub(f"[{UNSPACED}]+", lambda run: f" {' '.join(pairs(run[0]))} {run[0][-1]} ", text)


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


def humps(word: str) -> list[str]:
    return re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", word)
