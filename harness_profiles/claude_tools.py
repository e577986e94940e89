"""Claude Code's tool calls and results, with the plans, tasks and words of the user's that are inside them."""

import re

from aimem.events import Draft, Json, digest
from aimem.harness_profiles import drafts, side_files
from aimem.shapes import mapping, string

_REFUSED = (
    "The user doesn't want to ",
    "Permission for this tool use was denied",
    "The agent proposed a plan that was rejected by the user",
    "[Request interrupted by user",
)
_SKIPPED = (
    r"(?s)(?:<tool_use_error>)?(?:Sibling tool call errored|Cancelled: parallel tool call)"
    r"|Permission to use .* has been denied"
)
_PLAN_FILE = r"plans/[^/]+\.md"


def call(key: str, block: Json, state: Json) -> Draft:
    name, id_, given = string(block.get("name")), string(block.get("id")), mapping(block.get("input"))
    draft = drafts.tool_call(key, id_, name, block.get("input"))
    if name in ("AskUserQuestion", "ExitPlanMode", "TaskCreate"):
        drafts.remember(state, "tools", digest(id_, 8), name)
    if name == "ExitPlanMode":
        plan = string(given.get("plan")) or side_files.read(string(given.get("planFilePath")), _PLAN_FILE)
        state["plan"] = digest(plan.strip(), 8)
        return draft._replace(action="plan", text=plan, reading=2)
    if name == "TaskUpdate" and given.get("status"):
        item = {"status": given["status"], "content": f"#{given.get('taskId')} {string(given.get('subject'))}".strip()}
        rest = {name: value for name, value in given.items() if name not in ("status", "taskId", "subject")}
        return draft._replace(action="task", text=f"{drafts.todo_line(item)}\n{drafts.plain_lines(rest)}")
    is_plan_file = draft.action == "edit" and "/.claude/plans/" in "".join(draft.files)
    return draft._replace(action="") if is_plan_file else draft


def result(key: str, block: Json, record: Json, state: Json) -> list[Draft]:
    """Decode a result. Only a call's own tool can give it a meaning: the same words from another are just output."""
    id_, details = string(block.get("tool_use_id")), mapping(record.get("toolUseResult"))
    text = without_reminders(drafts.visible_text(block.get("content")))
    draft = drafts.tool_result(key, id_, text, failed=bool(block.get("is_error")))
    tool = state["tools"].get(digest(id_, 8)) if "tools" in state else ""
    if draft.failed:
        was_run = mapping(record.get("permissionDecision")).get("decision") == "accept"
        if text.startswith(_REFUSED) and not was_run:
            return [drafts.judged(draft, "refused"), *_reason(draft)]
        return [drafts.judged(draft, "skipped") if re.match(_SKIPPED, text[:2000]) else draft]
    if tool == "AskUserQuestion":
        return [draft, drafts.answers(key and f"{key}:answer", id_, _answers(text, details))]
    if tool == "ExitPlanMode":
        return _approval(draft, string(details.get("plan")), state)
    if tool == "TaskCreate" and (created := re.match(r"Task (#\w+) created successfully: (.*)", text)):
        return [draft._replace(action="task", text=f"[ ] {created[1]} {created[2]}")]
    if text.startswith("<persisted-output>"):
        return [_whole_output(draft, details)]
    if task := string(details.get("backgroundTaskId")):
        drafts.remember(state, "background", task, id_)
    if details.get("agentId") and details.get("status") == "completed":
        said = drafts.visible_text(details.get("content")) or text
        return [draft._replace(role="subagent", text=said)]
    if details.get("status") == "async_launched":
        return [drafts.judged(draft._replace(text="The subagent was started."), "pending")]
    return _task_output(draft, mapping(details.get("task")), state) if "retrieval_status" in details else [draft]


def without_reminders(text: str) -> str:
    """A text without the instructions that Claude Code appends to some."""
    text = text.rstrip()
    for _ in range(8):
        if text.endswith("</system-reminder>") and "<system-reminder>" in text:
            text = text.rpartition("<system-reminder>")[0].rstrip()
    return text


def _reason(refusal: Draft) -> list[Draft]:
    """What the user typed on refusing. If they chose to talk about a question instead, only their answers so far."""
    reason, key = re.split(r"(?i)the user said:\n", refusal.text, maxsplit=1)[1:], refusal.key
    if reason and reason[0].startswith(("The user wants to clarify", "The user has indicated they have provided")):
        pairs = re.findall(r'(?m)^- "(.*)"\n +Answer: (.*)', reason[0])
        return [drafts.answers(key and f"{key}:answer", refusal.call, pairs)]
    words = (text.partition("\n\nNote: The user's next message")[0] for text in reason)
    return [drafts.aside(key and f"{key}:reason", text, "refusal", refusal.call) for text in words]


def _answers(text: str, details: Json) -> list[tuple[str, str]]:
    if not (given := mapping(details.get("answers"))):
        return re.findall(r'(?s)"(.+?)"="(.*?)"(?=, "|\.(?: |$)| user notes:)', text[:20_000])
    notes = mapping(details.get("annotations"))
    return [
        (question, f"{drafts.visible_text(answer)}\n{string(mapping(notes.get(question)).get('notes'))}".strip())
        for question, answer in given.items()
    ]


def _approval(draft: Draft, plan: str, state: Json) -> list[Draft]:
    """The result that approves a plan, and then the plan, if the user has edited it or the call did not hold it."""
    words, *repeated = re.split(r"\n+## Approved Plan.*\n", draft.text, maxsplit=1)
    plan = (plan or "".join(repeated)).strip()
    found = [drafts.judged(draft._replace(text=words), "approved")]
    if plan and digest(plan, 8) != state.get("plan"):
        found.append(drafts.approved_plan(draft.key and f"{draft.key}:plan", plan))
    return found


def _whole_output(preview: Draft, details: Json) -> Draft:
    """Output that was saved to a file. Once that is gone, the record may still hold more than the preview."""
    named = re.search(r"saved to: (.+)", preview.text)
    kept = string(details.get("stdout") or details.get("content"))
    if len(kept) > len(preview.text):
        is_cut = bool(details.get("persistedOutputPath"))
        preview = preview._replace(text=kept + "\n[The rest of the output is gone.]" * is_cut, reading=2)
    return side_files.with_output(preview, named[1] if named else "", "tool-results/[^/]+")


def _task_output(draft: Draft, task: Json, state: Json) -> list[Draft]:
    """The result of asking after a background task: a subagent's report, or how a command ended."""
    has_ended = task.get("status") in ("completed", "failed")
    if has_ended and task.get("task_type") == "local_agent":
        return [draft._replace(role="subagent", text=string(task.get("result")) or draft.text)]
    if not (started := state.get("background", {}).get(task.get("task_id"))):
        return [draft]
    failed = bool(task.get("exitCode")) or task.get("status") == "failed"
    late = drafts.late_result(draft.key and f"{draft.key}:late", started, string(task.get("output")), failed=failed)
    return [draft._replace(text=f"status: {task.get('status')}"), late if has_ended else drafts.judged(late, "pending")]
