"""The page of one session. Every claim ends in the id of the event that it rests on, for `aimem show`."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from aimem import clock, lessons, shell
from aimem.events import SHORT_ID, Event, Json
from aimem.learning.findings import Finding
from aimem.text import clip, count, flat, relative, sentences, short_paths

SUMMARY = "## Summary, by"
_TYPES = (
    (
        "bugfix",
        r"\b(?:fix\w*|bugs?|crash\w*|broken?|explod\w+|doesn't|not working|wrong|incorrect\w*|regress\w+|violat\w+"
        r"|(?:issue|problem|cause) (?:was|is)|corrig\w+|consert\w+)\b|修复|报错",
    ),
    (
        "refactor",
        r"\b(?:refactor\w*|renam\w+|mov(?:e|ed)|extract\w*|clean\w*|port(?:ed)?|remov\w+|simplif\w+|refator\w+)\b|重构",
    ),
)
_GO_AHEAD = (
    r"(?i)(?:\W*(?:(?:y|yes|yeah|yep|ok|okay|sure|please|continue|proceed|go(?: on| ahead)?|carry on|keep going"
    r"|do (?:it|that)(?: all)?|try again|sim|pode|continua|segue)\b|继续|好的|可以))+\W*"
)
_FILLER = r"(?i)\b(?:let me|let's|summar\w+)\b|^(?:everything|it builds|the build|all tests)\b"


def summary_in(body: str) -> str:
    """The section that a model added, which stays when the rest is made again."""
    found = re.search(rf"(?m)^{SUMMARY} .*(?:\n- .*)*", body)
    return found[0] if found else ""


def with_summary(body: str, summary: str) -> str:
    lead, _, rest = (body.replace(f"\n\n{old}", "") if (old := summary_in(body)) else body).partition("\n\n")
    return "\n\n".join(filter(None, (lead, summary, rest)))


def is_real(events: Sequence[Event]) -> bool:
    """Not an empty session, nor a greeting."""
    asked = sum(len(event.text.encode()) for event in events if event.is_request)
    worked = any(event.kind == "tool_call" for event in events)
    answered = any(event.is_reply for event in events)
    return (asked > 0 and worked) or (asked >= 20 and answered)


def goal(events: Sequence[Event]) -> Event:
    requests = [event for event in events if event.is_request]
    return next((event for event in requests if shell.is_substantial(event)), requests[0])


def cite(text: str, evidence: str) -> str:
    """Stored text must not turn into a link or an image where the page is rendered."""
    return f"{flat(text).replace('[[', '[ [').replace('](', '] (')} `{evidence[:SHORT_ID]}`"


def render(
    events: Sequence[Event], found: Sequence[Finding], links: Sequence[str], root: str, *, active: bool
) -> tuple[Json, str]:
    first = events[0]
    last = events[-1]
    request = goal(events)
    todos = shell.open_todos(events)
    unanswered = shell.unanswered(events)
    failing = [
        failure
        for failure in shell.failures(events, root)
        if not failure.passed and shell.error_line(failure.result.text)
    ]
    in_last_turn = max(event.time for event in events if event.is_request)
    unresolved = [failure for failure in failing if failure.result.time >= in_last_turn]
    status = "paused" if todos or unanswered or unresolved else "done"
    if active:
        status = "active"
    todo_list = next((event for event in reversed(events) if event.action == "todo"), last)
    changed = shell.changed_files(events, root)
    sections = {
        "Request": [cite(clip(flat(request.text), 600), request.id)],
        "Investigated": _investigated(events, changed, root),
        "Learned": _learned(events, found),
        "Completed": _completed(events, root),
        "Failed attempts": _failed(events, failing[-4:], root),
        "Open": [
            *(cite(f"Unanswered: {clip(flat(event.text), 300)}", event.id) for event in unanswered[:1]),
            *(
                cite(f"`{clip(failure.command, 80)}` was still failing at the end", failure.result.id)
                for failure in unresolved[-3:]
            ),
            *(cite(f"[ ] {todo}", todo_list.id) for todo in todos[:15]),
        ],
        "Files changed": _most_edited(events, changed, root),
        "See also": [f"[[{path[:-3]}]]" for path in links],
        "Log": _log(events),
    }
    span = f"{clock.short(first.time)} to {clock.short(last.time)}"
    lines = [f"{last.harness}, {span}. **{status.capitalize()}.** `aimem show ID` prints the event behind each line."]
    lines += [
        f"\n## {title}\n" + "\n".join(f"- {item}" for item in items) for title, items in sections.items() if items
    ]
    title = clip(flat(next(iter(sentences(request.text)), request.text)), 80)
    fields = {"title": title, "status": status, "session_id": last.session, "agent": last.harness, "tier": "episodic"}
    return fields, "\n".join(lines)


def _most_edited(events: Sequence[Event], changed: Sequence[str], root: str) -> list[str]:
    edits = Counter(relative(path, root) for event in events if event.action == "edit" for path in event.files)
    listed = ", ".join(f"`{flat(path)}`" for path in sorted(changed, key=lambda path: -edits[path])[:40])
    return [listed] if listed else []


def _failed(events: Sequence[Event], failing: Sequence[shell.Failure], root: str) -> list[str]:
    lines = [cite(clip(lesson.text, 300), lesson.event.id) for lesson in _best(events, 5, abandoned=True)]
    for failure in failing:
        error = clip(relative(shell.error_line(failure.result.text), root), 160)
        lines.append(cite(f"`{clip(failure.command, 80)}`: {error}", failure.result.id))
    return lines


def _best(events: Sequence[Event], most: int, *, abandoned: bool) -> list[lessons.Lesson]:
    found = [lesson for lesson in lessons.find(events) if lessons.is_abandonment(lesson.text) == abandoned]
    return sorted(sorted(found, key=lambda lesson: -lesson.score)[:most], key=lambda lesson: lesson.event.time)


def _investigated(events: Sequence[Event], changed: Sequence[str], root: str) -> list[str]:
    read = {relative(path, root): event for event in reversed(events) if event.action == "read" for path in event.files}
    only_read = [
        cite(f"`{path}`", event.id)
        for path, event in reversed(read.items())
        if path not in changed and not path.endswith(".png")
    ]
    return only_read[:8]


def _learned(events: Sequence[Event], found: Sequence[Finding]) -> list[str]:
    wording: dict[str, Callable[[Finding], str]] = {
        "decision": lambda f: f"**decision** {f.text}, {f.detail[0]}",
        "gotcha": lambda f: f"**bugfix** {clip(f.text, 160)}: {f.detail[1]}",
        "strong": lambda f: f"**rule** {f.text}",
        "correction": lambda f: f"**rule** {f.text}",
    }
    lines = [cite(wording[finding.kind](finding), finding.evidence) for finding in found if finding.kind in wording]
    told = {finding.evidence for finding in found}
    discoveries = [lesson for lesson in _best(events, 5, abandoned=False) if lesson.event.id[:SHORT_ID] not in told]
    return [*lines[:12], *(cite(f"**discovery** {clip(lesson.text, 300)}", lesson.event.id) for lesson in discoveries)]


def _turns(events: Sequence[Event]) -> list[Sequence[Event]]:
    """The work after a bare "continue" belongs to the request before it."""
    starts = [at for at, event in enumerate(events) if event.is_request]
    turns: list[list[Event]] = []
    for start, end in zip(starts, [*starts[1:], len(events)], strict=True):
        turn = events[start:end]
        goes_on = len(turn[0].text) < 40 and re.fullmatch(_GO_AHEAD, turn[0].text)
        if turns and goes_on and any(event.kind == "tool_call" for event in turn):
            turns[-1] += turn
        else:
            turns.append(list(turn))
    return list(turns)


def _largest(
    turns: Sequence[Sequence[Event]], most: int, size: Callable[[Sequence[Event]], int]
) -> list[Sequence[Event]]:
    return [turns[at] for at in sorted(sorted(range(len(turns)), key=lambda at: -size(turns[at]))[:most])]


def _asked(turn: Sequence[Event], limit: int) -> str:
    return clip(short_paths(flat(turn[0].text[:2000])), limit)


def _completed(events: Sequence[Event], root: str) -> list[str]:
    """The turns that changed the most and ended in a reply: what was asked, and the agent's closing words."""
    turns = _turns(events)
    done = [turn for turn in turns if turn[-1].is_reply and (len(turns) <= 3 or shell.changed_files(turn, root))]
    lines = []
    for turn in _largest(
        done, 10, lambda turn: 3 * len(shell.changed_files(turn, root)) + sum(e.action == "edit" for e in turn)
    ):
        said = [s for s in sentences(turn[-1].text) if len(s) > 15 and s[-1] not in "?？" and not re.search(_FILLER, s)]
        text = re.sub(r"([:.]);", r"\1", "; ".join(said[:3]) or turn[-1].text).rstrip(":")
        words = f"{turn[0].text[:300]} {text}".lower()
        kind = next((name for name, cue in _TYPES if re.search(cue, words)), "feature")
        asked = f"“{_asked(turn, 90)}” " if len(turns) > 1 and len(turn[0].text) > 20 else ""
        lines.append(
            cite(
                f"**{kind if shell.changed_files(turn, root) else 'discovery'}** {asked}{clip(flat(text), 200)}",
                turn[-1].id,
            )
        )
    return lines


def _log(events: Sequence[Event]) -> list[str]:
    """The requests that led to the most work."""
    turns = _turns(events)
    return [
        cite(f"{clock.short(turn[0].time)[11:]} {_asked(turn, 100)} ({count(len(turn) - 1, 'event')})", turn[0].id)
        for turn in _largest(turns, 10, len)
    ]
