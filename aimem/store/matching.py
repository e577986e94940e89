"""The queries behind search: which rows hold some words, among those that the filters allow."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from aimem import clock
from aimem.session import OPENS_TURN
from aimem.store import queries, rows
from aimem.store.database import Index
from aimem.store.words import Table
from aimem.store.workstreams import Workstream


class Filters(NamedTuple):
    workstream: Workstream | None = None
    harness: str = ""
    kind: str = ""
    since: str = ""
    until: str = ""  # Exclusive.
    file: str = ""


class Said(NamedTuple):
    """A row of the talk."""

    row: int
    chars: int
    landmarks: int


_SESSION = f"rowid >> {rows.SESSION_SHIFT}"


class Matcher:
    """Runs one search's queries within its filters. Each `match` is an FTS5 expression."""

    def __init__(self, index: Index, filters: Filters) -> None:
        self._db = index.db
        self._file_rows = _file_rows(index, filters.file) if filters.file else []
        conditions: list[tuple[str, list[object]]] = [("1", [])]
        if filters.workstream:
            conditions.append(_among(queries.select(index, filters.workstream.links)))
        if filters.harness:
            conditions.append((f"{_SESSION} IN (SELECT id FROM sessions WHERE harness = ?)", [filters.harness]))
        if filters.file:
            conditions.append(_among({row >> rows.SESSION_SHIFT for row in self._file_rows}))
        if filters.kind == "page":
            span: list[object] = [clock.moment(filters.since) or 0, clock.moment(filters.until) or 1e12]
            conditions.append((f"{_SESSION} IN (SELECT number FROM pages WHERE updated >= ? AND updated < ?)", span))
        elif filters.kind or filters.since or filters.until:
            # `+rowid` keeps SQLite from looking each row up in FTS5 instead of filtering its matches.
            within = "+rowid IN (SELECT row FROM events WHERE ? IN ('', kind) AND time >= ? AND time < ?)"
            conditions.append((within, [filters.kind, filters.since, filters.until or "A"]))
        self._allowed = " AND ".join(sql for sql, _ in conditions)
        self._values = [value for _, values in conditions for value in values]

    def total(self, table: Table) -> int:
        """How many rows have text, whatever the filters."""
        return self._column("SELECT rows FROM counts WHERE name = ?", table)[0]

    def count(self, table: Table, match: str) -> int:
        """How many rows match, whatever the filters."""
        return self._column(f"SELECT count(*) FROM {table} WHERE {table} MATCH ?", match)[0]

    def spread(self, match: str) -> tuple[int, int]:
        """How many rows of the talk and the wiki match, and in how many sessions and pages, whatever the filters."""
        select = f"SELECT count(*), count(DISTINCT {_SESSION}) FROM words WHERE words MATCH ?"
        found, sessions = self._db.execute(select, [match]).fetchone()
        return found, sessions

    def scores(self, table: Table, match: str, sessions: Iterable[int] | None = None) -> list[tuple[int, float]]:
        """Each matching row, perhaps only of some sessions, with FTS5's BM25: negative, and lower is better."""
        among, values = ("1", []) if sessions is None else _among(sessions)
        select = f"SELECT rowid, bm25({table}) FROM {table} WHERE {table} MATCH ? AND {self._allowed} AND {among}"
        return self._db.execute(select, [match, *self._values, *values]).fetchall()

    def best(self, table: Table, match: str, limit: int) -> list[int]:
        """The best rows by FTS5's BM25."""
        select = f"SELECT rowid FROM {table} WHERE {table} MATCH ? AND {self._allowed} ORDER BY bm25({table}) LIMIT ?"
        return self._column(select, match, *self._values, limit)

    def allowed(self, candidates: Sequence[int]) -> list[int]:
        select = f"SELECT rowid FROM (SELECT value AS rowid FROM json_each(?)) WHERE {self._allowed}"
        return self._column(select, json.dumps(candidates), *self._values)

    def newest(self, limit: int, *, any_kind: bool = False) -> list[int]:
        """The newest requests, or with `any_kind` the newest events."""
        select = f"SELECT row FROM events WHERE {self._allowed} AND (? OR {rows.IS_REQUEST_SQL})"
        return self._column(f"{select} ORDER BY time DESC, seq DESC LIMIT ?", *self._values, any_kind, limit)

    def touches(self, limit: int) -> list[int]:
        """Each request that led to a call on the filter's file, newest first, followed by the last such call."""
        select = f"SELECT row FROM events WHERE row IN (SELECT value FROM json_each(?)) AND {self._allowed}"
        asks = f"{rows.IS_REQUEST_SQL} AND landmarks & {OPENS_TURN}"
        why = f"SELECT max(row) FROM events WHERE row BETWEEN ? AND ? AND {asks}"
        found: dict[int, None] = {}
        for call in self._column(f"{select} ORDER BY time DESC, seq DESC", json.dumps(self._file_rows), *self._values):
            request = self._column(why, rows.span_of(call >> rows.SESSION_SHIFT)[0], call)[0] or call
            if request not in found and len(found) < limit:
                found |= {request: None, call: None}
        return list(found)

    def _column(self, select: str, *values: object) -> list[int]:
        return [value for (value,) in self._db.execute(select, values)]


