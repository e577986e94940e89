"""A whole forget, in an order that makes it safe to repeat."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from aimem.capture import unimported
from aimem.capture.catch_up import read_project
from aimem.errors import Warn
from aimem.events import Json
from aimem.harness_profiles.base import Source
from aimem.store import notices, receipts, scope, tombstones
from aimem.store.registry import Project
from aimem.sync import forget_ledger, forget_plan, forget_wiki
from aimem.sync.forget_plan import Plan, Request
from aimem.sync.forget_wiki import Affected
from aimem.system import files, folders, locks, screen
from aimem.wiki import author, guarding, paths, reading, repository


def forget(
    project: Project, request: Request, sources: Sequence[Source], *, confirm: bool, warn: Warn = screen.remark
) -> tuple[Plan, Affected]:
    """Plan a forget, and with `confirm` do it. It also covers what the native `sources` hold beyond the ledger."""
    if request.by != "sync":
        read_project(project, lambda _: None)
    unread: list[str] = []
    with ExitStack() as stack:
        stack.enter_context(locks.held(f"{project.id}.learning"))  # Or a page could be made from what is going.
        planned = forget_plan.make(project, request, _unimported(project, request, sources, unread.append))
        has_wiki = paths.exists(project) or (confirm and request.by == "project")  # Its history marks the new start.
        pages = stack.enter_context(repository.opened(project)) if has_wiki else None
        affected = forget_wiki.survey(pages, planned) if pages else Affected(set(), set(), {})
        for problem in unread:
            warn(problem)
        if confirm:
            if pages and request.by != "sync":
                _require_right(project, pages.folder, affected)
            reaches_further = any(affected) or planned.tombstone.end
            is_news = planned.tombstone.ids or (reaches_further and request.by != "sync")
            if is_news:
                forget_ledger.write_tombstone(planned, author.current().name, len(affected.removed | affected.edited))
                notices.clear()  # One may quote what is going.
            receipts.clear(None if project.is_global else project.ids)
            if not unread:
                spans = tombstones.load(project.ids).spans
                tombstones.settle(
                    project.ids, {s.end for s in spans if request.by == "sync" or s.end == planned.tombstone.end}
                )
            if pages:  # Before the events go, since after a kill only they tell which pages were made from them.
                forget_wiki.purge(pages, planned, affected)
            if is_news or request.by == "sync":
                forget_ledger.purge(project)
            forget_ledger.drop_indexes(project)
            if request.by != "sync":  # A sync prunes these itself.
                for project_id in project.ids:
                    shutil.rmtree(folders.data_path("index", "sync", project_id), ignore_errors=True)
    return planned, affected


def sources_of(project: Project, warn: Warn) -> list[Source]:
    found = {} if project.is_global else unimported.find(scope.of_project(project), warn)[1]
    return [source for sources in found.values() for source in sources]


def _unimported(project: Project, request: Request, sources: Sequence[Source], warn: Warn) -> Iterator[Json]:
    wanted = [source for source in sources if request.by != "session" or source.session.startswith(request.value)]
    return unimported.records(project, wanted, warn) if wanted and request.by != "message" else iter(())


def _require_right(project: Project, folder: str, affected: Affected) -> None:
    pages = (reading.load(folder, path) for path in affected.removed | affected.edited)
    if any(page and guarding.is_guarded(project, page) for page in pages):
        author.require_user(author.current(), "forget a rule, a pinned page or one of `_global`")


def _is_settled(project: Project) -> bool:
    return {span.end for span in tombstones.load(project.ids).spans} <= tombstones.settled(project.ids)


def catch_up(project: Project) -> None:
    """Apply tombstones from another machine, also to the handoffs and pages made here from what they cover."""
    path = folders.data_path("state", "sync", f"{project.id}.json")
    mark = tombstones.mark(project.ids)
    if mark and files.read_json(path) != {"ids": list(project.ids), "mark": mark}:
        sources = [] if _is_settled(project) else sources_of(project, lambda _: None)
        forget(project, Request("sync"), sources, confirm=True, warn=lambda _: None)
        files.write_json(path, {"ids": list(project.ids), "mark": tombstones.mark(project.ids)})


def finish_partial_wipe(project: Project) -> bool:
    """Forget again a project that another machine merged meanwhile. Returns True if pages had come back."""
    if not any(span.is_whole_project and span.spared for span in tombstones.load(project.ids).spans):
        return False
    return any(forget(project, Request("sync"), [], confirm=True, warn=lambda _: None)[1])
