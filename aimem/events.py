"""The event types: what a profile reads from a native store, and what the ledger keeps.

They are named tuples because the launcher and the hooks load them, and `dataclasses` takes longer to import than
the rest of a launch.
"""

from _blake2 import blake2b  # hashlib would load OpenSSL too.
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]
Kind = Literal["message", "tool_call", "tool_result", "compaction", "checkpoint", "annotation"]
Role = Literal["user", "assistant", "subagent", "tool", "system"]  # Who wrote it, whatever role the harness gave it.
Action = Literal["", "shell", "read", "edit", "plan", "todo", "task"]  # `todo` is a whole list, `task` one item of it.
Via = Literal["", "prompt", "queued", "refusal", "answer", "goal", "script"]  # How the user's words were entered.
Label = Literal["title", "branch", "pull_request"]
Verdict = Literal["approved", "refused", "skipped", "pending"]  # What became of a plan or a call, if it did not end.
Note = Literal["", "loss", "error", "quota", "interrupt", "rewind", "notice", "misread"] | Verdict | Label

LABELS = ("title", "branch", "pull_request")
READING = 2  # Raise it when the decoders learn to read more. Stored sessions are then read again.
HOOK_SEQ = 10**15  # An event that a hook reported has its time in µs as its `seq`, which is more than this.

# Everything that aimem puts before a model sits in this element, so that an import can take it out again.
FENCE = "aimem-context"
SHORT_ID = 10  # How much of an id is shown and cited.


class SessionKey(NamedTuple):
    """Names a native session on any machine."""

    harness: str
    session: str

    def __str__(self) -> str:
        return f"{self.harness}:{self.session}"


class Draft(NamedTuple):
    """An event as a profile found it. Its text is raw: only the sanitizer can make it storable."""

    key: str  # The native identity. Drafts of one harness with the same key are one event.
    kind: Kind
    role: Role
    text: str
    time: str | None = None
    tool: str = ""
    call: str = ""  # Pairs a result with its call.
    action: Action = ""
    files: tuple[str, ...] = ()
    failed: bool = False
    note: Note = ""
    node: str = ""  # A place in the session's tree that a later event may name as its parent.
    parent: str = ""  # Given where a session can branch; see `session.fold`.
    via: Via = ""
    reading: int = 1  # The first `READING` that stored this text. A forget from before then has not seen it.
    copy_of: SessionKey | None = None  # The other harness's session that an importer copied it from.

    def as_event(self, source: SessionKey, seq: int, time: str = "") -> "Event":
        """The event that it would be, with its native ids hashed. Its text is still raw."""
        call, node, parent = self.call and digest(self.call, 10), self.node and digest(self.node, 8), self.parent
        return Event(
            digest(f"{source.harness}:{self.key}"), self.kind, self.role, *source, time, seq, self.text, self.tool,
            call, self.action, self.files, self.failed, self.note, node, parent and digest(parent, 8), self.via,
        )  # fmt: skip


class Proof(NamedTuple):
    """The native store holds the text that aimem offered under this token."""

    token: str
    parent: str = ""  # That of the prompt which carried it, where undoing the prompt drops the text too.


class Event(NamedTuple):
    """One sanitized line of the ledger. `seq` counts up within a session."""

    id: str
    kind: Kind
    role: Role
    harness: str
    session: str
    time: str
    seq: int
    text: str
    tool: str = ""
    call: str = ""
    action: Action = ""
    files: tuple[str, ...] = ()
    failed: bool = False
    note: Note = ""
    node: str = ""
    parent: str = ""
    via: Via = ""
    after: str = ""  # A time that it is known to follow, though the clock said otherwise.
    revision: int = 0  # The `READING` that added or corrected it in a session that was stored already.
    undone: bool = False  # Never stored; see `session.fold`.

    @property
    def source(self) -> SessionKey:
        return SessionKey(self.harness, self.session)

    @property
    def is_request(self) -> bool:
        return self.kind == "message" and self.role == "user"

    @property
    def is_reply(self) -> bool:
        return self.kind == "message" and self.role == "assistant" and self.note != "approved"

    @property
    def is_report(self) -> bool:
        """Is it what another agent told this one?"""
        return self.role == "subagent" and self.kind != "tool_call"

    @property
    def is_talk(self) -> bool:
        """Is it prose that someone wrote to be read, and no tool's input or output?"""
        return self.kind in ("message", "compaction") or self.action == "plan" or self.is_report

    @property
    def opens_turn(self) -> bool:
        """Does it set the agent to work? A prompt does, and so does the approval of a plan between turns."""
        if self.is_request:
            return self.via not in ("queued", "refusal", "answer")
        return self.note == "approved" and self.kind != "tool_result"

    @property
    def is_bookkeeping(self) -> bool:
        """Is it a note of aimem's own, and no part of the work?"""
        return self.kind == "checkpoint" or self.note in ("loss", "rewind", "misread")

    def to_json(self) -> Json:
        """The eight fields that every event has, and the others where they say something."""
        return {name: value for at, (name, value) in enumerate(zip(_FIELDS, self, strict=True)) if at < 8 or value}


_FIELDS = Event._fields
_TYPES = dict.fromkeys(_FIELDS, str) | {"seq": int, "files": list, "failed": bool, "revision": int}


def event_from_json(record: Json) -> Event | None:
    """The event in a ledger record, or None if it is not valid. Fields from a newer version are passed over."""
    fields: Json = {name: value for name, value in record.items() if type(value) is _TYPES.get(name)}
    if "files" in fields:
        fields["files"] = tuple(map(str, fields["files"]))
    try:
        return Event(**fields)
    except TypeError:
        return None


def digest(text: str, length: int = 20) -> str:
    """A hash in hex. No id is 15, 16 or 18 digits long, so none can be taken for a card or id number."""
    return blake2b(text.encode("utf-8", "surrogatepass"), digest_size=length // 2).hexdigest()
