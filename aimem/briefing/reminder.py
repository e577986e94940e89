"""What a session is told again once its context is gone: its plan, its open to-dos and the user's standing words."""

from aimem import harness_profiles
from aimem.briefing import digest, story, talk
from aimem.events import SessionKey
from aimem.session import Session, fold, is_substantial
from aimem.store import queries, sessions
from aimem.store.database import Index
from aimem.store.workstreams import Workstream
from aimem.text import clip_middle, lines_size

BYTES = 6_000
_INTRODUCTION = (
    "Quoted from this work, by aimem, because the context that held it was compacted or cleared. "
    "The user's later words outrank their earlier ones, and some of these requests are done."
)
_WORDS = "\n## What the user said, oldest first. … marks a cut"


def render(session: Session, budget: int) -> str:
    plan = digest.current_plan(session)
    if not plan and not any(map(is_substantial, session.requests)):
        return ""
    lines = [_INTRODUCTION, *digest.plan_lines(plan, budget * 2 // 3), *digest.todo_lines(session, budget // 10)]
    entries = [entry for entry in talk.entries(session, ()) if entry.event.is_request or entry.is_answered]
    said = talk.render(entries, min(budget // 2, budget - lines_size([*lines, _WORDS])))
    return clip_middle("\n".join([*lines, *[_WORDS] * bool(said), *said]), budget)


def known_to(index: Index, workstream: Workstream | None, root: str, reader: SessionKey) -> Session:
    """All that a session has lived through or been told, with the sessions that it took over a plan from."""
    keys = [reader]
    links = list(workstream.links) if workstream and reader in workstream.links else [reader]
    for earlier in reversed([key for key in links[: links.index(reader)] if key.harness == reader.harness]):
        first = next(iter(sessions.outline(index, keys[-1], root).asked), None)
        if not first or first.events[0].note != "approved":
            break
        keys.append(earlier)
    told = {name: seq for key in keys for name, seq in story.told_to(index, key).items()}
    whole = story.reach(index, workstream) if workstream else {}
    ends = (
        (number, end, told.get(str(queries.session_by_number(index, number).key))) for number, (_, end) in whole.items()
    )
    selection = {number: (-1, min(end, seq)) for number, end, seq in ends if seq is not None}
    selection |= queries.select(index, keys)
    return sessions.sketch(index, selection, root, workstream.links.get(keys[-1], "") if workstream else "")


def carried_over(
    index: Index, workstream: Workstream | None, root: str, left: SessionKey, *, is_certain: bool
) -> Session:
    """What the session that was just `left` knew, if its context was cleared to carry out its plan. Else nothing."""
    ending = sessions.outline(index, left, root)
    plan = ending.plan
    if not (plan and plan.state == "proposed"):
        return fold([])
    is_last = plan.event in ending.turns[-1].events
    if not (is_certain or (is_last and harness_profiles.get(left.harness).has_carried_over(plan.event))):
        return fold([])
    known = known_to(index, workstream, root, left)
    approved = [event._replace(note="approved") if event.id == plan.event.id else event for event in known.events]
    return Session(approved, root, known.labels)
