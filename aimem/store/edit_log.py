"""The named queries on edits. One whose result says that it was not made is only among the `attempts`."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from aimem.session import PLAN
from aimem.store import rows
from aimem.store.database import Index


class Edit(NamedTuple):
    row: int
    path: str  # As the harness gave it: whole, or from the session's folder.
    time: str


_SELECT = "SELECT row, path, time FROM edits CROSS JOIN events USING (row)"


def within(index: Index, first: int, last: int) -> list[Edit]:
    """The edits between two rows, in order."""
    return list(map(Edit._make, index.db.execute(f"{_SELECT} WHERE row BETWEEN ? AND ? ORDER BY row", [first, last])))


def named(index: Index, name: str, since: str = "", until: str = "A") -> list[Edit]:
    """The edits of every file with this name, in any folder, oldest first."""
    select = f"{_SELECT} WHERE name = ? AND time > ? AND time <= ? ORDER BY time, row"
    return list(map(Edit._make, index.db.execute(select, [name, since, until])))


def attempts(index: Index, paths: Sequence[str], first: int, last: int) -> list[int]:
    """The calls on these files from one row up to before another, in order."""
    select = "SELECT DISTINCT row FROM files WHERE path IN (SELECT value FROM json_each(?)) AND row >= ? AND row < ?"
    return sorted(row for (row,) in index.db.execute(select, [json.dumps(paths), first, last]))


def calls_with(index: Index, phrases: Sequence[str], until: str) -> list[int]:
    """The last tool calls and plans up to a time that hold any of these runs of words, oldest first."""
    match = " OR ".join(f'"{phrase}"' for phrase in phrases if phrase)
    calls = f"SELECT rowid FROM output WHERE output MATCH ?1 AND rowid & {rows.STEP - 1} = {rows.CALL}"
    plans = f"landmarks & {PLAN} AND row IN (SELECT rowid FROM words WHERE words MATCH ?1)"
    select = f"SELECT row FROM events WHERE (row IN ({calls}) OR {plans}) AND time <= ?2 ORDER BY time DESC LIMIT 50"
    return [row for (row,) in index.db.execute(select, [match, until])][::-1] if match else []


def outputs_naming(index: Index, commit: str) -> list[int]:
    """The first tool results that hold a commit's id, in any length that git prints."""
    holding = "row IN (SELECT rowid FROM output WHERE output MATCH ?)"
    select = f"SELECT row FROM events WHERE {holding} AND kind = 'tool_result' ORDER BY time LIMIT 20"
    return [row for (row,) in index.db.execute(select, [f'"{commit[:7]}"*'])]
