"""The named queries on events, cursors and offers. Events come as they are stored; `sessions` marks the undone ones."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from aimem.errors import AimemError
from aimem.events import Event, Json, SessionKey, event_from_json
from aimem.records import from_json
from aimem.rewinds import Link
from aimem.session import OPENS_TURN, PLAN, REPORT, SUBSTANTIAL, TODO
from aimem.store import rows, segments
from aimem.store.database import Index, Query, Stale
from aimem.store.notes import Cursor, Delivery, Offer
from aimem.system.files import parse_object

EVERYTHING = 1 << 62
SHORT_SESSION = 13  # An id that starts with its time has that to the millisecond by then.

_HAS_STORY = "(events OR id IN (SELECT session FROM shares))"
_ORDER = "max(e.time, e.after) DESC, s.native DESC, s.harness DESC, e.seq DESC, e.kind = 'checkpoint' DESC, e.row DESC"
_SELECTED = "row BETWEEN ?1 AND ?2 AND seq > ?3 AND seq <= ?4 AND note != 'misread' AND max(time, after) > ?5"


# Sessions by their number in the index, each with the range of `seq` that is wanted: above the first, up to the second.
Selection = Mapping[int, tuple[int, int]]


class Place(NamedTuple):
    """Where an event is stored."""

    segment: int
    offset: int
    length: int


class Scanned(NamedTuple):
    """An event as the index has it. These sort in the order of the events."""

    time: str
    session: str
    harness: str
    seq: int
    is_checkpoint: bool
    row: int
    landmarks: int
    kind: str


class SessionRow(NamedTuple):
    number: int
    key: SessionKey
    events: int
    first: str
    last: str
    place: str  # Its last time or, where the clock was set back, the later one that it is known to follow.


class Ambiguous(AimemError):
    def __init__(self, start: str, ids: Sequence[str]) -> None:
        listed = ", ".join(ids[:5]) + ", …" * (len(ids) > 5)
        super().__init__(f"{len(ids)} sessions have an id that starts with {start!r}.\nGive more of it: {listed}.")


def sessions_where(index: Index, where: str, values: Sequence[object]) -> list[SessionRow]:
    found = index.db.execute(
        f"SELECT id, harness, native, events, first, last, place FROM sessions WHERE {where}", values
    )
    return [SessionRow(number, SessionKey(harness, native), *rest) for number, harness, native, *rest in found]


def newest_sessions(index: Index, limit: int) -> list[SessionRow]:
    return sessions_where(index, "events > 0 ORDER BY place DESC, native LIMIT ?", [limit])


def session(index: Index, key: SessionKey) -> SessionRow | None:
    return next(iter(sessions_where(index, "harness = ? AND native = ?", key)), None)


def direct_sessions(index: Index, worktree: str) -> list[SessionKey]:
    """The ended sessions that were started directly in the worktree with this hash."""
    return [row.key for row in sessions_where(index, "direct_in = ?", [worktree])]


def session_by_number(index: Index, number: int) -> SessionRow:
    return sessions_where(index, "id = ?", [number])[0]


def session_by_prefix(index: Index, text: str) -> SessionRow | None:
    """Find a session by its native id or a start of one that is unique, perhaps after `HARNESS:`."""
    found = sessions_where(
        index,
        f"{_HAS_STORY} AND ? IN (native, harness || ':' || native) AND native IN (?1, ?)",
        [text, start := without_harness(text)],
    )
    where = f"{_HAS_STORY} AND native > ?1 AND native < ?1 || char(1114111) AND length(?1) > 3"
    if len(found := found or sessions_where(index, where, [start])) > 1:
        raise Ambiguous(text, [str(row.key) for row in found])
    return next(iter(found), None)


def without_harness(text: str) -> str:
    return re.sub(r"^[a-z-]+[: ]", "", text)


def short_id(index: Index, native: str) -> str:
    """The start of a session's id: as long as usual, or as it takes to be no other's."""
    select = (
        "SELECT max(native) FROM sessions WHERE native < ?1 UNION SELECT min(native) FROM sessions WHERE native > ?1"
    )
    neighbours = [other or "" for (other,) in index.db.execute(select, [native])]
    starts = (native[:length] for length in range(SHORT_SESSION, len(native)))
    return next((start for start in starts if not any(other.startswith(start) for other in neighbours)), native)


def read_times(index: Index) -> dict[str, float]:
    """When each session was last read, by its native id."""
    return dict(index.db.execute("SELECT native, read_at FROM sessions WHERE read_at"))


def last_checkpoint(index: Index, number: int) -> list[Event]:
    select = "SELECT row FROM events WHERE row BETWEEN ? AND ? AND kind = 'checkpoint' ORDER BY row DESC LIMIT 1"
    return load(index, [row for (row,) in index.db.execute(select, rows.span_of(number))])


def select(index: Index, keys: Iterable[SessionKey]) -> dict[int, tuple[int, int]]:
    """Whole sessions, with the events that a fork among them shares with another session."""
    numbers = [found.number for key in keys if (found := session(index, key))]
    selection: dict[int, tuple[int, int]] = {}
    for number in numbers:
        for owner, seq, until in index.db.execute("SELECT owner, seq, until FROM shares WHERE session = ?", [number]):
            end = last_seq(index, owner, until) if until else seq
            selection[owner] = (-1, max(end, selection.get(owner, (0, 0))[1]))
    return selection | dict.fromkeys(numbers, (-1, EVERYTHING))


def select_until(
    index: Index, keys: Iterable[SessionKey], left: Mapping[SessionKey, str]
) -> dict[int, tuple[int, int]]:
    """`select`, but each session that has `left` a workstream only up to that time."""
    selection = select(index, keys)
    for row, time in ((session(index, key), time) for key, time in left.items()):
        if row and row.number in selection:
            selection[row.number] = (-1, last_seq(index, row.number, time))
    return selection


def events(index: Index, selection: Selection | None = None, limit: int = 0) -> list[Event]:
    """The selected events, in native order within a session and by time across them. With a limit, the newest."""
    return load(index, ordered_rows(index, selection, limit))


def ordered_rows(index: Index, selection: Selection | None, limit: int = 0, since: str = "") -> list[int]:
    """The rows of `events`, perhaps only of those after a time."""
    if selection is None:
        select = f"SELECT e.row FROM events e JOIN sessions s ON s.id = e.row >> {rows.SESSION_SHIFT}"
        newest = index.db.execute(
            f"{select} WHERE note != 'misread' ORDER BY {_ORDER} LIMIT ?", [min(limit, EVERYTHING) or -1]
        )
        return [row for (row,) in newest][::-1]
    return [found.row for found in _scan(index, selection, since, "1", min(limit, EVERYTHING))]


def reading_order(index: Index, selection: Selection) -> tuple[list[int], list[bool]]:
    """All the selected rows in order, and whether each opens a turn. For one session this is the quicker way."""
    if len(selection) != 1:
        found = [(one.row, one.landmarks) for one in _scan(index, selection, "", "1")]
    else:
        ((number, span),) = selection.items()
        select = f"SELECT row, landmarks FROM events WHERE {_SELECTED} ORDER BY row"
        found = index.db.execute(select, [*rows.span_of(number), *span, ""]).fetchall()
    return [row for row, _ in found], [bool(marks & OPENS_TURN) for _, marks in found]


def landmark_rows(index: Index, selection: Selection, since: str) -> list[Scanned]:
    """Each selected event that is a request, a landmark, a summary or a checkpoint, in order."""
    return _scan(index, selection, since, f"landmarks OR {rows.IS_REQUEST_SQL} OR kind IN ('compaction', 'checkpoint')")


def _scan(index: Index, selection: Selection, since: str, where: str, limit: int = 0) -> list[Scanned]:
    """The selected events that meet a condition, in order. With a limit the newest, which reads no others."""
    select = (
        f"SELECT max(time, after), ?6, ?7, seq, kind = 'checkpoint', row, landmarks, kind FROM events "
        f"WHERE {_SELECTED} AND ({where}) ORDER BY row DESC LIMIT {limit or -1}"
    )
    found: list[Scanned] = []
    for one in sessions_where(
        index, "id IN (SELECT value FROM json_each(?)) ORDER BY place DESC", [json.dumps([*selection])]
    ):
        if limit and len(found) == limit and (one.place or "") < found[0].time:
            break
        values = [*rows.span_of(one.number), *selection[one.number], since, one.key.session, one.key.harness]
        found += map(Scanned._make, index.db.execute(select, values))
        if limit:
            found = sorted(found)[-limit:]
    return sorted(found)


def extent(index: Index, selection: Selection, since: str) -> tuple[int, str]:
    """How many events are selected, and the time of the first message among them."""
    select = f"SELECT count(*), min(iif(kind = 'message', time, NULL)) FROM events WHERE {_SELECTED}"
    found = [index.db.execute(select, [*rows.span_of(n), *span, since]).fetchone() for n, span in selection.items()]
    return sum(number for number, _ in found), min((first for _, first in found if first), default="")


def load(index: Index, wanted: Sequence[int]) -> list[Event]:
    """Events by row, read from their segments."""
    return list(stream(index, wanted))


def stream(index: Index, wanted: Sequence[int]) -> Iterator[Event]:
    """`load`, one event at a time."""
    places = index.db.execute(
        "SELECT e.id, e.segment, e.offset, e.length FROM json_each(?) j CROSS JOIN events e ON e.row = j.value "
        "ORDER BY j.key",
        [json.dumps(wanted)],
    )
    return read(index, ((id_, Place(*place)) for id_, *place in places))


def read(index: Index, places: Iterable[tuple[str, Place]]) -> Iterator[Event]:
    """The events with these ids, from where the index has them."""
    opened: dict[int, tuple[str, int]] = {}
    with ExitStack() as stack:
        for id_, (segment, offset, length) in places:
            if segment not in opened:
                (name,) = index.db.execute("SELECT name FROM segments WHERE id = ?", [segment]).fetchone()
                opened[segment] = name, os.open(segments.segment_path(name), os.O_RDONLY)
                stack.callback(os.close, opened[segment][1])
            event = event_from_json(parse_object(os.pread(opened[segment][1], length, offset)) or {})
            if event is None or event.id != id_:
                raise Stale(f"segment {opened[segment][0]} was edited")
            yield event


def labels(index: Index, numbers: Iterable[int]) -> dict[str, str]:
    """The labels of the latest of these sessions: its title, branch and pull request, as they last were."""
    select = (
        "SELECT name, text FROM labels WHERE session = (SELECT id FROM sessions "
        "WHERE id IN (SELECT value FROM json_each(?)) ORDER BY place DESC LIMIT 1) ORDER BY time, seq, rowid"
    )
    return dict(index.db.execute(select, [json.dumps(list(numbers))]))


def branch_at(index: Index, number: int, seq: int) -> str:
    """The git branch that a session was on at one of its events. Its first is taken for what came before."""
    select = "SELECT text FROM labels WHERE session = ? AND name = 'branch' ORDER BY seq > ?2, abs(seq - ?2) LIMIT 1"
    return str((index.db.execute(select, [number, seq]).fetchone() or [""])[0])


def links(index: Index, number: int, last: int = EVERYTHING) -> list[Link]:
    """A session's tree up to a `seq`, in order and numbered by row."""
    start, end = rows.span_of(number)
    select = "SELECT row FROM events WHERE row BETWEEN ? AND ? AND seq <= ? AND kind != 'checkpoint' ORDER BY row DESC"
    (end,) = index.db.execute(f"{select} LIMIT 1", [start, end, last]).fetchone() or [-1]
    select = f"SELECT *, {rows.IS_REQUEST_SQL} FROM tree WHERE row BETWEEN ? AND ? ORDER BY row"
    found: list[Link] = []
    for row, *place in index.db.execute(select, [start, end]):
        if row - start >= rows.STEP:
            found.append(Link(start, row - 1))
        found.append(Link(row, row, *place))
        start = row - row % rows.STEP + rows.STEP
    return [*found, Link(start, end)] if start <= end else found


