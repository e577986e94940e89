"""What the agent meant to do: its plans, with what the user made of each, and its to-dos. Part of `session`'s fold."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from aimem.events import Event
from aimem.text import prose

_ITEM = r"(?m)^ *(?:[-*] )?\[([ ~x-])\] (.+)"
_STATES: dict[str, Literal["open", "begun", "done"]] = {" ": "open", "~": "begun", "x": "done"}


class Plan(NamedTuple):
    event: Event  # Its text is the plan.
    state: Literal["proposed", "approved", "rejected"]

    @property
    def title(self) -> str:
        return re.sub(
            r"(?i)^[#\s]*(?:(?:implementation )?plan\b[:\s—-]+(?=[\w`]))?", "", self.event.text.strip().split("\n")[0]
        )

    @property
    def sections(self) -> list[tuple[str, str]]:
        """Each heading with its text as `prose`. What comes before the second has no heading."""
        text = re.sub(
            r"(?ms)^[ \t]*```.*?^[ \t]*```", lambda code: code[0].replace("\n#", "\n #"), self.event.text[:40_000]
        )
        start, *parts = re.split(r"(?m)^#+ +(.*)", re.sub(r"\A\s*#.*", "", text))
        return [(title, prose(body)) for title, body in zip(["", *parts[::2]], [start, *parts[1::2]], strict=True)]


class Todo(NamedTuple):
    text: str
    state: Literal["open", "begun", "done"]


def plans(work: Sequence[Event]) -> list[Plan]:
    """Every plan, in order. One that is handed on to a fresh session counts once."""
    found: list[Plan] = []
    for event in work:
        if event.action == "plan" and event.text.strip():
            found = [plan for plan in found if plan.event.text.strip() != event.text.strip()]
            found.append(Plan(event, "approved" if event.note == "approved" else "proposed"))
        elif found and event.note == "approved":
            found[-1] = found[-1]._replace(state="approved")
        elif found and event.note == "refused" and found[-1].state == "proposed":
            proposal = found[-1].event  # One that was written to a file is proposed by a later call.
            if event.call == proposal.call or proposal.kind == "tool_result":
                found[-1] = Plan(proposal, "rejected")
    return found


def has_todos(event: Event) -> bool:
    has_checkbox = event.is_reply and "] " in event.text and re.search(r"(?m)^ *[-*] \[[ x]\] ", event.text)
    return event.action in ("todo", "task") or bool(has_checkbox and event.action != "plan")


def latest_list(work: Sequence[Event]) -> Event | None:
    """The last change to the agent's to-do list, or failing that its latest reply with checkboxes."""
    lists = [event for event in work if has_todos(event)]
    return next(reversed([event for event in lists if event.action] or lists), None)


def todos(work: Sequence[Event], latest: Event) -> list[Todo]:
    """The list as it stands after `latest`. Where items are changed one by one, each starts with its number."""
    items = re.findall(_ITEM, latest.text)
    if latest.action == "task":
        numbered: dict[str, tuple[str, str]] = {}
        results = {event.call: event for event in work if event.kind == "tool_result" and event.action != "task"}
        for event in (event for event in work if event.action == "task" and event.source == latest.source):
            result = results.get(event.call)
            for mark, text in re.findall(_ITEM, event.text)[:1]:
                number, _, subject = text.partition(" ")
                if result and result.failed and number in numbered:  # The harness has dropped the list.
                    numbered = {}
                elif not (result and (result.failed or result.note)):
                    numbered[number] = (mark, text if subject else numbered.get(number, ("", text))[1])
        items = list(numbered.values())
    return [Todo(text, _STATES[mark]) for mark, text in items if mark in _STATES]
