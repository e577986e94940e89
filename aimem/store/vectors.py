"""The named queries on vectors. A row of the talk or the wiki has one for each of its passages, from one model."""

import json
from collections.abc import Iterator, Sequence

from aimem.store import queries, rows
from aimem.store.database import Index

_LACKING = "row NOT IN (SELECT row FROM vectors WHERE model = ?)"


def lacking(index: Index, model: str, *, talk: bool) -> list[int]:
    """The rows that this model has yet to embed: pages, and then perhaps the talk, newest first.

    A session's page only restates its talk, and so is left out.
    """
    kept = f"row >> {rows.SESSION_SHIFT} IN (SELECT number FROM pages WHERE kind != 'session')"
    found = index.db.execute(f"SELECT row FROM parts WHERE {kept} AND {_LACKING} ORDER BY row DESC", [model]).fetchall()
    if talk:
        found += index.db.execute(f"SELECT row FROM events WHERE talk AND {_LACKING} ORDER BY time DESC", [model])
    return [row for (row,) in found]


def texts(index: Index, wanted: Sequence[int]) -> dict[int, str]:
    """The text of each of these rows that is still there."""
    among = "WHERE row IN (SELECT value FROM json_each(?))"
    events = [row for (row,) in index.db.execute(f"SELECT row FROM events {among}", [json.dumps(wanted)])]
    found = {row: event.text for row, event in zip(events, queries.stream(index, events), strict=True)}
    return found | dict(index.db.execute(f"SELECT row, text FROM parts {among}", [json.dumps(wanted)]))


def store(index: Index, model: str, made: Sequence[tuple[int, str, bytes]]) -> None:
    """Keep rows' vectors, except where a row no longer has the text that they were made from."""
    with index.transaction():
        now = texts(index, [row for row, _, _ in made])
        values = [(row, model, vectors) for row, text, vectors in made if now.get(row) == text]
        index.db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", values)


def stored(index: Index, model: str) -> Iterator[list[tuple[int, bytes]]]:
    """Every row's vectors, a few thousand rows at a time."""
    found = index.db.execute("SELECT row, vectors FROM vectors WHERE model = ? AND length(vectors)", [model])
    return iter(lambda: found.fetchmany(2000), [])
