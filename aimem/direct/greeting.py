"""What a directly started session is told: the briefing and a handoff, and its delta if it belongs to a workstream.

A script gets no handoff: that waits for the person.
"""

import time
from functools import partial

from aimem import screen
from aimem.briefing import opening
from aimem.capture.catch_up import read_project
from aimem.direct import finishing
from aimem.harness_profiles import HARNESSES
from aimem.index.database import Index
from aimem.index.follow import follow
from aimem.ledger import writer
from aimem.projects import registry, scope, workstreams
from aimem.runs import sessions
from aimem.runs.record import typed_command
from aimem.runs.sessions import Direct
from aimem.storage import locks
from aimem.sync import background

_SYNC_SECONDS = 1.5


def greet(direct: Direct, source: str, called: float) -> str:
    """`called` is when the hook began."""
    background.start(direct.project, _SYNC_SECONDS if source in ("", "startup", "resume") else 0)
    project = registry.by_id(direct.project)
    return read_project(project, partial(_offer, direct, source, called)) if project else ""


def _offer(direct: Direct, source: str, called: float, index: Index) -> str:
    finishing.wrap_up(index)
    if direct.follows_person:  # Now, while the session does not hold the script's prompt yet.
        finishing.leave_handoff(index, direct.key, direct.root)
    linked = next((w for w in workstreams.all_workstreams(index.project) if direct.key in w.links), None)
    with locks.held(f"{index.project.id}.handoffs"):
        if (sessions.load(direct.key) or direct).told > called:  # Wired twice, as by both `setup` and the plugin.
            return ""
        follow(index)
        prepared = opening.prepare(index, linked, scope.checkout_of(direct.cwd), direct.key, source, screen.remark)
        if direct.script:
            prepared = prepared._replace(handoff=None)
        token = opening.new_token()
        stored = direct.harness in HARNESSES
        if text := prepared.text(token, command=typed_command()):
            writer.note(index.project.id, "events", prepared.offer(token, "", stored=stored) | direct.key._asdict())
        unproven = prepared.handoff.id if prepared.handoff and not stored else direct.handoff
        sessions.update(direct, told=time.time(), owed="", handoff=unproven, follows_person=False)
    return text
