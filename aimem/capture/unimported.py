"""This machine's native sessions that hold something which the ledger lacks, and whose they are."""

import json
from collections.abc import Iterator, Sequence
from functools import cache, partial

from aimem import harness_profiles
from aimem.capture import discovery
from aimem.errors import AimemError, Warn
from aimem.events import Json
from aimem.harness_profiles.base import Source, Unreadable
from aimem.store import checkout, database, places, project_lookup, queries, registry, scope
from aimem.store.checkout import Checkout
from aimem.store.indexer import with_index
from aimem.store.notes import Cursor
from aimem.store.registry import Project
from aimem.store.scope import Scope
from aimem.system.settings_files import SettingsError, switch, user_file

Owner = Project | Checkout  # A checkout, while it has no project.


def find(here: Scope | None, warn: Warn) -> tuple[int, dict[Owner, list[Source]]]:
    """Count the sessions that are unchanged, and list the others by owner. With no scope, every project's."""
    projects = registry.all_projects() if here is None else filter(None, [here.project])
    known = {stamp for project in projects for stamp in with_index(project, queries.stamps)}
    root = here.checkout.root if here else checkout.current_folder()
    found = discovery.candidates(harness_profiles.every(), root or None, warn)
    changed = sorted((source for source in found if source.stamp() not in known), key=lambda source: source.updated)
    checkout_at = cache(partial(_checkout_at, here=here, warn=warn))
    owner_of = cache(partial(_owner_of, here=here))
    earlier = cache(places.earlier_at)
    by_owner: dict[Owner, list[Source]] = {}
    for candidate in discovery.reading_ahead(changed):
        if (source := discovery.describe(candidate, warn)) and (theirs := checkout_at(source.cwd)):
            former = next((id_ for until, id_ in earlier(theirs) if source.updated < until), "")
            if owner := owner_of(theirs, former):
                by_owner.setdefault(owner, []).append(source)
    return len(found) - len(changed), by_owner


def records(owner: Owner, sources: Sequence[Source], warn: Warn) -> Iterator[Json]:
    """The events that an import of these would store. Nothing is stored."""
    from aimem.capture import pipeline

    keys = [pipeline.stored_key(source) for source in sources]
    cursors = database.using(owner, partial(queries.cursors, keys=keys)) if isinstance(owner, Project) else {}
    sanitizer_for = cache(partial(pipeline.sanitizer_for, warn=warn))
    for key, source in zip(keys, sources, strict=True):
        try:
            cursor = cursors.get(key, Cursor())
            start = Cursor() if cursor.is_outdated else cursor
            for batch in pipeline.batches(source, start, sanitizer_for(source.cwd), final=True):
                yield from (json.loads(event.record.line) for event in batch.events)
        except Unreadable as fault:
            warn(str(fault))


def _checkout_at(cwd: str, here: Scope | None, warn: Warn) -> Checkout | None:
    if not cwd.startswith("/"):
        return None
    try:
        theirs = scope.checkout_of(checkout.existing_spelling(cwd))
        if _has_opted_out(theirs):
            raise AimemError(f"{theirs.root} has opted out, with [capture] enabled = false.")
    except AimemError as error:
        if here is None or checkout.same_path(cwd, here.checkout.root):
            warn(str(error))
        return None
    return theirs


def _owner_of(theirs: Checkout, former: str, here: Scope | None) -> Owner | None:
    """Whose session it is, or None if it is out of scope. `former` is the project that had the path then."""
    if former:
        project = registry.by_id(former)
        return project if here is None or here.project == project else None
    if here is None:
        return project_lookup.find(theirs) or theirs
    ours = here.checkout
    same = theirs.alias == ours.alias and (bool(ours.alias) or checkout.same_path(theirs.anchor, ours.anchor))
    # Outside git there is only the path to go by, and home holds everything.
    below = not (ours.in_git or theirs.in_git or theirs.alias) and places.encloses(ours.root, theirs.root)
    if same or below or (here.project is not None and project_lookup.was_at(here.project, theirs)):
        return here.project or ours
    return None


def _has_opted_out(theirs: Checkout) -> bool:
    """Has the checkout turned capture off? If the user's own settings cannot be read, it has not."""
    try:
        return not switch(theirs.markers, "capture", "enabled", default=True)
    except SettingsError as error:
        if error.path != user_file():
            raise
        return False
