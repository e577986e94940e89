"""What the redacting modules share."""

import re
from collections import Counter
from functools import cache

MARK = "[redacted:"
Span = tuple[int, int, str]  # Start, end and kind.
NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
NAME_CHARS = 64  # How far a name is followed on either side of its telling word.


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern on first use, so that a hook pays only for what its text needs."""
    return re.compile(pattern, re.ASCII)  # With Unicode, \b would miss a token right after a CJK character.


def escaped(word: str) -> str:
    """The word as JSON may write it."""
    return word.encode("ascii", "backslashreplace").decode().replace("\\x", "\\u00")


def blank(text: str, spans: list[Span], tally: Counter[str]) -> str:
    """Replace each span, or each run of overlapping ones, by a mark that names its kind."""
    kept, done = [], 0
    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        if start >= done:
            kept += [text[done:start], f"{MARK}{kind}]"]
            tally[kind] += 1
        done = max(done, end)
    return "".join(kept) + text[done:]
