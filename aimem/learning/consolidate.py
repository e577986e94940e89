"""Learning from sessions. Doing it twice changes nothing.

The index notes how far each session was consolidated. What a killed process left is so still owed, and found next time.
"""

import json
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

from aimem import rewinds
from aimem.capture import direct_sessions, lease
from aimem.events import Event, SessionKey
from aimem.learning import finding_pages, findings, rules, session_page
from aimem.learning.findings import Finding
from aimem.learning.page_batch import PageBatch
from aimem.store import bindings, database, queries, sessions, workstreams
from aimem.store.database import Index
from aimem.store.indexer import follow
from aimem.store.queries import SessionRow
from aimem.store.registry import Project
from aimem.system import locks
from aimem.wiki import paths, repository
from aimem.wiki.page import Page
from aimem.wiki.paths import slug

BATCH = 50  # Sessions to a commit.


class Outcome(NamedTuple):
    sessions: int
    pages: list[str]


def consolidate(
    project: Project,
    root: str,
    only: Collection[SessionKey] | None = None,
    progress: Callable[[int], object] = lambda _: None,
    ended: str = "",
) -> Outcome:
    """Every session that needs it, or `only` some. `ended` names a run that is over, whatever its lease says."""
    active = active_sessions(project, ended)
    owed = database.using(project, partial(_owed, only=only, active=active))
    pages: list[str] = []
    for start in range(0, len(owed), BATCH):
        with locks.held(f"{project.id}.learning"):
            pages += database.using(
                project, partial(_batch, keys=owed[start : start + BATCH], root=root, active=active)
            )
        progress(min(BATCH, len(owed) - start))
    return Outcome(len(owed), list(dict.fromkeys(pages)))


def active_sessions(project: Project, ended: str = "") -> set[SessionKey]:
    runs = [
        run
        for workstream in workstreams.all_workstreams(project)
        if (run := lease.holder(workstream.id)) and run.id != ended
    ]
    managed = {binding.key for run in runs if (binding := bindings.load(run.workstream).current(run.harness))}
    return managed | {direct.key for direct in direct_sessions.of_project(project.ids) if not direct.is_over}


def live_events(index: Index, key: SessionKey) -> list[Event]:
    """A session's own events, without what the user undid and aimem's own notes."""
    session = queries.session(index, key)
    events = queries.events(index, {session.number: (-1, queries.EVERYTHING)}) if session else []
    undone = rewinds.undone(events)
    return [e for e in events if e.id not in undone and e.kind != "checkpoint" and e.note not in ("loss", "rewind")]


def page_of(batch: PageBatch, session: str) -> Page | None:
    ending = _ending(session)
    known = (batch.get(path) for path in batch.paths_in("sessions") if path.endswith(ending))
    return next((page for page in known if page and page.word("session_id") == session), None)


def _ending(session: str) -> str:
    return f"-{slug(session)[-8:]}.md"


def _mark(session: SessionRow, active: Collection[SessionKey]) -> str:
    return f"{session.events} {session.key in active}"


def _owed(index: Index, only: Collection[SessionKey] | None, active: Collection[SessionKey]) -> list[SessionKey]:
    """Oldest first."""
    follow(index)
    marks = dict(index.db.execute("SELECT session, mark FROM consolidated"))
    if only is None:
        listed = queries.newest_sessions(index, -1)[::-1]
    else:
        listed = [session for key in only if (session := queries.session(index, key))]
    return [session.key for session in listed if session.events and marks.get(session.number) != _mark(session, active)]


def _batch(index: Index, keys: Sequence[SessionKey], root: str, active: Collection[SessionKey]) -> list[str]:
    follow(index)
    lessons: list[tuple[SessionRow, list[Event], list[Finding]]] = []
    for session in filter(None, (queries.session(index, key) for key in keys)):
        events = live_events(index, session.key)
        lessons.append((session, events, findings.extract(events, root)))
    with index.transaction():
        for session, _, found in lessons:
            index.db.execute("DELETE FROM findings WHERE session = ?", [session.number])
            counted = [(session.number, f.kind, f.key, json.dumps(f)) for f in found if f.kind in ("weak", "procedure")]
            index.db.executemany("INSERT INTO findings VALUES (?, ?, ?, ?)", counted)
    pages = []
    undone = {id_ for key in keys for id_ in sessions.undone_in(index, key)} if paths.exists(index.project) else set()
    if undone or any(found or session_page.is_real(events) for _, events, found in lessons):
        with repository.opened(index.project) as wiki:
            batch = PageBatch(index.project, wiki)
            rules.withdraw(batch, undone)
            for session, events, found in lessons:
                _learn(index, batch, session, events, found, root, active=session.key in active)
            rules.prune(batch)
            pages = batch.commit("Learn from sessions")
    with index.transaction():
        index.db.executemany(
            "INSERT OR REPLACE INTO consolidated VALUES (?, ?)", [(s.number, _mark(s, active)) for s, _, _ in lessons]
        )
    return pages


def _learn(
    index: Index,
    batch: PageBatch,
    session: SessionRow,
    events: list[Event],
    found: list[Finding],
    root: str,
    *,
    active: bool,
) -> None:
    links = []
    for finding in sorted(found, key=lambda finding: finding.time):
        if finding.kind == "gotcha":
            links.append(finding_pages.gotcha(batch, finding))
        elif finding.kind == "decision":
            links.append(finding_pages.decision(batch, finding))
        elif finding.kind == "procedure":
            finding_pages.procedure(batch, _sightings(index, finding))
        else:
            rules.learn(batch, finding, _sightings(index, finding))
    if session_page.is_real(events):
        fields, body = session_page.render(events, found, list(dict.fromkeys(links)), root, active=active)
        old = page_of(batch, session.key.session)
        name = f"{events[0].time[:10]}-{slug(fields['title'], 40)}{_ending(session.key.session)}"
        body = session_page.with_summary(body, session_page.summary_in(old.body if old else ""))
        batch.generate(old.path if old else f"sessions/{name}", fields, body, events[-1].time)


def _sightings(index: Index, finding: Finding) -> list[Finding]:
    select = (
        "SELECT finding FROM findings WHERE kind = ? AND key = ? ORDER BY json_extract(finding, '$[6]') DESC LIMIT 50"
    )
    return [Finding(*json.loads(text)) for (text,) in index.db.execute(select, [finding.kind, finding.key])][::-1]
