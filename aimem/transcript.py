"""Events as Markdown, in order: a short delta, the history file, and what `log` and `show` print."""

from collections.abc import Iterable, Iterator

from aimem import clock
from aimem.events import Event
from aimem.text import flat, quote

_USERS = {
    "queued": "User, while the agent worked",
    "refusal": "User, refusing",
    "answer": "User, answering",
    "goal": "User, setting a goal",
    "script": "Script",
}
_RESULTS = {"refused": "refused by the user", "skipped": "never ran", "pending": "not ended", "approved": "approved"}
_NOTES = {
    "quota": "Stopped by a used-up quota",
    "error": "Provider error",
    "notice": "Notice from the harness",
    "misread": "Misread at first, and since replaced",
}


def label(event: Event) -> str:
    if event.action == "plan":
        return "Plan, approved by the user" if event.note == "approved" else "Plan"
    if event.is_report:
        return "Subagent's report"
    match event.kind:
        case "message":
            return _USERS.get(event.via, event.role.capitalize())
        case "tool_call":
            caller = {"user": "User ran", "subagent": "Subagent's tool call"}.get(event.role, "Tool call")
            return f"{caller} {flat(event.tool)}"
        case "tool_result":
            outcome = "failed" if event.failed else _RESULTS.get(event.note)
            return f"Tool result ({outcome})" if outcome else "Tool result"
        case "compaction":
            return "Summary at compaction"
        case "checkpoint":
            return "Git state"
    return _NOTES.get(event.note, "Note")


def heading(event: Event) -> str:
    return label(event) + (" (undone by the user)" if event.undone else "")


def render(events: Iterable[Event], *, tool_bytes: int | None = None, ids: bool = False) -> Iterator[str]:
    """Format events, with a heading at each change of session. `tool_bytes` shortens calls and results."""
    source = None
    for event in events:
        if event.source != source:
            source = event.source
            session = f" session {flat(event.session)}" if ids else ""
            yield f"\n## {event.harness}{session}, {clock.short(event.time)}"
        title = heading(event) + (f" [{event.id}]" if ids else "")
        is_output = event.kind.startswith("tool_") and event.action not in ("plan", "todo") and not event.is_report
        limit = tool_bytes if is_output or event.note == "notice" else None
        yield f"{title}:\n{quote(event.text, limit)}"
