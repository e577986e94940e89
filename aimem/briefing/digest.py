"""The digest: a story that is too long to tell whole. Its fixed parts are capped, and the talk gets all the rest."""

import os
from collections.abc import Sequence
from itertools import islice

from aimem import clock, shell
from aimem.briefing import steps, talk
from aimem.briefing.shortening import Message
from aimem.events import Event
from aimem.plans import Plan
from aimem.session import Failure, Session, changed_files, is_go_ahead, is_substantial
from aimem.text import clip, clip_middle, count, flat, lines_size, quote, relative, size

# The most that each part may take of the budget, while the talk has to be cut.
_SHARES = {"task": 0.05, "plan": 0.7, "failures": 0.04, "todos": 0.06, "done": 0.04, "files": 0.04, "git": 0.035}
_WHOLE_PLAN = 9_400  # A plan of 8 KB, once it is quoted.
_PLAN_LASTS = 15  # After this many further requests, a plan with no to-do open is history.
_FAILURE_LASTS = 6  # In turns.
_PLAN_TITLES = {
    "approved": "The plan that the user approved",
    "proposed": "The plan that the agent proposed; no approval is recorded",
    "rejected": "The plan that the agent proposed, and that the user did not accept",
}
_TALK = "\n## The talk, oldest first. … marks a cut, and older tool calls are left out"


def render(session: Session, budget: int) -> list[str]:
    plan = current_plan(session)
    entries = talk.entries(session, {plan.event.id} if plan else ())
    said = sum(entry.length + 12 for entry in entries if entry.heading)
    for scale in (8, 3, 1) if said < budget else [1]:  # The other parts grow only into room that the talk leaves.
        caps = {name: int(share * scale * budget) for name, share in _SHARES.items()}
        caps["plan"] = caps["plan"] if scale > 1 else min(caps["plan"], _WHOLE_PLAN)
        before = [*_task(session, caps["task"]), *plan_lines(plan, caps["plan"]), *_progress(session, plan)]
        after = _state(session, plan, caps)
        if (room := budget - lines_size([*before, _TALK, *after])) >= said:
            break
    told = talk.render(entries, room)
    return [*before, *([_TALK] if told else []), *told, *after]


def current_plan(session: Session) -> Plan | None:
    """The plan, unless the work has long moved on. An older one is told as part of the talk."""
    if (plan := session.plan) is None:
        return None
    since = sum(event.opens_turn and is_substantial(event) for event in _after(session, plan.event) if event.is_request)
    return plan if since < _PLAN_LASTS * (1 + 2 * bool(session.todos)) else None


def plan_lines(plan: Plan | None, cap: int) -> list[str]:
    if plan is None:
        return []
    cap = cap // 3 if plan.state == "rejected" else cap
    text = plan.event.text
    if size(quote(text)) > cap:
        text = "\n".join(line for line in text.splitlines() if line.strip())
    told = clip_middle(Message(text).quoted(cap), cap)
    cut = "" if told == quote(text) else f"; shortened, `aimem show {plan.event.id[:10]}` has all of it"
    return [f"\n## {_PLAN_TITLES[plan.state]} ({clock.short(plan.event.time)}{cut})", told]


def _progress(session: Session, plan: Plan | None) -> list[str]:
    """How far the plan has come, so that the reader neither starts it again nor takes it for done."""
    if plan is None or plan.state == "rejected":
        return []
    start, later = plan.event.time, _after(session, plan.event)
    todos = session.checklist if session.todo_list and session.todo_list.time >= start else []
    counts = {
        "changed file": len(changed_files(step for step in session.steps if step.call.time >= start)),
        "commit": sum(commit.event.time >= start for commit in session.commits),
        "later user message": sum(event.is_request for event in later),
    }
    done = [f"{sum(todo.state == 'done' for todo in todos)} of {count(len(todos), 'to-do')} done"] * bool(todos)
    done += [count(number, what) for what, number in counts.items() if number]
    return [f"Since the plan: {', '.join(done)}; see below."] if done else []


def todo_lines(session: Session, cap: int) -> list[str]:
    """The open to-dos. A list that the agent stopped keeping may be long out of date, so its age is told."""
    later = sum(event.opens_turn for event in _after(session, session.todo_list)) if session.todo_list else 0
    title = "Open to-dos" + (f", as last noted {count(later, 'turn')} before the end" if later > 1 else "")
    return _listed(title, [clip(flat(todo), 200) for todo in session.todos], cap, keep_last=False)


def _after(session: Session, event: Event) -> Sequence[Event]:
    return session.work[next(at for at, other in enumerate(session.work) if other is event) + 1 :]


