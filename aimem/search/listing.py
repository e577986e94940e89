"""Hits and timelines as compact lines, for a person or an agent to pick from."""

from collections.abc import Sequence

from aimem import clock, titles, transcript
from aimem.events import SHORT_ID, Event
from aimem.search import passages
from aimem.search.freshness import About
from aimem.search.hits import Hit
from aimem.text import clip, count, defuse, flat, strip_controls, token_count
from aimem.wiki.paths import address

_STATES = {"unchanged": "unchanged", "kept": "its lines still there", "changed": "changed since", "deleted": "gone"}


def hits(listed: Sequence[Hit], *, colour: bool = False, projects: bool = False) -> str:
    def dim(text: str) -> str:
        return f"\x1b[2m{text}\x1b[0m" if colour else text

    lines = []
    for hit in listed:
        found, id_ = hit.found, hit.found.id[:SHORT_ID]
        where = f"{found.harness} {hit.short_session}" if isinstance(found, Event) else address(hit.project, found.path)
        where = f"{hit.project.name}  {where}" if projects else where
        after = f", following {hit.follows[:SHORT_ID]}" if hit.follows else ""
        copies = f"  +{count(len(hit.copies), 'copy', 'copies')}" if hit.copies else ""
        heading = strip_controls(f"{clock.short(hit.time)}  {where}  {hit.title}{after}  ~{hit.tokens} tokens{copies}")
        lines.append((f"\x1b[36m{id_}\x1b[0m" if colour else id_) + f"  {dim(heading)}")
        if hit.session_title or hit.branch:
            lines.append(f"  > {dim(flat(strip_controls(session_line(hit.session_title, hit.branch))))}")
        lines.append(f"  > {passages.highlighted(hit.snippet) if colour else defuse(hit.snippet.text)}")
        if hit.about:
            lines.append(f"  > {dim(flat(strip_controls(files_line(hit.about))))}")
    return "\n".join(lines)


def session_line(title: str, branch: str) -> str:
    title = titles.without_branch(title, branch)
    return (f"In “{title}”" if title else "In an untitled session") + f", on {branch}" * bool(branch)


def files_line(about: Sequence[About]) -> str:
    named = (_short(one.path) + (f" ({_STATES[one.since]})" if one.since else "") for one in about)
    return f"Files: {', '.join(dict.fromkeys(named))}"


def _short(path: str) -> str:
    return path if path.count("/") < 2 else "…/" + "/".join(path.split("/")[-2:])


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
