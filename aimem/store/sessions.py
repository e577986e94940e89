"""Stored sessions as views read them: folded whole, summed up for a listing, or as events with the undone marked."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from aimem.events import Event, SessionKey
from aimem.session import Session, Status, fold
from aimem.store import queries
from aimem.store.database import Index
from aimem.store.queries import SessionRow
from aimem.system import locks
from aimem.text import clip, flat


class Summary(NamedTuple):
    """What the index keeps of a session's fold. It is made again once the session has grown."""

    title: str
    goal: str
    last_reply: str
    status: Status
    undone: list[str]


def whole(index: Index, keys: Iterable[SessionKey], root: str = "") -> Session:
    """The fold of these sessions, with what a fork among them shares with its parent."""
    return fold(queries.events(index, queries.select(index, keys)), root)


def outline(index: Index, key: SessionKey, root: str, recent: int = 0) -> Session:
    """A fold with the goal, last reply, last turn and status of the whole, which reads little of a long session.

    Of the other events it may hold only the `recent` newest.
    """
    match list(queries.select(index, [key])):
        case [number] if not queries.has_branched(index, number):
            return fold(queries.outline(index, number, recent), root)
    return whole(index, [key], root)


def summary(index: Index, row: SessionRow, root: str | None) -> Summary:
    """A session's summary, from the index or a new fold. With no `root`, one made for any worktree will do."""
    select = (
        "SELECT title, goal, last_reply, status, undone FROM summaries "
        "WHERE session = ? AND events = ? AND root = coalesce(?, root)"
    )
    for title, goal, reply, status, undone in index.db.execute(select, [row.number, row.events, root]).fetchall():
        return Summary(title, goal, reply, status, json.loads(undone))
    session = outline(index, row.key, root or "")
    goal, reply = (clip(flat(event.text), 200) if event else "" for event in (session.goal, session.last_reply))
    made = Summary(session.title, goal, reply, session.status, sorted(session.undone))
    values = [row.number, row.events, session.root, *made[:-1], json.dumps(made.undone)]
    index.db.execute("PRAGMA busy_timeout = 0")  # A reader never waits to save itself work.
    with suppress(sqlite3.OperationalError):
        index.db.execute("INSERT OR REPLACE INTO summaries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)
    index.db.execute(f"PRAGMA busy_timeout = {locks.PATIENCE_SECONDS * 1000:.0f}")
    return made


def marked(index: Index, events: Sequence[Event]) -> list[Event]:
    """The events with `undone` set, for a view that shows too little of their sessions to fold them."""
    found = filter(None, (queries.session(index, key) for key in {event.source for event in events}))
    undone = {
        id_ for row in found if queries.has_branched(index, row.number) for id_ in summary(index, row, None).undone
    }
    return [event._replace(undone=True) if event.id in undone else event for event in events]


def newest_events(index: Index, keys: Iterable[SessionKey] | None, limit: int) -> list[Event]:
    """The newest events of these sessions, or of all, oldest first and marked. A limit of 0 is none."""
    return marked(index, queries.events(index, None if keys is None else queries.select(index, keys), limit))
