"""Decoding Qwen Code's chat files."""

import os
import re
from collections.abc import Sequence
from html import unescape

from aimem import clock
from aimem.events import Draft, Json, Proof, digest
from aimem.harness_profiles import drafts, jsonl, side_files
from aimem.harness_profiles.base import Usage
from aimem.shapes import mapping, sequence, string, total
from aimem.system import folders

_ADDED = ("<qwen:user-prompt-submit-context>", "<system-reminder>")
_TEMPLATE_SECONDS = 5  # A command's template follows it at once, unless a hook has blocked it.
_SHELL_FRAME = (
    r"(?s)\A(?:Command: .*?\nDirectory: [^\n]*\n)Output: (?:\(empty\)(?=\n))?"
    r"|\n(?:Error|Signal): \(none\)|\nExit Code: 0(?=\n)|\nProcess Group PGID: \S+\Z"
)


def decode(subagents: str, record: Json, state: Json) -> Sequence[Draft | Proof]:
    """Decode one record. `subagents` is the folder that has the files of this session's subagents."""
    key, parts = (
        string(record.get("uuid")),
        [mapping(one) for one in sequence(mapping(record.get("message")).get("parts"))],
    )
    match record.get("type"):
        case "user":
            return [
                *drafts.label("branch", string(record.get("gitBranch")), state),
                *_user(subagents, record, parts, state),
            ]
        case "assistant":
            return [draft for at, part in enumerate(parts) for draft in _said(key and f"{key}:{at}", part)]
        case "tool_result":
            results = (mapping(part["functionResponse"]) for part in parts if "functionResponse" in part)
            return [draft for result in results for draft in _result(subagents, record, result)]
        case "system":
            return _system(record, state)
    return [drafts.loss("an unknown record, type", record.get("type"))]


def _parent(record: Json) -> str:
    return string(record.get("parentUuid")) or "root"


def _user(subagents: str, record: Json, parts: list[Json], state: Json) -> Sequence[Draft | Proof]:
    key, payload = string(record.get("uuid")), mapping(record.get("systemPayload"))
    texts = [text for part in parts if (text := string(part.get("text"))) and not text.lstrip().startswith(_ADDED)]
    text = "\n".join(texts)  # After the first part comes whatever an `@` mention brought in.
    typed = "\n".join([*texts[:1], *("[image]" for part in parts if "inlineData" in part)]).strip()
    subtype, invoked = record.get("subtype"), state.pop("invoked", 0)
    is_template = invoked and (clock.moment(record.get("timestamp")) or 0) - invoked < _TEMPLATE_SECONDS
    if subtype == "mid_turn_user_message":
        return [drafts.aside(key, string(payload.get("displayText")) or typed, "queued")]
    if subtype == "notification":
        return _notification(subagents, key, text)
    if subtype or record.get("provenance", "real_user") != "real_user":
        return [drafts.notice(key, text)]
    injected = string(payload.get("hookContext")).replace("&lt;", "<").replace("&gt;", ">")
    proofs = drafts.proofs(injected, _parent(record))
    return [*proofs, *([] if is_template else [drafts.request(key, typed, _parent(record))])]


def _notification(subagents: str, key: str, text: str) -> list[Draft]:
    """How work in the background ended: a subagent's edits and report, or else the harness's words."""
    found = []
    for name, report in re.findall(r"(?s)<task-id>([^<]*)</task-id>(?:(?!<task-id>).)*?<result>([^<]*)</result>", text):
        found += [*_edits_of(subagents, f"agent-{name}.jsonl"), drafts.report(unescape(report).strip(), name)]
    return found or [drafts.notice(key, unescape("\n".join(re.findall(r"<summary>([^<]*)", text))) or text)]


def _said(key: str, part: Json) -> list[Draft]:
    if call := mapping(part.get("functionCall")):
        name, given = string(call.get("name")), mapping(call.get("args"))
        if name == "tool_call":  # The bridge to a tool that is not listed up front, as those of MCP are not.
            name, given = string(given.get("name")), mapping(given.get("arguments"))
        draft = drafts.tool_call(key, string(call.get("id")), name, given)
        return [draft._replace(action="plan", text=string(given.get("plan"))) if name == "exit_plan_mode" else draft]
    return [drafts.reply(key, text)] if (text := string(part.get("text"))) and not part.get("thought") else []


