"""Reading another program's SQLite database without changing or creating a byte beside it."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from aimem.harness_profiles.base import Unreadable
from aimem.system import sqlite

T = TypeVar("T")


def files_of(path: str) -> tuple[str, str]:
    return path, f"{path}-wal"


def query(path: str, job: Callable[[sqlite3.Connection], T]) -> T:
    """Run `job` in one short read transaction."""
    reason = "it kept changing"
    for _ in range(4):
        before = _state(path)
        try:
            with closing(_connect(path)) as connection:
                connection.execute("BEGIN")
                result = job(connection)
        except sqlite3.Error as error:
            reason = str(error)
            continue
        except (TypeError, ValueError, LookupError, AttributeError) as error:
            raise Unreadable(path, f"a row has an unexpected shape ({type(error).__name__})") from None
        # Without the -shm file there are no locks, so a harness that started meanwhile voids the read.
        if before[0] or _state(path) == before:
            return result
    raise Unreadable(path, reason)


def tables(connection: sqlite3.Connection) -> set[str]:
    return {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def _state(path: str) -> tuple[bool, list[tuple[int, int]]]:
    statuses = [os.stat(file) for file in files_of(path) if os.path.exists(file)]
    return len(statuses) == 2 and os.path.exists(f"{path}-shm"), [(s.st_size, s.st_mtime_ns) for s in statuses]


def _connect(path: str) -> sqlite3.Connection:
    connection = sqlite.connect_read_only(path)
    connection.text_factory = lambda data: data.decode("utf-8", "replace")
    connection.row_factory = sqlite3.Row
    return connection
