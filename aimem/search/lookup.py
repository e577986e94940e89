"""The two steps after a search: the timeline around a hit, and whole records by id."""

import json
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from aimem import transcript
from aimem.capture.catch_up import read_project
from aimem.errors import AimemError
from aimem.events import Event
from aimem.store import queries, registry, rows, sessions
from aimem.store.database import Index
from aimem.store.registry import GLOBAL, Project
from aimem.text import quote, strip_controls
from aimem.wiki import catalogue, page_index, paths
from aimem.wiki import reading as wiki
from aimem.wiki.page import Page


class Found(NamedTuple):
    project: Project
    events: list[Event]
    is_session: bool = False
    page: Page | None = None


def find(home: Project | None, id_: str, around: int = 0, *, elsewhere: bool = True) -> Found:
    """An event, a page or a session, by the start of its id. `elsewhere` adds the other projects, last."""
    id_ = strip_controls(id_).strip()
    owner, path = wiki.split_address(home, id_)
    if owner and (path.endswith(".md") or "/" in path):
        return Found(owner, [], page=wiki.read(owner, path))
    others = registry.all_projects() if elsewhere else []
    for project in dict.fromkeys(filter(None, (home, GLOBAL if paths.exists(GLOBAL) else None, *others))):
        if found := read_project(project, partial(_find, id_=id_, around=around)):
            return found
    where = "" if elsewhere else " in this project"
    raise AimemError(f"nothing{where} has the id {id_[:80]!r}.\nTake an id from `aimem search` or `aimem log`.")


def _find(index: Index, id_: str, around: int) -> Found | None:
    select = "SELECT row FROM events WHERE id >= ?1 AND id < ?1 || 'g' AND length(?1) >= 6 LIMIT 2"
    matches = [row for (row,) in index.db.execute(select, [id_])]
    if len(matches) > 1:
        raise AimemError(f"several events have an id that starts with {id_!r}.\nGive more of it.")
    if matches:
        return Found(index.project, sessions.marked(index, queries.load(index, _around(index, matches[0], around))))
    if session := queries.session_by_prefix(index, id_):
        events = queries.events(index, queries.select(index, [session.key]))
        return Found(index.project, sessions.marked(index, events), is_session=True)
    catalogue.update(index)
    for entry in page_index.entries(index, "id >= ?1 AND id < ?1 || 'g' AND length(?1) >= 6 LIMIT 1", id_):
        return Found(index.project, [], page=wiki.read(index.project, entry.path))
    return None


def render(found: Found) -> str:
    """Whole, as Markdown. A page is quoted like any other recalled text."""
    if found.page:
        name = wiki.address(found.project, found.page.path) + wiki.byline(found.page.teammate)
        return f"## Page {name}\n{quote(found.page.text)}"
    return "\n\n".join(transcript.render(found.events, ids=True)).lstrip()


def _around(index: Index, row: int, count: int) -> Sequence[int]:
    first, last = rows.span_of(row >> rows.SESSION_SHIFT)
    select = "SELECT row FROM events WHERE row BETWEEN ? AND ? ORDER BY time, seq, kind = 'checkpoint'"
    ordered = [other for (other,) in index.db.execute(select, [first, last])] if count else [row]
    at = ordered.index(row)
    return ordered[max(0, at - count) : at + count + 1]


def ends(index: Index, session: queries.SessionRow) -> dict[str, Event]:
    """A session's first request and last reply, where it has them. Undone ones do not count."""
    select = (
        f"SELECT {{}}(row) FROM events WHERE row BETWEEN ? AND ? AND row & {rows.STEP - 1} = ? "
        "AND id NOT IN (SELECT value FROM json_each(?))"
    )
    span, undone = rows.span_of(session.number), json.dumps(list(sessions.undone_in(index, session.key)))
    wanted = {"first_request": ("min", rows.REQUEST), "last_reply": ("max", rows.REPLY)}
    return {
        name: event
        for name, (end, kind) in wanted.items()
        for event in queries.load(index, index.db.execute(select.format(end), [*span, kind, undone]).fetchone())
    }