def _result(subagents: str, record: Json, result: Json) -> list[Draft]:
    call, response = string(result.get("id")), mapping(result.get("response"))
    outcome, tool = mapping(record.get("toolCallResult")), result.get("name")
    key, shown = f"{string(record.get('uuid'))}:{call}", mapping(outcome.get("resultDisplay"))
    text = string(response.get("error") or response.get("output"))
    if tool == "run_shell_command":
        saved = side_files.read(string([*sequence(shown.get("outputFiles")), ""][0]), r"tmp/\w+/[\w-]+\.output")
        text = re.sub(_SHELL_FRAME, "", saved or text).strip()
    failed = "error" in response or shown.get("outcome") == "failed"
    draft = drafts.tool_result(key, call, text, failed=failed)
    if outcome.get("status") == "cancelled":
        return [drafts.judged(draft, "refused" if outcome.get("executionStatus") == "not_started" else "pending")]
    if outcome.get("errorType") == "execution_denied":
        return [drafts.judged(draft, "skipped")]
    if failed:
        return [draft]
    if tool == "exit_plan_mode":
        return [drafts.judged(draft, "refused" if shown.get("rejected") else "approved")]
    if shown.get("type") == "ask_user_question_answers":
        pairs = [(string(one.get("question")), string(one.get("answer"))) for one in map(mapping, shown["answers"])]
        return [draft, drafts.answers(f"{key}:answer", call, pairs)]
    if shown.get("type") == "task_execution" and shown.get("status") == "background":
        return [drafts.judged(draft._replace(text="The subagent was started."), "pending")]
    if shown.get("type") == "task_execution":
        return [*_edits_of(subagents, f"-{call}.jsonl"), draft._replace(role="subagent")]
    return [draft]


def _edits_of(subagents: str, ending: str) -> list[Draft]:
    paths = (os.path.join(subagents, name) for name in folders.names(subagents) if name.endswith(ending))
    records = (record for path in paths for record in jsonl.every(path) if record.get("type") != "user")
    return drafts.subagents_edits((item for record in records for item in decode("", record, {})), {})


def _system(record: Json, state: Json) -> list[Draft]:
    """The few system records that are part of the story. There are dozens of other kinds, all bookkeeping."""
    key, payload = string(record.get("uuid")), mapping(record.get("systemPayload"))
    match record.get("subtype"):
        case "rewind":
            return [drafts.rewind(key, _parent(record))]
        case "custom_title":
            return drafts.label("title", string(payload.get("customTitle")), state)
        case "chat_compression":
            first = mapping([*sequence(payload.get("compressedHistory")), {}][0])
            whole = "".join(string(mapping(part).get("text")) for part in sequence(first.get("parts")))
            kept = re.search(r"(?s)<state_snapshot>(.*)</state_snapshot>", whole)
            return [drafts.summary(key, kept[1].strip())] if kept else []
        case "slash_command" if payload.get("sentToModel") and payload.get("phase") == "invocation":
            state["invoked"] = clock.moment(record.get("timestamp"))
            return [drafts.request(key, string(payload.get("rawCommand")), _parent(record))]
        case "goal_state":
            goal = string(mapping(mapping(payload.get("snapshot")).get("goal")).get("objective"))
            before, state["goal"] = state.get("goal"), goal and digest(goal, 8)
            if goal and state["goal"] != before:
                return [drafts.request(key, goal, _parent(record))._replace(via="goal")]
        case "ui_telemetry":
            event = mapping(payload.get("uiEvent"))
            is_own = re.fullmatch(r"[\w-]+#{8}\d+", string(event.get("prompt_id"))) and not event.get("subagent_name")
            if event.get("event.name") == "qwen-code.api_error" and is_own:
                return [drafts.api_error(key, string(event.get("error_message")))]
    return []


def usage(path: str) -> Usage:
    """The context at the last reply. Cached tokens are part of the prompt's count. Qwen Code records no cost."""
    compactions = (r for r in jsonl.newest_first(path, b'"chat_compression"') if r.get("subtype") == "chat_compression")
    compacted = string(next(compactions, {}).get("timestamp"))
    for record in jsonl.newest_first(path, b'"usageMetadata"'):
        if used := mapping(record.get("usageMetadata")):
            tokens = total(used.get("totalTokenCount")) or total(used.get("promptTokenCount"))
            return Usage(
                string(record.get("model")) or None,
                None if compacted > string(record.get("timestamp")) else tokens,
                total(record.get("contextWindowSize")),
                answered_at=clock.moment(record.get("timestamp")),
            )
    return Usage()
