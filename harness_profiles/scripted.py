"""Prompts that a script gave, where the native store does not show it.

Whoever sees a script start a harness notes that in `state/`, and the import marks the prompt that followed.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

from aimem import clock
from aimem.events import Draft, Json, digest
from aimem.harness_profiles.base import Reading, Source
from aimem.shapes import sequence, string
from aimem.system import files, folders, locks

_KEPT = 200  # A note is needed only until its prompt is imported.
_PROMPT_SECONDS = 600  # A script that has given no prompt by then gave none.


class _Start(NamedTuple):
    subject: str  # A digest.
    since: str
    until: str


def note(harness: str, subject: str, began: float, *, script: bool) -> None:
    """Record that a process which `began` then took over a session. `subject` is its id, or see `mark`.

    The next prompt is no longer that of any script before it.
    """
    name, since = digest(f"{harness}:{subject}"), clock.from_seconds(began)
    if not script and not any(start.subject == name and start.until > since for start in _load()):
        return
    with locks.held("scripts"):
        starts = [
            start._replace(until=min(start.until, since)) if start.subject == name and start.since < since else start
            for start in _load()
        ]
        starts += [_Start(name, since, clock.from_seconds(time.time() + _PROMPT_SECONDS))] * script
        files.write_json(_path(), {"starts": starts[-_KEPT:]})


def mark(source: Source, position: Json, reading: Reading, subject: Callable[[str], str] | None = None) -> Reading:
    """Give `via` to the first prompt after each script's start. `position` is where the reading began.

    Where a start cannot name its session, `subject` gives what stands for that, from a prompt's text.
    """
    last = "" if reading.restarted else string(position.get("scripted"))
    items = list(reading.items)
    prompts = [
        (at, item, item.time)
        for at, item in enumerate(items)
        if isinstance(item, Draft) and item.via in ("prompt", "goal", "script") and item.time
    ]
    if prompts and (starts := _load()):
        for at, prompt, given in prompts:
            name = digest(f"{source.harness}:{subject(prompt.text) if subject else source.session}")
            if any(s.subject == name and s.since <= given < s.until and not s.since <= last < given for s in starts):
                items[at], last = prompt._replace(via="script"), given
    return reading._replace(items=items, position={**reading.position, "scripted": last}) if last else reading


def _path() -> str:
    return folders.data_path("state", "scripts.json")


def _load() -> list[_Start]:
    rows = map(sequence, sequence(files.read_json(_path()).get("starts")))
    return [_Start(*map(string, row)) for row in rows if len(row) == len(_Start._fields)]