def ids_within(index: Index, wanted: Iterable[Link]) -> set[str]:
    select = "SELECT id FROM events WHERE row BETWEEN ? AND ? AND kind != 'checkpoint' AND note != 'misread'"
    return {id_ for link in wanted for (id_,) in index.db.execute(select, link[:2])}


def last_seq(index: Index, number: int, until: str = "") -> int:
    """How far a session has come, or had come by a time."""
    select = "SELECT coalesce(max(seq), -1) FROM events WHERE row BETWEEN ? AND ? AND time <= ?"
    return int(index.db.execute(select, [*rows.span_of(number), until or "A"]).fetchone()[0])


def has_talk(index: Index, number: int, after: int) -> bool:
    """Was anything said in a session after this `seq`?"""
    select = "SELECT seq FROM events INDEXED BY talk WHERE talk AND row BETWEEN ? AND ? ORDER BY row DESC LIMIT 1"
    return any(seq > after for (seq,) in index.db.execute(select, rows.span_of(number)))


def headers(keys: Iterable[SessionKey], limit: int) -> Query[list[Event]]:
    """The newest events of these sessions, in order and without their text."""
    role = f"CASE {rows.CLASS_SQL} WHEN {rows.REQUEST} THEN 'user' WHEN {rows.REPLY} THEN 'assistant' ELSE 'system' END"
    select = (
        f"SELECT e.id, kind, {role}, harness, native, time, seq, '', note FROM json_each(?) j CROSS JOIN sessions s "
        "ON harness = json_extract(j.value, '$[0]') AND native = json_extract(j.value, '$[1]') CROSS JOIN events e "
        f"ON row >= s.id << {rows.SESSION_SHIFT} AND row < s.id + 1 << {rows.SESSION_SHIFT} ORDER BY {_ORDER} LIMIT ?"
    )
    values = [json.dumps(list(keys)), limit]
    return Query(select, values, lambda found: [Event(*row[:8])._replace(note=row[8]) for row in found][::-1])


