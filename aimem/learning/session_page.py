"""The page of one session: the words and facts that tell its story, each with the id of its event for `aimem show`.

Nothing on it is inferred. A section that the record cannot fill is left out.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from aimem import clock, shell, wording
from aimem.events import Event
from aimem.learning.citing import cite, code, excerpt, inert, sections
from aimem.plans import Plan
from aimem.session import Session, Turn, changed_files, is_go_ahead, is_substantial
from aimem.text import clip, clip_prose, count, prose, sentences, short_paths
from aimem.wiki.page import Page

_EXCHANGES, _MOST_EXCHANGES = 12, 24
_GIST_BYTES = 480
SUMMARY = "## Summary, by"


def summary_in(body: str) -> str:
    """The section that a model added, which stays when the rest is made again."""
    found = re.search(rf"(?m)^{SUMMARY} .*(?:\n- .*)*", body)
    return found[0] if found else ""


def with_summary(body: str, summary: str) -> str:
    lead, _, rest = (body.replace(f"\n\n{old}", "") if (old := summary_in(body)) else body).partition("\n\n")
    return "\n\n".join(filter(None, (lead, summary, rest)))


def render(session: Session, own: Session, learned: Sequence[Page]) -> str:
    """The page's body. A fork's goal and what is open are the whole session's; the work is only its `own`."""
    first, last = own.work[0], own.work[-1]
    span = f"{clock.short(first.time)} to {clock.short(last.time)} ({clock.zone(last.time)})"
    branch = f", on {code(session.branch)}" if session.branch else ""
    lead = f"{last.harness}, {span}{branch}. `aimem show ID` prints the event behind each line."
    exchanges = _exchanges(own)
    told = _most_telling(exchanges)
    left = len(exchanges) - len(told)
    goal = session.opening if session.requests[:1] == [session.opening] else None
    listed = {
        "Request": _request(session),
        "What happened": [_exchange(one, goal) for one in told]
        + [f"{count(left, 'other exchange')} left out."] * (left > 0),
        "Decisions and gotchas": [f"{inert(page.title)} [[{page.path[:-3]}]]" for page in learned],
        "Failed attempts": [cite(clip(text, 400), event.id) for text, event in islice(_dropped(own), 4)],
        "Commits": [cite(f"{one.id[:7]} {clip(one.subject, 160)}", one.event.id) for one in own.commits[-12:]],
        "Pull request": [inert(session.pull_request)] if session.pull_request else [],
        "Open": _open(session),
        "Files edited": _most_edited(own),
    }
    return f"{lead}\n\n{sections(listed)}"


def _request(session: Session) -> list[str]:
    if (goal := session.opening) is None:
        return []
    if goal.action != "plan":
        return [cite(excerpt(goal.text, 600), goal.id)]
    plan = Plan(goal, "approved")
    why = next((text for _, text in plan.sections if text), "")
    return [cite(clip_prose(f"Carry out the plan “{plan.title}”. {why}", 600), goal.id)]


def _exchanges(session: Session) -> list[Turn]:
    """The tasks, split where the user spoke up in the middle of one, since the agent then turns to that."""
    found: list[Turn] = []
    for task in session.tasks:
        steps = {step.call.id: step for step in task.steps}
        found.append(Turn([], []))
        for event in task.events:
            if event.is_request and is_substantial(event) and not is_go_ahead(event) and found[-1].replies:
                found.append(Turn([], []))
            found[-1].events.append(event)
            found[-1].steps.extend(filter(None, [steps.get(event.id)]))
    return [one for one in found if one.replies or one.steps]


def _most_telling(exchanges: Sequence[Turn]) -> list[Turn]:
    """The first, the last few, those that changed files, led to that or set something right, then the largest.

    A small change can take back a large one, so it outranks any amount of talk.
    """

    def weight(at: int) -> tuple[bool, bool, int]:
        one, following = exchanges[at], exchanges[at + 1 : at + 2]
        leads_to_work = any(other.edits and len(other.asked_for) < 40 for other in following)
        is_end = at == 0 or at >= len(exchanges) - 3
        concedes = any(re.search(wording.CONCEDES, reply.text[:600]) for reply in one.replies)
        size = len(one.steps) + sum(len(reply.text) for reply in one.replies[-1:]) // 400
        return is_end, bool(one.edits or leads_to_work or concedes or one.events[0].via == "refusal"), size

    ranked = sorted(range(len(exchanges)), key=weight, reverse=True)
    chosen = ranked[:_EXCHANGES] + [at for at in ranked[_EXCHANGES:_MOST_EXCHANGES] if weight(at)[1]]
    return [exchanges[at] for at in sorted(chosen)]


