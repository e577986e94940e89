"""What a directly started session is told: the briefing and a handoff, and its delta if it belongs to a workstream.

A script gets no handoff: that waits for the person.
"""

import time
from functools import partial

from aimem.briefing import offering, wrap_up
from aimem.capture import direct_sessions, live
from aimem.capture.catch_up import read_project
from aimem.capture.direct_sessions import DirectSession
from aimem.events import SessionKey, digest
from aimem.harness_profiles import HARNESSES
from aimem.store import registry
from aimem.store.database import Index
from aimem.sync import background
from aimem.system import locks, screen

_SYNC_SECONDS = 1.5


def text_for(direct: DirectSession, source: str, called: float) -> str:
    """What to tell a directly started session. `called` is when the hook began."""
    background.start(direct.project, _SYNC_SECONDS if source in ("", "startup", "resume") else 0)
    project = registry.by_id(direct.project)
    return read_project(project, partial(_offer, direct, source, called)) if project else ""


def _offer(direct: DirectSession, source: str, called: float, index: Index) -> str:
    session = live.of_direct(index.project, direct, direct.key)
    with locks.held(f"start-{digest(str(direct.key), 2)}"):  # Sessions share these few files, which are never deleted.
        if (direct_sessions.load(direct.key) or direct).told > called:  # Wired twice, by both `setup` and the plugin.
            return ""
        if direct.follows_person:  # Now, while the session does not hold the script's prompt yet.
            wrap_up.leave_handoff(index, session)
        told, parts = offering.offer(index, session._replace(left=_left(direct, index)), source, screen.remark)
        unproven = told.handoff.id if told.handoff and not session.keeps_what_it_is_told else direct.handoff
        direct_sessions.update(direct, told=time.time(), owed="", handoff=unproven, follows_person=False)
    return "".join(parts)


def _left(direct: DirectSession, index: Index) -> SessionKey | None:
    """The session that the same process was in before this one."""
    others = [one for one in direct_sessions.of_project(index.project.ids) if one.key != direct.key]
    same = [one for one in others if direct.process and one.process == direct.process and one.harness in HARNESSES]
    return max(same, key=lambda one: one.started).key if same else None
