"""Times. Stored as RFC 3339 in UTC with milliseconds, so that they sort as text."""

import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from datetime import UTC, datetime
else:  # The same two objects. Python 3.11's `datetime` first defines slow copies of them, at every launch.
    from _datetime import UTC, datetime

EPOCH = "1970-01-01T00:00:00.000Z"


def now() -> str:
    return from_seconds(time.time())


def from_seconds(seconds: float) -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(whole)) + f".{milliseconds:03d}Z"


def to_seconds(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def normalise(value: object) -> str | None:
    """Read a foreign time: ISO 8601 text, or seconds or milliseconds since 1970. None if it is neither."""
    try:
        if isinstance(value, str):
            parsed = datetime.fromisoformat(value)
            if len(value) == len(EPOCH) and value[10::9] == "T." and value[-1] == "Z" and parsed.year > 1970:
                return value
            seconds = (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()
        elif isinstance(value, int | float):
            seconds = value / 1000 if value > 1e11 else value
        else:
            return None
    except (ValueError, OverflowError):
        return None
    return from_seconds(seconds) if 0 < seconds < 1e11 else None


def short(text: str) -> str:
    """A stored time to the minute, in the user's time zone."""
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(to_seconds(text)))


def zone(text: str | None = None) -> str:
    """The name of the time zone that `short` is in, now or at a stored time."""
    return time.strftime("%Z", time.localtime(to_seconds(text) if text else None))


def age(seconds: float) -> str:
    """How long ago a moment was, in its largest whole unit."""
    passed = max(0, time.time() - seconds)
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if count := int(passed // length):
            return f"{count} {unit}{'s' if count > 1 else ''} ago"
    return "just now"


def short_age(seconds: float) -> str:
    """`age` for a table: 5m, 3h or 12d."""
    number, _, unit = age(seconds).partition(" ")
    return number + unit[0] if number.isdigit() else "now"


def moment(value: object) -> float | None:
    """A foreign time as seconds since 1970; see `normalise`."""
    return to_seconds(text) if (text := normalise(value)) else None