def outline(index: Index, number: int, recent: int) -> list[Event]:
    """A session's goal, its plans and to-dos, its last reply, its whole last turn, and its `recent` newest events."""
    own = "FROM events WHERE row BETWEEN ?1 AND ?2 AND note != 'misread'"
    select = (
        f"SELECT row {own} AND (landmarks & {TODO | PLAN} "
        f"OR row >= coalesce((SELECT max(row) {own} AND landmarks & {OPENS_TURN}), 0) "
        f"OR row = (SELECT row {own} AND {rows.IS_REQUEST_SQL} ORDER BY NOT landmarks & {SUBSTANTIAL}, row LIMIT 1) "
        f"OR row = (SELECT min(row) {own} AND {rows.IS_REQUEST_SQL}) "
        f"OR row = (SELECT max(row) {own} AND {rows.CLASS_SQL} = {rows.REPLY} AND kind = 'message' "
        f"AND NOT landmarks & {REPORT}) "
        f"OR row > (SELECT max(row) {own}) - ?3) ORDER BY max(time, after), seq, kind = 'checkpoint', row"
    )
    return load(index, [row for (row,) in index.db.execute(select, [*rows.span_of(number), recent * rows.STEP])])


def has_branched(index: Index, number: int) -> bool:
    """Might the user have undone anything in the session? Most are one straight line, which the index shows."""
    select = "SELECT parent, node, is_rewind FROM tree WHERE row BETWEEN ? AND ? ORDER BY row"
    passed, last_node = set(), ""
    for parent, node, is_rewind in index.db.execute(select, rows.span_of(number)):
        if is_rewind or (parent and parent in passed):
            return True
        passed.add(parent)
        if node and node != last_node:
            passed.add(last_node)
            last_node = node
    return False


