"""Reading events, cursors and deliveries through the index."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from aimem.errors import AimemError
from aimem.events import Event, Json, SessionKey, event_from_json
from aimem.store import rows, segments
from aimem.store.database import Index, Stale
from aimem.system.files import parse_object

EVERYTHING = 1 << 62

# Sessions by their number in the index, each with the range of `seq` that is wanted: above the first, up to the second.
Selection = Mapping[int, tuple[int, int]]


class SessionRow(NamedTuple):
    number: int
    key: SessionKey
    events: int
    first: str
    last: str
    place: str  # Its last time or, where the clock was set back, the later one that it is known to follow.


def _sessions(index: Index, where: str, values: Sequence[object]) -> list[SessionRow]:
    found = index.db.execute(
        f"SELECT id, harness, native, events, first, last, place FROM sessions WHERE {where}", values
    )
    return [SessionRow(number, SessionKey(harness, native), *rest) for number, harness, native, *rest in found]


def newest_sessions(index: Index, limit: int) -> list[SessionRow]:
    return _sessions(index, "events > 0 ORDER BY place DESC, native LIMIT ?", [limit])


def session(index: Index, key: SessionKey) -> SessionRow | None:
    return next(iter(_sessions(index, "harness = ? AND native = ?", key)), None)


def session_by_number(index: Index, number: int) -> SessionRow:
    return _sessions(index, "id = ?", [number])[0]


def session_by_prefix(index: Index, text: str) -> SessionRow | None:
    """By native id, or by a start of one that is unique."""
    found = _sessions(index, "native = ?", [text])
    found = found or _sessions(index, "native > ?1 AND native < ?1 || char(1114111) AND length(?1) > 3", [text])
    if len(found) > 1:
        raise AimemError(f"{len(found)} sessions have an id that starts with {text!r}.\nGive more of it.")
    return next(iter(found), None)


def select(index: Index, keys: Iterable[SessionKey]) -> dict[int, tuple[int, int]]:
    """Whole sessions, with the events that a fork among them shares with another session."""
    numbers = [found.number for key in keys if (found := session(index, key))]
    selection: dict[int, tuple[int, int]] = {}
    for number in numbers:
        for owner, seq in index.db.execute("SELECT owner, seq FROM shares WHERE session = ?", [number]):
            selection[owner] = (-1, max(seq, selection.get(owner, (0, 0))[1]))
    return selection | dict.fromkeys(numbers, (-1, EVERYTHING))


def events(index: Index, selection: Selection | None = None, limit: int = 0) -> list[Event]:
    """In order: native within a session, by time across them. With a limit, the newest."""
    source = "events e"
    if selection is not None:
        source = (
            "json_each(:spans) j CROSS JOIN events e "
            "ON e.row BETWEEN json_extract(j.value, '$[0]') AND json_extract(j.value, '$[1]') "
            "AND e.seq > json_extract(j.value, '$[2]') AND e.seq <= json_extract(j.value, '$[3]')"
        )
    spans = [(*rows.span_of(number), *span) for number, span in (selection or {}).items()]
    found = index.db.execute(
        f"SELECT e.row FROM {source} JOIN sessions s ON s.id = e.row >> {rows.SESSION_SHIFT} "
        "ORDER BY max(e.time, e.after) DESC, s.native DESC, s.harness DESC, e.seq DESC, e.kind = 'checkpoint' DESC "
        "LIMIT :limit",
        {"spans": json.dumps(spans), "limit": min(limit, EVERYTHING) or -1},
    )
    return load(index, [row for (row,) in found][::-1])


def load(index: Index, wanted: Sequence[int]) -> list[Event]:
    """Events by row, read from their segments."""
    places = index.db.execute(
        "SELECT e.id, s.name, e.offset, e.length FROM json_each(?) j CROSS JOIN events e ON e.row = j.value "
        "JOIN segments s ON s.id = e.segment ORDER BY j.key",
        [json.dumps(wanted)],
    )
    loaded, opened = [], {}
    with ExitStack() as stack:
        for id_, name, offset, length in places:
            if name not in opened:
                opened[name] = os.open(segments.segment_path(name), os.O_RDONLY)
                stack.callback(os.close, opened[name])
            event = event_from_json(parse_object(os.pread(opened[name], length, offset)) or {})
            if event is None or event.id != id_:
                raise Stale(f"segment {name} was edited")
            loaded.append(event)
    return loaded


def last_seq(index: Index, number: int) -> int:
    select = "SELECT coalesce(max(seq), -1) FROM events WHERE row BETWEEN ? AND ?"
    return int(index.db.execute(select, rows.span_of(number)).fetchone()[0])


def cursor(index: Index, key: SessionKey) -> Json:
    select = "SELECT cursor FROM cursors JOIN sessions ON id = session WHERE harness = ? AND native = ?"
    found = index.db.execute(select, key).fetchone()
    return (found and parse_object(found[0])) or {}


def cursors(index: Index, keys: Iterable[SessionKey]) -> dict[SessionKey, str]:
    """Those that exist, each as JSON."""
    found = index.db.execute(
        "SELECT harness, native, cursor FROM json_each(?) j CROSS JOIN sessions s ON native = j.value "
        "JOIN cursors ON s.id = session",
        [json.dumps([key.session for key in keys])],
    )
    return {SessionKey(harness, native): text for harness, native, text in found}


def stamps(index: Index) -> set[str]:
    """Of the sources that were read to their end; see `Source.stamp`."""
    return {stamp for (stamp,) in index.db.execute("SELECT stamp FROM sessions WHERE stamp != ''")}


def owners(index: Index, ids: Sequence[str]) -> dict[str, tuple[str, int]]:
    """For each of these events that is stored, its native session and its `seq` there."""
    found = index.db.execute(
        "SELECT e.id, s.native, e.seq FROM json_each(?) j CROSS JOIN events e ON e.id = j.value "
        f"JOIN sessions s ON s.id = e.row >> {rows.SESSION_SHIFT}",
        [json.dumps(ids)],
    )
    return {id_: (native, seq) for id_, native, seq in found}


def delivered(index: Index, key: SessionKey) -> dict[str, Json]:
    """The offers that this session's own store proves it was given, by token, each with the `Proof.parent`."""
    found = index.db.execute(
        "SELECT d.token, d.parent, o.record FROM sessions s JOIN deliveries d ON d.session = s.id "
        "LEFT JOIN offers o ON o.token = d.token WHERE s.harness = ? AND s.native = ?",
        key,
    )
    return {token: {**(parse_object(record or "") or {}), "parent": parent} for token, parent, record in found}


def last_compaction(index: Index, key: SessionKey) -> str:
    found = session(index, key)
    select = "SELECT max(time) FROM events WHERE row BETWEEN ? AND ? AND kind = 'compaction'"
    return (found and index.db.execute(select, rows.span_of(found.number)).fetchone()[0]) or ""


def handoff_records(index: Index) -> list[Json]:
    return [json.loads(record) for (record,) in index.db.execute("SELECT record FROM handoffs ORDER BY time, rowid")]


def handoff_offers(index: Index) -> list[tuple[Json, bool]]:
    """Each offer that carried a handoff, and whether a session holds it and has been answered since."""
    found = index.db.execute(
        "SELECT record, EXISTS (SELECT * FROM deliveries d JOIN events e "
        f"ON e.row BETWEEN d.session << {rows.SESSION_SHIFT} AND (d.session + 1 << {rows.SESSION_SHIFT}) - 1 "
        f"WHERE d.token = o.token AND e.row & {rows.STEP - 1} IN ({rows.REPLY}, {rows.CALL}) "
        "AND e.time >= json_extract(o.record, '$.time')) FROM offers o WHERE handoff != ''"
    )
    return [(json.loads(record), bool(seen)) for record, seen in found]
