"""From a native store to the ledger, in three steps: read, sanitize, commit.

Only the last takes a lock. It drops a batch whose cursor has moved meanwhile, so any number of importers may race.
"""

import json
import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from aimem import clock, harness_profiles
from aimem.capture.admission import Admission, Witnesses
from aimem.errors import AimemError, Warn
from aimem.events import LABELS, READING, Draft, Json, Proof, SessionKey, digest
from aimem.harness_profiles.base import Reading, Source, Unreadable
from aimem.records import from_json, to_json
from aimem.sanitizer import credential_files, paths
from aimem.sanitizer.gate import Sealed, clean_name, seal, seal_event
from aimem.sanitizer.paths import IgnoredPaths
from aimem.store import ledger, places, queries, scope, worktrees
from aimem.store.checkout import same_path
from aimem.store.database import Index
from aimem.store.indexer import follow
from aimem.store.notes import Copy, Cursor, Delivery, Share
from aimem.system import locks

IGNORED = "[not kept: [capture] ignore_paths]"
RECALLED = "[not kept: recalled from memory]"

# Calls whose results are aimem's own output. Storing those would make the ledger grow by echo.
_OWN_TOOL = (
    r"(?i)(?:aimem|ai.memory).*memory_"
    r"|^memory_(?:query|why|resume|recent|timeline|get|status|read_page|briefing|handoff)"
)
_OWN_COMMAND = (
    r"\s*(?:\w+=\S* +)*[\"']?(?:\S*/)?(?:python\S* -m )?(?:aimem|ai-memory)[\"']? +(?:--data-dir[ =]\S+ +)?"
    r"(?:log|sessions|delta|show|search|why|workstream-search|briefing|read-page|handoff|review|forget|audit)\b"
)
_OWN_FILE = r"AIMEM_HISTORY|/aimem-run-\w+/|/hook_outputs/|hook-[\w-]+-additionalContext|xd://mcp__aimem|state/aimem/"


class Chunk(NamedTuple):
    source: Source
    start: Cursor  # Where it was read from.
    stamp: str
    reading: Reading


class Stored(NamedTuple):
    id: str
    seq: int
    time: str
    record: Sealed
    note: str
    reading: int  # See `Draft.reading`.
    redactions: int
    copy_of: SessionKey | None = None


class Batch(NamedTuple):
    key: SessionKey
    start: Cursor
    events: list[Stored]
    proofs: list[Proof]
    cursor: Cursor  # As it will be stored.
    sealed_cursor: Sealed

    @property
    def size(self) -> int:
        return sum(len(event.record.line) for event in self.events)


class Committed(NamedTuple):
    counts: Counter[str]  # Of new events, losses and redactions.
    changed: set[SessionKey]
    outrun: set[SessionKey]  # Another importer moved their cursors first. Read them again.


def stored_key(source: Source) -> SessionKey:
    return SessionKey(source.harness, clean_name(source.session))


Sanitizer = Callable[[Chunk], Batch]


def sanitizer_for(cwd: str, warn: Warn, came_from: str = "") -> Sanitizer:
    """`sanitize`, with the settings of that folder as they are now. Once it is gone, with those of `came_from`."""
    return partial(sanitize, ignored=ignored_paths(cwd, warn, came_from), cwd=cwd)


def import_source(index: Index, source: Source, sanitizer: Sanitizer, *, final: bool = False) -> bool:
    """Store what a session has gained since its cursor. Returns whether there was anything. May raise Unreadable."""
    found = False
    while True:
        if (cursor := index.ask(queries.cursor(stored_key(source)))).is_outdated:
            from aimem.capture import rereading

            found = True
            rereading.read_again(index, source, cursor, sanitizer, final=final)
            continue
        for batch in batches(source, cursor, sanitizer, final=final):
            found = True
            for original in filter(None, originals_of(index, batch).values()):
                import_source(index, original, sanitizer)
            if commit(index, [batch]).outrun:
                break
        else:
            return found


def batches(source: Source, cursor: Cursor, sanitizer: Sanitizer, *, final: bool = False) -> Iterator[Batch]:
    """The one read loop: a session from the cursor to its end, sanitized. `final` says that nothing is writing it."""
    while True:
        chunk = read(source, cursor, final=final)
        if not chunk.reading.items and chunk.reading.position == cursor.position:
            return
        yield (batch := sanitizer(chunk))
        if not chunk.reading.more:
            return
        cursor = batch.cursor


def read(source: Source, cursor: Cursor, *, final: bool) -> Chunk:
    """One bounded read. The stamp is taken first, so that a write during the read changes it."""
    stamp = source.stamp()
    if stamp and stamp == cursor.stamp:
        return Chunk(source, cursor, stamp, Reading([], cursor.position))
    imported = imported_part(cursor)
    found = harness_profiles.get(source.harness).read(source, cursor.position, final=final)
    if until := imported.get("until"):
        later = [one for one in found.items if not isinstance(one, Draft) or not one.time or one.time > until]
        position = {name: value for name, value in found.position.items() if name != "moved"}
        found = found._replace(items=later, position=position | imported)
    return Chunk(source, cursor, stamp if found.settled and not found.more else "", found)


