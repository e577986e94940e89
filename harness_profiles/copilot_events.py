"""Decoding Copilot CLI's log of events."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from aimem import clock
from aimem.events import Draft, Json, Proof, digest
from aimem.harness_profiles import base, database, drafts, jsonl, side_files
from aimem.harness_profiles.base import Reading, Source, Unreadable, Usage
from aimem.shapes import mapping, sequence, string, total
from aimem.system import files

_BOOKKEEPING = (
    *("session.", "assistant.", "hook.", "permission.", "model.", "subagent.", "skill.", "mcp.", "system.message"),
    *("tool.execution_start", "tool_search.", "external_tool."),
)
_RENAMED = {"old_str": "old_string", "new_str": "new_string", "file_text": "content"}
_TODOS = "SELECT title, status FROM todos ORDER BY rowid LIMIT 200"
_ENDING = r"\n?<(?:shellId: (\S+) completed|exited) with exit code (-?\d+)>\Z"


def decode(record: Json, state: Json) -> Sequence[Draft | Proof]:
    """Decode one event. A subagent's events are in the same log."""
    data = mapping(record.get("data"))
    if not (agent := string(record.get("agentId") or data.get("parentToolCallId"))):
        return _own(record, data, state)
    if record.get("type") == "assistant.message" and data.get("content") and not data.get("toolRequests"):
        return [drafts.report(string(data["content"]), agent)]
    return drafts.subagents_edits(_own(record, data, {}), state)


def _own(record: Json, data: Json, state: Json) -> Sequence[Draft | Proof]:
    key, kind = string(record.get("id")), string(record.get("type"))
    match kind:
        case "user.message":
            return _user(key, data, state)
        case "assistant.message":
            said = [drafts.reply(key, text)] if (text := string(data.get("content"))) else []
            return said + [_call(key, mapping(call), state) for call in sequence(data.get("toolRequests"))]
        case "tool.user_requested":
            return [_call(key, {**data, "name": "shell"}, state)._replace(role="user")]
        case "tool.execution_complete":
            return _result(key, data, state)
        case "human_response.recorded":
            return _response(key, string(data.get("toolCallId")), mapping(data.get("response")))
        case "system.notification":
            return [drafts.notice(key, re.sub(r"</?system_notification>", "", string(data.get("content"))).strip())]
        case "abort":
            return [drafts.interrupt(key)]
        case "session.error":
            is_quota = data.get("errorType") == "quota" or "weekly" in string(data.get("errorCode"))
            return [drafts.api_error(key, string(data.get("message")), quota=is_quota)]
        case "session.compaction_complete" if summary := string(data.get("summaryContent")):
            return [drafts.summary(key, summary)]
        case "session.task_complete" if summary := string(data.get("summary")):
            return [drafts.reply(key, summary)]
        case "session.info" if data.get("infoType") == "rewind":  # The log was cut, and so is being read again.
            return [drafts.rewind(key, state.get("prompt", "root"))]
        case "session.start" | "session.resume" | "session.context_changed":
            return drafts.label("branch", string(mapping(data.get("context", data)).get("branch")), state)
    return [] if kind.startswith(_BOOKKEEPING) else [drafts.loss("an unknown event, type", kind)]


def _user(key: str, data: Json, state: Json) -> Sequence[Draft | Proof]:
    """A message in the user's role. A prompt's parent is the one before it, which a rewind to it leaves last."""
    text, source = string(data.get("content")), string(data.get("source"))
    if source.startswith("skill"):
        return []
    if source.startswith("agent-"):
        return [drafts.report(text, source)]
    if data.get("isAutopilotContinuation") or source not in ("", "user"):
        return [drafts.notice(key, text)]
    if data.get("delivery") == "steering":
        return [drafts.aside(key, text, "queued")]
    parent, state["prompt"] = state.get("prompt", "root"), digest(key, 8)
    added = string(data.get("transformedContent")).partition(text or "\n")[2]
    return [*drafts.proofs(added, parent), drafts.request(key, text, parent)]


def _call(key: str, call: Json, state: Json) -> Draft:
    id_, name, given = string(call.get("toolCallId")), string(call.get("name")), call.get("arguments")
    if isinstance(given, dict):
        given = {_RENAMED.get(name, name): value for name, value in given.items()}
    draft = drafts.tool_call(f"{key}:{id_}", id_, name, given)
    if name == "sql" and re.search(r"(?is)\b(?:insert|update|delete)\b.*\btodos\b", draft.text):
        name = "todos"
    if name in ("task", "exit_plan_mode", "todos"):
        drafts.remember(state, "tools", digest(id_, 8), name)
    if name == "exit_plan_mode":
        return draft._replace(action="plan", text=string(mapping(given).get("summary")))
    if name == "update_todo":
        return draft._replace(action="todo", text=string(mapping(given).get("todos")))
    is_own_note = re.search(r"/session-state/[0-9a-f-]{36}/", " ".join(draft.files))
    return draft._replace(action="") if is_own_note else draft


