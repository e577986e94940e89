"""Handoffs: a note from one session to the next, claimed exactly once.

Their state is worked out from ledger records. One that was put before a model is only reserved, and is free again if
that run ends without proof that the model saw it.
"""

import os
from typing import Literal, NamedTuple

from aimem import clock
from aimem.capture import live
from aimem.errors import AimemError, UsageError
from aimem.events import Json
from aimem.records import from_json
from aimem.shapes import sequence, string
from aimem.store import ledger, queries
from aimem.store.database import Index
from aimem.store.indexer import follow
from aimem.store.notes import HandoffEnd
from aimem.system import locks
from aimem.text import clip_middle, flat, quote

State = Literal["open", "claimed", "accepted", "superseded", "cancelled"]

MAX_CHARS = 20_000
LISTS = {"failed": "What failed", "open_questions": "Still open", "next_steps": "Next steps", "files_touched": "Files"}


class Handoff(NamedTuple):
    id: str
    owner: str
    summary: str
    lists: dict[str, list[str]]  # By the keys of LISTS.
    automatic: bool = False
    harness: str = ""
    session: str = ""
    workstream: str = ""
    time: str = ""
    state: State = "open"
    shared: bool = False  # See `aimem.sync.shared_handoffs`.

    def to_json(self) -> Json:
        fields = {name: value for name, value in self._asdict().items() if name != "lists"}
        return fields | {name: self.lists.get(name, []) for name in LISTS}

    def render(self, budget: int) -> str:
        source = ", ".join(
            filter(None, (self.owner, self.harness, clock.short(self.time), clock.age(clock.to_seconds(self.time))))
        )
        head = f"Handoff {self.id} ({flat(source)}), quoted:"
        lines = [f"{title}: {'; '.join(self.lists[name])}" for name, title in LISTS.items() if self.lists.get(name)]
        parts = [self.summary, *lines]
        for width in (budget, budget // 2, budget // 3, (budget - 200) // len(parts)):
            if len((text := "\n".join([head, *(quote(part, width) for part in parts)])).encode()) <= budget:
                return text
        return clip_middle(text, budget)


def all_handoffs(index: Index) -> list[Handoff]:
    """Every handoff with its state, in the order in which they are taken: manual ones first, then the newest."""
    found, ended = {}, dict[str, State]()
    for note in queries.handoff_records(index):
        id_ = string(note.get("id"))
        if end := from_json(HandoffEnd, note):
            ended.setdefault(end.id, "cancelled" if end.state == "cancelled" else "accepted")
        elif note["type"] == "handoff":
            lists = {name: [string(item) for item in sequence(note.get(name))] for name in LISTS}
            words = {name: string(note.get(name)) for name in ("owner", "summary", "harness", "session", "workstream")}
            time = clock.normalise(note.get("time")) or clock.EPOCH
            found[id_] = Handoff(id_, lists=lists, automatic=bool(note.get("automatic")), time=time, **words)  # type: ignore[arg-type]
    reserved = set()
    for offer, seen in queries.handoff_offers(index):
        if seen:
            ended.setdefault(offer.handoff, "accepted")
        elif offer.handoff not in ended and live.is_waiting_for(offer):
            reserved.add(offer.handoff)
    newest = {(handoff.owner, handoff.workstream): handoff.id for handoff in found.values() if handoff.automatic}

    def state(handoff: Handoff) -> State:
        if handoff.id in ended:
            return ended[handoff.id]
        if handoff.id in reserved:
            return "claimed"
        superseded = handoff.automatic and newest[handoff.owner, handoff.workstream] != handoff.id
        return "superseded" if superseded else "open"

    listed = [handoff._replace(state=state(handoff)) for handoff in reversed(found.values())]
    return sorted(listed, key=lambda handoff: handoff.automatic)


def check(handoff: Handoff) -> None:
    if not handoff.summary.strip():
        raise UsageError("a handoff needs a summary.\nSay where the work got to.")
    if len(handoff.summary) + sum(len(item) for items in handoff.lists.values() for item in items) > MAX_CHARS:
        raise UsageError(
            f"a handoff is at most {MAX_CHARS:,} characters.\nPut the detail in a page, and name the page."
        )


def store(project_id: str, handoff: Handoff, after: str = "") -> None:
    """Check a handoff and append it to the ledger. `after` is as in `Event.after`."""
    check(handoff)
    fields = {name: value for name, value in handoff.to_json().items() if name not in ("state", "shared")}
    ledger.note(project_id, "events", {"type": "handoff", **fields} | ({"after": after} if after else {}))


def new_id() -> str:
    return os.urandom(5).hex()


def available(index: Index, session: str) -> list[Handoff]:
    """The open handoffs that this session may take, which leaves out its own."""
    return [one for one in all_handoffs(index) if one.state == "open" and (not session or one.session != session)]


def end(index: Index, id_: str, state: Literal["accepted", "cancelled"], by: str, session: str = "") -> Handoff | None:
    """Accept or cancel a handoff, or with no id the first open one. Returns None if none is open."""
    with locks.held(f"{index.project.id}.handoffs"):
        follow(index)
        if id_ and not any(handoff.id.startswith(id_) for handoff in all_handoffs(index)):
            raise AimemError(f"there is no handoff {id_[:40]!r}.\n`aimem handoff list --all` lists them.")
        candidates = available(index, session if state == "accepted" else "")
        if chosen := next((handoff for handoff in candidates if handoff.id.startswith(id_)), None):
            ledger.note(index.project.id, "events", HandoffEnd(chosen.id, state, by))
            return chosen._replace(state=state)
    return None
