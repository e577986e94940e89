"""Telling a live session its opening, and recording that as an offer before the text can be seen."""

import os

from aimem.briefing import opening, wrap_up
from aimem.briefing.opening import Opening
from aimem.capture.live import LiveSession
from aimem.errors import AimemError, Warn
from aimem.store import ledger, scope
from aimem.store.database import Index
from aimem.store.indexer import follow
from aimem.store.notes import Offer
from aimem.system import locks
from aimem.system.own_commands import typed_command


def offer(index: Index, session: LiveSession, source: str, warn: Warn) -> tuple[Opening, str]:
    """What the session is told at its start, and the text of that. `source` is why it starts.

    The index must have caught up. The offer counts as delivered only once the harness's store shows its token.
    """
    wrap_up.wrap_up_direct(index)  # One that has just ended owes this session its handoff.
    here = scope.checkout_of(session.cwd)._replace(root=session.root)
    reader, token = session.key if session.key.session else None, os.urandom(10).hex()
    with locks.held(f"{index.project.id}.handoffs"):
        follow(index)
        told = opening.prepare(index, session.workstream, here, reader, source, warn)
        told = told._replace(handoff=None) if session.script else told
        if text := told.text(token, session.history, typed_command()):
            try:
                ledger.note(index.project.id, "events", _record(session, told, token))
                follow(index)
            except (AimemError, OSError) as fault:  # Better told twice than not at all.
                warn(str(fault))
    return told, text


def _record(session: LiveSession, told: Opening, token: str) -> Offer:
    """The offer's record. Where the harness will not store the text, it covers only the handoff."""
    record = Offer(token, run=session.run) if session.run else Offer(token, "", *session.key)
    if session.keeps_what_it_is_told:
        record = record._replace(positions=told.story.positions, briefing=told.briefing_mark)
    return record._replace(handoff=told.handoff.id if told.handoff else "")
