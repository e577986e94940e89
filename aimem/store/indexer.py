"""Bringing the index up to the end of the ledger. A position commits with the rows that it covers."""

import json
import os
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from aimem import clock
from aimem.events import Event, Json, digest, event_from_json
from aimem.records import from_json
from aimem.session import landmarks
from aimem.store import database, queries, rows, segments, sessions, tombstones, words
from aimem.store.database import Index, Stale
from aimem.store.notes import Copy, Delivery, Direct, Offer, Share
from aimem.store.queries import Place
from aimem.store.registry import Project
from aimem.store.segments import Batch

_TRANSACTION_BYTES = 16 << 20
_SLOW_TO_FOLD = 40  # Events. A shorter session is summed up only when a reader asks.
_UNSEARCHED = ("loss", "interrupt", "rewind", "misread")


T = TypeVar("T")


def with_index(project: Project, job: Callable[[Index], T]) -> T:
    """Run `job` on an index that holds all of the ledger. `catch_up.read_project` imports first, too."""

    def followed(index: Index) -> T:
        follow(index)
        return job(index)

    return database.using(project, followed)


def follow(index: Index) -> None:
    """Index what the ledger has gained. Raises Stale if a segment was replaced, cut or removed, or after a forget."""
    while not index.read_only and any(_unread(index)):
        with index.transaction():
            for name, inode, start in _unread(index):  # Again: another process may have done it meanwhile.
                if _Segment(index, name, inode).apply(start):
                    break
            else:
                return


def _unread(index: Index) -> Iterator[tuple[str, str, int]]:
    applied = index.db.execute("SELECT mark FROM forgotten").fetchone()
    if applied and applied[0] != tombstones.mark(index.project.ids):
        raise Stale("something was forgotten")
    known = {name: (inode, done) for name, inode, done in index.db.execute("SELECT name, inode, done FROM segments")}
    names = segments.segment_names(index.project.ids, "events")
    if gone := known.keys() - set(names):
        raise Stale(f"segment {min(gone)} is gone")
    for name in names:
        status = os.stat(segments.segment_path(name))
        inode, done = known.get(name, (str(status.st_ino), 0))
        if inode != str(status.st_ino) or status.st_size < done:
            raise Stale(f"segment {name} was replaced")
        if status.st_size > done:
            yield name, inode, done


class _Version(NamedTuple):
    event: Event  # See `_without_text`.
    place: Place


def _without_text(event: Event) -> Event:
    """The event with only a hash of its text, or with none if it is not searched."""
    return event._replace(text="" if event.note in _UNSEARCHED else digest(words.table_of(event) + event.text))


