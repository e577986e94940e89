"""What a session leaves for the next one when it ends: an automatic handoff, and the state of git."""

from collections.abc import Container

from aimem import lessons
from aimem.briefing import handoffs
from aimem.briefing.handoffs import Handoff
from aimem.capture import catch_up, checkpoint, direct_sessions, live, whereabouts
from aimem.capture.direct_sessions import DirectSession
from aimem.capture.live import LiveSession
from aimem.events import Event, SessionKey, digest
from aimem.session import Session
from aimem.store import ledger, queries, sessions
from aimem.store.bindings import Binding
from aimem.store.database import Index
from aimem.store.indexer import follow
from aimem.store.notes import Direct
from aimem.text import clip, clip_middle, flat
from aimem.wiki import author

# The user's exit waits for the handoff, so its failures and files come from the end of a session.
_RECENT_EVENTS = 400
_LESSON_CHARS = 50_000  # Of their messages, which are slow to search for what failed.


def wrap_up(index: Index, session: LiveSession, git_state: str) -> None:
    """Store the session's automatic handoff and its checkpoint. Doing it again adds nothing."""
    if not session.script:
        leave_handoff(index, session)
    checkpoint.store(index, session.key, git_state)


def wrap_up_direct(index: Index, forced: Container[SessionKey] = ()) -> None:
    """Wrap up the directly started sessions that are over, `forced`, or stuck on a used-up quota."""
    for direct in sorted(direct_sessions.of_project(index.project.ids), key=lambda direct: direct.started):
        if direct.wrapped_up:
            continue
        seen, is_over = direct.seen, direct.is_over or direct.key in forced
        for key in live.keys_of(direct):
            last = index.ask(queries.headers([key], 1))
            if last and (is_over or last[0].note == "quota"):
                _wrap_up_one(index, direct, key)
        if is_over:
            direct_sessions.mark_wrapped_up(direct, seen)


def _wrap_up_one(index: Index, direct: DirectSession, key: SessionKey) -> None:
    sources = catch_up.locate([Binding(*key, direct.path)], lambda _: None)
    root = next((whereabouts.worktree_of(source, direct.cwd) for source in sources), "") or direct.root
    wrap_up(index, live.of_direct(index.project, direct, key)._replace(root=root), checkpoint.describe(root))
    if key not in queries.direct_sessions(index, digest(root)):
        ledger.note(index.project.id, "events", Direct(*key, digest(root)))
        follow(index)


def leave_handoff(index: Index, ended: LiveSession) -> None:
    """Store an automatic handoff, unless nothing was asked. Outside a run, a script's prompts do not count."""
    session = sessions.outline(index, ended.key, ended.root, _RECENT_EVENTS)
    if not any(ended.run or turn.events[0].via != "script" for turn in session.asked):
        return
    last = next(event for event in reversed(session.events) if not event.undone and event.kind != "checkpoint")
    id_ = digest(f"handoff:{last.id}", 10)
    if all(note.get("id") != id_ for note in queries.handoff_records(index)):
        workstream = ended.workstream.id if ended.workstream else ""
        handoff = Handoff(
            id_, author.user(), _summary(session), _lists(session), True, *ended.key, workstream, last.time
        )
        handoffs.store(index.project.id, handoff, last.after)


def _summary(session: Session) -> str:
    first = session.goal and (f"Carry out the plan: {session.title}" if session.goal.action else session.goal.text)
    last = session.asked[-1]
    asked = [first, "" if last.request == session.goal else last.asked_for]
    lines = [f"Asked: {clip(flat(text), 300)}" for text in asked if text]
    if session.last_reply:
        lines.append(f"Last reply: {clip_middle(flat(session.last_reply.text), 600)}")
    return "\n".join(lines)


def _lists(session: Session) -> dict[str, list[str]]:
    found = sorted(lessons.find(_last_messages(session)), key=lambda lesson: -lesson.score)
    failing = [failure.step for failure in session.failures if not failure.passed_later]
    failed = [clip(flat(lesson.text), 240) for lesson in found[:3]]
    failed += [f"`{clip(step.command, 80)}`: {clip(step.error, 120)}" for step in failing[-3:]]
    return {
        "failed": failed,
        "open_questions": [text for text, _ in session.loose_ends],
        "next_steps": [clip(todo, 200) for todo in session.todos[:10]],
        "files_touched": [clip(path, 200) for path in session.changed_files[-20:]],
    }


def _last_messages(session: Session) -> list[Event]:
    kept, size = [], 0
    for event in reversed(session.work[-_RECENT_EVENTS:]):
        if event.kind == "message" and size < _LESSON_CHARS:
            kept.append(event)
            size += len(event.text)
    return kept[::-1]
