"""Decoding the session files of Pi and OMP."""

import re
from collections.abc import Sequence

from aimem.events import Draft, Json, Proof, SessionKey, Via, digest
from aimem.harness_profiles import drafts, jsonl, pi_tools
from aimem.shapes import mapping, number, sequence, string

_BOOKKEEPING = frozenset(
    "session title model_change thinking_level_change label usage context_edit service_tier_change reset_boundary "
    "model_usage ttsr_injection credential_pin session_init".split()
)


_SKILL = r'(?s)\A<skill name="([^"]+)" location="[^"]+">\n.*?\n</skill>\s*'
_FILE = r'(?s)<file name="([^"]+)">.*?</file>\n'


def decode(transcript: str, record: Json, state: Json) -> Sequence[Draft | Proof]:
    """Decode one record of the session at `transcript`. A subagent's edits come before its report."""
    found: list[Draft | Proof] = []
    for item in _decode(record, state):
        if isinstance(item, Draft) and item.role == "subagent":
            own, edits = {"lineage": f"{state['lineage']}:{item.node}"}, Json()
            records = jsonl.every(f"{transcript.removesuffix('.jsonl')}/{item.node}.jsonl")
            found += drafts.subagents_edits((one for child in records for one in _decode(child, own)), edits)
        found.append(item)
    node, parent = string(record.get("id")), string(record.get("parentId"))
    if record.get("customType") == "foreign_session_import":
        state.pop("copy_of", None)
    original = SessionKey(*state["copy_of"]) if "copy_of" in state else None
    return [
        item._replace(node=node, parent=item.parent or (parent if item.role == "user" else ""), copy_of=original)
        if isinstance(item, Draft)
        else item
        for item in found
    ]


def _decode(record: Json, state: Json) -> Sequence[Draft | Proof]:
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
    if kind in ("custom", "custom_message"):
        return [*found, *_custom(f"{key}:{node}", record, state)]
    if kind in ("title_change", "session_info"):
        found += drafts.label("title", string(record.get("title") or record.get("name")), state)
    elif kind == "mode_change":
        goal = string(mapping(mapping(record.get("data")).get("goal")).get("objective"))
        state["goal"] = goal and digest(goal.strip(), 8)
    elif kind == "message":
        found += _message(key, mapping(record.get("message")), state)
    elif kind in ("compaction", "branch_summary"):
        label = "A branch that was left: " if kind == "branch_summary" else ""
        found.append(drafts.summary(key, label + string(record.get("summary"))))
    elif kind not in _BOOKKEEPING:
        found.append(drafts.loss("an unknown record, type", kind))
    return found


def _custom(key: str, record: Json, state: Json) -> Sequence[Draft | Proof]:
    """Decode an extension's record. Two are our own extension's, and come just before the prompt that they describe."""
    text, data = drafts.visible_text(record.get("content") or ""), mapping(record.get("details") or record.get("data"))
    match record.get("customType"):
        case "aimem-script":
            state["script"] = True
        case "aimem-typed":
            state["expansion"] = number(data.get("length"))
            return [drafts.request(key, string(data.get("text")), script=state.pop("script", False))]
        case "skill-prompt" if record.get("attribution") == "user":
            typed = string(data.get("prompt")) or f"/skill:{data.get('name')} {string(data.get('args'))}"
            return [drafts.request(key, typed, script=state.pop("script", False))._replace(reading=2)]
        case "async-result":
            return pi_tools.background_results(key, text, data, state)
        case "user_todo_edit":
            return [drafts.notice(key, pi_tools.todo_list(data))._replace(action="todo")]
    return drafts.proofs(text)


def _user(key: str, message: Json, state: Json) -> list[Draft]:
    """Decode a prompt, without the skill or the files that Pi pastes before it."""
    text = drafts.visible_text(message.get("content"))
    key = f"{key}:{digest(text, 8)}"
    if state.pop("expansion", None) == len(text.removesuffix("\n[image]").encode("utf-16-le", "surrogatepass")) // 2:
        return []
    if message.get("attribution") == "agent":
        return [drafts.notice(key, text)]
    text, names = re.sub(_SKILL, r"/skill:\1 ", text), list[str]()
    while pasted := re.match(_FILE, text):
        text, names = text[pasted.end() :], [*names, f"@{pasted[1]}"]
    is_goal = state.get("goal") == digest(text.strip(), 8)
    via: Via = "queued" if message.get("steering") else "goal" if is_goal else "prompt"
    return [drafts.request(key, " ".join([*names, text]).strip(), script=state.pop("script", False), via=via)]


def _developer(key: str, text: str) -> list[Draft]:
    """Of OMP's own messages, two hold what is not its own: an approved plan, and a goal as the user typed it."""
    if plan := re.match(r'(?s)Plan approved\.\n.*?<plan path="[^"]*">\n(.*)\n</plan>', text):
        return [drafts.approved_plan(key, plan[1])]
    return [drafts.aside(key, goal, "goal") for goal in re.findall(r"(?s)<rough-goal>\n(.*?)\n</rough-goal>", text)[:1]]


def _message(key: str, message: Json, state: Json) -> list[Draft]:
    role = message.get("role")
    content = message.get("content")
    if role == "user":
        return _user(key, message, state)
    if role == "developer":
        return _developer(key, drafts.visible_text(content))
    if role == "toolResult":
        return pi_tools.result(key, message, state)
    if role in ("bashExecution", "pythonExecution"):
        if message.get("excludeFromContext"):  # The user hid it from one model, so no other gets it.
            return []
        command = string(message.get("command") or message.get("code"))
        output = string(message.get("output"))
        call, result = drafts.user_command(key, command, output, failed=bool(message.get("exitCode")))
        return [call, pi_tools.with_start(result, string(message.get("fullOutputPath")))]
    if role == "assistant":
        return _assistant(key, message)
    unshown = ("system", "custom", "hookMessage", "fileMention")
    return [] if role in unshown else [drafts.loss("an unknown message, role", role)]


def _assistant(key: str, message: Json) -> list[Draft]:
    found = []
    content = message.get("content")
    for at, block in enumerate([content] if isinstance(content, str) else sequence(content)):
        match block:
            case str(text) | {"type": "text", "text": str(text)}:
                found.append(drafts.reply(f"{key}:{at}:{digest(text, 8)}", text))
            case {"type": "toolCall", "name": str()}:
                found.append(pi_tools.call(f"{key}:{at}:{string(block.get('id'))}", block))
            case _ if not re.search("(?i)thinking", string(mapping(block).get("type"))):
                found.append(drafts.loss("an unknown block, type", mapping(block).get("type")))
    if message.get("errorMessage") == "__omp.silent_abort__":  # OMP stops the turn itself, to show a plan.
        return found
    if message.get("stopReason") == "aborted":
        found.append(drafts.interrupt(f"{key}:stop"))
    elif message.get("stopReason") == "error":
        found.append(drafts.api_error(f"{key}:stop", string(message.get("errorMessage"))))
    return found
