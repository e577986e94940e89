"""Learning from sessions. Doing it twice changes nothing.

The index notes how far each session was consolidated. What a killed process left is so still owed, and found next time.
"""

import json
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

from aimem import records
from aimem.capture import live
from aimem.events import SessionKey
from aimem.learning import finding_pages, findings, rules, session_page
from aimem.learning.findings import Finding
from aimem.learning.page_batch import PageBatch, batch_for
from aimem.session import Session, Status
from aimem.store import queries, sessions
from aimem.store.database import Index
from aimem.store.indexer import with_index
from aimem.store.queries import SessionRow
from aimem.store.registry import Project
from aimem.system import locks
from aimem.wiki import paths
from aimem.wiki.page import Page
from aimem.wiki.paths import slug

BATCH = 50  # Sessions to a commit.


class Outcome(NamedTuple):
    sessions: int
    pages: list[str]


class _Read(NamedTuple):
    row: SessionRow
    session: Session
    own: Session  # See `own_part`.
    found: list[Finding]


def consolidate(
    project: Project,
    root: str,
    only: Collection[SessionKey] | None = None,
    progress: Callable[[int], object] = lambda _: None,
    ended: str = "",
) -> Outcome:
    """Learn from every session that has grown, or `only` some. `ended` names a run that is over."""
    active = live.in_progress(project, ended)
    owed = with_index(project, partial(_owed, only=only, active=active))
    pages: list[str] = []
    for start in range(0, len(owed), BATCH):
        with locks.held(f"{project.id}.learning"):
            pages += with_index(project, partial(_batch, keys=owed[start : start + BATCH], root=root, active=active))
        progress(min(BATCH, len(owed) - start))
    return Outcome(len(owed), list(dict.fromkeys(pages)))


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


def _batch(index: Index, keys: Sequence[SessionKey], root: str, active: Collection[SessionKey]) -> list[str]:
    read = []
    for row in filter(None, (queries.session(index, key) for key in keys)):
        selection = queries.select(index, [row.key])
        own = own_part(session := sessions.sketch(index, selection, root), row.key)
        is_whole = len(session.events) < sessions.RECENT
        pieces = [own] if is_whole else sessions.pieces(index, {row.number: selection[row.number]}, root)
        read.append(_Read(row, session, own, [found for piece in pieces for found in findings.extract(piece)]))
    with index.transaction():
        for one in read:
            index.db.execute("DELETE FROM findings WHERE session = ?", [one.row.number])
            counted = [f for f in one.found if f.kind in ("weak", "procedure")]
            values = [(one.row.number, f.kind, f.key, f.time, json.dumps(f._asdict())) for f in counted]
            index.db.executemany("INSERT INTO findings VALUES (?, ?, ?, ?, ?)", values)
    pages = []
    undone = sessions.undone(index, [one.row.number for one in read]) if paths.exists(index.project) else set()
    if undone or any(one.found or one.own.did_work for one in read):
        with batch_for(index.project) as batch:
            rules.withdraw(batch, undone)
            for one in read:
                _learn(index, batch, one, "active" if one.row.key in active else one.session.status)
            rules.prune(batch)
            pages = batch.commit("Learn from sessions")
    with index.transaction():
        marks = [(one.row.number, _mark(one.row, active)) for one in read]
        index.db.executemany("INSERT OR REPLACE INTO consolidated VALUES (?, ?)", marks)
    return pages


def _learn(index: Index, batch: PageBatch, read: _Read, status: Status) -> None:
    links = []
    for finding in sorted(read.found, key=lambda finding: finding.time):
        if finding.kind == "gotcha":
            links.append(finding_pages.gotcha(batch, finding))
        elif finding.kind == "decision":
            links.append(finding_pages.decision(batch, finding))
        elif finding.kind == "procedure":
            finding_pages.procedure(batch, _sightings(index, finding))
        else:
            rules.learn(batch, finding, _sightings(index, finding))
    if read.own.did_work:
        (harness, id_), title, work = read.row.key, read.session.title, read.own.work
        fields = {"title": title, "status": status, "session_id": id_, "agent": harness, "tier": "episodic"}
        body = session_page.render(read.session, read.own, read.found, list(dict.fromkeys(links)), status)
        old = page_of(batch, id_)
        path = old.path if old else f"sessions/{work[0].time[:10]}-{slug(title, 40)}{_ending(id_)}"
        body = session_page.with_summary(body, session_page.summary_in(old.body if old else ""))
        batch.generate(path, fields, body, work[-1].time)


def _sightings(index: Index, finding: Finding) -> list[Finding]:
    select = "SELECT finding FROM findings WHERE kind = ? AND key = ? ORDER BY time DESC LIMIT 50"
    stored = (json.loads(text) for (text,) in index.db.execute(select, [finding.kind, finding.key]))
    return list(filter(None, (records.structure(Finding, one) for one in stored)))[::-1]


def own_part(session: Session, key: SessionKey) -> Session:
    """The session without what it shares as a fork, which is learned from where it was first seen."""
    return session.after({event.source: queries.EVERYTHING for event in session.events if event.source != key})
