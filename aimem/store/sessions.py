"""Stored sessions as views read them: folded in pieces or in part, summed up, or as events with the undone marked."""

import json
import re
import sqlite3
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from aimem import rewinds
from aimem.events import Event, SessionKey
from aimem.session import PLAN, STANDING, TODO, Session, Status, fold
from aimem.store import queries, rows
from aimem.store.database import Index
from aimem.store.queries import Scanned, Selection, SessionRow
from aimem.system import locks
from aimem.text import clip, flat

RECENT = 2500  # The events that a view holds at once. Few real sessions have as many.


class Summary(NamedTuple):
    """What the index keeps of a session's fold. It is made again once the session has grown."""

    title: str
    goal: str
    last_reply: str
    status: Status
    undone: list[str]


def pieces(index: Index, selection: Selection, root: str = "", since: str = "") -> Iterator[Session]:
    """All that is selected, in bounded memory: folds of a few thousand events, cut between turns where they can be."""
    gone, events = undone(index, selection), list[Event]()
    for event in queries.stream(index, queries.ordered_rows(index, selection, 0, since)):
        if len(events) >= RECENT and (event.opens_turn or (len(events) >= 2 * RECENT and event.kind != "tool_result")):
            yield fold(events, root, undone=gone)
            events = []
        events.append(event)
    if events:
        yield fold(events, root, undone=gone)


def sketch(
    index: Index, selection: Selection, root: str, since: str = "", gone: Container[str] | None = None
) -> Session:
    """A fold of any length in bounded time: the newest events, and from before them what can still matter.

    That is the user's words, the last plans and to-dos, and the last summary. `gone` is `undone`, if that is known.
    """
    recent = queries.ordered_rows(index, selection, RECENT, since)
    older = _still_mattering(queries.landmark_rows(index, selection, since), recent) if len(recent) == RECENT else []
    events = queries.load(index, [*older, *recent])
    return fold(events, root, queries.labels(index, selection), undone(index, selection) if gone is None else gone)


def _still_mattering(landmarks: Sequence[Scanned], recent: Sequence[int]) -> list[int]:
    shown = set(recent)
    older = [one for one in landmarks if one.row not in shown]
    requests = [one.row for one in older if one.row % rows.STEP == rows.REQUEST]
    kept = {*requests[:20], *requests[-300:]}
    for mark, most in ((STANDING, 1000), (TODO, 200), (PLAN, 10)):
        kept.update([one.row for one in older if one.landmarks & mark][-most:])
    kept.update({one.kind: one.row for one in older if one.kind in ("compaction", "checkpoint")}.values())
    return [one.row for one in older if one.row in kept]


def undone(index: Index, numbers: Iterable[int]) -> set[str]:
    """The ids of all that the user undid in these sessions."""
    trees = (queries.links(index, number) for number in numbers if queries.has_branched(index, number))
    return queries.ids_within(index, (link for tree in trees for link in rewinds.undone(tree)))


def outline(index: Index, key: SessionKey, root: str, recent: int = 0) -> Session:
    """A fold with the goal, last reply, last turn and status of the whole, which reads little of a long session.

    Of the other events it may hold only the `recent` newest.
    """
    match list(selection := queries.select(index, [key])):
        case [number] if not queries.has_branched(index, number):
            return fold(queries.outline(index, number, recent), root, queries.labels(index, [number]))
    return sketch(index, selection, root)


def summary(index: Index, row: SessionRow, root: str | None) -> Summary:
    """A session's summary, from the index or a new fold. With no `root`, one made for any worktree will do."""
    select = (
        "SELECT title, goal, last_reply, status, undone FROM summaries "
        "WHERE session = ? AND events = ? AND root = coalesce(?, root)"
    )
    for title, goal, reply, status, gone in index.db.execute(select, [row.number, row.events, root]).fetchall():
        return Summary(title, goal, reply, status, json.loads(gone))
    session = sketch(index, queries.select(index, [row.key]), root or "")
    made = _summary_of(session, undone(index, [row.number]))
    index.db.execute("PRAGMA busy_timeout = 0")  # A reader never waits to save itself work.
    with suppress(sqlite3.OperationalError):
        _store(index, row.number, row.events, session.root, made)
    index.db.execute(f"PRAGMA busy_timeout = {locks.PATIENCE_SECONDS * 1000:.0f}")
    return made


def sum_up(index: Index, number: int, events: Sequence[Event]) -> None:
    """Store the summary of a session whose events are all at hand. A fork's lacks what it shares, and so waits."""
    if not index.db.execute("SELECT 1 FROM shares WHERE session = ?", [number]).fetchone():
        session = fold(events, "", queries.labels(index, [number]), gone := undone(index, [number]))
        _store(index, number, len(events), "", _summary_of(session, gone))


def _summary_of(session: Session, gone: set[str]) -> Summary:
    goal, reply = (clip(flat(event.text), 200) if event else "" for event in (session.goal, session.last_reply))
    return Summary(session.title, goal, reply, session.status, sorted(gone))


def _store(index: Index, number: int, events: int, root: str, made: Summary) -> None:
    values = [number, events, root, *made[:-1], json.dumps(made.undone)]
    index.db.execute("INSERT OR REPLACE INTO summaries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)


def title(index: Index, row: SessionRow) -> str:
    """A session's title. That of a long one is not worked out again each time that it grows a little."""
    select = "SELECT title FROM summaries WHERE session = ? AND events > 0.8 * ? AND events > 100"
    found = index.db.execute(select, [row.number, row.events]).fetchone()
    return str(found[0]) if found else summary(index, row, None).title


def branch(index: Index, row: SessionRow) -> str:
    """The git branch that a session ended on: as its harness noted it, or else as its last checkpoint has it."""
    if noted := queries.labels(index, [row.number]).get("branch"):
        return noted
    states = (
        re.match(r"Branch (?!HEAD |No commits )(\S+?)(?:\.\.\.|,|$)", event.text, re.MULTILINE)
        for event in queries.last_checkpoint(index, row.number)
    )
    return next((state[1] for state in states if state), "")


def marked(index: Index, events: Sequence[Event]) -> list[Event]:
    """The events with `undone` set, for a view that shows too little of their sessions to fold them."""
    gone = undone_among(index, events)
    return [event._replace(undone=True) if event.id in gone else event for event in events]


def undone_among(index: Index, events: Sequence[Event]) -> set[str]:
    """`undone` for the sessions of these events, from their summaries."""
    found = filter(None, (queries.session(index, key) for key in {event.source for event in events}))
    return {id_ for row in found if queries.has_branched(index, row.number) for id_ in summary(index, row, None).undone}


def newest_events(index: Index, keys: Iterable[SessionKey] | None, limit: int) -> list[Event]:
    """The newest events of these sessions, or of all, oldest first and marked. A limit of 0 is none."""
    return marked(index, queries.events(index, None if keys is None else queries.select(index, keys), limit))
