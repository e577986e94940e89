"""Where a session shows a rule: in the user's own words, and in what the agent noted for its later self."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from aimem import edits, wording
from aimem.events import SHORT_ID, Event
from aimem.learning import own_words, rule_signals, rules
from aimem.learning.rules import Proposed
from aimem.session import Session, Step
from aimem.text import flat, plain
from aimem.wiki.page import NOTED, TYPED, parse

_INSTRUCTIONS = (
    r"(?:^|/)(?:(?:AGENTS|CLAUDE|GEMINI|QWEN|CRUSH|copilot-instructions)(?:\.local|\.override)?\.md|\.cursorrules)$"
)
_OWN_MEMORY = r"/\.\w+/(?:.*/)?memor(?:y|ies)/[^/]+\.md$"
_MOST_NOTED = 3  # From one turn.


class Found(NamedTuple):
    rule: Proposed
    is_plain: bool = False  # So plain that it is kept at once.


def typed_in(session: Session) -> list[tuple[Event, str]]:
    """Each message of the user's, with the part of it that they typed."""
    offered = {step.call.call: step.call.text for step in session.steps}
    return [(request, own_words.typed(request, offered.get(request.call, ""))) for request in session.requests]


def in_message(request: Event, typed: str) -> list[Found]:
    found = []
    for signal in rule_signals.find(typed, interrupts=not request.opens_turn):
        category = "feedback" if signal.kind == "correction" else rules.category_of(signal.text)
        origin = f"{TYPED} {request.harness}"
        found.append(
            Found(Proposed(signal.text, category, origin, request.time, [request.id[:SHORT_ID]]), signal.is_plain)
        )
    return found


def find(session: Session) -> list[Found]:
    """Every rule that the session shows. Where the user has said it, the agent's note of it adds nothing."""
    said = {request.id: in_message(request, typed) for request, typed in typed_in(session)}
    found = [one for listed in said.values() for one in listed]
    for turn in session.asked:
        if turn.events[0].via != "script" and not any(said.get(event.id) for event in turn.events):
            found += [Found(rule) for step in turn.steps for rule in _noted(step)][:_MOST_NOTED]
    return found


def _noted(step: Step) -> Iterator[Proposed]:
    for place, text in _notes(step) if step.outcome == "worked" else ():
        text = flat(re.sub(r"^\s*(?:[-*+]|\d+\.)\s+|\*\*", "", text))
        if 10 <= len(text) <= rule_signals.MAX_CHARS and not text.endswith(":") and not own_words.is_personal(text):
            origin = f"{NOTED} {place} by {step.call.harness}"
            yield Proposed(text, rules.category_of(text), origin, step.call.time, [step.call.id[:SHORT_ID]])


def _notes(step: Step) -> Iterator[tuple[str, str]]:
    """What the step writes down as a way to work, each with where."""
    if step.call.tool == "save_memory":
        yield "its memory", step.call.text.removeprefix("fact: ").partition("\n")[0]
    for path in step.call.files if step.is_edit else ():
        if re.search(_OWN_MEMORY, path):
            note = parse(path, "\n".join(edits.change(step.call, path).added) + "\n")
            lines = [line for line in note.body.splitlines() if not re.match(r"#|\s*[-*] \[.*\]\(", line)]
            is_about_the_user = re.search(r"type: *(?:feedback|user)\b", note.block)
            yield from (
                ("its memory", line) for line in (lines[:1] if is_about_the_user else filter(_instructs, lines))
            )
        elif re.search(_INSTRUCTIONS, path):
            lines = edits.change(step.call, path).added
            yield from ((path.rpartition("/")[2], line) for line in lines if _instructs(line))


def _instructs(line: str) -> bool:
    return bool(re.search(wording.INSTRUCTS, plain(line[:400]))) and not line.lstrip().startswith(("#", "//"))
