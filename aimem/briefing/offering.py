"""Telling a live session its opening, and recording that as an offer before the text can be seen."""

import os
from collections.abc import Mapping

from aimem.briefing import beside, fencing, opening, wrap_up
from aimem.briefing.opening import Opening, Start
from aimem.capture.live import LiveSession
from aimem.errors import AimemError, Warn
from aimem.store import ledger, receipts, scope
from aimem.store.database import Index
from aimem.store.indexer import follow
from aimem.store.notes import Offer
from aimem.store.receipts import Receipt
from aimem.system import locks
from aimem.system.own_commands import typed_command


def offer(index: Index, session: LiveSession, source: str, warn: Warn) -> tuple[Opening, list[str]]:
    """What the session is told at its start, and the text of that, a part for each hook. `source` is why it starts.

    The index must have caught up. The offer counts as delivered only once the harness's store shows its token.
    """
    wrap_up.wrap_up_direct(index)  # One that has just ended owes this session its handoff.
    here = scope.checkout_of(session.cwd)._replace(root=session.root)
    start, token = Start(session.key if session.key.session else None, source, session.left), os.urandom(10).hex()
    with locks.held(f"{index.project.id}.handoffs"):
        follow(index)
        told = opening.prepare(index, session.workstream, here, start, warn)
        told = told._replace(handoff=None) if session.script else told
        if session.most_bytes:
            told = told._replace(max_bytes=min(told.max_bytes, session.most_bytes))
        text = told.text(session.history, typed_command(), session.hook_bytes)
        if parts := fencing.fence(text, token, session.hook_bytes):
            try:
                ledger.note(index.project.id, "events", _record(session, told, token))
                follow(index)
                receipts.save(index.project.id, _receipt(session, told, token, "\n".join(parts)))
            except (AimemError, OSError) as fault:  # Better told twice than not at all.
                warn(str(fault))
    return told, parts


def offer_news(index: Index, session: LiveSession, held: Mapping[str, int]) -> str:
    """What the session is told with a prompt: any news of the lines beside it. For `held`, see `beside.gaps`."""
    if not (news := session.workstream and beside.unheard(index, session.workstream, session.root, session.key, held)):
        return ""
    token = os.urandom(10).hex()
    ledger.note(index.project.id, "events", Offer(token, session.run, positions=beside.positions(news)))
    follow(index)
    return "".join(fencing.fence(beside.render(news, beside.BYTES, typed_command()), token))


def _receipt(session: LiveSession, told: Opening, token: str, text: str) -> Receipt:
    sources = () if told.story.is_empty else tuple(told.story.harnesses)
    workstream = session.workstream.id if session.workstream else ""
    return Receipt(token, session.key.harness, text, workstream, session.run, sources, session.keeps_what_it_is_told)


def _record(session: LiveSession, told: Opening, token: str) -> Offer:
    """The offer's record. Where the harness will not store the text, it covers only the handoff."""
    record = Offer(token, run=session.run) if session.run else Offer(token, "", *session.key)
    if session.keeps_what_it_is_told:
        record = record._replace(positions=told.positions, briefing=told.briefing_mark)
    return record._replace(handoff=told.handoff.id if told.handoff else "")