def imported_part(cursor: Cursor) -> Json:
    """The part of a position that says `until` when the session was taken from another tool, under other ids."""
    until = cursor.time if "moved" in cursor.position else cursor.position.get("until")
    return {"until": until} if until else {}


def sanitize(chunk: Chunk, ignored: IgnoredPaths, cwd: str) -> Batch:
    """Give each draft its identity and place, and pass it through the sanitizer."""
    key, start = stored_key(chunk.source), chunk.start
    seq, muted = start.seq, dict(start.muted)
    last = "" if chunk.reading.restarted else start.time
    tomorrow = clock.from_seconds(time.time() + 86400)
    drafts = [item for item in chunk.reading.items if isinstance(item, Draft)]
    times = (draft.time for draft in drafts if draft.time and draft.time < tomorrow)
    last = last or next(times, "") or clock.from_seconds(chunk.source.updated)
    events, tally = [], Counter[str]()
    for draft in drafts:
        # Time never runs backwards within a session, so that sorting by time keeps the native order.
        if draft.note not in LABELS:  # A label has no place among the events.
            last = draft.time if draft.time and last < draft.time < tomorrow else last
            seq += 1
        call = draft.call and digest(draft.call, 10)
        before = tally.total()
        if draft.kind == "tool_call":
            draft = _mute_call(draft, call, muted, ignored, cwd, tally)
        elif draft.kind == "tool_result":
            may_go_on = draft.note == "pending" or draft.reading > 1  # A command in the background has several results.
            reasons = muted.get(call) if may_go_on else muted.pop(call, None)
            draft = _mute_result(draft, (reasons or "ignored" * ignored.everything).split(), tally)
        event = draft.as_event(key, seq, last)
        if record := seal_event(event, tally):
            redactions = tally.total() - before
            events.append(Stored(event.id, seq, last, record, draft.note, draft.reading, redactions, draft.copy_of))
    last, muted = last if seq > start.seq else start.time, dict(list(muted.items())[-200:])
    cursor = Cursor(*key, seq, last, chunk.stamp, chunk.reading.position, clock.now(), muted, READING)
    sealed = seal({name: value for name, value in cursor._asdict().items() if name != "muted" or muted})
    proofs = [item for item in chunk.reading.items if isinstance(item, Proof)]
    return Batch(key, start, events, proofs, from_json(Cursor, json.loads(sealed.line)) or cursor, sealed)


def _mute_call(
    draft: Draft, call: str, muted: dict[str, str], ignored: IgnoredPaths, cwd: str, tally: Counter[str]
) -> Draft:
    """Redact a tool call, and note in `muted` how to redact its result, which may come in a later read."""
    if ignored.covers(draft, cwd):
        muted[call] = "ignored"
        return draft._replace(text=IGNORED, files=())
    exposure = credential_files.exposure(draft)
    if reasons := " ".join([_recalls(draft), *exposure]).strip():
        muted[call] = reasons
    text = credential_files.redact_call(draft, exposure, tally)
    if draft.action == "shell" and "aimem forget" in text:  # Its arguments are what the user wants gone.
        text = re.sub(r"(?<=aimem forget).*", " …", text)
    return draft._replace(text=text)


def _mute_result(draft: Draft, reasons: list[str], tally: Counter[str]) -> Draft:
    if not reasons:
        return draft
    if "ignored" in reasons or "recalled" in reasons:
        return draft._replace(text=IGNORED if "ignored" in reasons else RECALLED)
    text = draft.text
    if "mixed" in reasons:  # aimem prints what it recalls behind `>`, and the rest is another command's.
        text = re.sub(r"(?m)^ *>.*\n?", "", text)
    return draft._replace(text=credential_files.redact_result(text, reasons, tally))


def _recalls(call: Draft) -> str:
    """Whether a call's result is aimem's own output: wholly (`recalled`), in part (`mixed`) or not at all."""
    asked = call.text[:4000] if call.action != "edit" else " ".join(call.files)
    if call.action != "shell":
        return "recalled" if re.search(_OWN_TOOL, call.tool) or re.search(_OWN_FILE, asked) else ""
    steps = [step for step in re.split(r"&&|\|\||[;\n]|\$\(", asked) if not re.match(r"\s*(?:$|cd |echo )", step)]
    own = [bool(re.match(_OWN_COMMAND, step) or re.search(_OWN_FILE, step)) for step in steps]
    if not any(own):
        return ""
    return "recalled" if all(own) or "--json" in asked else "mixed"