def newest_sessions(index: Index, filters: Filters, limit: int) -> list[queries.SessionRow]:
    """The sessions that the filters allow, newest first. One counts for all the days that it spans."""
    within = [set(queries.select(index, line.links.keys() - line.left))] if (line := filters.workstream) else []
    within += [{row >> rows.SESSION_SHIFT for row in _file_rows(index, filters.file)}] if filters.file else []
    among = "id IN (SELECT value FROM json_each(?5))" if within else "?5 = '[]'"
    where = f"events > 0 AND ?1 IN ('', harness) AND last >= ?2 AND first < ?3 AND {among}"
    where += " ORDER BY place DESC, native LIMIT ?4"
    numbers = json.dumps(list(set.intersection(*within)) if within else [])
    return queries.sessions_where(
        index, where, [filters.harness, filters.since, filters.until or "A", limit or -1, numbers]
    )


def is_file(stored: str, asked: str) -> bool:
    """What `_file_rows` asks of the index, for a session that is not in it."""
    asked = re.sub(r"^(?:\./)+", "", asked).rstrip("/")
    return f"/{asked.lstrip('/')}/" in f"/{stored}/" or asked.endswith(f"/{stored}")


def talk_of(index: Index, session: int) -> list[Said]:
    """The outline of a session's talk, in order."""
    select = "SELECT row, talk, landmarks FROM events INDEXED BY talk WHERE talk AND row BETWEEN ? AND ?"
    return list(map(Said._make, index.db.execute(select, rows.span_of(session))))


def lengths(index: Index, sessions: Iterable[int]) -> dict[int, float]:
    """The length of each of these sessions, in events, as a multiple of the mean."""
    select = (
        "SELECT id, events / (SELECT avg(events) FROM sessions WHERE events) FROM sessions "
        "WHERE id IN (SELECT value FROM json_each(?))"
    )
    return dict(index.db.execute(select, [json.dumps(list(sessions))]))


def documents(index: Index) -> int:
    """How many sessions and pages there are."""
    return int(index.db.execute("SELECT (SELECT count(*) FROM sessions) + (SELECT count(*) FROM pages)").fetchone()[0])


def requests_with(index: Index, text: str, limit: int) -> list[int]:
    """The user's messages that have all of a text's inner words, newest first. Its first and last may be cut."""
    inner = [word for word in text.split()[1:-1] if word.isascii() and word.isalpha()][:12]
    having = "row IN (SELECT rowid FROM words WHERE words MATCH ?1)" if inner else "?1 = ''"
    select = f"SELECT row FROM events WHERE {having} AND {rows.IS_REQUEST_SQL} AND note != 'misread'"
    match = " ".join(f'"{word}"' for word in inner)
    return [row for (row,) in index.db.execute(f"{select} ORDER BY time DESC, seq DESC LIMIT ?2", [match, limit])]


def _among(sessions: Iterable[int]) -> tuple[str, list[object]]:
    return f"{_SESSION} IN (SELECT value FROM json_each(?))", [json.dumps(list(sessions))]


def _file_rows(index: Index, path: str) -> list[int]:
    """The tool calls on a file or below a folder. Harnesses give paths whole or relative, so the end decides."""
    path = re.sub(r"^(?:\./)+", "", path).rstrip("/")
    glob = re.sub(r"[\[*?]", r"[\g<0>]", path.lstrip("/"))
    select = "SELECT row FROM files WHERE '/' || path || '/' GLOB ?1 OR substr(?2, -length(path) - 1) = '/' || path"
    return [row for (row,) in index.db.execute(select, [f"*/{glob}/*", path])]
