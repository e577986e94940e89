"""The one way in. The ledger takes only `Sealed` records, and only this module makes them."""

import json
from collections import Counter
from functools import lru_cache
from typing import Any, final

from aimem.events import LABELS, Event, Json
from aimem.sanitizer import markup, personal, secrets

MESSAGE_CHARS = 100_000
TOOL_CHARS = 8_000

_KEY = object()
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@final
class Sealed:
    """A record that has passed the sanitizer, as one line of JSON."""

    __slots__ = ("line",)

    def __init__(self, record: Json, key: object) -> None:
        if key is not _KEY:
            raise TypeError("only the sanitizer makes a Sealed record: call seal() or seal_event()")
        self.line = _encode(record).encode()

    def with_fields(self, **fields: object) -> "Sealed":
        """The same record with these fields set, which are sanitized too."""
        return Sealed({**json.loads(self.line), **clean_value(fields)}, _KEY)


def clean(text: str, tally: Counter[str] | None = None) -> str:
    """Text that is safe to store and to print. `tally` counts what was taken out, by kind."""
    tally = Counter() if tally is None else tally
    return personal.redact(secrets.redact(markup.strip(text, tally), tally), tally)


def seal(record: Json) -> Sealed:
    """Sanitize every string in a record."""
    return Sealed(clean_value(record), _KEY)


def seal_event(event: Event, tally: Counter[str]) -> Sealed | None:
    """Sanitize and cut an event. None for a message of which nothing is left. No cut can hide a secret."""
    limit = TOOL_CHARS if event.kind in ("tool_call", "tool_result") and event.action != "plan" else MESSAGE_CHARS
    text = _head_and_tail(clean(event.text, tally).strip("\n"), limit)
    if event.kind in ("message", "compaction") and not text.strip():
        return None
    record = {
        "type": "label" if event.note in LABELS else "event",
        **event.to_json(),
        "text": text,
        "session": clean_name(event.session),
    }
    for name in ("tool", "files"):  # The remaining fields are hashes, counts and aimem's own words.
        if name in record:
            record[name] = clean_value(record[name])
    return Sealed(record, _KEY)


def _head_and_tail(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters cut …]\n{text[-half:]}"


@lru_cache(maxsize=2048)
def clean_name(text: str) -> str:
    """`clean`, for a short text that comes again and again."""
    return clean(text)


def clean_value(value: Any) -> Any:
    if isinstance(value, str):
        return clean_name(value) if len(value) < 300 else clean(value)
    if isinstance(value, dict):
        return {clean_name(key): clean_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [clean_value(item) for item in value]
    return value
