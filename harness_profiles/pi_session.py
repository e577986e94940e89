"""Decoding the session files of Pi and OMP."""

import re
from collections.abc import Sequence

from aimem.events import Draft, Json, Proof, digest
from aimem.harness_profiles import drafts
from aimem.shapes import mapping, sequence, string

_BOOKKEEPING = frozenset(
    "session title model_change thinking_level_change session_info custom label usage context_edit title_change "
    "service_tier_change reset_boundary model_usage ttsr_injection mode_change credential_pin session_init".split()
)


def decode(record: Json, state: Json) -> Sequence[Draft | Proof]:
    kind = record.get("type")
    node = string(record.get("id"))
    parent = string(record.get("parentId"))
    jumped = bool(node and parent and "leaf" in state and digest(parent, 8) != state["leaf"])
    if node and kind != "session":
        state["leaf"] = digest(node, 8)
    # The oldest format has no entry ids, and gains them when Pi opens the file. So identity never rests on them.
    instant = digest(string(record.get("timestamp")), 8)
    if kind in ("message", "compaction", "branch_summary"):
        state["count"] = state.get("count", 0) + 1 if state.get("instant") == instant else 0
        state["instant"] = instant
    key = f"{state['lineage']}:{instant}:{state.get('count')}"
    found = [drafts.rewind(f"{key}:{node}:rewind", parent)] if jumped else []
    if kind == "custom_message":
        return [*found, *drafts.proofs(drafts.visible_text(record.get("content")))]
    if kind == "custom" and record.get("customType") == "aimem-script":  # Our extension's, before a script's prompt.
        state["script"] = True
    elif kind == "message":
        found += _message(key, mapping(record.get("message")), state)
    elif kind in ("compaction", "branch_summary"):
        label = "A branch that was left: " if kind == "branch_summary" else ""
        found.append(drafts.summary(key, label + string(record.get("summary"))))
    elif kind not in _BOOKKEEPING:
        found.append(drafts.loss("an unknown record, type", kind))
    return [
        draft._replace(node=node, parent=draft.parent or (parent if draft.role == "user" else "")) for draft in found
    ]


def _message(key: str, message: Json, state: Json) -> list[Draft]:
    role = message.get("role")
    content = message.get("content")
    if role == "user":
        text = drafts.visible_text(content)
        return [drafts.request(f"{key}:{digest(text, 8)}", text, script=state.pop("script", False))]
    if role == "toolResult":
        call = string(message.get("toolCallId"))
        text = drafts.visible_text(content)
        if text.startswith("[Superseded by"):  # OMP pruned it, but keeps a copy for display.
            text = string(mapping(mapping(message.get("details")).get("displayContent")).get("text")) or text
        return [drafts.tool_result(f"{key}:{call}", call, text, failed=bool(message.get("isError")))]
    if role in ("bashExecution", "pythonExecution"):
        if message.get("excludeFromContext"):  # The user hid it from one model, so no other gets it.
            return []
        command = string(message.get("command") or message.get("code"))
        output = string(message.get("output"))
        return drafts.user_command(key, command, output, failed=bool(message.get("exitCode")))
    if role == "assistant":
        return _assistant(key, message)
    unshown = ("system", "developer", "custom", "hookMessage", "fileMention")
    return [] if role in unshown else [drafts.loss("an unknown message, role", role)]


def _assistant(key: str, message: Json) -> list[Draft]:
    found = []
    content = message.get("content")
    for at, block in enumerate([content] if isinstance(content, str) else sequence(content)):
        match block:
            case str(text) | {"type": "text", "text": str(text)}:
                found.append(drafts.reply(f"{key}:{at}:{digest(text, 8)}", text))
            case {"type": "toolCall", "name": str(name), **rest}:
                call = string(rest.get("id"))
                found.append(drafts.tool_call(f"{key}:{at}:{call}", call, name, rest.get("arguments")))
            case _ if not re.search("(?i)thinking", string(mapping(block).get("type"))):
                found.append(drafts.loss("an unknown block, type", mapping(block).get("type")))
    if message.get("stopReason") == "aborted":
        found.append(drafts.interrupt(f"{key}:stop"))
    elif message.get("stopReason") == "error":
        found.append(drafts.api_error(f"{key}:stop", string(message.get("errorMessage"))))
    return found
