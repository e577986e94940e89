"""Decoding Codex's rollouts, current (`paginated`) and legacy.

Most content is written twice: as the model saw it and as the user did. Messages are taken from the second, which
has no injected text. A command is taken from the first too, since only that is written before it ends.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from aimem import clock
from aimem.events import Draft, Json, Proof, SessionKey, digest
from aimem.harness_profiles import codex_prompts, codex_tools, drafts, jsonl
from aimem.harness_profiles.base import Source, Unreadable
from aimem.harness_profiles.codex import home_of
from aimem.harness_profiles.codex_tools import CallFinder
from aimem.shapes import mapping, sequence, string
from aimem.system.files import parse_object, read_json

_BOOKKEEPING = (
    "turn_context world_state token_usage_record inter_agent_communication inter_agent_communication_metadata"
).split()
_UNSHOWN_ITEMS = (
    "Reasoning ContextCompaction HookPrompt Sleep SubAgentActivity EnteredReviewMode ExitedReviewMode Extension "
    "FunctionCallOutput"
).split()
_UNSHOWN_RESPONSES = (
    "reasoning additional_tools compaction compaction_summary ghost_snapshot tool_search_call tool_search_output"
).split()
_SUMMARY_PREAMBLE = "Another language model started to solve this problem"


class Decoder:
    def __init__(
        self, thread: Source, ends: Mapping[str, str], orphan: bool, locate: Callable[[str], Source | None]
    ) -> None:
        """Decode with `ends`: when each ancestor thread was forked. An orphan's parent is gone from the store."""
        self._thread, self._orphan, self._locate = thread, orphan, locate
        self._ends = {digest(id_, 12): time for id_, time in ends.items()}
        self._calls: dict[str, Json] = {}

    def __call__(self, record: Json, state: Json) -> Sequence[Draft | Proof]:
        if string(record.get("timestamp")) > self._ends.get(state.get("thread", ""), "A"):
            return []
        if self._orphan and record.get("type") == "session_meta":  # Its copy of the parent's history is the only one.
            state.pop("thread", None)
        payload = mapping(record.get("payload"))
        if payload.get("type") in ("function_call", "custom_tool_call"):
            self._calls[string(payload.get("call_id"))] = payload
        _follow_author(record, state)
        if payload.get("type") == "task_started":
            state["imported"] = string(payload.get("turn_id")).startswith("external-import-")
        found = _decode(record, state, self._call)
        if state.get("imported"):
            said = (one for one in found if isinstance(one, Draft) and one.text != "<EXTERNAL SESSION IMPORTED>")
            return [one._replace(copy_of=self._originals.get(state.get("thread", ""))) for one in said]
        return [*self._subagents_edits(payload, found, state), *found]

    @cached_property
    def _originals(self) -> dict[str, SessionKey]:
        """The session of Claude Code's that each imported thread was copied from, by a hash of the thread's id."""
        noted = read_json(f"{home_of(self._thread)}/external_agent_session_imports.json")
        paths = {
            digest(string(one.get("imported_thread_id")), 12): string(one.get("source_path"))
            for one in map(mapping, sequence(noted.get("records")))
        }
        names = {thread: re.search(r"/([0-9a-f-]{36})\.jsonl$", path) for thread, path in paths.items()}
        return {thread: SessionKey("claude", name[1]) for thread, name in names.items() if name}

    def _call(self, id_: str) -> Json:
        """The call with this id. One from before this read is near the end of the file."""
        if id_ in self._calls or not id_:
            return self._calls.get(id_, {})
        earlier = (mapping(one.get("payload")) for one in jsonl.newest_first(self._thread.paths[-1], id_.encode()))
        return next((one for one in earlier if one.get("call_id") == id_ and "name" in one), {})

    def _subagents_edits(self, payload: Json, found: Sequence[Draft | Proof], state: Json) -> list[Draft]:
        """Note each subagent that is started. Once one reports or the turn ends, read what those have edited."""
        item = mapping(payload.get("item"))
        started = [item.get("agent_thread_id"), *sequence(item.get("receiver_thread_ids"))] if item else []
        started += [payload.get("new_thread_id")]
        if ids := [id_ for id_ in started if isinstance(id_, str) and re.fullmatch(r"[0-9a-f-]{36}", id_)]:
            state["subagents"] = list(dict.fromkeys([*state.get("subagents", []), *ids]))[-20:]
        if "subagents" not in state:
            return []
        is_over = payload.get("type") in ("task_complete", "turn_aborted")
        if not is_over and not any(isinstance(one, Draft) and one.role == "subagent" for one in found):
            return []
        edits = []
        for id_ in state["subagents"]:
            with suppress(Unreadable):
                edits += self._edits_in(id_, state)
        return edits

    def _edits_in(self, subagent: str, state: Json) -> list[Draft]:
        """A subagent's edits since it was last looked at."""
        source, edits, more = self._locate(subagent), list[Draft](), True
        while source and more:
            position = state.get("subagents_read", {}).get(subagent, {})
            read = jsonl.read(source, position, lambda one, own: _subagents(one, own, self._call), final=False)
            state["subagents_read"] = {
                id_: at for id_, at in state.get("subagents_read", {}).items() if id_ in state["subagents"]
            } | {subagent: read.position}
            edits += [one for one in read.items if isinstance(one, Draft) and one.note != "loss"]
            more = read.more
        return edits


