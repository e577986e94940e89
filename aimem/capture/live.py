"""Sessions that an agent is in now. One under `aimem run` and one started directly are told and wrapped up alike."""

from typing import NamedTuple

from aimem import harness_profiles
from aimem.capture import catch_up, direct_sessions, lease
from aimem.capture.direct_sessions import DirectSession
from aimem.events import SessionKey
from aimem.harness_profiles import HARNESSES
from aimem.harness_profiles.base import ONE_HOOK_BYTES
from aimem.store import bindings, run_folder, runs, workstreams
from aimem.store.notes import Offer
from aimem.store.registry import Project
from aimem.store.runs import Run
from aimem.store.workstreams import Workstream


class LiveSession(NamedTuple):
    key: SessionKey  # Its `session` is empty while the harness has yet to name it.
    cwd: str
    root: str
    workstream: Workstream | None
    keeps_what_it_is_told: bool  # So its store can prove a delivery.
    script: bool = False  # A script drives it, so it takes no handoff and leaves none.
    run: str = ""  # The id of its run. Empty for one that was started directly.
    history: str = ""  # The path of the file that has its whole story.
    hook_bytes: int = 0  # The most that one hook can tell it, and that all of its hooks can. 0 is no limit.
    most_bytes: int = 0
    left: SessionKey | None = None  # The session that its process was in just before.


def of_run(project: Project, run: Run, key: SessionKey) -> LiveSession:
    workstream, history = workstreams.by_id(project, run.workstream), run_folder.history_path(run.folder)
    session = LiveSession(
        key, run.cwd, run.worktree or run.cwd, workstream, not run.reads_file, run=run.id, history=history
    )
    return session._replace(hook_bytes=harness_profiles.get(run.harness).hook_bytes, most_bytes=run.max_bytes)


def of_direct(project: Project, direct: DirectSession, key: SessionKey) -> LiveSession:
    linked = workstreams.holding(workstreams.all_workstreams(project), key)
    is_harness = direct.harness in HARNESSES
    limit = harness_profiles.get(direct.harness).hook_bytes if is_harness else ONE_HOOK_BYTES  # It has only one hook.
    return LiveSession(key, direct.cwd, direct.root, linked, is_harness, direct.script, most_bytes=limit)


def keys_of(direct: DirectSession) -> list[SessionKey]:
    """The native sessions that a record stands for: its own, or for a harness without hooks all that it may be in."""
    if direct.session.startswith(direct_sessions.ANY):
        return [source.key for source in catch_up.direct_sources(direct, lambda _: None)]
    return [direct.key]


def in_progress(project: Project, ended: str = "") -> set[SessionKey]:
    """The project's sessions whose status is `active`. `ended` names a run that is over, whatever its lease says."""
    held = (lease.holder(workstream.id) for workstream in workstreams.all_workstreams(project))
    current = (bindings.load(run.workstream).current(run.harness) for run in held if run and run.id != ended)
    direct = {one.key for one in direct_sessions.of_project(project.ids) if not one.is_over}
    return direct | {binding.key for binding in current if binding}


def is_waiting_for(offer: Offer) -> bool:
    """Is the session that was given this offer still going, so that it may yet prove that it saw it?"""
    if run := runs.published(offer.run):
        return lease.is_live(run)
    direct = direct_sessions.load(SessionKey(offer.harness, offer.session))
    return direct is not None and not direct.is_over
