"""Reading JSON that another program wrote. A value of the wrong type reads as empty, and never raises."""

from typing import Any

from aimem.events import Json


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def number(value: object) -> float | None:
    """The value if it is a finite number that is not negative, else None."""
    return value if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e15 else None


def total(*values: object) -> int | None:
    """The sum of token counts. None if there is none, since a missing count is not zero."""
    return int(sum(number(value) or 0 for value in values)) or None