def commit(index: Index, batches: Sequence[Batch]) -> Committed:
    """Append what is new, with the cursors, as one durable batch. Batches of one session come in order."""
    done = Committed(Counter(), set(), set())
    with locks.held(f"{index.project.id}.import"):
        follow(index)
        owners = queries.owners(index, [event.id for batch in batches for event in batch.events])
        admission = Admission(index)
        records: list[Sealed] = []
        latest: dict[SessionKey, Batch] = {}
        stored = queries.cursors(index, [batch.key for batch in batches])
        for batch in batches:
            current = latest[batch.key].cursor if batch.key in latest else stored.get(batch.key, Cursor())
            if batch.start != current:
                done.outrun.add(batch.key)
                continue
            new = new_records(index, batch._replace(events=admitted(admission, batch)), owners, done)
            if new or batch.cursor.position != batch.start.position:
                records += new
                latest[batch.key] = batch
        if latest:
            ledger.append(index.project.id, "events", records, [batch.sealed_cursor for batch in latest.values()])
            follow(index)
    return done


def admitted(admission: Admission, batch: Batch) -> list[Stored]:
    """The events that no forget covers and no hook has reported, each with what it is known to follow."""
    seq, until = admission.reported(batch.key)
    if seq:
        later = (event._replace(seq=seq + event.seq) for event in batch.events if event.time > until)
        batch = batch._replace(
            events=[event._replace(record=event.record.with_fields(seq=event.seq)) for event in later]
        )
    floor = admission.floor(batch.key, batch.start, batch.events[0].time) if batch.events else ""
    kept = [
        event._replace(record=event.record.with_fields(after=after)) if after else event
        for event in batch.events
        if (after := admission.after(event.id, batch.key.session, event.time, floor)) is not None
    ]
    searched = Witnesses(event.record for event in kept if event.reading == 1)
    return [e for e in kept if admission.was_spared(e.record, batch.key.session, e.time, e.reading, searched)]


def new_records(index: Index, batch: Batch, owners: dict[str, tuple[str, int]], done: Committed) -> list[Sealed]:
    """What the ledger lacks of a batch: events, and notes of what a fork shares and of what was delivered."""
    records = []
    shared: dict[str, int] = {}
    originals, copied = originals_of(index, batch), dict[SessionKey, str]()
    for event in batch.events:
        if event.copy_of and event.copy_of in originals:
            copied[event.copy_of] = event.time
        elif event.note in LABELS:
            records += [] if queries.has_label(index, event.id) else [event.record]
        elif event.id not in owners:
            owners[event.id] = (batch.key.session, event.seq)
            records.append(event.record)
            done.counts["losses" if event.note == "loss" else "events"] += 1
            done.counts["redactions"] += event.redactions
            done.changed.add(batch.key)
        elif (owner := owners[event.id])[0] != batch.key.session:  # A fork: the event stays where it was first seen.
            shared[owner[0]] = max(owner[1], shared.get(owner[0], 0))
    known = {delivery.token for delivery, _ in queries.delivered(index, batch.key)} if batch.proofs else set()
    proofs = {token: parent and digest(parent, 8) for token, parent in batch.proofs if token not in known}
    shares = [Share(*batch.key, owner, seq) for owner, seq in shared.items()]
    deliveries = [Delivery(token, *batch.key, parent) for token, parent in proofs.items()]
    copies = [Copy(*batch.key, *original, until) for original, until in copied.items()]
    return records + [seal(to_json(note)) for note in (*shares, *copies, *deliveries)]


def originals_of(index: Index | None, batch: Batch) -> dict[SessionKey, Source | None]:
    """The sessions that some of its events were copied from, each with its source if it is not stored yet.

    The copy keeps the events of any other: one that is gone, or that worked elsewhere and may be another project's.
    """
    found: dict[SessionKey, Source | None] = {}
    for key in {event.copy_of for event in batch.events if event.copy_of}:
        if index and index.ask(queries.cursor(key)).written:
            found[key] = None
        elif (original := _described(key)) and (copy := _described(batch.key)) and same_path(original.cwd, copy.cwd):
            found[key] = original
    return found


def _described(key: SessionKey) -> Source | None:
    with suppress(Unreadable):
        source = (profile := harness_profiles.get(key.harness)).locate(key.session, "")
        return source and profile.describe(source)
    return None


def ignored_paths(folder: str, warn: Warn, came_from: str = "") -> IgnoredPaths:
    is_gone = not os.path.isdir(folder)
    try:
        here = scope.checkout_of((is_gone and (came_from or places.root_of_worktree(folder))) or folder)
        if (ignored := paths.from_settings(here.root, here.markers)).pattern is None:
            return ignored
        noted = places.load().get(here.anchor, places.Place()).worktrees
        above = [folder[: slash.start()] for slash in re.finditer("(?<=.)/", f"{folder}/")] if is_gone else []
        twins = {worktrees.main_root(here.root), *worktrees.linked(here), *noted, *above}
        return ignored._replace(root=here.root, twins=tuple(twins))
    except AimemError as error:
        warn(f"{error}\nUntil then, tool calls and results are stored without their content.")
        return IgnoredPaths(everything=True)
