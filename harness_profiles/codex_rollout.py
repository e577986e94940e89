"""Decoding Codex's rollouts, current (`paginated`) and legacy.

Most content is written twice: as the model saw it and as the user did. Messages are taken from the second, which
has no injected text. A command is taken from the first too, since only that is written before it ends.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import islice

from aimem import clock
from aimem.events import Draft, Json, Proof, digest
from aimem.harness_profiles import drafts, jsonl
from aimem.harness_profiles.base import Quota, Source, Usage
from aimem.shapes import mapping, number, sequence, string, total
from aimem.system.files import parse_object

_BOOKKEEPING = ("turn_context", "world_state", "token_usage_record", "inter_agent_communication")
_UNSHOWN_ITEMS = ("Reasoning", "ContextCompaction", "HookPrompt", "Sleep", "SubAgentActivity", "EnteredReviewMode")
_UNSHOWN_RESPONSES = ("reasoning", "additional_tools", "compaction", "compaction_summary", "ghost_snapshot")
_SUMMARY_PREAMBLE = "Another language model started to solve this problem"


class Decoder:
    def __init__(self, ends: Mapping[str, str], orphan: bool) -> None:
        """Decode with `ends`: when each ancestor thread was forked. An orphan's parent is gone from the store."""
        self._ends = {digest(thread, 12): time for thread, time in ends.items()}
        self._orphan = orphan

    def __call__(self, record: Json, state: Json) -> Sequence[Draft | Proof]:
        if string(record.get("timestamp")) > self._ends.get(state.get("thread", ""), "A"):
            return []
        if self._orphan and record.get("type") == "session_meta":  # Its copy of the parent's history is the only one.
            state.pop("thread", None)
        _follow_author(record, state)
        return _decode(record, state)


def is_bare(path: str) -> bool:
    """Is it one of the oldest rollouts, which have only what the model saw and no user events?"""
    for payload in (mapping(record.get("payload")) for record in jsonl.head(path, 100)):
        if payload.get("type") in ("user_message", "item_completed", "agent_message") or payload.get("history_mode"):
            return False
        if payload.get("role") == "assistant":
            return True
    return False


def is_scripted(header: Json) -> bool:
    """Did `codex exec` begin the thread, or another program by MCP? An editor's source is `vscode`."""
    source = header.get("source")
    return source in ("exec", "mcp") if source else header.get("originator") == "codex_exec"


def _follow_author(record: Json, state: Json) -> None:
    """Track whether a script drives. The header holds until a turn names its trigger, or asks for approval."""
    payload = mapping(record.get("payload"))
    if record.get("type") == "session_meta" and "thread" not in state:
        state["script"] = is_scripted(payload)
    elif payload.get("type") == "task_started":
        if trigger := mapping(payload.get("turn_attribution")).get("turn_trigger"):
            state.update(script=trigger == "exec", triggers=True)
    elif record.get("type") == "turn_context" and not state.get("triggers"):
        never_asks = payload.get("approval_policy") == "never"
        if state.setdefault("unattended", never_asks and state.get("script", False)):
            state["script"] = never_asks


def _request(key: str, text: str, parent: str, state: Json) -> Draft:
    return drafts.request(key, text, parent, script=state.get("script", False))


def _decode(record: Json, state: Json) -> Sequence[Draft | Proof]:
    kind = record.get("type")
    payload = mapping(record.get("payload"))
    if kind == "session_meta":
        return _header(record, payload, state)
    if "copied_before" in state and _is_copied(record, payload, state):
        return []
    # A record with no id is known by its thread, time and content, and by its turn among records of that instant.
    instant = digest(string(record.get("timestamp")), 8)
    if kind == "event_msg":
        return _once(_event(record, payload, state, instant), string(payload.get("type")), state)
    if kind == "response_item":
        return _response(payload, state, instant)
    if kind == "compacted":
        text = string(payload.get("message"))
        text = text.partition("\n")[2] if text.startswith(_SUMMARY_PREAMBLE) else text
        return [drafts.summary(_key(state, instant, text), text)]
    return [] if kind in _BOOKKEEPING else [drafts.loss("an unknown record, type", kind)]


def _key(state: Json, instant: str, text: str) -> str:
    mark = digest(text, 8)
    earlier = state.get("same", []) if state.get("instant") == instant else []
    state["instant"], state["same"] = instant, [*earlier[-200:], mark]
    return f"{state.get('thread')}:{instant}:{mark}:{earlier.count(mark)}"


def _once(found: list[Draft], style: str, state: Json) -> list[Draft]:
    """Drop a message's second sighting: some releases write it in both the old event and the new."""
    if not found or found[0].kind != "message":
        return found
    mark = digest(found[0].role + found[0].text, 8)
    is_item = style == "item_completed"
    if state.pop("said", None) == [mark, not is_item]:
        return []
    state["said"] = [mark, is_item]
    return found


