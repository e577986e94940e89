"""Learning from sessions. Doing it twice changes nothing.

The index notes how far each session was consolidated. What a killed process left is so still owed, and found next time.
"""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

from aimem.capture import live
from aimem.events import SessionKey
from aimem.learning import (
    decision_pages,
    decisions,
    gotcha_pages,
    gotchas,
    habits,
    procedures,
    rejudging,
    rule_sources,
    rules,
    session_page,
    sightings,
)
from aimem.learning.decisions import Decision
from aimem.learning.gotchas import Gotcha
from aimem.learning.page_batch import PageBatch, batch_for
from aimem.learning.sightings import Sighting
from aimem.session import Session, Status
from aimem.store import queries, sessions
from aimem.store.database import Index
from aimem.store.indexer import with_index
from aimem.store.queries import SessionRow
from aimem.store.registry import Project
from aimem.system import locks
from aimem.wiki import paths
from aimem.wiki.page import Page, learning_of
from aimem.wiki.paths import slug

BATCH = 50  # Sessions to a commit.


class Outcome(NamedTuple):
    sessions: int
    pages: list[str]


class _Read(NamedTuple):
    """A session, and all that it teaches."""

    row: SessionRow
    session: Session
    own: Session  # See `own_part`.
    rules: list[rule_sources.Found]
    decisions: list[Decision]
    gotchas: list[Gotcha]
    seen: list[Sighting]


def consolidate(
    project: Project,
    root: str,
    only: Collection[SessionKey] | None = None,
    progress: Callable[[int], object] = lambda _: None,
    ended: str = "",
) -> Outcome:
    """Learn from every session that has grown, or `only` some. `ended` names a run that is over."""
    rejudging.judge_old_rules(project)
    active = live.in_progress(project, ended)
    owed = with_index(project, partial(_owed, only=only, active=active))
    pages: list[str] = []
    for start in range(0, len(owed), BATCH):
        with locks.held(f"{project.id}.learning"):
            pages += with_index(project, partial(_batch, keys=owed[start : start + BATCH], root=root, active=active))
        progress(min(BATCH, len(owed) - start))
    return Outcome(len(owed), list(dict.fromkeys(pages)))


def renew(project: Project, root: str) -> list[str]:
    """Learn again from the sessions behind an earlier version's pages, and retire those that are not made again."""
    if not (keys := with_index(project, rejudging.sessions_behind_old_pages)):
        return []
    return [*consolidate(project, root, keys).pages, *rejudging.retire_old_pages(project)]


def has_long_one_owed(index: Index, only: Collection[SessionKey]) -> bool:
    """Will consolidating these take seconds?"""
    long = [row.key for key in only if (row := queries.session(index, key)) and row.events > sessions.RECENT]
    return bool(long and _owed(index, long, live.in_progress(index.project)))


def page_of(batch: PageBatch, session: str) -> Page | None:
    ending = _ending(session)
    known = (batch.get(path) for path in batch.paths_in("sessions") if path.endswith(ending))
    return next((page for page in known if page and page.word("session_id") == session), None)


def _ending(session: str) -> str:
    return f"-{slug(session)[-8:]}.md"


def _mark(session: SessionRow, active: Collection[SessionKey]) -> str:
    return f"{session.events} {session.key in active}"


def _owed(index: Index, only: Collection[SessionKey] | None, active: Collection[SessionKey]) -> list[SessionKey]:
    """The sessions that have changed since they were consolidated, oldest first."""
    marks = dict(index.db.execute("SELECT session, mark FROM consolidated"))
    if only is None:
        listed = queries.newest_sessions(index, -1)[::-1]
    else:
        listed = [session for key in only if (session := queries.session(index, key))]
    return [session.key for session in listed if session.events and marks.get(session.number) != _mark(session, active)]


def _read(index: Index, row: SessionRow, root: str) -> _Read:
    selection = queries.select(index, [row.key])
    session = sessions.sketch(index, selection, root)
    read = _Read(row, session, own_part(session, row.key), [], [], [], [])
    is_whole = len(session.events) < sessions.RECENT
    for piece in [read.own] if is_whole else sessions.pieces(index, {row.number: selection[row.number]}, root):
        read.rules.extend(rule_sources.find(piece))
        read.decisions.extend(decisions.find(piece, session.branch))
        read.gotchas.extend(gotchas.find(piece))
        read.seen.extend(one for said in rule_sources.typed_in(piece) for one in habits.sight(*said))
        read.seen.extend([*procedures.sight(piece), *decisions.sight(piece)])
    return read


def _batch(index: Index, keys: Sequence[SessionKey], root: str, active: Collection[SessionKey]) -> list[str]:
    read = [_read(index, row, root) for key in keys if (row := queries.session(index, key))]
    with index.transaction():
        for one in read:
            sightings.replace(index, one.row.number, one.seen)
    seen = sightings.by_key(
        index, [sighting.key for one in read for sighting in one.seen if sighting.kind != "mentioned"]
    )
    pages = []
    undone = sessions.undone(index, [one.row.number for one in read]) if paths.exists(index.project) else set()
    if undone or habits.habits_among(seen) or any(one.rules or one.own.did_work for one in read):
        with batch_for(index.project) as batch:
            rejudging.withdraw(batch, undone)
            rejudging.judge_rules(index, batch)
            for one in read:
                _learn(index, batch, one, "active" if one.row.key in active else one.session.status)
            habits.suggest(batch, seen)
            if undone or any(sighting.kind in ("worked", "gone") for one in read for sighting in one.seen):
                procedures.write(batch, sightings.by_kind(index, "worked", "gone"))
            if any(path.startswith("decisions/") for path in (*batch.changed, *batch.removed)):
                decision_pages.mark_reversals(batch)
            rules.prune(batch)
            pages = batch.commit("Learn from sessions")
    with index.transaction():
        marks = [(one.row.number, _mark(one.row, active)) for one in read]
        index.db.executemany("INSERT OR REPLACE INTO consolidated VALUES (?, ?)", marks)
    return pages


def _learn(index: Index, batch: PageBatch, read: _Read, status: Status) -> None:
    for rule, is_plain in read.rules:
        (rules.keep if is_plain else rules.suggest)(batch, rule)
    drafts = sightings.by_key(index, [decision.draft for decision in read.decisions])
    links = [decision_pages.write(batch, one) for one in decisions.with_objections(read.decisions, drafts)]
    links += [gotcha_pages.write(batch, gotcha) for gotcha in read.gotchas]
    old = page_of(batch, read.row.key.session)
    if old and learning_of(old) and not read.own.did_work:  # Its work has been rewound.
        batch.remove(old.path)
    elif read.own.did_work:
        (harness, id_), title, work = read.row.key, read.session.title, read.own.work
        fields = {"title": title, "status": status, "session_id": id_, "agent": harness, "tier": "episodic"}
        learned = list(filter(None, map(batch.get, dict.fromkeys(links))))
        body = session_page.render(read.session, read.own, learned)
        path = old.path if old else f"sessions/{work[0].time[:10]}-{slug(title, 40)}{_ending(id_)}"
        body = session_page.with_summary(body, session_page.summary_in(old.body if old else ""))
        batch.learn(path, fields, body, work[-1].time)


def own_part(session: Session, key: SessionKey) -> Session:
    """The session without what it shares as a fork, which is learned from where it was first seen."""
    return session.after({event.source: queries.EVERYTHING for event in session.events if event.source != key})