def _exchange(exchange: Turn, goal: Event | None) -> str:
    """What the user said, apart from the `goal`, and how the agent's answer began, or how far it got."""
    first = exchange.events[0]
    said = [event for event in exchange.events if event.is_request and event != goal and not is_go_ahead(event)]
    asked = "".join(f"“{excerpt(event.text, 200)}” " for event in (*said[:1], *said[1:][-1:]))
    lead = f"{clock.short(first.time)[11:]} {asked and asked + '→'}"
    if exchange.reply:
        return cite(f"{lead} {_gist(exchange.reply)}", exchange.reply.id)
    if exchange.steps and exchange.steps[-1].outcome == "refused":  # What it had said was only an intention.
        return cite(f"{lead} ({_progress(exchange)}. The user refused the last.)", first.id)
    remark = next((reply for reply in reversed(exchange.replies) if len(reply.text) > 120), None)
    meanwhile = f" One remark on the way: {_gist(remark)}" if remark else ""
    return cite(f"{lead} ({_progress(exchange)}.){meanwhile}", (remark or first).id)


def _progress(turn: Turn) -> str:
    files = ", ".join(code(path.rpartition("/")[2]) for path in changed_files(turn.steps)[:4])
    return count(len(turn.steps), "step") + (f" that edited {files}" if files else "")


def _gist(reply: Event) -> str:
    """The start of a reply, without its small talk."""
    return clip_prose(short_paths(re.sub(wording.SMALL_TALK, "", prose(reply.text))), _GIST_BYTES)


def _dropped(session: Session) -> Iterator[tuple[str, Event]]:
    """What the agent says, in so many words, that it tried and gave up."""
    for event in (event for event in session.work if event.is_reply and event.action != "plan"):
        found = sentences(event.text) if re.search(wording.TRIED_IN_VAIN, event.text) else []
        for at, sentence in enumerate(found):
            if re.search(wording.TRIED_IN_VAIN, sentence):
                is_explained = re.search(wording.REASON, sentence.lower()) or len(sentence) > 120
                yield " ".join(found[at : at + (1 if is_explained else 2)]), event
                break


def _open(session: Session) -> list[str]:
    """Where the record stops, if that is not at a reply that closes the matter. What came of it, it cannot say."""
    lines = []
    for turn in session.asked[-1:]:
        if turn.reply is None:
            asked = excerpt(turn.asked_for, 300)
            lines.append(cite(f"The record stops after {_progress(turn)}, on: “{asked}”", turn.events[0].id))
        elif turn.question:
            lines.append(cite(f"The agent's last words ask: “{clip(turn.question, 500)}”", turn.reply.id))
        ran = [step for step in turn.steps if step.call.action == "shell"]
        for failure in [failure for failure in session.still_failing if failure.step == ran[-1]]:
            command = code(clip(failure.step.command, 80))
            lines.append(
                cite(f"{command} was still failing at the end: {clip(failure.step.error, 160)}", failure.result.id)
            )
    if todos := session.todo_list:
        lines += [cite(f"Not ticked off: {todo}", todos.id) for todo in session.todos[:15]]
    return lines


def _most_edited(session: Session) -> list[str]:
    """The project's files that it edited, without those that a command then deleted or put back."""
    last_edits = {path: step.at for step in session.steps if step.is_edit for path in step.files}
    ran = (step for step in session.steps if step.call.action == "shell" and step.outcome == "worked")
    gone = {path for step in ran for path in shell.discarded(step.command) if last_edits.get(path, step.at) < step.at}
    inside = [path for path in session.most_edited if not path.startswith("/") and path not in gone]
    listed = ", ".join(map(code, inside[:20]))
    return [listed + (f" and {len(inside) - 20} more" if len(inside) > 20 else "")] if listed else []
