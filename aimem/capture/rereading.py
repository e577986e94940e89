"""Reading a stored session again, after the decoders have learned to read more of it.

Only the differences are appended, as revisions. A stored event keeps its id, time and `seq`, and one that was missed
takes the `seq` of the event before it, so that what a delta has covered stays covered.
"""

import json
from collections import Counter

from aimem.capture import pipeline
from aimem.capture.admission import Admission, Witnesses
from aimem.capture.pipeline import Batch, Committed, Sanitizer, Stored
from aimem.events import LABELS, READING, Event, SessionKey, event_from_json
from aimem.harness_profiles.base import Source
from aimem.sanitizer.gate import Sealed, seal, seal_event
from aimem.store import ledger, queries, sessions
from aimem.store.database import Index
from aimem.store.indexer import follow
from aimem.store.notes import Cursor
from aimem.system import locks


def read_again(index: Index, source: Source, old: Cursor, sanitizer: Sanitizer, *, final: bool = False) -> Committed:
    """Store what was missed or misread, and what the session has gained since, as one batch. May raise Unreadable."""
    follow(index)
    comparison = _Comparison(index, pipeline.stored_key(source), old)
    cursor = Cursor(
        *comparison.key, old.seq, position=pipeline.imported_part(old), written=old.written, reading=READING
    )
    for batch in pipeline.batches(source, cursor, sanitizer, final=final):
        comparison.add(batch)
        cursor = batch.cursor
    done = Committed(Counter(), set(), set())
    with locks.held(f"{index.project.id}.import"):
        follow(index)
        if index.ask(queries.cursor(comparison.key)) == old:
            records = comparison.records(done)
            cursor = cursor._replace(time=max(cursor.time, old.time))
            ledger.append(index.project.id, "events", records, [seal(cursor._asdict())])
            follow(index)
    return done


class _Comparison:
    """The differences between a session as it is stored, and as it reads now."""

    def __init__(self, index: Index, key: SessionKey, old: Cursor) -> None:
        self._index, self.key, self._old = index, key, old
        row = queries.session(index, key)
        self._selection = {row.number: (-1, queries.EVERYTHING)} if row else {}
        self._seen: set[str] = set()
        self._times: set[str] = set()
        self._seq, self._shared_until = 0, ""
        self._missed: list[tuple[Stored, bool]] = []
        self._revisions: list[tuple[Stored, bool]] = []  # Each with whether the ledger lacks its text.
        self._rest = Batch(key, old, [], [], old, seal({}))  # What is new, or is another session's.

    def add(self, batch: Batch) -> None:
        owners = queries.owners(self._index, [event.id for event in batch.events])
        own = [id_ for id_, (session, _) in owners.items() if session == self.key.session]
        stored = {event.id: event for event in queries.stream(self._index, queries.rows_of(self._index, own))}
        self._rest.proofs.extend(batch.proofs)
        for event in batch.events:
            self._times.add(event.time)
            if event.id in self._seen:
                continue
            self._seen.add(event.id)
            if old := stored.get(event.id):
                self._seq = old.seq
                self._compare(old, event)
            elif event.id in owners:  # A fork's copy. What was missed up to here is that session's to gain.
                self._rest.events.append(event)
                self._missed, self._shared_until = [], event.time
            elif event.note in LABELS or event.time >= self._old.time:
                self._rest.events.append(event)
            elif event.time > self._shared_until:
                missed = event.record.with_fields(seq=self._seq, revision=READING)
                self._missed.append((event._replace(record=missed), True))

    def _compare(self, old: Event, read: Stored) -> None:
        """Note a revision if the event now reads otherwise. A harness may have pruned output since, which stays."""
        new = event_from_json(json.loads(read.record.line)) or old
        new = new._replace(time=old.time, seq=old.seq, after=old.after, revision=old.revision)
        if old.via == "script" and new.via:  # What showed that is not kept for long.
            new = new._replace(via="script")
        is_pruned = new.kind == "tool_result" and len(new.text) < len(old.text) and new.role == old.role
        if "[not kept" in (old.text[:9], new.text[:9]) or (is_pruned and not new.action):
            new = new._replace(text=old.text, files=old.files)
        if new != old and (record := seal_event(new._replace(revision=READING), Counter())):
            self._revisions.append((read._replace(record=record, time=old.time), new.text != old.text))

    def records(self, done: Committed) -> list[Sealed]:
        """All that is to be appended. The caller holds the import lock, so no forget can come between."""
        index, admission = self._index, Admission(self._index)
        searched = Witnesses(event.text for piece in sessions.pieces(index, self._selection) for event in piece.events)
        revisions = [
            event.record
            for event, has_new_text in (*self._revisions, *self._missed)
            if not admission.is_forgotten(event.id)
            # No forget is trusted to have seen it: one that came by sync has not searched this machine's stores.
            and (not has_new_text or admission.was_spared(event.record, self.key.session, event.time, None, searched))
        ]
        rest = self._rest._replace(events=pipeline.admitted(admission, self._rest))
        owners = queries.owners(index, [event.id for event in rest.events])
        done.counts["events"] += len(revisions)
        done.changed.update([self.key] if revisions else [])
        return [*revisions, *self._misread(), *pipeline.new_records(index, rest, owners, done)]

    def _misread(self) -> list[Sealed]:
        """Retire each loss that is none, and each request whose record is still there and is not the user's."""
        stored = (event for piece in sessions.pieces(self._index, self._selection) for event in piece.events)
        unread = (event for event in stored if event.id not in self._seen)
        retired = (
            Event(event.id, "annotation", "system", *event[3:8], note="misread", after=event.after, revision=READING)
            for event in unread
            if (event.is_request and event.time in self._times) or event.note == "loss"
        )
        return [record for event in retired if (record := seal_event(event, Counter()))]
