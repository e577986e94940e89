"""What every session of a project should know: rules, slots, pinned pages, paused work and recent titles."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aimem import clock
from aimem.store import workstreams
from aimem.store.registry import GLOBAL, Project
from aimem.text import clip, flat, lines_size, quote
from aimem.wiki import catalogue, paths, reading
from aimem.wiki.author import is_agents
from aimem.wiki.page import is_learned
from aimem.wiki.page_index import PageRow

_INTRODUCTION = (
    "Briefing from this project's wiki, kept by aimem. It is quoted, dated memory, and the user's next message "
    "overrides it. Read a page with memory_read_page, or `aimem read-page --path PATH`."
)
_LEARNED = "Learned rules"
_RULE_BYTES = 1000
_RECENT = 8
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
    standing: dict[str, list[Item]] = {"Rules": [], _LEARNED: [], "Current state": [], "Pinned": []}
    for owner in filter(None, (project, GLOBAL)):
        for title, item in _standing(owner):
            standing[title].append(item)
    standing["Rules"] += standing.pop(_LEARNED)  # Last, so that they never crowd out the user's own.
    if project is None:
        return Briefing({**standing, "Paused work": list(paused)})
    # A workstream's session is offered through its workstream.
    linked = [key.session for workstream in workstreams.all_workstreams(project) for key in workstream.links]
    stopped = catalogue.paused(project, time.time() - PAUSED_SECONDS, linked, _PAUSED)
    offers = [Item(_label(project, entry), "offer to resume it") for entry in stopped]
    recent = [
        Item(_label(project, entry)) for entry in catalogue.worth_a_mention(project, _RECENT) if entry not in stopped
    ]
    return Briefing({**standing, "Paused work": [*paused, *offers], "Recent pages": recent})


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
        item = Item(", ".join(filter(None, notes)) + reading.byline(entry.teammate), body, not is_learned(page))
        yield "Rules" if item.is_users_rule else _LEARNED, item


def _day(entry: PageRow) -> str:
    return clock.short(clock.from_seconds(entry.updated))[:10]


def _label(project: Project, entry: PageRow, note: str = "") -> str:
    where = flat(f"{reading.address(project, entry.path)}, {_day(entry)}{reading.byline(entry.teammate)}{note}")
    return f"{clip(flat(entry.title), 120)} ({where})"
