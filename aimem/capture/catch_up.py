"""Importing whatever linked and directly started sessions have gained. Every reader does this first."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from aimem import harness_profiles
from aimem.capture import direct_sessions
from aimem.capture.direct_sessions import DirectSession
from aimem.errors import AimemError, Warn
from aimem.harness_profiles.base import Source, Unreadable
from aimem.store import bindings, queries, workstreams
from aimem.store.bindings import Binding
from aimem.store.checkout import same_path
from aimem.store.database import Index
from aimem.store.indexer import with_index
from aimem.store.notes import Cursor
from aimem.store.registry import Project
from aimem.store.workstreams import Workstream
from aimem.system import jail, screen

T = TypeVar("T")

_SEARCHED = 8


def read_project(project: Project, job: Callable[[Index], T], warn: Warn = screen.remark) -> T:
    """Run `job` on an index that is complete. If it cannot be made so, say why and go on with what is there."""

    def caught_up(index: Index) -> T:
        if index.read_only or jail.is_walled():
            return job(index)
        try:
            catch_up_linked(index, warn)
            catch_up_direct(index, warn)
        except (AimemError, OSError) as error:
            warn(f"the newest events may be missing: {error}")
        return job(index)

    return with_index(project, caught_up)


def catch_up_direct(index: Index, warn: Warn) -> None:
    for direct in direct_sessions.of_project(index.project.ids):
        import_sources(index, direct_sources(direct, warn), direct.cwd, warn)


def catch_up_linked(index: Index, warn: Warn) -> None:
    for workstream in workstreams.all_workstreams(index.project):
        catch_up_workstream(index, workstream, warn)


def catch_up_workstream(index: Index, workstream: Workstream, warn: Warn) -> None:
    import_sources(index, linked_sources(workstream, warn), bindings.load(workstream.id).worktree, warn)


def import_sources(index: Index, sources: Iterable[Source], cwd: str, warn: Warn) -> None:
    """Store what these sessions have gained. One that cannot be read is reported and passed over."""
    if changed := [source for source in sources if has_changed(source, index.ask(queries.cursor(source.key)))]:
        from aimem.capture import pipeline  # Most reads find nothing new, and need none of this.

        for source in changed:
            try:
                pipeline.import_source(index, source, pipeline.sanitizer_for(cwd, warn, source.came_from))
            except Unreadable as fault:
                warn(str(fault))


def has_changed(source: Source, cursor: Cursor) -> bool:
    return not cursor.stamp or source.stamp() != cursor.stamp


def direct_sources(direct: DirectSession, warn: Warn) -> list[Source]:
    if not direct.session.startswith(direct_sessions.ANY):
        return list(locate([Binding(*direct.key, direct.path)], warn))
    found = (
        source for source in harness_profiles.get(direct.harness).discover(direct.cwd) if isinstance(source, Source)
    )
    return [s for s in found if s.updated >= int(direct.started) and same_path(s.cwd, direct.cwd)]


def linked_sources(workstream: Workstream, warn: Warn) -> Iterator[Source]:
    """The workstream's sessions that still exist on this machine. A vanished one takes nothing from the ledger.

    Only the latest are searched for. Harnesses delete old sessions, and looking for each would slow every command.
    """
    local = bindings.load(workstream.id).bindings
    bound = {binding.key for binding in local}
    current = {binding.harness: binding for binding in local}.values()
    unbound = [Binding(*key) for key in workstream.links if key not in bound][-_SEARCHED:]
    wanted = [b for b in local if b in local[-_SEARCHED:] or b in current or os.path.exists(b.path)]
    yield from locate([*wanted, *unbound], warn)


def locate(wanted: Iterable[Binding], warn: Warn) -> Iterator[Source]:
    for binding in wanted:
        if binding.harness not in harness_profiles.HARNESSES:
            continue
        try:
            if source := harness_profiles.get(binding.harness).locate(binding.session, binding.path):
                yield source
        except Unreadable as fault:
            warn(str(fault))
