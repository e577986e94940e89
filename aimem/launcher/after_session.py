"""Finalising directly started sessions: the handoff, the git checkpoint, then what can be learned."""

from collections.abc import Collection, Container
from functools import partial

from aimem.briefing import handoffs
from aimem.capture import checkpoint, direct_sessions
from aimem.capture.catch_up import direct_sources, read_project
from aimem.capture.direct_sessions import DirectSession
from aimem.errors import AimemError, Warn
from aimem.events import SessionKey
from aimem.learning import llm_settings
from aimem.store import log, queries, workstreams
from aimem.store.database import Index
from aimem.store.registry import Project
from aimem.sync import background

_SEARCHED = 400  # Events: as many as an automatic handoff is made from.
_LINGER_SECONDS = 60  # A harness may write its last lines after its last hook.


def keys_of(direct: DirectSession) -> list[SessionKey]:
    if direct.session.startswith(direct_sessions.ANY):
        return [source.key for source in direct_sources(direct, lambda _: None)]
    return [direct.key]


def wrap_up(index: Index, forced: Container[SessionKey] = ()) -> None:
    """Those that are over, or are stuck on a used-up quota. The index must have caught up."""
    for direct in sorted(direct_sessions.of_project(index.project.ids), key=lambda direct: direct.started):
        if direct.wrapped_up:
            continue
        seen, is_over = direct.seen, direct.is_over or direct.key in forced
        for key in keys_of(direct):
            last = queries.events(index, queries.select(index, [key]), 1)
            if last and (is_over or last[0].note == "quota"):
                if not direct.script:
                    leave_handoff(index, key, direct.root)
                checkpoint.store(index, key, checkpoint.describe(direct.root))
        if is_over:
            direct_sessions.mark_wrapped_up(direct, seen)


def leave_handoff(index: Index, key: SessionKey, root: str) -> None:
    """Unless only scripts have asked for anything, which the store may show where no hook could tell."""
    prompts = [e for e in queries.events(index, queries.select(index, [key]), _SEARCHED) if e.is_request]
    if any(prompt.via != "script" for prompt in prompts):
        owners = (w.id for w in workstreams.all_workstreams(index.project) if key in w.links)
        handoffs.store_automatic(index, key, root, next(owners, ""))


def ask_model(project: Project, root: str, keys: Collection[SessionKey]) -> list[str]:
    """After sessions have ended, if a model is set. Its faults are for `aimem doctor`."""
    pages: list[str] = []
    try:
        if (settings := llm_settings.llm()).provider and settings.after_sessions:
            from aimem.learning.llm_pages import enrich

            enrich(project, root, settings, keys, partial(log.note, "the model"), pages)
    except AimemError as error:
        log.note("the model", str(error))
    if pages:
        background.start(project.id)
    return pages


def tend(project: Project, warn: Warn, forced: Container[SessionKey] = ()) -> list[str]:
    """All that the project's direct sessions are owed. Gives the pages that changed."""
    from aimem.learning.consolidate import consolidate

    read_project(project, partial(wrap_up, forced=forced), warn)
    listed, pages = direct_sessions.of_project(project.ids), []
    for root in dict.fromkeys(direct.root for direct in listed):
        pages += consolidate(project, root, [key for d in listed if d.root == root for key in keys_of(d)]).pages
    background.start(project.id)
    for direct in listed:
        if direct.wrapped_up:
            pages += ask_model(project, direct.root, keys_of(direct))
            direct_sessions.drop_if_finished(direct.key, _LINGER_SECONDS)
    return pages