def rows_by_prefix(index: Index, start: str) -> list[int]:
    """Up to two events whose id starts so. A start of under six digits finds none."""
    select = "SELECT row FROM events WHERE id >= ?1 AND id < ?1 || 'g' AND length(?1) >= 6 LIMIT 2"
    return [row for (row,) in index.db.execute(select, [start])]


def rows_of(index: Index, ids: Sequence[str]) -> list[int]:
    select = "SELECT row FROM json_each(?) j CROSS JOIN events e ON e.id = j.value"
    return [row for (row,) in index.db.execute(select, [json.dumps(ids)])]


def rows_around(index: Index, row: int, count: int) -> list[int]:
    """An event's row, with those of `count` events on either side in its session."""
    select = (
        "SELECT row FROM events WHERE row BETWEEN ? AND ? AND (note != 'misread' OR row = ?) "
        "ORDER BY time, seq, kind = 'checkpoint', row"
    )
    span = rows.span_of(row >> rows.SESSION_SHIFT)
    ordered = [other for (other,) in index.db.execute(select, [*span, row])] if count else [row]
    at = ordered.index(row)
    return ordered[max(0, at - count) : at + count + 1]


def turn_start(index: Index, row: int) -> int:
    """The row that opened an event's turn, or else the first that its session can have."""
    first = rows.span_of(row >> rows.SESSION_SHIFT)[0]
    select = f"SELECT row FROM events WHERE row BETWEEN ? AND ? AND landmarks & {OPENS_TURN} ORDER BY row DESC LIMIT 1"
    return int((index.db.execute(select, [first, row]).fetchone() or [first])[0])


def results_after(index: Index, row: int) -> list[int]:
    """The first results after a call. Its own is among them, unless very many calls ran at once."""
    select = "SELECT row FROM events WHERE row > ? AND row <= ? AND kind = 'tool_result' ORDER BY row LIMIT 3"
    return [found for (found,) in index.db.execute(select, [row, rows.span_of(row >> rows.SESSION_SHIFT)[1]])]


def last_times(index: Index) -> dict[str, str]:
    """The time of each harness's newest event."""
    return dict(index.db.execute("SELECT harness, max(last) FROM sessions WHERE events > 0 GROUP BY harness"))