def _header(record: Json, payload: Json, state: Json) -> list[Draft]:
    thread = digest(string(payload.get("id")), 12)
    if "thread" in state:
        if thread != state["thread"]:  # The parent's header: its history follows.
            state["copied_before"] = state["began"]
        return []
    began = clock.normalise(record.get("timestamp")) or clock.EPOCH
    state.update(thread=thread, began=began, paginated=payload.get("history_mode") == "paginated")
    base = mapping(payload.get("history_base"))
    if not base or payload.get("forked_from_id"):
        return []
    place = f"{digest(string(base.get('thread_id')), 8)}:{base.get('end_ordinal_exclusive')}"
    return [drafts.rewind(f"{thread}:rewind:{began}", place)]


def _is_copied(record: Json, payload: Json, state: Json) -> bool:
    """Is it part of a copied prefix? That keeps its old times, or gets new ones within the instant of copying.

    A turn's id is a UUIDv7, which tells when the turn really began.
    """
    began = clock.to_seconds(state["copied_before"])
    turn = string(payload.get("turn_id")).replace("-", "")
    if re.fullmatch(r"[0-9a-f]{12}7[0-9a-f]{19}", turn):
        state["dated_turns"] = True
        copied = int(turn[:12], 16) / 1000 < began - 0.001
    else:
        time = clock.to_seconds(clock.normalise(record.get("timestamp")) or clock.EPOCH)
        copied = bool(state.get("dated_turns")) or time < began + 0.1
    if not copied:
        del state["copied_before"]
    return copied


def _event(record: Json, payload: Json, state: Json, instant: str) -> list[Draft]:
    match payload:
        case {"type": "task_started"} if state.get("paginated"):
            state["anchor"] = f"{state.get('file')}:{record.get('ordinal')}"
        case {"type": "item_completed", "item": dict(item)}:
            return _item(item, state, instant)
        case {"type": "user_message", "message": str(text)}:
            state["turns"] = state.get("turns", 0) + 1
            text += "\n[image]" * len([*sequence(payload.get("images")), *sequence(payload.get("local_images"))])
            return [_request(_key(state, instant, text), text, f"{state.get('file')}:turn:{state['turns']}", state)]
        case {"type": "agent_message", "message": str(text)}:
            return [drafts.reply(_key(state, instant, text), text)]
        case {"type": "thread_rolled_back", "num_turns": int(count)} if count > 0:
            state["turns"] = max(0, state.get("turns", 0) - count)
            return [drafts.rewind(_key(state, instant, "rollback"), f"{state.get('file')}:turn:{state['turns'] + 1}")]
        case {"type": "patch_apply_end", "call_id": str(call), "changes": dict(changes)}:
            return _patch(call, changes, payload, failed=not payload.get("success", True))
        case {"type": "turn_aborted"}:
            return [drafts.interrupt(_key(state, instant, "aborted"))]
        case {"type": "task_complete", "error": dict(error)} | ({"type": "error"} as error):
            text = string(error.get("message"))
            quota = error.get("codex_error_info") == "usage_limit_exceeded"
            return [drafts.api_error(_key(state, instant, text), text, quota=quota)]
    return []  # The other events are progress reports on what the items and responses hold.


def _item(item: Json, state: Json, instant: str) -> list[Draft]:
    kind, call = item.get("type"), string(item.get("id"))
    failed = item.get("status") in ("failed", "declined") or bool(item.get("exit_code"))
    if kind in ("UserMessage", "AgentMessage", "Plan"):
        # Not by the item's id: `codex migrate-rollouts` gives new ids to messages that were imported without.
        text = drafts.visible_text(item.get("content") or item.get("text"))
        key = _key(state, instant, text)
        return [
            _request(key, text, state.pop("anchor", ""), state) if kind == "UserMessage" else drafts.reply(key, text)
        ]
    call = call or _key(state, instant, repr(item))
    if kind == "CommandExecution":
        command = drafts.tool_call(f"call:{call}", call, "exec_command", {"cmd": item.get("command")})
        role = "user" if item.get("source") == "user_shell" else "assistant"
        output = string(item.get("aggregated_output"))
        output = f"Exit code {item['exit_code']}\n{output}" if item.get("exit_code") else output
        read = tuple(path for part in sequence(item.get("parsed_cmd")) if (path := string(mapping(part).get("path"))))
        return [command._replace(role=role, files=read), _result(call, output, failed=failed)]  # type: ignore[arg-type]
    if kind == "FileChange":
        return _patch(call, mapping(item.get("changes")), item, failed=failed)
    if kind == "McpToolCall":
        name = f"mcp__{item.get('server')}__{item.get('tool')}"
        output = drafts.visible_text(mapping(item.get("result")).get("content"))
        output = output or string(mapping(item.get("error")).get("message"))
        asked = drafts.tool_call(f"call:{call}", call, name, item.get("arguments"))
        return [asked, _result(call, output, failed=failed)]
    if kind in ("ImageView", "CollabAgentToolCall", "WebSearch", "DynamicToolCall", "ImageGeneration"):
        shown = {name: item[name] for name in ("path", "prompt", "query", "arguments") if name in item}
        return [drafts.tool_call(f"call:{call}", call, string(item.get("tool")) or kind, shown)]
    return [] if kind in _UNSHOWN_ITEMS else [drafts.loss("an unknown item, type", kind)]


