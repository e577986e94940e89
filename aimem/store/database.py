"""A project's index: a disposable SQLite file that only follows the ledger and the wiki."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, Generic, NamedTuple, TypeVar

from aimem.errors import AimemError
from aimem.store.registry import Project
from aimem.system import files, folders, locks, sqlite

T = TypeVar("T")

VERSION = 8  # In the file's name: another version builds its own index, and so needs no migration.
TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'"

_SCHEMA = f"""
CREATE TABLE segments (id INTEGER PRIMARY KEY, name TEXT UNIQUE, inode TEXT, done INTEGER);
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY, harness TEXT, native TEXT, events INTEGER DEFAULT 0, first TEXT, last TEXT,
    place TEXT, stamp TEXT, revised INTEGER DEFAULT -1, read_at REAL, direct_in TEXT,
    UNIQUE (native, harness)
);
CREATE INDEX sessions_by_place ON sessions (place);
CREATE TABLE counts (name TEXT PRIMARY KEY, rows INTEGER);
INSERT INTO counts VALUES ('words', 0), ('output', 0);
CREATE TABLE cursors (session INTEGER PRIMARY KEY, seq INTEGER, written TEXT, cursor TEXT);
CREATE TABLE events (
    row INTEGER PRIMARY KEY, id TEXT UNIQUE, time TEXT, seq INTEGER, kind TEXT,
    segment INTEGER, offset INTEGER, length INTEGER, after TEXT, note TEXT, landmarks INTEGER, talk INTEGER
);
CREATE INDEX talk ON events (row, talk, landmarks) WHERE talk;
CREATE TABLE summaries (
    session INTEGER PRIMARY KEY, events INTEGER, root TEXT, title TEXT, goal TEXT, last_reply TEXT, status TEXT,
    undone TEXT
);
CREATE TABLE tree (row INTEGER PRIMARY KEY, parent TEXT, node TEXT, call TEXT, is_rewind INTEGER);
CREATE TABLE labels (id TEXT UNIQUE, session INTEGER, name TEXT, time TEXT, seq INTEGER, text TEXT);
CREATE INDEX labels_by_session ON labels (session);
CREATE TABLE files (path TEXT, row INTEGER, PRIMARY KEY (path, row)) WITHOUT ROWID;
CREATE TABLE edits (row INTEGER, path TEXT, name TEXT, call TEXT, PRIMARY KEY (row, path)) WITHOUT ROWID;
CREATE INDEX edits_by_name ON edits (name);
CREATE TABLE offers (token TEXT PRIMARY KEY, record TEXT, handoff TEXT, asked INTEGER) WITHOUT ROWID;
CREATE INDEX asked ON offers (asked) WHERE asked;
CREATE TABLE handoffs (time TEXT, record TEXT UNIQUE);
CREATE TABLE forgotten (mark INTEGER);
CREATE TABLE pages (
    number INTEGER PRIMARY KEY, id TEXT, path TEXT UNIQUE, title TEXT, abstract TEXT, kind TEXT, pinned INTEGER,
    status TEXT, session TEXT, updated REAL, problem TEXT, teammate TEXT, asks_for_pin INTEGER, learning INTEGER,
    stamp INTEGER, name TEXT
);
CREATE INDEX page_stamps ON pages (path, stamp);
CREATE TABLE consolidated (session INTEGER PRIMARY KEY, mark TEXT);
CREATE TABLE sightings (session INTEGER, kind TEXT, key TEXT, text TEXT, evidence TEXT, time TEXT);
CREATE INDEX sightings_by_key ON sightings (key);
CREATE INDEX sightings_by_session ON sightings (session);
CREATE TABLE parts (row INTEGER PRIMARY KEY, text TEXT);
CREATE TABLE vectors (row INTEGER PRIMARY KEY, model TEXT, vectors BLOB);
CREATE TABLE replaced (page INTEGER, source TEXT);
CREATE TABLE links (page INTEGER, target TEXT, PRIMARY KEY (page, target)) WITHOUT ROWID;
CREATE TABLE deliveries (session INTEGER, token TEXT, parent TEXT, PRIMARY KEY (session, token)) WITHOUT ROWID;
CREATE TABLE shares (
    session INTEGER, owner INTEGER, seq INTEGER, until TEXT, PRIMARY KEY (session, owner)
) WITHOUT ROWID;
CREATE VIRTUAL TABLE words USING fts5 (text, content = '', tokenize = "{TOKENIZER}");
INSERT INTO words (words, rank) VALUES ('hashsize', 33554432);
CREATE VIRTUAL TABLE output USING fts5 (text, content = '', tokenize = "{TOKENIZER}");
INSERT INTO output (output, rank) VALUES ('hashsize', 33554432);
PRAGMA user_version = 1
"""


class Stale(Exception):
    """The index disagrees with the ledger, which is the truth."""


class Query(NamedTuple, Generic[T]):
    """A named query that either kind of connection can run: a command's own, or the supervisor's aiosqlite."""

    sql: str
    values: Sequence[object]
    result: Callable[[Iterable[Any]], T]  # From its rows.


class Index(NamedTuple):
    db: sqlite3.Connection
    project: Project
    read_only: bool = False  # The data folder cannot be written, as in a harness's sandbox.

    def ask(self, query: Query[T]) -> T:
        return query.result(self.db.execute(query.sql, query.values).fetchall())

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        try:
            yield
            self.db.execute("COMMIT")
        finally:
            if self.db.in_transaction:
                self.db.execute("ROLLBACK")


def path_of(project: Project) -> str:
    return folders.data_path("index", f"{project.id}.{len(project.ids)}.v{VERSION}.sqlite")


def jail_folder(project_id: str) -> str:
    """What a jailed agent has as `index/`, since the real one holds every project's words."""
    return folders.data_path("index", "jail", project_id)