def cursor(key: SessionKey) -> Query[Cursor]:
    select = "SELECT cursor FROM cursors JOIN sessions ON id = session WHERE harness = ? AND native = ?"
    return Query(select, key, lambda found: next((_cursor(text) for (text,) in found), Cursor()))


def cursors(index: Index, keys: Iterable[SessionKey]) -> dict[SessionKey, Cursor]:
    """The cursors of those sessions that have one."""
    found = index.db.execute(
        "SELECT harness, native, cursor FROM json_each(?) j CROSS JOIN sessions s ON native = j.value "
        "JOIN cursors ON s.id = session",
        [json.dumps([key.session for key in keys])],
    )
    return {SessionKey(harness, native): _cursor(text) for harness, native, text in found}


def has_cursors(index: Index) -> bool:
    return bool(index.db.execute("SELECT 1 FROM cursors").fetchone())


def _cursor(text: str) -> Cursor:
    return from_json(Cursor, json.loads(text)) or Cursor()


def stamps(index: Index) -> set[str]:
    """The stamps of the sources that were read to their end; see `Source.stamp`."""
    return {stamp for (stamp,) in index.db.execute("SELECT stamp FROM sessions WHERE stamp != ''")}


def owners(index: Index, ids: Sequence[str]) -> dict[str, tuple[str, int]]:
    """For each of these events that is stored, its native session and its `seq` there."""
    found = index.db.execute(
        "SELECT e.id, s.native, e.seq FROM json_each(?) j CROSS JOIN events e ON e.id = j.value "
        f"JOIN sessions s ON s.id = e.row >> {rows.SESSION_SHIFT}",
        [json.dumps(ids)],
    )
    return {id_: (native, seq) for id_, native, seq in found}


def has_label(index: Index, id_: str) -> bool:
    return bool(index.db.execute("SELECT 1 FROM labels WHERE id = ?", [id_]).fetchone())


def delivered(index: Index, key: SessionKey) -> list[tuple[Delivery, Offer]]:
    """What this session's own store proves that it was given. An offer that is not known covers nothing."""
    found = index.db.execute(
        "SELECT d.token, d.parent, o.record FROM sessions s JOIN deliveries d ON d.session = s.id "
        "LEFT JOIN offers o ON o.token = d.token WHERE s.harness = ? AND s.native = ?",
        key,
    )
    return [(Delivery(token, key.harness, key.session, parent), _offer(text)) for token, parent, text in found]


def asked_for(index: Index) -> list[Offer]:
    """The deltas that sessions asked for by themselves."""
    return [_offer(text) for (text,) in index.db.execute("SELECT record FROM offers WHERE asked")]


def is_delivered(index: Index, token: str) -> bool:
    return bool(index.db.execute("SELECT 1 FROM deliveries WHERE token = ?", [token]).fetchone())


def undelivered_handoffs(run_id: str) -> Query[list[Offer]]:
    """The offers of a run that carried a handoff and have no delivery."""
    select = (
        "SELECT record FROM offers WHERE handoff != '' AND json_extract(record, '$.run') = ? "
        "AND token NOT IN (SELECT token FROM deliveries)"
    )
    return Query(select, [run_id], lambda found: [_offer(text) for (text,) in found])


def _offer(text: str | None) -> Offer:
    return from_json(Offer, json.loads(text or "{}")) or Offer("")


def last_compaction(index: Index, key: SessionKey) -> str:
    found = session(index, key)
    select = "SELECT max(time) FROM events WHERE row BETWEEN ? AND ? AND kind = 'compaction'"
    return (found and index.db.execute(select, rows.span_of(found.number)).fetchone()[0]) or ""


def handoff_records(index: Index) -> list[Json]:
    return [json.loads(record) for (record,) in index.db.execute("SELECT record FROM handoffs ORDER BY time, rowid")]


def handoff_offers(index: Index) -> list[tuple[Offer, bool]]:
    """Each offer that carried a handoff, and whether a session holds it and has been answered since."""
    found = index.db.execute(
        "SELECT record, EXISTS (SELECT * FROM deliveries d JOIN events e "
        f"ON e.row BETWEEN d.session << {rows.SESSION_SHIFT} AND (d.session + 1 << {rows.SESSION_SHIFT}) - 1 "
        f"WHERE d.token = o.token AND {rows.CLASS_SQL} IN ({rows.REPLY}, {rows.CALL}) "
        "AND e.time >= json_extract(o.record, '$.time')) FROM offers o WHERE handoff != ''"
    )
    return [(_offer(record), bool(seen)) for record, seen in found]
