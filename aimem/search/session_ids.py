"""From any id that aimem prints to its record or its session. One that was never imported is imported first."""

from functools import partial
from typing import NamedTuple

from aimem import harness_profiles
from aimem.capture import catch_up, discovery
from aimem.capture.owners import Owner, Owners
from aimem.errors import AimemError
from aimem.events import SessionKey
from aimem.harness_profiles.base import Source
from aimem.search import lookup
from aimem.search.lookup import Found, NotFound
from aimem.store import project_lookup, queries
from aimem.store.bindings import Binding
from aimem.store.database import Index
from aimem.store.indexer import with_index
from aimem.store.registry import Project
from aimem.store.scope import Scope
from aimem.system import jail, screen
from aimem.text import strip_controls


class Named(NamedTuple):
    project: Project
    key: SessionKey
    source: Source | None  # Described. None if its transcript is not on this machine.


def record(here: Scope, id_: str, around: int = 0, *, elsewhere: bool = True) -> Found:
    """`lookup.find`, with a session as its harness has it now."""
    try:
        found = lookup.find(here.project, id_, around, elsewhere=elsewhere)
    except NotFound:
        if jail.is_walled() or (unimported := native(here, id_, elsewhere=elsewhere)) is None:
            raise
        owner, source = unimported
        project = owner if isinstance(owner, Project) else project_lookup.ensure(owner)
        _import(project, source)
        return lookup.find(project, source.session, elsewhere=False)
    if found.session and (grown := _source_of(found.session)) and _import(found.project, grown):
        return lookup.find(found.project, str(found.session), elsewhere=False)
    return found


def session(here: Scope, id_: str, *, elsewhere: bool = True) -> Named:
    """The session with this id, or that of the event, session page or handoff with it."""
    project, key = _session_of(record(here, id_, elsewhere=elsewhere), id_)
    if source := _source_of(key):
        _import(project, source)
    return Named(project, key, source)


def native_id(home: Project | None, id_: str) -> tuple[Project | None, str]:
    """The project and native id of the stored session that an id leads to. Else no project, and the id as a start."""
    try:
        project, key = _session_of(lookup.find(home, id_), id_)
    except NotFound:
        return None, queries.without_harness(id_)
    return project, key.session


def _session_of(found: Found, id_: str) -> tuple[Project, SessionKey]:
    if found.events:
        return found.project, found.session or found.events[0].source
    cited = found.page.word("session_id") if found.page else ""
    if cited and (row := with_index(found.project, partial(queries.session_by_prefix, text=cited))):
        return found.project, row.key
    raise AimemError(f"{id_[:80]!r} is a page that no single session made.\n`aimem sessions` lists the sessions.")


def native(here: Scope, id_: str, *, elsewhere: bool) -> tuple[Owner, Source] | None:
    """The session in a harness's own store whose id starts so, and whose it is."""
    start = queries.without_harness(strip_controls(id_).strip())
    found = discovery.candidates(harness_profiles.every(), here.checkout.root or None, lambda _: None)
    fitting = (source for source in found if len(start) > 3 and source.session.startswith(start))
    described = list(filter(None, (discovery.describe(source, screen.remark) for source in fitting)))
    for owners in [Owners(here, screen.remark), *([Owners(None, lambda _: None)] if elsewhere else [])]:
        owned = {one.session: (owner, one) for one in map(owners.settled, described) if (owner := owners.of(one))}
        if len(owned) > 1 and start not in owned:
            raise queries.Ambiguous(start, list(owned))
        if owned:
            return owned.get(start) or owned.popitem()[1]
    return None


def _source_of(key: SessionKey) -> Source | None:
    located = next(catch_up.locate([Binding(*key)], screen.remark), None)
    return located and discovery.describe(located, screen.remark)


def _import(project: Project, source: Source) -> bool:
    """Store what the session has gained, unless its checkout has opted out since. Returns whether there was any."""
    owners = Owners(None, screen.remark)
    if jail.is_walled() or not owners.may_capture(source := owners.settled(source)):
        return False

    def job(index: Index) -> bool:
        before = queries.session(index, source.key)
        if not index.read_only:
            catch_up.import_sources(index, [source], source.cwd, screen.remark)
        return before != queries.session(index, source.key)

    return with_index(project, job)