def _subagents(record: Json, state: Json, call_of: CallFinder) -> list[Draft]:
    return drafts.subagents_edits(_decode(record, state, call_of), state)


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
    elif payload.get("type") in ("task_complete", "turn_aborted"):
        state.pop("asked", None)
    elif payload.get("type") == "task_started":
        state["asked"] = False
        if trigger := mapping(payload.get("turn_attribution")).get("turn_trigger"):
            state.update(script=trigger == "exec", triggers=True)
    elif record.get("type") == "turn_context" and not state.get("triggers"):
        never_asks = payload.get("approval_policy") == "never"
        if state.setdefault("unattended", never_asks and state.get("script", False)):
            state["script"] = never_asks


def _decode(record: Json, state: Json, call_of: CallFinder) -> Sequence[Draft | Proof]:
    kind = record.get("type")
    payload = mapping(record.get("payload"))
    if kind == "session_meta":
        is_own = "thread" not in state
        branch = string(mapping(payload.get("git")).get("branch")) if is_own else ""
        return [*_header(record, payload, state), *drafts.label("branch", branch, state)]
    if "copied_before" in state and _is_copied(record, payload, state):
        return []
    # A record with no id is known by its thread, time and content, and by its turn among records of that instant.
    instant = digest(string(record.get("timestamp")), 8)
    if kind == "event_msg":
        return _once(_event(record, payload, state, instant), string(payload.get("type")), state)
    if kind == "response_item":
        return _response(payload, state, instant, call_of)
    if kind == "retained_context":
        return codex_tools.verified_answers(payload)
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
    if not found or found[0].kind != "message" or found[0].via == "goal":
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
            parent = f"{state.get('file')}:turn:{state['turns']}"
            return [codex_prompts.decode(_key(state, instant, text), text, parent, state)]
        case {"type": "thread_goal_updated", "goal": {"objective": str(text)}}:
            return codex_prompts.goal(f"{state.get('thread')}:{instant}:goal", text, state)
        case {"type": "agent_message", "message": str(text)}:
            return [drafts.reply(_key(state, instant, text), text)]
        case {"type": "thread_rolled_back", "num_turns": int(count)} if count > 0:
            state["turns"] = max(0, state.get("turns", 0) - count)
            return [drafts.rewind(_key(state, instant, "rollback"), f"{state.get('file')}:turn:{state['turns'] + 1}")]
        case {"type": "patch_apply_end", "call_id": str(call), "changes": dict(changes)}:
            return codex_tools.patch(call, changes, payload, failed=not payload.get("success", True))
        case {"type": "turn_aborted"}:
            return [drafts.interrupt(_key(state, instant, "aborted"))]
        case {"type": "task_complete", "error": dict(error)} | ({"type": "error"} as error):
            text = string(error.get("message"))
            quota = error.get("codex_error_info") == "usage_limit_exceeded"
            return [drafts.api_error(_key(state, instant, text), text, quota=quota)]
    return []  # The other events are progress reports on what the items and responses hold.


def _item(item: Json, state: Json, instant: str) -> list[Draft]:
    kind = item.get("type")
    if kind in ("UserMessage", "AgentMessage", "Plan"):
        # Not by the item's id: `codex migrate-rollouts` gives new ids to messages that were imported without.
        text = drafts.visible_text(item.get("content") or item.get("text"))
        key = _key(state, instant, text)
        if kind == "UserMessage":
            return [codex_prompts.decode(key, text, state.pop("anchor", ""), state)]
        if kind == "Plan":
            state["planned"] = True
        return [drafts.reply(key, text)._replace(action="plan" if kind == "Plan" else "")]
    if kind in _UNSHOWN_ITEMS:
        return []
    return codex_tools.item(string(item.get("id")) or _key(state, instant, repr(item)), item)


def _response(payload: Json, state: Json, instant: str, call_of: CallFinder) -> Sequence[Draft | Proof]:
    kind = string(payload.get("type"))
    if kind == "message":
        role = payload.get("role")
        text = drafts.visible_text(payload.get("content"))
        if state.get("bare") and role in ("user", "assistant") and not text.startswith(("<", "# AGENTS.md")):
            key = _key(state, instant, text)
            return [codex_prompts.decode(key, text, "", state) if role == "user" else drafts.reply(key, text)]
        if role == "user" and text.startswith("<subagent_notification>"):
            told = parse_object(text.partition(">")[2].rpartition("<")[0]) or {}
            agent = string(told.get("agent_path") or told.get("agent_id"))
            is_name = agent.startswith("/")  # Unlike an id, that repeats from one thread to the next.
            return codex_tools.reports({f"{state.get('thread')}{agent}" if is_name else agent: told.get("status")})
        return drafts.proofs(text, state.get("anchor", ""), state) if role == "developer" else []
    if kind == "agent_message":
        words = drafts.visible_text(payload.get("content")).split("\nPayload:\n", 1)[-1]
        return [drafts.report(words, f"{state.get('thread')}:{payload.get('id') or payload.get('author')}")]
    if kind in ("function_call", "custom_tool_call", "local_shell_call"):
        return codex_tools.call(payload, state)
    if kind in ("function_call_output", "custom_tool_call_output"):
        return codex_tools.output(payload, state, call_of)
    if state.get("paginated") or kind in _UNSHOWN_RESPONSES:
        return []
    if kind == "web_search_call":
        return [drafts.tool_call("", "", "web_search", payload.get("action"))]
    return [drafts.loss("an unknown response item, type", kind)]
