"""Which events of a batch may enter the ledger, and what they are known to follow when the clock was set back."""

import json
import re
import time
from collections.abc import Iterable
from functools import cached_property

from aimem import clock
from aimem.events import HOOK_SEQ, SessionKey
from aimem.sanitizer.gate import Sealed
from aimem.store import queries, tombstones
from aimem.store.database import Index
from aimem.store.notes import Cursor

LIVE_SECONDS = 600  # An event this recent is work in progress, and no old session's.
_WORD = r"\w+"
_LAG_SECONDS = 600  # A harness may write an event this long after the time that it gives it.


class Witnesses:
    """Texts that a forget has searched and left. They are read only if one is asked for."""

    def __init__(self, texts: Iterable[Sealed | str]) -> None:
        self._texts = texts

    def hold(self, record: Sealed) -> bool:
        """Does one of them have all of the record's words, in order?"""
        return _words(record) in self._words

    @cached_property
    def _words(self) -> str:
        return "\n".join(map(_words, self._texts))


def _words(text: Sealed | str) -> str:
    return f" {' '.join(re.findall(_WORD, text if isinstance(text, str) else json.loads(text.line)['text']))} "


class Admission:
    """Judges the events of one commit."""

    def __init__(self, index: Index) -> None:
        self._index, self._now = index, clock.now()
        self._forgotten = tombstones.load(index.project.ids).in_ledger(index.project.id)
        self._settled = tombstones.settled(index.project.ids) if self._forgotten.spans else set()
        self._newest = next(iter(queries.newest_sessions(index, 1)), None)

    def floor(self, key: SessionKey, cursor: Cursor, first: str) -> str:
        """The time that a session's new events must sort after, if the clock was set back. Usually empty."""
        if self._newest is None:
            return ""
        is_behind = self._now < self._newest.place and first > clock.from_seconds(time.time() - LIVE_SECONDS)
        read_to_the_end = clock.moment(cursor.written) if cursor.stamp else None
        is_backdated = read_to_the_end and clock.to_seconds(first) < read_to_the_end - _LAG_SECONDS
        if self._newest.key != key and (is_behind or is_backdated):
            return clock.from_seconds(clock.to_seconds(self._newest.place) + 0.001)
        own = queries.session(self._index, key) if cursor.written else None
        return own.place if own and own.events and own.place > own.last else ""

    def reported(self, key: SessionKey) -> tuple[int, str]:
        """The last `seq` and time that hooks have covered, in a session stored before aimem could read its harness.

        A prompt's hook runs just before the harness writes the prompt down, so the time is a second later.
        """
        own = queries.session(self._index, key)
        seq = queries.last_seq(self._index, own.number) if own and own.events else 0
        seq = max([seq, *(one.reported.get(key.session, 0) for one in self._forgets)])
        return (seq, clock.from_seconds(seq / 1e6 + 1)) if seq > HOOK_SEQ else (0, "")

    def after(self, id_: str, session: str, time_: str, floor: str) -> str | None:
        """The value of a new event's `after` field, or None if a forget covers the event.

        A forget that has been through this machine's stores lists all that it found there. So an event that turns up
        later is new work, though its time says "before the forget".
        """
        spans = self._forgotten.spans_over(session, time_) if self._forgotten.spans else []
        if id_ in self._forgotten.ids or any(
            span.end not in self._settled or not (span.is_open or self._now < span.end) for span in spans
        ):
            return None
        after = max([floor, *(span.end for span in spans)])
        return after if after > time_ else ""

    @cached_property
    def _forgets(self) -> list[tombstones.Tombstone]:
        return tombstones.read(self._index.project.ids)

    def is_forgotten(self, id_: str) -> bool:
        return id_ in self._forgotten.ids

    def was_spared(self, record: Sealed, session: str, time_: str, reading: int | None, searched: Witnesses) -> bool:
        """Is it safe from the forgets that came before the `reading` which found it, and so never saw it? None is all.

        A tombstone does not hold the text that was forgotten. So after such a forget, only words that it left are safe.
        """
        if reading == 1:
            return True
        unaware = [one for one in self._forgets if (reading is None or one.reading < reading) and time_ <= one.time]
        if any(one.session in ("", session) and one.start <= time_ < one.end for one in unaware):
            return False
        return not any(one.by in ("text", "page", "sync") and one.ids for one in unaware) or searched.hold(record)
