"""Hits and timelines as compact lines, for a person or an agent to pick from."""

from collections.abc import Sequence

from aimem import clock, transcript
from aimem.events import SHORT_ID, Event
from aimem.search import snippets
from aimem.search.hits import Hit
from aimem.text import clip, defuse, flat, strip_controls, token_count
from aimem.wiki.reading import address


def hits(listed: Sequence[Hit], *, colour: bool = False, projects: bool = False) -> str:
    lines = []
    for hit in listed:
        found, id_ = hit.found, hit.found.id[:SHORT_ID]
        where = (
            f"{found.harness} {found.session[:13]}" if isinstance(found, Event) else address(hit.project, found.path)
        )
        if projects:
            where = f"{hit.project.name}  {where}"
        heading = strip_controls(f"{clock.short(hit.time)}  {where}  {hit.title}  ~{hit.tokens} tokens")
        if colour:
            lines.append(f"\x1b[36m{id_}\x1b[0m  \x1b[2m{heading}\x1b[0m\n  > {snippets.highlighted(hit.snippet)}")
        else:
            lines.append(f"{id_}  {heading}\n  > {defuse(hit.snippet.text)}")
    return "\n".join(lines)


def timeline(events: Sequence[Event], anchor: str) -> str:
    """Format events one to a line, with a star on the one that was asked about."""
    lines = [f"{events[0].harness} session {events[0].session}"] if events else []
    for event in events:
        star = "*" if event.id.startswith(anchor) else " "
        size = f"~{token_count(event.text)} tokens"
        text = clip(flat(event.text), 160)
        lines.append(
            f"{star}{event.id[:SHORT_ID]} {clock.short(event.time)} {transcript.heading(event)} {size}\n  > {text}"
        )
    return "\n".join(lines)
