"""Redacting card and national id numbers. A check digit or a fixed layout keeps other numbers safe."""

import re
from collections import Counter
from collections.abc import Callable

from aimem.sanitizer.spans import Span, blank, compiled

_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)
_ALONE = r"(?=\d)(?<![A-Za-z0-9])(?<!\d[.-])(?:%s)(?![A-Za-z0-9]|[.-]\d)"
_TABLE = r"(?: [0-9A-F]{4}){6}"  # More groups of four in a row than a card has.
_CARD = r"(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|6[025]\d\d|35\d\d)([ -]?)\d{4}\1\d{4}\1\d{4}|3[47]\d\d([ -]?)\d{6}\2\d{5}"


def _luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) * (1 + at % 2), 10)) for at, digit in enumerate(reversed(digits))) % 10 == 0


def _cpf(digits: str) -> bool:
    return all(
        sum(int(digit) * (size + 1 - at) for at, digit in enumerate(digits[:size])) * 10 % 11 % 10 == int(digits[size])
        for size in (9, 10)
    )


def _chinese_id(digits: str) -> bool:
    total = sum(int(digit) * 2 ** (17 - at) for at, digit in enumerate(digits[:17]))
    return "10X98765432"[total % 11] == digits[17].upper()


def _ssn(digits: str) -> bool:
    return digits[:3] not in ("000", "666") and digits[0] != "9" and digits[3:5] != "00" and digits[5:] != "0000"


_SHAPES: tuple[tuple[str, str, Callable[[str], bool]], ...] = (
    ("card", _CARD, _luhn),
    ("national-id", r"\d{3}-\d\d-\d{4}", _ssn),
    ("national-id", r"\d{3}\.\d{3}\.\d{3}-\d\d", _cpf),
    ("national-id", r"(?:(?<=(?i:cpf).)|(?<=(?i:cpf)..)|(?<=(?i:cpf)...)|(?<=(?i:cpf)....))\d{11}", _cpf),
    ("national-id", r"[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dXx]", _chinese_id),
)


def redact(text: str, tally: Counter[str]) -> str:
    digits = text.encode("ascii", "replace").translate(_ZEROED)
    if b"000" not in digits or b"0" * 9 not in digits.translate(None, b" .-"):
        return text
    spans: list[Span] = [
        (*match.span(), kind)
        for number in re.finditer(rb"000[0 .-]{8,}", digits)  # Every shape starts so, and searching for it is fast.
        for kind, shape, is_valid in _SHAPES
        for match in compiled(_ALONE % shape).finditer(text, number.start(), number.end() + 3)
        if is_valid(re.sub("[ .-]", "", match[0]))
        and not compiled(_TABLE).search(f" {text[max(0, match.start() - 10) : match.end() + 10]}".replace("\n", " "))
    ]
    return blank(text, spans, tally) if spans else text