def _result(key: str, data: Json, state: Json) -> list[Draft]:
    call, error = string(data.get("toolCallId")), mapping(data.get("error"))
    tool = state.get("tools", {}).get(digest(call, 8))
    text = string(mapping(data.get("result")).get("content") or error.get("message"))
    ending = re.search(_ENDING, text)
    status = mapping(data.get("shellExecution")).get("exitCode") or (ending and int(ending[2]))
    text = text[: ending.start()] if ending else text
    if saved := re.match(r"Output too large to read at once .*? Saved to: (.+)", text):
        text = side_files.read(saved[1], r"\d+-copilot-tool-output-[\w-]+\.txt") or text
    text += f"\nExit code {status}" if status else ""
    draft = drafts.tool_result(key, call, text, failed=bool(status) or data.get("success") is False)
    if error.get("code") in ("denied", "rejected"):
        reasons = [
            drafts.aside(f"{key}:reason", said, "refusal", call) for said in text.split("User feedback: ", 1)[1:]
        ]
        return [drafts.judged(draft, "refused" if text.startswith("The user rejected") else "skipped"), *reasons]
    if going_on := re.search(r"<command (?:started in background with|with) shellId: ([^\s>]+)[^<]*>\Z", text):
        state["background"] = {digest(going_on[1], 8): call} | dict([*state.get("background", {}).items()][:11])
        return [drafts.judged(draft, "pending")]
    if ending and (began := state.get("background", {}).pop(digest(ending[1] or "", 8), None)):
        late = drafts.late_result(f"{key}:late", began, text, failed=draft.failed)
        return [draft._replace(text="The command has ended.", failed=False), late]
    if draft.failed or not tool:
        return [draft]
    if tool == "exit_plan_mode":
        return [drafts.judged(draft, "refused" if text.startswith("Plan not approved") else "approved")]
    # A subagent's report is stored from its own events. For the to-dos, see `with_side_files`.
    return [draft._replace(text="The subagent was started.") if tool == "task" else draft._replace(tool="todos")]


def _response(key: str, call: str, response: Json) -> list[Draft]:
    """What the user did with a question or a plan."""
    if response.get("responseKind") == "exit_plan_mode":
        plan = drafts.tool_result(key, call, string(response.get("planContent")), failed=False)._replace(action="plan")
        return [plan, drafts.aside(f"{key}:reason", string(response.get("feedback")), "refusal", call)]
    given = mapping(response.get("content"))
    answer = "\n".join(f"{name}: {value}" if len(given) > 1 else str(value) for name, value in given.items())
    question = string(response.get("message") or response.get("question"))
    return [drafts.answers(key, call, [(question, answer or string(response.get("answer")))])]


def with_side_files(reading: Reading, start: Json, source: Source) -> Reading:
    """Add the title, and the to-dos. Those are in a table, which shows them only as the last change left them."""
    folder, items = os.path.dirname(source.paths[0]), list(reading.items)
    changes = [(at, item) for at, item in enumerate(items) if isinstance(item, Draft) and item.tool == "todos"]
    for at, change in changes:
        items[at] = change = change._replace(tool="")
        if at == changes[-1][0] and not reading.more:
            with suppress(Unreadable):
                rows = database.query(f"{folder}/session.db", lambda db: db.execute(_TODOS).fetchall())
                items[at] = change._replace(action="todo", text="\n".join(drafts.todo_line(dict(row)) for row in rows))
    about = files.read_text(f"{folder}/workspace.yaml")
    name = re.search(r"(?m)^name: *['\"]?(\w.*?)['\"]?$", about) if "user_named: true" in about else None
    return base.titled(reading._replace(items=items), start, source, name[1] if name else "")


def usage(path: str) -> Usage:
    """The context at the main agent's last reply. Cached tokens are part of the input. Its cost is not in dollars."""
    compacted = next(jsonl.newest_first(path, b'"summaryContent"'), {})
    for record in jsonl.newest_first(path, b'"session.usage_record"'):
        used = mapping(mapping(record.get("data")).get("usage"))
        if not record.get("agentId") and used.get("interactionType") == "conversation-agent":
            is_outdated = string(compacted.get("timestamp")) > string(record.get("timestamp"))
            return Usage(
                string(used.get("model")) or None,
                None if is_outdated else total(used.get("inputTokens"), used.get("outputTokens")),
                total(used.get("maxPromptTokens")),
                answered_at=clock.moment(record.get("timestamp")),
            )
    return Usage()