class _Segment:
    """The part of one segment that goes into one transaction."""

    def __init__(self, index: Index, name: str, inode: str) -> None:
        self.index, self.db, self.name = index, index.db, name
        mark = tombstones.mark(index.project.ids)
        self.db.execute("INSERT INTO forgotten SELECT ? WHERE NOT EXISTS (SELECT * FROM forgotten)", [mark])
        self.forgotten = tombstones.load(index.project.ids).in_ledger(name.partition("/")[0]) if mark else None
        self.db.execute("INSERT OR IGNORE INTO segments (name, inode, done) VALUES (?, ?, 0)", [name, inode])
        (self.id,) = self.db.execute("SELECT id FROM segments WHERE name = ?", [name]).fetchone()
        self.sessions: dict[tuple[str, str], list[int]] = {}  # Each one's id, count of events and last revised seq.
        self.revisions: dict[tuple[str, str], list[tuple[Event, Place]]] = {}
        self.texts: dict[words.Table, list[tuple[int, str]]] = {"words": [], "output": []}
        self.whole: dict[int, list[Event]] = {}  # The events of the sessions that begin here.
        self.times: dict[int, list[str]] = {}
        self.after: dict[int, str] = {}
        self.behind: set[int] = set()  # Their cursors stay before a damaged line, so that its source is read again.

    def apply(self, start: int) -> bool:
        """Index the segment from `start`. Returns True if it stopped at the size limit."""
        end = start
        for batch in segments.read_batches(self.name, start):
            self._apply_batch(batch)
            end = batch.end
            if end - start >= _TRANSACTION_BYTES:
                break
        self._store_texts()
        for key, arrived in self.revisions.items():
            self._index_again(self.sessions[key], arrived)
            self._store_texts()
        update = (
            "UPDATE sessions SET events = ?1, first = min(coalesce(first, ?2), ?2), "
            "last = max(coalesce(last, ?3), ?3), place = max(coalesce(place, ''), ?3, ?4) WHERE id = ?5"
        )
        for id_, count, _ in self.sessions.values():
            if times := self.times.get(id_):
                self.db.execute(update, (count, min(times), max(times), self.after.get(id_, ""), id_))
        for number, events in self.whole.items():
            if len(events) >= _SLOW_TO_FOLD:
                sessions.sum_up(self.index, number, events)
        self.db.execute("UPDATE segments SET done = ? WHERE id = ?", [end, self.id])
        return end - start >= _TRANSACTION_BYTES

    def _apply_batch(self, batch: Batch) -> None:
        for record, offset, length in batch.entries:
            if self.forgotten and self.forgotten.cover_record(record):
                continue
            if record.get("type") != "event":
                self._apply_note(record)
            elif event := event_from_json(record):
                self._apply_event(event, Place(self.id, offset, length))
        for cursor in batch.closing.get("cursors", []):
            match cursor:
                case {"harness": str(harness), "session": str(native), "seq": int(seq), "written": str(written)}:
                    session = self._session(harness, native)[0]
                    if batch.damaged or session in self.behind:
                        self.behind.add(session)
                        continue
                    stored = self.db.execute(
                        "INSERT INTO cursors VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE "
                        "SET seq = ?2, written = ?3, cursor = ?4 WHERE (seq, written) <= (?2, ?3)",
                        [session, seq, written, json.dumps(cursor)],
                    )
                    if stored.rowcount:
                        values = [cursor.get("stamp"), clock.moment(written), session]
                        self.db.execute("UPDATE sessions SET stamp = ?, read_at = ? WHERE id = ?", values)

    def _apply_event(self, event: Event, place: Place) -> None:
        """Index an event. One that belongs among those already indexed waits until its session is indexed again."""
        number, _, revised = session = self._session(event.harness, event.session)
        if event.revision or event.seq <= revised:
            self.revisions.setdefault((event.harness, event.session), []).append((event, place))
            self.whole.pop(number, None)
        elif self._insert(rows.row_of(number, session[1], event), event, place):
            session[1] += 1
            if session[1] >= sessions.RECENT:
                self.whole.pop(number, None)
            elif session[1] == 1 or number in self.whole:
                self.whole.setdefault(number, []).append(event)

    def _insert(self, row: int, event: Event, place: Place, *, with_text: bool = True) -> bool:
        number = row >> rows.SESSION_SHIFT
        table = words.table_of(event)
        talk = len(event.text) if table == "words" and event.note not in _UNSEARCHED else 0
        values = (row, event.id, event.time, event.seq, event.kind, *place, event.after, event.note, landmarks(event))
        if not self.db.execute(
            "INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (*values, talk)
        ).rowcount:
            return False  # Two machines, or two importers, stored the same event.
        self.times.setdefault(number, []).append(event.time)
        if event.after:
            self.after[number] = max(event.after, self.after.get(number, ""))
        if event.parent or event.node or event.note == "rewind" or event.is_request:
            link = (row, event.parent, event.node, event.call, event.note == "rewind")
            self.db.execute("INSERT INTO tree VALUES (?, ?, ?, ?, ?)", link)
        if with_text and event.note not in _UNSEARCHED:
            self.texts[table].append((row, words.searchable(event.text)))
        if event.files:
            self.db.executemany("INSERT OR IGNORE INTO files VALUES (?, ?)", [(path, row) for path in event.files])
        self._note_edit(row, event)
        return True

    def _note_edit(self, row: int, event: Event) -> None:
        """List an edit under each of its files, until its result says that it was not made."""
        if event.kind == "tool_call" and event.action == "edit" and event.note != "misread":
            listed = [(row, path, path.rpartition("/")[2], event.call) for path in event.files]
            self.db.executemany("INSERT OR IGNORE INTO edits VALUES (?, ?, ?, ?)", listed)
        elif event.kind == "tool_result" and event.call and (event.failed or event.note in ("refused", "skipped")):
            span = rows.span_of(row >> rows.SESSION_SHIFT)
            self.db.execute("DELETE FROM edits WHERE row BETWEEN ? AND ? AND call = ?", [*span, event.call])

    def _index_again(self, session: list[int], arrived: list[tuple[Event, Place]]) -> None:
        """Give a session's events new rows, in order, with the highest revision of each."""
        number, span = session[0], rows.span_of(session[0])
        select = "SELECT row, segment, offset, length FROM events WHERE row BETWEEN ? AND ? ORDER BY row"
        places = {row: Place(*place) for row, *place in self.db.execute(select, span)}
        indexed = zip(places, queries.stream(self.index, list(places)), strict=True)
        old = {row: _Version(_without_text(event), places[row]) for row, event in indexed}
        latest = {version.event.id: version for version in old.values()}
        for event, place in arrived:
            session[2] = max(session[2], event.seq if event.revision else -1)
            if event.id not in latest or event.revision > latest[event.id].event.revision:
                latest[event.id] = _Version(_without_text(event), place)
        ordered = sorted(latest.values(), key=lambda version: (version.event.time, version.event.seq))
        new = {rows.row_of(number, at, version.event): version for at, version in enumerate(ordered)}
        kept = {row for row in old.keys() & new.keys() if old[row].event.text == new[row].event.text}
        self._remove_texts([row for row, version in old.items() if row not in kept and version.event.text])
        for table in ("events", "tree", "files", "edits", "vectors"):
            self.db.execute(f"DELETE FROM {table} WHERE row BETWEEN ? AND ?", span)
        for table in ("summaries", "consolidated"):
            self.db.execute(f"DELETE FROM {table} WHERE session = ?", [number])
        events = queries.read(self.index, [(version.event.id, version.place) for version in ordered])
        for (row, version), event in zip(new.items(), events, strict=True):
            self._insert(row, event, version.place, with_text=row not in kept)
            if sum(map(len, self.texts.values())) >= 2000:
                self._store_texts()
        session[1] = len(new)
        self.db.execute("UPDATE sessions SET revised = ? WHERE id = ?", [session[2], number])

    def _remove_texts(self, stale: list[int]) -> None:
        """FTS5 holds no copy of a text, so it must be given each one again to forget it."""
        for row, event in zip(stale, queries.stream(self.index, stale), strict=True):
            table = words.table_of(event)
            delete = f"INSERT INTO {table} ({table}, rowid, text) VALUES ('delete', ?, ?)"
            self.db.execute(delete, [row, words.searchable(event.text)])
            self.db.execute("UPDATE counts SET rows = rows - 1 WHERE name = ?", [table])

    def _store_texts(self) -> None:
        for table, texts in self.texts.items():
            if texts:
                texts.sort()  # FTS5 writes out all it holds whenever a row number goes down.
                self.db.executemany(f"INSERT INTO {table} (rowid, text) VALUES (?, ?)", texts)
                self.db.execute("UPDATE counts SET rows = rows + ? WHERE name = ?", [len(texts), table])
                texts.clear()

    def _apply_note(self, record: Json) -> None:
        """Index a record that is no event. One of an unknown type is a newer version's, and is skipped."""
        if offer := from_json(Offer, record):
            values: list[object] = [offer.token, json.dumps(record), offer.handoff, offer.asked]
            self.db.execute("INSERT OR IGNORE INTO offers VALUES (?, ?, ?, ?)", values)
        elif delivery := from_json(Delivery, record):
            number = self._session(delivery.harness, delivery.session)[0]
            self.db.execute(
                "INSERT OR IGNORE INTO deliveries VALUES (?, ?, ?)", [number, delivery.token, delivery.parent]
            )
        elif share := from_json(Share, record):
            fork, owner = (self._session(share.harness, native)[0] for native in (share.session, share.owner))
            insert = "INSERT INTO shares VALUES (?1, ?2, ?3, '') ON CONFLICT DO UPDATE SET seq = max(seq, ?3)"
            self.db.execute(insert, [fork, owner, share.seq])
        elif copy := from_json(Copy, record):
            fork, owner = self._session(copy.harness, copy.session)[0], self._session(copy.owner_harness, copy.owner)[0]
            insert = "INSERT INTO shares VALUES (?1, ?2, 0, ?3) ON CONFLICT DO UPDATE SET until = max(until, ?3)"
            self.db.execute(insert, [fork, owner, copy.until])
        elif direct := from_json(Direct, record):
            number = self._session(direct.harness, direct.session)[0]
            self.db.execute("UPDATE sessions SET direct_in = ? WHERE id = ?", [direct.worktree, number])
        elif record.get("type") == "label" and (label := event_from_json(record)):
            number = self._session(label.harness, label.session)[0]
            values = [label.id, number, label.note, label.time, label.seq, label.text]
            self.db.execute("INSERT OR IGNORE INTO labels VALUES (?, ?, ?, ?, ?, ?)", values)
            self.db.execute("DELETE FROM summaries WHERE session = ?", [number])
        elif record.get("type") in ("handoff", "handoff_end") and isinstance(record.get("time"), str):
            place = max(record["time"], str(record.get("after", "")))
            self.db.execute("INSERT OR IGNORE INTO handoffs VALUES (?, ?)", [place, json.dumps(record)])

    def _session(self, harness: str, native: str) -> list[int]:
        key = (harness, native)
        if key not in self.sessions:
            self.db.execute("INSERT OR IGNORE INTO sessions (harness, native) VALUES (?, ?)", key)
            select = "SELECT id, events, revised FROM sessions WHERE harness = ? AND native = ?"
            self.sessions[key] = list(self.db.execute(select, key).fetchone())
        return self.sessions[key]
