"""Decoding Claude Code's transcripts, record by record."""

import re
from collections.abc import Sequence

from aimem.events import Draft, Json, Proof, digest
from aimem.harness_profiles import claude_prompts, claude_tools, drafts, jsonl
from aimem.harness_profiles.claude import subagents_folder
from aimem.shapes import mapping, sequence, string

BOOKKEEPING = frozenset(
    "api-request api-request-shape api-request-route api-request-blob last-prompt call-started declined-call mode "
    "permission-mode tools-used atis-latch cost-state custom-title ai-title agent-name agent-color agent-setting tag "
    "agent-live agent-evicted file-history-snapshot file-history-delta worktree-state relocated system progress "
    "summary pr-link bridge-session".split()
)


def decode(transcript: str, record: Json, state: Json) -> Sequence[Draft | Proof]:
    """Decode one record of the session at `transcript`, or of a subagent that is still at work in it."""
    if state.get("subagent"):
        return _subagents(record, state)
    if record.get("isSidechain") is True:
        return []
    if "turn" not in state:  # Until the first prompt, what has no id of its own is known by its session.
        state["turn"] = digest(transcript.rpartition("/")[2], 12)
    found = _decode(record, state)
    if not found:
        return found
    if agent := _finished_subagent(record):
        own: Json = {}
        records = jsonl.every(f"{subagents_folder(transcript)}/agent-{agent}.jsonl")
        found = [*(edit for one in records for edit in _subagents(one, own)), *found]
    branch = string(record.get("gitBranch"))
    return [*found, *drafts.label("branch", "" if branch == "HEAD" else branch, state)]


def _decode(record: Json, state: Json) -> Sequence[Draft | Proof]:
    """A record's key is its uuid alone, so that a fork's copies stay the same events."""
    kind = string(record.get("type"))
    key = string(record.get("uuid"))
    if kind in BOOKKEEPING:
        return _bookkeeping(kind, record, state)
    if kind == "queue-operation":
        return claude_prompts.queue(record, state)
    if kind == "attachment":
        attachment = mapping(record.get("attachment"))
        if attachment.get("type") == "hook_additional_context":
            return drafts.proofs(drafts.visible_text(attachment.get("content")), "", state)
        return claude_prompts.absorbed(key, attachment, state) if attachment.get("type") == "queued_command" else []
    if kind not in ("user", "assistant"):
        return [drafts.loss("an unknown record, type", kind)]
    message = record.get("message")
    content = message.get("content") if isinstance(message, dict) else message
    if not isinstance(content, str | list | dict):
        return [drafts.loss("a record with no content, type", kind)]
    if kind == "user":
        return _user(key, record, content, state)
    state["busy"] = mapping(message).get("stop_reason") not in ("end_turn", "stop_sequence")
    if record.get("isApiErrorMessage"):
        used_up = record.get("error") == "billing_error" or record.get("apiError") == "usage_limit_reached"
        return [drafts.api_error(key, drafts.visible_text(content), quota=used_up)]
    if mapping(message).get("model") == "<synthetic>":
        return []
    blocks = content if isinstance(content, list) else [content]
    return [draft for at, block in enumerate(blocks) for draft in _assistant_block(key and f"{key}:{at}", block, state)]


def _bookkeeping(kind: str, record: Json, state: Json) -> list[Draft]:
    if kind == "progress":  # Where older releases show what a subagent does.
        return _subagents(mapping(mapping(record.get("data")).get("message")), state)
    if kind == "pr-link":
        return drafts.label("pull_request", string(record.get("prUrl")), state)
    if kind == "custom-title":
        state["named"] = True
        return drafts.label("title", string(record.get("customTitle")), state)
    is_title = kind == "ai-title" and not state.get("named")
    return drafts.label("title", string(record.get("aiTitle")), state) if is_title else []


def _assistant_block(key: str, block: object, state: Json) -> list[Draft]:
    match block:
        case str(text) | {"type": "text", "text": str(text)}:
            return [drafts.reply(key, text)]
        case {"type": "tool_use" | "server_tool_use", "name": str()}:
            return [claude_tools.call(key, mapping(block), state)]
        case {"type": "thinking" | "redacted_thinking"}:
            return []
    return [drafts.loss("an unknown block, type", mapping(block).get("type"), key)]


def _user(key: str, record: Json, content: object, state: Json) -> list[Draft]:
    blocks = [(at, block) for at, block in enumerate(sequence(content)) if mapping(block).get("type") == "tool_result"]
    results = [one for at, block in blocks for one in claude_tools.result(key and f"{key}:{at}", block, record, state)]
    if state.get("script"):  # Whatever drives the session also answers its questions.
        results = [one._replace(via="script") if one.via else one for one in results]
    if blocks and len(blocks) == len(sequence(content)):
        return results
    text = claude_prompts.typed_text(content)
    return [*results, *claude_prompts.decode(key, record, text, state, beside_result=bool(results))]


def _subagents(record: Json, state: Json) -> list[Draft]:
    """What is kept of a subagent's record. Its turns are not the session's, so they get a state of their own."""
    return drafts.subagents_edits(_decode(record, {}), state) if record.get("type") in ("user", "assistant") else []


def _finished_subagent(record: Json) -> str:
    """The id of the subagent whose report the record holds, if any."""
    if record.get("type") == "assistant":
        return ""
    details = mapping(record.get("toolUseResult"))
    agent = string(details.get("agentId")) if details.get("status") == "completed" else ""
    agent = agent or string(mapping(details.get("task")).get("task_id"))
    if not details:
        said = record.get("content") or mapping(record.get("message")).get("content")
        agent = claude_prompts.subagent_in(drafts.visible_text(said))
    return agent if re.fullmatch(r"[\w@-]+", agent) else ""
