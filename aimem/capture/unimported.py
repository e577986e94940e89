"""This machine's native sessions that hold something which the ledger lacks."""

import json
from collections.abc import Iterator, Sequence
from functools import cache, partial

from aimem import harness_profiles
from aimem.capture import discovery
from aimem.capture.owners import Owner, Owners
from aimem.errors import Warn
from aimem.events import Json
from aimem.harness_profiles.base import Source, Unreadable
from aimem.store import checkout, database, queries, registry
from aimem.store.indexer import with_index
from aimem.store.notes import Cursor
from aimem.store.registry import Project
from aimem.store.scope import Scope


def find(here: Scope | None, warn: Warn) -> tuple[int, dict[Owner, list[Source]]]:
    """Count the sessions that are unchanged, and list the others by owner. With no scope, every project's."""
    projects = registry.all_projects() if here is None else filter(None, [here.project])
    known = {stamp for project in projects for stamp in with_index(project, queries.stamps)}
    root = here.checkout.root if here else checkout.current_folder()
    found = discovery.candidates(harness_profiles.every(), root or None, warn)
    changed = sorted((source for source in found if source.stamp() not in known), key=lambda source: source.updated)
    owners, by_owner = Owners(here, warn), dict[Owner, list[Source]]()
    described = list(filter(None, (discovery.describe(one, warn) for one in discovery.reading_ahead(changed))))
    owners.learn_remotes(described)
    for source in map(owners.settled, described):
        if owner := owners.of(source):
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
            for batch in pipeline.batches(
                source, start, sanitizer_for(source.cwd, came_from=source.came_from), final=True
            ):
                yield from (json.loads(event.record.line) for event in batch.events)
        except Unreadable as fault:
            warn(str(fault))