def connect(project: Project) -> sqlite3.Connection:
    """Open the index, creating it if need be. Raises OSError where the folder cannot be written."""
    path = path_of(project)
    with locks.held(f"{project.id}.index"):  # SQLite does not wait when two processes turn on WAL mode at once.
        folders.make(os.path.dirname(path))
        if not os.path.exists(path):
            for name in folders.names(os.path.dirname(path)):
                of_another_version = name.startswith(project.id) and f".v{VERSION}." not in name
                if of_another_version or name.startswith(os.path.basename(path)):
                    files.remove(folders.data_path("index", name))
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
        db = sqlite3.connect(path, timeout=locks.PATIENCE_SECONDS, isolation_level=None)
        try:
            db.execute("PRAGMA synchronous = NORMAL")
            if not db.execute("PRAGMA user_version").fetchone()[0]:
                db.execute("PRAGMA journal_mode = WAL").fetchall()  # It fails only when read to its end.
                db.executescript(f"BEGIN; {_SCHEMA}; COMMIT")
        except BaseException:
            db.close()
            raise
    return db


def discard(project: Project) -> None:
    with locks.held(f"{project.id}.index"):
        for suffix in ("", "-wal", "-shm"):
            files.remove(path_of(project) + suffix)


def is_damage(error: BaseException) -> bool:
    """Would a new index mend this? Not a full disk or a held lock."""
    name = getattr(error, "sqlite_errorname", "")
    passing = name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_NOMEM"))
    return isinstance(error, Stale | sqlite3.DatabaseError) and not passing


def using(project: Project, job: Callable[[Index], T]) -> T:
    """Run `job` on the index. If that proves damaged it is thrown away and `job` runs again, on a new one."""
    try:
        try:
            return _attempt(project, job)
        except (Stale, sqlite3.DatabaseError) as error:
            if not is_damage(error):
                raise
        discard(project)
        return _attempt(project, job)
    except (Stale, sqlite3.DatabaseError) as error:
        raise AimemError(
            f"cannot use the index {path_of(project)}: {error}.\n"
            "Free some space if the disk is full. The index is disposable: deleting its folder loses nothing."
        ) from error


def _attempt(project: Project, job: Callable[[Index], T]) -> T:
    try:
        index = Index(connect(project), project)
    except (OSError, AimemError):
        if os.path.exists(path_of(project)):
            index = Index(sqlite.connect_read_only(path_of(project)), project, read_only=True)
        else:
            index = Index(sqlite3.connect(":memory:", isolation_level=None), project)
            index.db.executescript(_SCHEMA)
    with closing(index.db):
        return job(index)
