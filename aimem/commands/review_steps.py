"""`aimem review` on a terminal: one key for each entry that waits."""

import shutil
import textwrap
from collections.abc import Sequence

from aimem.errors import AimemError
from aimem.events import Event
from aimem.learning import review, verdicts
from aimem.learning.review import Entry
from aimem.learning.verdicts import Verdict
from aimem.store.registry import Project
from aimem.system import screen
from aimem.text import clip, clip_middle, flat
from aimem.wiki import author

_DEEDS = {"k": "kept", "r": "kept", "g": "kept for every project", "x": "rejected"}


def step_through(projects: Sequence[Project], waiting: Sequence[Entry]) -> None:
    done: dict[int, Verdict] = {}
    at = 0
    while at < len(waiting) or done:
        entry = waiting[at] if at < len(waiting) else None
        if entry:
            _show(projects[0], entry, f"{at + 1} of {len(waiting)}")
        key = _choose(entry, can_undo=bool(done))
        try:
            if key == "q":
                break
            if key == "u":
                verdicts.undo(done[max(done)], author.current())
                at = done.popitem()[0]
            elif key == "s":
                at += 1
            elif entry and (verdict := _apply(projects, entry, key)):
                screen.say(f"  {_DEEDS[key]}: {clip(verdict.text, 200)}")
                done[at], at = verdict, at + 1
        except AimemError as error:
            screen.remark(str(error))
    screen.remark(f"{len(done)} decided, {len(waiting) - len(done)} left. `aimem review --list` shows what is kept.")


def _choose(entry: Entry | None, *, can_undo: bool) -> str:
    keys = {"k": "[k]eep"} if entry else {}
    if entry and entry.type == "rule":
        keys |= {"r": "[r]eword"} | ({} if entry.path.startswith("_global") else {"g": "make [g]lobal"})
    keys |= {"x": "reject [x]", "s": "[s]kip"} if entry else {}
    keys |= ({"u": "[u]ndo"} if can_undo else {}) | {"q": "[q]uit"}
    while True:
        key = screen.press("  ".join(["", *keys.values()]) if entry else "\nThat was the last.  [u]ndo  [q]uit").lower()
        key = {"": "q", "\x1b": "q", "\n": "s" if entry else "q"}.get(key, key)
        if key in keys:
            return key


def _apply(projects: Sequence[Project], entry: Entry, key: str) -> Verdict | None:
    if key in "kx":
        return verdicts.decide(projects, entry.path, keep=key == "k", author=author.current())
    text = screen.edit("  Reword: ", entry.text) if key == "r" else entry.text
    return verdicts.replace(projects, entry.path, text, author.current(), everywhere=key == "g") if text else None


def _show(project: Project, entry: Entry, place: str) -> None:
    reach = "all projects" if entry.path.startswith("_global") else ""
    screen.say("\n" + " · ".join(filter(None, (place, entry.origin, (entry.said or "")[:10], reach))))
    for event in review.surroundings(project, entry):
        _wrapped(f"  {_speaker(event):<7}", clip_middle(flat(event.text), 500 if event.is_request else 240))
    if entry.asks:
        _wrapped("  To ", entry.asks + (f", which now says: {clip(entry.was, 400)}" if entry.was else ""))
    print()
    _wrapped("  > ", entry.text)
    print()


def _speaker(event: Event) -> str:
    if event.is_request:
        return "script" if event.via == "script" else "you"
    return "agent" if event.is_reply else "tool"


def _wrapped(lead: str, text: str) -> None:
    width = max(30, min(100, shutil.get_terminal_size().columns - 1))
    screen.say(textwrap.fill(text, width, initial_indent=lead, subsequent_indent=" " * len(lead)))