def _task(session: Session, cap: int) -> list[str]:
    """The goal that the user set, the last request that says what to do, and their latest words if those are others."""
    openers = [event for event in session.work if event.opens_turn]
    telling = (e for e in reversed(openers) if not e.is_request or (is_substantial(e) and not is_go_ahead(e)))
    asked = list(islice(telling, 1)) or openers[-1:]
    latest = [event for event in _after(session, asked[0]) if event.is_request][-1:] if asked else []
    parts = [("goal", event) for event in session.requests if event.via == "goal"][-1:]
    parts += [("request", event) for event in asked if event.via != "goal"]
    parts += [("latest words, further on in the talk", event) for event in latest]
    lines = []
    for what, event in parts:
        if event.is_request:
            said = Message(relative(event.text, session.root), is_users=True).quoted(cap)
            lines += [
                f"The {'script' if event.via == 'script' else 'user'}'s {what} ({clock.short(event.time)}):",
                said,
            ]
        else:
            lines.append(f"To carry out the plan that the user approved ({clock.short(event.time)}).")
    return ["\n## The task now", *lines] if lines else []


def _state(session: Session, plan: Plan | None, caps: dict[str, int]) -> list[str]:
    """Where things stand: what fails, what is done and open, and what has changed."""
    done = [f"[x] {clip(flat(todo.text), 120)}" for todo in session.checklist if todo.state == "done"]
    commits = [clip(flat(f"{commit.id[:8]} {commit.subject}"), 100) for commit in session.commits]
    return [
        *_listed("Commands that failed", _failure_lines(session), caps["failures"]),
        *_listed("Done, by the agent's own list", done, caps["done"]),
        *todo_lines(session, caps["todos"]),
        *_file_lines(session, plan, caps["files"]),
        *_listed("Commits made", commits, caps["git"] // 2),
        *_git_lines(session, caps["git"]),
    ]


def _failure_lines(session: Session) -> list[str]:
    """The failures of the last turns, and those that kept coming. The ones not seen to pass are last, and cut last."""
    start = session.asked[-_FAILURE_LASTS].events[0].time if len(session.asked) > _FAILURE_LASTS else ""
    recent = [failure for failure in session.failures if failure.result.time >= start or failure.times > 2]
    failing = [failure for failure in recent if not failure.passed_later]
    in_doubt = {part for failure in failing for part in shell.chained(failure.step.command)}
    passed = [failure for failure in recent if failure.passed_later and failure.step.command not in in_doubt]
    return list(map(_failure_line, [*passed, *failing]))


def _failure_line(failure: Failure) -> str:
    error = clip(failure.step.error, 70 if failure.passed_later else 140)
    outcome = "passed later" if failure.passed_later else "not seen to pass"
    times = f", failed {failure.times}×" if failure.times > 1 else ""
    return f"{steps.name(failure.step, 90)} ({outcome}{times}){': ' if error else ''}{error}"


def _file_lines(session: Session, plan: Plan | None, cap: int) -> list[str]:
    edits = [step for step in session.steps if step.is_edit]
    since = [step for step in edits if plan and step.call.time >= plan.event.time]
    changed, planned = changed_files(edits), changed_files(since)
    tried = dict.fromkeys(path for step in edits[-20:] if step.outcome in ("failed", "unknown") for path in step.files)
    earlier = sorted(set(changed) - set(planned), key=changed.index)
    return [
        *_files("Files changed since the plan", planned, cap),
        *_files("Files changed before it" if planned else "Files changed", earlier, cap // 2 if planned else cap),
        *_files(
            "Edits that failed, or whose result is unknown", [path for path in tried if path not in changed], cap // 3
        ),
    ]


def _git_lines(session: Session, cap: int) -> list[str]:
    state = session.git_state
    lines = [quote(state.text, cap)] if state else []
    if session.branch and not (state and session.branch in state.text):
        lines.append(f"The branch that the harness last recorded: `{clip(flat(session.branch), 100)}`")
    if session.pull_request:
        lines.append(f"Pull request: {clip(flat(session.pull_request), 200)}")
    return [f"\n## Git state{f' ({clock.short(state.time)})' if state else ''}", *lines] if lines else []


def _listed(title: str, items: Sequence[str], room: int, *, keep_last: bool = True) -> list[str]:
    """As many of the last items as fit, or of the first. The heading counts the ones left out."""
    kept: list[str] = []
    for item in reversed(items) if keep_last else items:
        if (room := room - size(item) - 3) < 0 and kept:
            break
        kept.insert(0 if keep_last else len(kept), f"- {item}")
    share = f" ({len(kept)} of {len(items)})" if len(kept) < len(items) else ""
    return [f"\n## {title}{share}", *kept] if kept else []


def _files(title: str, paths: Sequence[str], room: int) -> list[str]:
    """A section of paths, grouped by folder, or by name alone if that is too long."""
    folders: dict[str, list[str]] = {}
    for path in map(flat, paths):
        folders.setdefault(os.path.dirname(path), []).append(os.path.basename(path))
    lines = [f"- {folder or '.'}/: {', '.join(names)}" for folder, names in sorted(folders.items())]
    if lines_size(lines) > room:
        lines = [clip(", ".join(dict.fromkeys(os.path.basename(flat(path)) for path in reversed(paths))), room)]
    return [f"\n## {title} ({len(paths)})", *lines] if paths else []
