"""The records that the ledger keeps beside its events. docs/ledger.md gives their format."""

from typing import NamedTuple

from aimem.events import READING, Json


class Cursor(NamedTuple):
    """How far a session has been imported. It commits with the events that it covers."""

    harness: str = ""
    session: str = ""
    seq: int = 0
    time: str = ""  # Of the last event.
    stamp: str = ""  # The source's, if it was read to its end; see `Source.stamp`.
    position: Json = {}  # The profile's own.
    written: str = ""  # Empty for a session that was never read.
    muted: Json = {}  # For each call whose result is yet to come, why that is not to be kept whole.
    reading: int = 1  # The `READING` of the decoders that it belongs to.

    @property
    def is_outdated(self) -> bool:
        return bool(self.written) and self.reading < READING


class Offer(NamedTuple):
    """What a text that was put before a session covers. It counts once a `Delivery` has its token."""

    token: str
    run: str = ""
    harness: str = ""
    session: str = ""
    positions: dict[str, int] = {}  # The last `seq` of each session that the delta covered.
    briefing: str = ""  # A hash of it.
    handoff: str = ""
    asked: bool = False  # The session asked for it, by a tool or a command. That is never proved.
    time: str = ""
    type: str = "offer"


class Delivery(NamedTuple):
    """The session's own store holds the text of the offer with this token."""

    token: str
    harness: str
    session: str
    parent: str = ""  # See `Proof.parent`.
    type: str = "delivery"


class Share(NamedTuple):
    """The session is a fork, and has the events of the session `owner` up to `seq`."""

    harness: str
    session: str
    owner: str
    seq: int
    type: str = "share"


class Copy(NamedTuple):
    """The session began as a copy of another harness's, and has the events of that one up to a time."""

    harness: str
    session: str
    owner_harness: str
    owner: str
    until: str
    type: str = "copy"


class Direct(NamedTuple):
    """The session was started without `aimem run`, and its hooks reported it."""

    harness: str
    session: str
    worktree: str  # A hash of its path.
    type: str = "direct"


class HandoffEnd(NamedTuple):
    id: str
    state: str = ""  # `accepted` or `cancelled`.
    by: str = ""
    type: str = "handoff_end"
