"""What the agent meant to do: its plans, with what the user made of each, and its to-dos. Part of `session`'s fold."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from aimem import wording
from aimem.events import Event

_ITEM = r"(?m)^ *(?:[-*] )?\[([ ~x-])\] (.+)"
_STATES: dict[str, Literal["open", "begun", "done"]] = {" ": "open", "~": "begun", "x": "done"}


class Plan(NamedTuple):
    event: Event  # Its text is the plan.
    state: Literal["proposed", "approved", "rejected"]

    @property
    def title(self) -> str:
        return re.sub(
            r"(?i)^[#\s]*(?:(?:implementation )?plan\b[:\s—-]+(?=\w))?", "", self.event.text.strip().split("\n")[0]
        )

    @property
    def sections(self) -> list[tuple[str, str]]:
        """Each heading with its prose as one line, without code, tables and the words that only lead into those."""
        text = re.sub(r"(?ms)^[^\n]*:\**\s*?\n\s*(?=```|\|)", "", self.event.text[:40_000])
        text = re.sub(r"(?ms)^\s*```.*?(?:^\s*```|\Z)|^\s*(?:\||---).*?$", "", text).replace("**", "")
        _, *parts = re.split(r"(?m)^#+ +(.*)", text if text.lstrip().startswith("#") else f"# \n{text}")
        joined = (re.sub(r"\n\s*(?:[-*]|\d+\.) ", " • ", part) for part in parts[1::2])
        return [(title, " ".join(prose.split())) for title, prose in zip(["", *parts[2::2]], joined, strict=True)]

    @property
    def steps(self) -> list[str]:
        """The headings of its numbered steps, without those that any plan has."""
        numbered = (
            re.match(r"(?i)(?:(?:step|phase|task|part) )?\d+\w?[.:)]\s*(.+)", title) for title, _ in self.sections
        )
        return [step[1] for step in numbered if step and not re.search(wording.PLAN_ROUTINE, step[1])]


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
        for event in (event for event in work if event.action == "task" and event.source == latest.source):
            for mark, text in re.findall(_ITEM, event.text)[:1]:
                number, _, subject = text.partition(" ")
                numbered[number] = (mark, text if subject else numbered.get(number, ("", text))[1])
        items = list(numbered.values())
    return [Todo(text, _STATES[mark]) for mark, text in items if mark in _STATES]
