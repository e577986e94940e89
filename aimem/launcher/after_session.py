"""The slow work after a session, which nobody waits for: learning, syncing and asking the model."""

from collections.abc import Collection, Container
from functools import partial

from aimem.briefing import wrap_up
from aimem.capture import direct_sessions, live
from aimem.capture.catch_up import read_project
from aimem.errors import AimemError, Warn
from aimem.events import SessionKey
from aimem.learning import llm_settings
from aimem.search import vector_upkeep
from aimem.store import log
from aimem.store.registry import Project
from aimem.sync import background

_LINGER_SECONDS = 60  # A harness may write its last lines after its last hook.


def ask_model(project: Project, root: str, keys: Collection[SessionKey]) -> list[str]:
    """Have the language model add to ended sessions' pages, if one is set. Its faults go to `aimem doctor`."""
    pages: list[str] = []
    try:
        if (settings := llm_settings.llm()).provider and settings.after_sessions:
            from aimem.learning.llm_pages import enrich

            enrich(project, root, settings, keys, partial(log.fault, "the model"), pages)
    except AimemError as error:
        log.fault("the model", str(error))
    if pages:
        background.start(project.id)
    return pages


def finish_direct(project: Project, warn: Warn, forced: Container[SessionKey] = ()) -> list[str]:
    """Wrap up, learn from and sync a project's direct sessions. Returns the pages that changed."""
    from aimem.learning.consolidate import consolidate, renew

    read_project(project, partial(wrap_up.wrap_up_direct, forced=forced), warn)
    listed, pages = direct_sessions.of_project(project.ids), []
    for root in dict.fromkeys(direct.root for direct in listed):
        pages += consolidate(project, root, [key for d in listed if d.root == root for key in live.keys_of(d)]).pages
        pages += renew(project, root)
    background.start(project.id)
    if any(direct.wrapped_up for direct in listed):
        vector_upkeep.start(project)
    for direct in listed:
        if direct.wrapped_up:
            pages += ask_model(project, direct.root, live.keys_of(direct))
            direct_sessions.drop_if_finished(direct.key, _LINGER_SECONDS)
    return pages
