"""Events as the reader shows them: talk as Markdown, a call with its result, an edit as a diff."""

import difflib
import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence

from aimem import edits, transcript
from aimem.briefing import steps
from aimem.events import Event, Json
from aimem.serve import markdown
from aimem.session import Session, Step, fold
from aimem.text import relative, short_paths

_QUESTION_TOOLS = ("askuserquestion", "request_user_input", "question", "ask_user", "ask")
_CONTEXT_LINES = 3
_GAP = "⋯"  # Stands for unchanged lines that are left out.


def of(events: Sequence[Event], roots: Sequence[str], undone: Container[str]) -> list[Json]:
    """An item for each event but the results, which go with their calls. Each lists the `ids` that it shows."""
    session = fold(events, _root(events, roots), undone=undone)
    by_call = _steps(session)
    shown = {step.result.id for step in by_call.values() if step.result and not _stands_alone(step.result)}
    began = {(step.call.session, step.call.call): step for step in reversed(by_call.values())}
    found = []
    for event in [event for event in session.events if event.id not in shown and event.note != "rewind"]:
        item = {name: getattr(event, name) for name in ("id", "kind", "call", "time", "harness", "session", "undone")}
        item |= {"ids": [event.id], "label": transcript.label(event)}
        if step := by_call.get(event.id):
            item["ids"] += [step.result.id] if step.result and step.result.id in shown else []
        elif event.call and event.via != "answer" and (earlier := began.get((event.session, event.call))):
            item["about"] = steps.name(earlier)
        found.append(item | _content(event, step, session))
    return found


def _steps(session: Session) -> dict[str, Step]:
    """Each call by its id, with the first result after it. A command that is looked in on has many of both."""
    found, waiting = dict[str, Step](), dict[tuple[str, str], str]()
    for event in session.events:
        if event.kind == "tool_call":
            found[event.id], waiting[event.session, event.call] = Step(event, None, 0, session.root), event.id
        elif event.kind == "tool_result" and event.call and (id_ := waiting.pop((event.session, event.call), None)):
            found[id_] = found[id_]._replace(result=event)
    return found


def _root(events: Sequence[Event], roots: Sequence[str]) -> str:
    """The checkout or worktree that most of the events' files are in."""
    inner_first = sorted(roots, key=len, reverse=True)
    paths = (path for event in events for path in event.files)
    homes = Counter(next((root for root in inner_first if path.startswith(f"{root}/")), "") for path in paths)
    return max(roots, key=homes.__getitem__, default="")


def _stands_alone(result: Event) -> bool:
    return result.is_report or result.action == "plan"


def _content(event: Event, step: Step | None, session: Session) -> Json:
    if event.action == "plan" and event.text.strip():
        states = {plan.event.text.strip(): plan.state for plan in session.plans}
        return {"type": "plan", "state": states.get(event.text.strip(), "proposed"), "html": markdown.talk(event.text)}
    if step and event.tool.lower() in _QUESTION_TOOLS and (asked := _questions(event.text)):
        return {"type": "question", "questions": asked, "outcome": step.outcome}
    if step:
        return _step(step)
    if event.via == "answer":  # Each question is quoted, and its answer is on the next line.
        return {"type": "answer", "html": markdown.talk(re.sub(r"(?m)^(>.*\n)(?!>)", r"\1\n", event.text))}
    if event.is_request:
        return {"type": "refusal" if event.via == "refusal" else "request", "html": markdown.typed(event.text)}
    if event.is_talk:
        kind = "report" if event.is_report else "summary" if event.kind == "compaction" else "reply"
        return {"type": kind, "html": markdown.talk(event.text)}
    if event.kind == "tool_result":  # Its call is further up, as for a command that ran in the background.
        outcome = Step(event, event, 0, "").outcome
        return {"type": "step", "name": "Later output", "outcome": outcome, "output": event.text}
    return {"type": "note", "text": event.text, "failed": event.failed}


def _step(step: Step) -> Json:
    call, result = step.call, step.result
    item: Json = {"type": "step", "name": _name(step), "outcome": step.outcome, "by": call.role}
    item |= {"output": result.text} if result and not _stands_alone(result) else {}
    diffs = [
        (short_paths(relative(path, step.root)), [*_diff(call, path)])
        for path in call.files
        if call.action in ("edit", "")
    ]
    if any(lines for _, lines in diffs):
        return item | {"type": "edit", "diffs": [{"path": path, "lines": lines} for path, lines in diffs]}
    return item | {"input": call.text}


def _name(step: Step) -> str:
    """A call on one line. Of several named arguments, the first that is a text says enough."""
    first = re.match(r"(?:[\w.]+: (?:True|False|\d+)\n)*[\w.]+: (.+)\n(?=[\w.]+: )", step.call.text)
    return steps.name(
        step._replace(call=step.call._replace(text=first[1])) if first and not step.call.action else step, 140
    )


def _diff(call: Event, path: str) -> Iterator[str]:
    """The lines of a diff, each behind its sign."""
    old, new = edits.sides(call, path, _GAP)
    hunks = difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT_LINES)
    for number, hunk in enumerate(hunks):
        yield from [f" {_GAP}"] * bool(number)
        for change, old_start, old_end, new_start, new_end in hunk:
            yield from (("-" if change != "equal" else " ") + line for line in old[old_start:old_end])
            yield from (f"+{line}" for line in new[new_start:new_end] if change != "equal")


def _questions(text: str) -> list[Json]:
    """The questions and their options, from a call's arguments as `name: value` lines."""
    asked: list[Json] = []
    parts = re.split(r"(?m)^((?:questions?|options)(?:\.\w+)*): ", text)[1:]
    for name, value in zip(parts[::2], map(str.strip, parts[1::2]), strict=True):
        if name.rpartition(".")[2] == "question":
            asked.append({"text": value, "options": []})
        elif asked and name.endswith(("options.label", "options")):
            asked[-1]["options"].append([value, ""])
        elif asked and asked[-1]["options"] and name.endswith("options.description"):
            asked[-1]["options"][-1][1] = value
    return asked
