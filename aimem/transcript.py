"""Events as Markdown, in order: a short delta, the history file, and what `log` and `show` print."""

from collections.abc import Iterator, Sequence

from aimem import clock
from aimem.events import Event
from aimem.text import flat, quote


def label(event: Event) -> str:
    match event.kind:
        case "message":
            return event.role.capitalize()
        case "tool_call":
            return f"{'User ran' if event.role == 'user' else 'Tool call'} {flat(event.tool)}"
        case "tool_result":
            return "Tool result (failed)" if event.failed else "Tool result"
        case "compaction":
            return "Summary at compaction"
        case "checkpoint":
            return "Git state"
    return {"quota": "Stopped by a used-up quota", "error": "Provider error"}.get(event.note, "Note")


def heading(event: Event) -> str:
    return label(event) + (" (undone by the user)" if event.undone else "")


def render(events: Sequence[Event], *, tool_bytes: int | None = None, ids: bool = False) -> Iterator[str]:
    """Format events, with a heading at each change of session. `tool_bytes` shortens calls and results."""
    source = None
    for event in events:
        if event.source != source:
            source = event.source
            session = f" session {flat(event.session)}" if ids else ""
            yield f"\n## {event.harness}{session}, {clock.short(event.time)}"
        title = heading(event) + (f" [{event.id}]" if ids else "")
        limit = tool_bytes if event.kind in ("tool_call", "tool_result") else None
        yield f"{title}:\n{quote(event.text, limit)}"
