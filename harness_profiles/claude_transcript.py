"""Decoding Claude Code's transcripts."""

import re
from collections.abc import Sequence

from aimem.events import Draft, Json, Proof, digest
from aimem.harness_profiles import drafts
from aimem.shapes import mapping, sequence, string

BOOKKEEPING = frozenset(
    "api-request api-request-shape api-request-route api-request-blob last-prompt call-started mode "
    "permission-mode tools-used atis-latch cost-state custom-title ai-title agent-name agent-color agent-setting tag "
    "file-history-snapshot worktree-state relocated system progress summary pr-link".split()
)
# An editor has an entry point of its own, or that of the TypeScript SDK.
SCRIPT_ENTRY_POINTS = ("sdk-cli", "sdk-py", "claude-code-github-action")
_NOT_TYPED = ("<local-command-", "<task-notification>", "<system-reminder>", "Caveat: The messages below")


def decode(record: Json, state: Json) -> Sequence[Draft | Proof]:
    """Decode one record. Its key is its uuid alone, so that a fork's copies stay the same events."""
    kind = string(record.get("type"))
    key = string(record.get("uuid"))
    if kind in BOOKKEEPING or record.get("isSidechain") is True:
        return []
    if kind == "queue-operation":
        return _queue(record, state)
    if kind == "attachment":
        return _attachment(key, mapping(record.get("attachment")), state)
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
    return [draft for at, block in enumerate(blocks) for draft in _assistant_block(key and f"{key}:{at}", block)]


def _assistant_block(key: str, block: object) -> list[Draft]:
    match block:
        case str(text) | {"type": "text", "text": str(text)}:
            return [drafts.reply(key, text)]
        case {"type": "tool_use" | "server_tool_use", "name": str(name), **rest}:
            return [drafts.tool_call(key, string(rest.get("id")), name, rest.get("input"))]
        case {"type": "thinking" | "redacted_thinking"}:
            return []
    return [drafts.loss("an unknown block, type", mapping(block).get("type"), key)]


def _user(key: str, record: Json, content: object, state: Json) -> list[Draft]:
    found = [
        drafts.tool_result(
            key and f"{key}:{at}",
            string(block.get("tool_use_id")),
            _without_reminders(drafts.visible_text(block.get("content"))),
            failed=bool(block.get("is_error")),
        )
        for at, block in enumerate(sequence(content))
        if mapping(block).get("type") == "tool_result"
    ]
    text = _typed_text(content)
    if record.get("isCompactSummary"):
        return [drafts.summary(key, text)]
    if record.get("isMeta") or mapping(record.get("origin")).get("kind", "human") != "human" or not text:
        return found
    if text.startswith("[Request interrupted by user"):
        return [*found, drafts.interrupt(key)]
    if text.startswith("<bash-input>"):
        state["shell"] = key
        return drafts.user_command(key, _element("bash-input", text), "", failed=False)[:1]
    if text.startswith(("<bash-stdout>", "<bash-stderr>")):
        output = "\n".join(filter(None, (_element("bash-stdout", text), _element("bash-stderr", text))))
        return [drafts.tool_result(key, state.pop("shell", ""), output, failed=False)]
    if text.startswith("<command-name>"):  # A built-in command. The user's own start with <command-message>.
        return found
    if text.startswith("<command-message>"):
        text = f"{_element('command-name', text)} {_element('command-args', text)}".strip()
    script = _is_scripted(record)
    if "queued" in state:
        mark = digest(text, 8)
        if state["queued"].count(mark) > (count := state.get("absorbed", []).count(mark)):
            if script == state.get("script", False):
                state["absorbed"] = [*state.get("absorbed", []), mark]
                return found
            # It resumed a turn that was killed, so the queue gave it to that turn's author.
            queued = f"{state.get('turn')}:{mark}:{count}"
            found.append(drafts.retraction(f"{queued}:withdrawn", queued))
    for name in ("queued", "absorbed"):
        state.pop(name, None)
    state.update(turn=key[:36], busy=True, script=script)
    return [*found, drafts.request(key, text, string(record.get("parentUuid")), script=script)]


def _is_scripted(record: Json) -> bool:
    """Did a script give this prompt? An editor uses the SDK too, so the entry point decides, if it is given."""
    source, entry = record.get("promptSource"), record.get("entrypoint") or "cli"
    if source == "typed" or mapping(record.get("origin")).get("kind") == "human":
        return False
    return entry in SCRIPT_ENTRY_POINTS or (source == "sdk" and entry == "cli")


def _mid_turn(text: str, sighting: str, state: Json) -> Draft:
    """Decode a prompt typed during a tool call. It may show when queued and when absorbed, under one key."""
    mark = digest(text, 8)
    earlier = state.get(sighting, [])
    state[sighting] = [*earlier[-50:], mark]
    key = f"{state.get('turn')}:{mark}:{earlier.count(mark)}"
    return drafts.request(key, text, script=state.get("script", False))._replace(call=key)


def _queue(record: Json, state: Json) -> list[Draft]:
    if record.get("operation") == "enqueue" and state.get("busy"):
        text = _typed_text(record.get("content"))
        return [_mid_turn(text, "queued", state)] if text and not text.startswith(("/", "!")) else []
    if record.get("operation") != "popAll":
        return []
    # The user pulled the queue back into the editor, so the model never saw what was still in it.
    queued = state.get("queued", [])
    absorbed = state.get("absorbed", [])
    keys = [f"{state.get('turn')}:{m}:{n}" for m in set(queued) for n in range(absorbed.count(m), queued.count(m))]
    state["absorbed"] = queued
    return [drafts.retraction(f"{key}:withdrawn", key) for key in sorted(keys)]


def _typed_text(content: object) -> str:
    """What the user wrote, without the blocks that the harness or an editor put beside it."""
    if isinstance(content, str) and not content.startswith("<"):
        return content
    texts = [drafts.visible_text(block) for block in (content if isinstance(content, list) else [content])]
    texts = [re.sub(r"(?s)\A(?:\s*<(system-reminder|ide_\w+)>.*?</\1>)+\s*", "", text) for text in texts]
    return "\n".join(text for text in texts if text and not text.startswith(_NOT_TYPED))


def _without_reminders(output: str) -> str:
    """A tool's result, without the instructions that Claude Code appends to some."""
    output = output.rstrip()
    for _ in range(8):
        if output.endswith("</system-reminder>") and "<system-reminder>" in output:
            output = output.rpartition("<system-reminder>")[0].rstrip()
    return output


def _element(name: str, text: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0]


def _attachment(key: str, attachment: Json, state: Json) -> Sequence[Draft | Proof]:
    if attachment.get("type") == "hook_additional_context":
        return drafts.proofs(drafts.visible_text(attachment.get("content")))
    human = mapping(attachment.get("origin")).get("kind", "human") == "human"
    if attachment.get("type") == "queued_command" and human and attachment.get("commandMode", "prompt") == "prompt":
        if key and digest(key, 8) in state.get("attached", []):  # A second compaction appends old rows again.
            return []
        state["attached"] = [*state.get("attached", [])[-30:], digest(key, 8)]
        text = _typed_text(attachment.get("prompt"))
        return [_mid_turn(text, "absorbed", state)] if text else []
    return []
