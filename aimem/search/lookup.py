"""The two steps after a search: the timeline around a hit, and whole records by id."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from aimem import transcript
from aimem.capture.catch_up import read_project
from aimem.errors import AimemError
from aimem.events import Event, SessionKey
from aimem.store import queries, registry, sessions
from aimem.store.database import Index
from aimem.store.indexer import with_index
from aimem.store.registry import GLOBAL, Project
from aimem.text import quote, strip_controls
from aimem.wiki import catalogue, paths
from aimem.wiki import reading as wiki
from aimem.wiki.page import Page

T = TypeVar("T")

_NEWEST = 500


class NotFound(AimemError):
    pass


class Found(NamedTuple):
    project: Project
    events: Sequence[Event]  # Of a session, only the newest; `with_events` reads them all.
    session: SessionKey | None = None
    page: Page | None = None


def find(home: Project | None, id_: str, around: int = 0, *, elsewhere: bool = True) -> Found:
    """An event, a page or a session, by the start of its id. `elsewhere` adds the other projects, last."""
    id_ = strip_controls(id_).strip()
    owner, path = paths.split_address(home, id_)
    if owner and (path.endswith(".md") or "/" in path):
        return Found(owner, [], page=wiki.read(owner, path))
    others = registry.all_projects() if elsewhere else []
    for project in dict.fromkeys(filter(None, (home, GLOBAL if paths.exists(GLOBAL) else None, *others))):
        if found := read_project(project, partial(_find, id_=id_, around=around)):
            return found
    where = "" if elsewhere else " in this project"
    raise NotFound(f"nothing{where} has the id {id_[:80]!r}.\nTake an id from `aimem sessions`, `search` or `log`.")


def _find(index: Index, id_: str, around: int) -> Found | None:
    matches = queries.rows_by_prefix(index, id_)
    if len(matches) > 1:
        raise AimemError(f"several events have an id that starts with {id_!r}.\nGive more of it.")
    if matches:
        events = queries.load(index, queries.rows_around(index, matches[0], around))
        return Found(index.project, sessions.marked(index, events))
    if session := queries.session_by_prefix(index, id_) or _left_by(index, id_):
        return Found(index.project, sessions.newest_events(index, [session.key], _NEWEST), session.key)
    catalogue.update(index)
    entry = catalogue.by_id(index, id_)
    return Found(index.project, [], page=wiki.read(index.project, entry.path)) if entry else None


def _left_by(index: Index, id_: str) -> queries.SessionRow | None:
    """The session that left the handoff with this id."""
    handoffs = (one for one in queries.handoff_records(index) if len(id_) >= 6 and str(one.get("id")).startswith(id_))
    return next(filter(None, (queries.session_by_prefix(index, str(one.get("session", ""))) for one in handoffs)), None)


def with_events(found: Found, take: Callable[[Iterable[Event]], T]) -> T:
    """Hand all of a record's events to `take`. A session's are read as they are asked for, however long it is."""

    def job(index: Index) -> T:
        pieces = sessions.pieces(index, queries.select(index, filter(None, [found.session])))
        return take(event for piece in pieces for event in piece.events)

    return with_index(found.project, job) if found.session else take(found.events)


def paragraphs(found: Found, events: Iterable[Event]) -> Iterator[str]:
    """A record as Markdown, whole. A page is quoted like any other recalled text."""
    if found.page:
        name = paths.address(found.project, found.page.path) + paths.byline(found.page.teammate)
        yield f"## Page {name}\n{quote(found.page.text)}"
    for at, paragraph in enumerate(transcript.render(events, ids=True)):
        yield paragraph if at else paragraph.lstrip()
