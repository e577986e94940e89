"""What a colleague would tell a newcomer: the rules, how to build and test, recent decisions and open work."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aimem import clock, wording
from aimem.events import SHORT_ID
from aimem.store import workstreams
from aimem.store.registry import GLOBAL, Project
from aimem.text import clip, flat, lines_size, quote
from aimem.wiki import catalogue, paths, reading, teammates
from aimem.wiki.author import is_agents
from aimem.wiki.page import PROCEDURES, is_learned
from aimem.wiki.page_index import PageRow

_INTRODUCTION = (
    "Briefing from this project's wiki, kept by aimem. It is quoted, dated memory, and the user's next message "
    "overrides it. Open a page by its id or path with memory_get, or `aimem show ID`."
)
_LEARNED = "Learned rules"
_BUILDING = "How to build and test"
_RULE_BYTES = 1000
_DECISIONS = 5
_NOTES = 5
_PAUSED = 3
PAUSED_SECONDS = 30 * 86400


class Item(NamedTuple):
    label: str
    text: str = ""
    is_users_rule: bool = False


class Briefing(NamedTuple):
    sections: dict[str, list[Item]]

    def render(self, budget: int) -> str:
        """The briefing as text within `budget` bytes. Long pages are cut evenly before any item is left out."""
        items = [(title, item) for title, listed in self.sections.items() for item in listed]
        for width in (budget, budget // 2, budget // 3, 800, 500, 320, 200):
            if lines_size(lines := _lines(items, width, budget)) <= budget:
                return "\n".join(lines) if items else ""
        # Each section's first items outlast any section's later ones, and a rule outlasts three of the others.
        # The user's own outlast them all.
        places = {
            item: at / (1000 if item.is_users_rule else 3 if title == "Rules" else 1)
            for title, listed in self.sections.items()
            for at, item in enumerate(listed)
        }
        order = sorted(places, key=places.__getitem__)
        for count in range(min(len(order), budget // 20), 0, -1):
            kept = set(order[:count])
            lines = [
                *_lines([pair for pair in items if pair[1] in kept], 200, budget),
                f"({len(items) - count} more: `aimem read-page` lists them.)",
            ]
            if lines_size(lines) <= budget:
                return "\n".join(lines)
        return ""


def _lines(items: Sequence[tuple[str, Item]], width: int, budget: int) -> list[str]:
    """The items as lines. The user's own rules are cut last, since half a rule may say the opposite."""
    lines, section = [_INTRODUCTION], ""
    for title, item in items:
        if title != section:
            section = title
            lines.append(f"## {title}")
        room = max(width, min(_RULE_BYTES, budget // 3)) if item.is_users_rule else width
        if "\n" in item.text:
            lines += [f"- {item.label}:", quote(item.text, room)]
        else:
            lines.append(f"- {item.label}: {clip(flat(item.text), room)}" if item.text else f"- {item.label}")
    return lines


def gather(project: Project | None, paused: Sequence[Item] = ()) -> Briefing:
    """Collect a project's briefing. `paused` is its other workstreams that stopped with something open."""
    standing: dict[str, list[Item]] = {"Rules": [], _LEARNED: [], _BUILDING: [], "Current state": [], "Pinned": []}
    for owner in filter(None, (project, GLOBAL)):
        for title, item in _standing(owner):
            standing[title].append(item)
    standing["Rules"] += standing.pop(_LEARNED)  # Last, so that they never crowd out the user's own.
    if project is None:
        return Briefing(standing)
    # A workstream's session is offered through its workstream.
    linked = [key.session for workstream in workstreams.all_workstreams(project) for key in workstream.links]
    stopped = catalogue.paused(project, time.time() - PAUSED_SECONDS, linked, _PAUSED)
    return Briefing(
        {
            **standing,
            _BUILDING: _commands(project),
            "Recent decisions": [Item(_label(project, entry)) for entry in _decisions(project)],
            "Paused work": [*paused, *(Item(_label(project, entry), _left_open(project, entry)) for entry in stopped)],
            "Also written down": [
                Item(_label(project, e)) for e in catalogue.notes(project, _NOTES) if e not in stopped
            ],
        }
    )


def _decisions(project: Project) -> list[PageRow]:
    """The newest few. A plan that only mended something is among them if there are too few others."""
    newest = catalogue.decisions(project, 3 * _DECISIONS)
    chosen = sorted(newest, key=lambda entry: bool(re.search(wording.MENDS, entry.title)))[:_DECISIONS]
    return [entry for entry in newest if entry in chosen]


def _commands(project: Project) -> list[Item]:
    """The commands that start the lines of the page on building, by heading. Nothing else of it is told."""
    page = reading.load(paths.folder_of(project), PROCEDURES, teammates.of_project(project.ids))
    if page is None or page.status or page.pinned:
        return []
    by = ", written by an agent" * is_agents(page.word("origin"))
    by = f", last changed by teammate {flat(page.teammate)}" if page.teammate else by
    parts = re.split(r"(?m)^## (\w[\w ]{0,19})$", page.body)[1:13]
    listed = zip(parts[::2], (re.findall(r"(?m)^- (`[^`\n]{1,80}`)", part)[:3] for part in parts[1::2]), strict=True)
    return [Item(purpose + by, ", ".join(commands)) for purpose, commands in listed if commands]


def _left_open(project: Project, entry: PageRow) -> str:
    page = reading.load(paths.folder_of(project), entry.path) if entry.session and not entry.teammate else None
    left = re.search(r"(?m)^## Open\n- (.*) `\w+`$", page.body if page else "")
    return f"offer to resume it. {clip(left[1], 120)}" if left else "offer to resume it"


def _standing(project: Project) -> Iterator[tuple[str, Item]]:
    """The pages that are told whole, each with the title of its section."""
    folder = paths.folder_of(project)
    for entry in catalogue.standing(project):
        if (page := reading.load(folder, entry.path)) is None or (page.problem and not page.text):
            continue
        body = page.body.strip().removeprefix(f"# {page.title}").strip()
        if entry.kind != "rule":
            by = ", written by an agent" if entry.kind == "slot" and is_agents(page.word("origin")) else ""
            yield "Current state" if entry.kind == "slot" else "Pinned", Item(_label(project, entry, by), body)
            continue
        if page.word("title") or page.body.lstrip().startswith("#"):
            body = f"{page.title}. {body}"
        notes = (flat(page.word("said")[:10]) or _day(entry), flat(page.word("category")))
        item = Item(", ".join(filter(None, notes)) + paths.byline(entry.teammate), body, not is_learned(page))
        yield "Rules" if item.is_users_rule else _LEARNED, item


def _day(entry: PageRow) -> str:
    return clock.short(clock.from_seconds(entry.updated))[:10]


def _label(project: Project, entry: PageRow, note: str = "") -> str:
    """A page's title and where it is. A learned page's path would only repeat its title."""
    place = entry.id[:SHORT_ID] if entry.learning else paths.address(project, entry.path)
    return f"{clip(flat(entry.title), 190)} ({flat(f'{place}, {_day(entry)}{paths.byline(entry.teammate)}{note}')})"
