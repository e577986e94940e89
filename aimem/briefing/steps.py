"""The tool calls between two messages, in as much detail as there is room for."""

from collections.abc import Sequence

from aimem import shell
from aimem.session import Step, changed_files
from aimem.text import clip, count, flat, lines_size, quote, relative, size

_OUTCOMES = {"refused": " (refused by the user)", "skipped": " (never ran)", "unknown": " (outcome unknown)"}


def name(step: Step, limit: int = 100) -> str:
    """A call on one line: its command, or its tool and what that was given."""
    if step.call.action == "plan":
        return "the plan"
    if step.call.action == "shell":
        return f"`{clip(step.command, limit)}`"
    given = (step.call.action and ", ".join(step.files)) or relative(step.call.text[: 4 * limit], step.root)
    return f"{clip(flat(step.call.tool), 60)} `{clip(flat(given), limit)}`"


def render(run: Sequence[Step], limit: int) -> str:
    """Each step with its output, or each on a line, or the last of those that change something, or a count."""
    if len(run) * 30 <= limit:
        lines = [_line(step) for step in run]
        share = (limit - lines_size(lines)) // len(run) - 1
        if share >= 120:
            return "\n".join(_with_output(line, step, share) for line, step in zip(lines, run, strict=True))
        if share >= 0:
            return "\n".join(lines)
    edited = ", ".join(flat(path).rpartition("/")[2] for path in changed_files(run))
    lines = [clip(f"({count(len(run), 'tool call')}{f', which edited {edited}' if edited else ''})", limit)]
    for step in reversed(run[-limit // 30 :]):
        if step.call.action == "shell" and not shell.only_looks(step.command):
            if lines_size(lines) + size(line := _line(step)) > limit:
                break
            lines.insert(1, line)
    return "\n".join(lines)


def _line(step: Step) -> str:
    who = {"user": "the user ran ", "subagent": "a subagent's "}.get(step.call.role, "")
    outcome = f" failed: {clip(step.error, 140)}" if step.outcome == "failed" else _OUTCOMES.get(step.outcome, "")
    return f"- {who}{name(step)}{outcome}"


def _with_output(line: str, step: Step, limit: int) -> str:
    """Add what a call printed. A file that was read is not told: the reader can read it as it is now."""
    if not step.result or step.call.action not in ("shell", "") or step.result.note or step.result.is_report:
        return line
    output = "\n".join(shell.printed(relative(step.result.text, step.root)))
    return f"{line}\n{quote(output, limit)}" if output else line
