"""Importing whatever linked and directly started sessions have gained. Every reader does this first."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import TypeVar

from aimem import harness_profiles
from aimem.capture import direct_sessions
from aimem.capture.direct_sessions import DirectSession
from aimem.errors import AimemError, Warn
from aimem.harness_profiles.base import Source, Unreadable
from aimem.sanitizer.paths import IgnoredPaths
from aimem.store import bindings, database, queries, scope, workstreams
from aimem.store.bindings import Binding
from aimem.store.checkout import same_path
from aimem.store.database import Index
from aimem.store.indexer import follow
from aimem.store.registry import Project
from aimem.store.workstreams import Workstream
from aimem.system import screen

T = TypeVar("T")

_SEARCHED = 8


def read_project(project: Project, job: Callable[[Index], T], warn: Warn = screen.remark) -> T:
    """Run `job` on an index that is complete. If it cannot be made so, say why and go on with what is there."""

    def caught_up(index: Index) -> T:
        follow(index)
        if index.read_only:
            return job(index)
        try:
            for workstream in workstreams.all_workstreams(project):
                catch_up(index, workstream, warn)
            catch_up_direct(index, warn)
        except (AimemError, OSError) as error:
            warn(f"the newest events may be missing: {error}")
        return job(index)

    return database.using(project, caught_up)


def catch_up(index: Index, workstream: Workstream, warn: Warn) -> None:
    worktree = bindings.load(workstream.id).worktree
    ignored = cache(lambda: ignored_paths(worktree, warn))
    for source in linked_sources(workstream, warn):
        try:
            import_source(index, source, ignored, worktree)
        except Unreadable as fault:
            warn(str(fault))


def catch_up_direct(index: Index, warn: Warn) -> None:
    for direct in direct_sessions.of_project(index.project.ids):
        for source in direct_sources(direct, warn):
            try:
                import_source(index, source, partial(ignored_paths, direct.cwd, warn), direct.cwd)
            except Unreadable as fault:
                warn(str(fault))


def direct_sources(direct: DirectSession, warn: Warn) -> list[Source]:
    if not direct.session.startswith(direct_sessions.ANY):
        return list(locate([Binding(*direct.key, direct.path)], warn))
    found = (
        source for source in harness_profiles.get(direct.harness).discover(direct.cwd) if isinstance(source, Source)
    )
    return [s for s in found if s.updated >= int(direct.started) and same_path(s.cwd, direct.cwd)]


def import_source(index: Index, source: Source, ignored: Callable[[], IgnoredPaths], cwd: str) -> None:
    while (stamp := source.stamp()) != (cursor := queries.cursor(index, source.key)).get("stamp") or not stamp:
        from aimem.capture import pipeline  # Most reads find nothing new, and need none of this.

        chunk = pipeline.read(source, cursor, final=False)
        if not chunk.reading.items and chunk.reading.position == cursor.get("position", {}):
            return
        done = pipeline.commit(index, [pipeline.sanitize(chunk, ignored(), cwd)])
        if not chunk.reading.more and not done.outrun:
            return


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


def ignored_paths(folder: str, warn: Warn) -> IgnoredPaths:
    from aimem.sanitizer import paths

    try:
        return paths.from_settings(scope.checkout_of(folder))
    except AimemError as error:
        warn(f"{error}\nUntil then, tool calls and results are stored without their content.")
        return IgnoredPaths(everything=True)