def _patch(call: str, changes: Json, outcome: Json, *, failed: bool) -> list[Draft]:
    bodies = {path: mapping(change) for path, change in changes.items()}
    text = "\n".join(
        f"{string(body.get('type'))} {path}\n{string(body.get('unified_diff') or body.get('content'))}"
        for path, body in bodies.items()
    )
    patch = drafts.tool_call(f"call:{call}", call, "apply_patch", {"paths": list(changes)})._replace(text=text)
    return [patch, _result(call, string(outcome.get("stdout")) + string(outcome.get("stderr")), failed=failed)]


def _result(call: str, text: str, *, failed: bool) -> Draft:
    return drafts.tool_result(f"result:{call}", call, text, failed=failed)


def _response(payload: Json, state: Json, instant: str) -> Sequence[Draft | Proof]:
    kind = payload.get("type")
    call = string(payload.get("call_id"))
    if kind == "message":
        role = payload.get("role")
        text = drafts.visible_text(payload.get("content"))
        if state.get("bare") and role in ("user", "assistant") and not text.startswith(("<", "# AGENTS.md")):
            key = _key(state, instant, text)
            return [_request(key, text, "", state) if role == "user" else drafts.reply(key, text)]
        return drafts.proofs(text, state.get("anchor", "")) if role == "developer" else []
    if kind in ("function_call", "custom_tool_call", "local_shell_call"):
        name = "__".join(filter(None, (string(payload.get("namespace")), string(payload.get("name"))))) or "shell"
        if state.get("paginated") and name not in ("exec_command", "update_plan"):
            return []
        given = payload.get("arguments") or payload.get("input") or payload.get("action")
        return [drafts.tool_call(call and f"call:{call}", call, name, given)]
    if state.get("paginated") or kind in _UNSHOWN_RESPONSES:
        return []
    if kind in ("function_call_output", "custom_tool_call_output"):
        output = payload.get("output")
        text = drafts.visible_text(mapping(output).get("content", output))
        wrapped = parse_object(text) if text.startswith('{"output"') else None
        failed = re.search(r"(?m)^(?:Process exited with code|Exit code:) -?[1-9]", text[:300]) is not None
        if wrapped:
            text = string(wrapped.get("output"))
            failed = bool(mapping(wrapped.get("metadata")).get("exit_code"))
        return [drafts.tool_result(call and f"result:{call}", call, text, failed=failed)]
    if kind == "web_search_call":
        return [drafts.tool_call("", "", "web_search", payload.get("action"))]
    return [drafts.loss("an unknown response item, type", kind)]


def usage(source: Source) -> Usage:
    """Read context and quotas from the `token_count` events. Codex records no cost."""
    path, found = source.paths[-1], Usage()
    account = drafts.account_of(re.split("/(?:archived_)?sessions/", path)[0], ".codex")
    quotas: dict[tuple[str, int | None], Quota] = {}
    for record in islice(jsonl.newest_first(path, b'"token_count"', 1 << 20), 50):
        payload = mapping(record.get("payload"))
        observed = clock.moment(record.get("timestamp")) or source.updated
        info = mapping(payload.get("info"))
        limits = mapping(payload.get("rate_limits"))
        tokens = total(mapping(info.get("last_token_usage")).get("total_tokens"))
        if tokens and found.context_tokens is None:
            found = Usage(None, tokens, total(info.get("model_context_window")), None, observed)
        # The weekly window has been seen as either, so a window is known by its length.
        for window in filter(None, (mapping(limits.get("primary")), mapping(limits.get("secondary")))):
            pool = string(limits.get("limit_id")) or "codex"
            seconds = total((number(window.get("window_minutes")) or 0) * 60)
            wait = number(window.get("resets_in_seconds"))
            resets = clock.moment(window.get("resets_at")) or (None if wait is None else observed + wait)
            quota = Quota(
                "codex", account, pool, "rollout", observed, number(window.get("used_percent")), seconds, resets
            )
            quotas.setdefault((pool, seconds), quota)
    turn = next(jsonl.newest_first(path, b'"turn_context"', 1 << 20), {})
    return found._replace(
        model=string(mapping(turn.get("payload")).get("model")) or None, quotas=tuple(quotas.values())
    )
