"""The page of one session. Every claim ends in the id of the event that it rests on, for `aimem show`."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from aimem import clock, lessons, wording
from aimem.events import SHORT_ID
from aimem.learning.findings import Finding
from aimem.session import Session, Status, Turn, changed_files
from aimem.text import clip, count, flat, sentences, short_paths

SUMMARY = "## Summary, by"


def summary_in(body: str) -> str:
    """The section that a model added, which stays when the rest is made again."""
    found = re.search(rf"(?m)^{SUMMARY} .*(?:\n- .*)*", body)
    return found[0] if found else ""


def with_summary(body: str, summary: str) -> str:
    lead, _, rest = (body.replace(f"\n\n{old}", "") if (old := summary_in(body)) else body).partition("\n\n")
    return "\n\n".join(filter(None, (lead, summary, rest)))


def cite(text: str, evidence: str) -> str:
    """A line that ends in its evidence. The text cannot turn into a link or an image when rendered."""
    return f"{flat(text).replace('[[', '[ [').replace('](', '] (')} `{evidence[:SHORT_ID]}`"


def render(session: Session, own: Session, found: Sequence[Finding], links: Sequence[str], status: Status) -> str:
    """The page's body. A fork's goal and what is open are the whole session's; the work is only its `own`."""
    goal, reply, todos = session.goal, session.last_reply, session.todo_list
    sections = {
        "Request": [cite(clip(flat(goal.text), 600), goal.id)] if goal else [],
        "Investigated": _investigated(own),
        "Learned": _learned(own, found),
        "Completed": _completed(own),
        "Failed attempts": _failed(own),
        "Open": [
            *(cite(text, event.id) for text, event in session.loose_ends),
            *(cite(f"[ ] {todo}", todos.id) for todo in session.todos[:15] if todos),
        ],
        "Last reply": [cite(clip(flat(reply.text), 300), reply.id)] if reply else [],
        "Files changed": _most_edited(own),
        "See also": [f"[[{path[:-3]}]]" for path in links],
        "Log": _log(own),
    }
    first, last = own.work[0], own.work[-1]
    span = f"{clock.short(first.time)} to {clock.short(last.time)}"
    lines = [f"{last.harness}, {span}. **{status.capitalize()}.** `aimem show ID` prints the event behind each line."]
    lines += [
        f"\n## {title}\n" + "\n".join(f"- {item}" for item in items) for title, items in sections.items() if items
    ]
    return "\n".join(lines)


def _most_edited(session: Session) -> list[str]:
    edits = Counter(path for step in session.steps if step.is_edit for path in step.files)
    listed = ", ".join(f"`{flat(path)}`" for path in sorted(session.changed_files, key=lambda path: -edits[path])[:40])
    return [listed] if listed else []


def _failed(session: Session) -> list[str]:
    lines = [cite(clip(lesson.text, 300), lesson.event.id) for lesson in _best(session, 5, abandoned=True)]
    failing = [failure for failure in session.failures if not failure.passed_later and failure.step.error]
    return lines + [cite(f"`{clip(f.step.command, 80)}`: {clip(f.step.error, 160)}", f.result.id) for f in failing[-4:]]


def _best(session: Session, most: int, *, abandoned: bool) -> list[lessons.Lesson]:
    found = [lesson for lesson in lessons.find(session.work) if lessons.is_abandonment(lesson.text) == abandoned]
    return sorted(sorted(found, key=lambda lesson: -lesson.score)[:most], key=lambda lesson: lesson.event.time)


def _investigated(session: Session) -> list[str]:
    read = {path: step.call for step in reversed(session.steps) if step.call.action == "read" for path in step.files}
    only_read = [path for path in reversed(read) if path not in session.changed_files and not path.endswith(".png")]
    return [cite(f"`{path}`", read[path].id) for path in only_read[:8]]


def _learned(session: Session, found: Sequence[Finding]) -> list[str]:
    phrasing: dict[str, Callable[[Finding], str]] = {
        "decision": lambda f: f"**decision** {f.text}, {f.detail[0]}",
        "gotcha": lambda f: f"**bugfix** {clip(f.text, 160)}: {f.detail[1]}",
        "strong": lambda f: f"**rule** {f.text}",
        "correction": lambda f: f"**rule** {f.text}",
    }
    lines = [cite(phrasing[finding.kind](finding), finding.evidence) for finding in found if finding.kind in phrasing]
    told = {finding.evidence for finding in found}
    discoveries = [lesson for lesson in _best(session, 5, abandoned=False) if lesson.event.id[:SHORT_ID] not in told]
    return [*lines[:12], *(cite(f"**discovery** {clip(lesson.text, 300)}", lesson.event.id) for lesson in discoveries)]


def _largest(turns: Sequence[Turn], most: int, size: Callable[[Turn], int]) -> list[Turn]:
    return [turns[at] for at in sorted(sorted(range(len(turns)), key=lambda at: -size(turns[at]))[:most])]


def _asked(turn: Turn, limit: int) -> str:
    return clip(short_paths(flat(turn.asked_for[:2000])), limit)


def _completed(session: Session) -> list[str]:
    """The tasks that changed the most and ended in a reply: what was asked, and the agent's closing words."""

    def size(task: Turn) -> int:
        return 3 * len(changed_files(task.steps)) + sum(step.call.action == "edit" for step in task.steps)

    tasks, lines = session.tasks, []
    done = [task for task in tasks if task.reply and (len(tasks) <= 3 or changed_files(task.steps))]
    for task in _largest(done, 10, size):
        request, reply = task.events[0], task.replies[-1]
        said = [s for s in sentences(reply.text) if len(s) > 15 and s[-1] not in "?？"]
        said = [sentence for sentence in said if not re.search(wording.SMALL_TALK, sentence)]
        text = re.sub(r"([:.]);", r"\1", "; ".join(said[:3]) or reply.text).rstrip(":")
        words = f"{request.text[:300]} {text}".lower()
        kind = next((name for name, cue in wording.KINDS_OF_WORK if re.search(cue, words)), "feature")
        kind = kind if changed_files(task.steps) else "discovery"
        asked = f"“{_asked(task, 90)}” " if len(tasks) > 1 and len(request.text) > 20 else ""
        lines.append(cite(f"**{kind}** {asked}{clip(flat(text), 200)}", reply.id))
    return lines


def _log(session: Session) -> list[str]:
    """The requests that led to the most work."""
    lines = []
    for task in _largest(session.tasks, 10, lambda task: len(task.events)):
        request, events = task.events[0], count(len(task.events) - 1, "event")
        lines.append(cite(f"{clock.short(request.time)[11:]} {_asked(task, 100)} ({events})", request.id))
    return lines
