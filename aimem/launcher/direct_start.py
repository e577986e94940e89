"""What a directly started session is told: the briefing and a handoff, and its delta if it belongs to a workstream.

A script gets no handoff: that waits for the person.
"""

import time
from functools import partial

from aimem.briefing import opening
from aimem.capture import direct_sessions
from aimem.capture.catch_up import read_project
from aimem.capture.direct_sessions import DirectSession
from aimem.harness_profiles import HARNESSES
from aimem.launcher import after_session
from aimem.store import ledger, registry, scope, workstreams
from aimem.store.database import Index
from aimem.store.indexer import follow
from aimem.sync import background
from aimem.system import locks, screen
from aimem.system.own_commands import typed_command

_SYNC_SECONDS = 1.5


def greet(direct: DirectSession, source: str, called: float) -> str:
    """`called` is when the hook began."""
    background.start(direct.project, _SYNC_SECONDS if source in ("", "startup", "resume") else 0)
    project = registry.by_id(direct.project)
    return read_project(project, partial(_offer, direct, source, called)) if project else ""


def _offer(direct: DirectSession, source: str, called: float, index: Index) -> str:
    after_session.wrap_up(index)
    if direct.follows_person:  # Now, while the session does not hold the script's prompt yet.
        after_session.leave_handoff(index, direct.key, direct.root)
    linked = next((w for w in workstreams.all_workstreams(index.project) if direct.key in w.links), None)
    with locks.held(f"{index.project.id}.handoffs"):
        if (
            direct_sessions.load(direct.key) or direct
        ).told > called:  # Wired twice, as by both `setup` and the plugin.
            return ""
        follow(index)
        prepared = opening.prepare(index, linked, scope.checkout_of(direct.cwd), direct.key, source, screen.remark)
        if direct.script:
            prepared = prepared._replace(handoff=None)
        token = opening.new_token()
        stored = direct.harness in HARNESSES
        if text := prepared.text(token, command=typed_command()):
            ledger.note(index.project.id, "events", prepared.offer(token, "", stored=stored) | direct.key._asdict())
        unproven = prepared.handoff.id if prepared.handoff and not stored else direct.handoff
        direct_sessions.update(direct, told=time.time(), owed="", handoff=unproven, follows_person=False)
    return text
