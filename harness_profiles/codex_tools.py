"""Codex's tool calls and results: as the user saw them (items), and as the model did (responses)."""

import re
from collections.abc import Callable

from aimem.events import Draft, Json, Role, digest
from aimem.harness_profiles import drafts
from aimem.shapes import mapping, sequence, string
from aimem.system.files import parse_object

CallFinder = Callable[[str], Json]  # Gives the response that made the call with this id, or nothing.

_BAD_PATCH = r"(?s)(?:Script failed\n.{0,200}?Script error:\n)?(apply_patch verification failed.*)"
_REFUSED = r"(?:exec command|patch) rejected by user|\w+ failed[^\n]*rejected by user"


def item(call: str, done: Json) -> list[Draft]:
    kind, status = done.get("type"), done.get("status")
    failed = status == "failed" or bool(done.get("exit_code"))
    if kind == "CommandExecution":
        command = drafts.tool_call(f"call:{call}", call, "exec_command", {"cmd": done.get("command")})
        role: Role = "user" if done.get("source") == "user_shell" else "assistant"
        text = string(done.get("aggregated_output"))
        text = f"Exit code {done['exit_code']}\n{text}" if done.get("exit_code") else text
        read = tuple(path for part in sequence(done.get("parsed_cmd")) if (path := string(mapping(part).get("path"))))
        return [command._replace(role=role, files=read), _result(call, text, status, failed=failed)]
    if kind == "FileChange":
        return patch(call, mapping(done.get("changes")), done, failed=failed)
    if kind == "McpToolCall":
        name = f"mcp__{done.get('server')}__{done.get('tool')}"
        text = drafts.visible_text(mapping(done.get("result")).get("content"))
        text = text or string(mapping(done.get("error")).get("message"))
        asked = drafts.tool_call(f"call:{call}", call, name, done.get("arguments"))
        return [asked, _result(call, text, status, failed=failed)]
    if kind in ("ImageView", "CollabAgentToolCall", "WebSearch", "DynamicToolCall", "ImageGeneration"):
        shown = {name: done[name] for name in ("path", "prompt", "query", "arguments") if name in done}
        asked = drafts.tool_call(f"call:{call}", call, string(done.get("tool")) or kind, shown)
        return [asked, *reports(mapping(done.get("agents_states")))]
    return [drafts.loss("an unknown item, type", kind)]


def patch(call: str, changes: Json, outcome: Json, *, failed: bool) -> list[Draft]:
    bodies = {path: mapping(change) for path, change in changes.items()}
    text = "\n".join(
        f"{string(body.get('type'))} {path}\n{string(body.get('unified_diff') or body.get('content'))}"
        for path, body in bodies.items()
    )
    asked = drafts.tool_call(f"call:{call}", call, "apply_patch", {"paths": list(changes)})._replace(text=text)
    printed = string(outcome.get("stdout")) + string(outcome.get("stderr"))
    return [asked, _result(call, printed, outcome.get("status"), failed=failed)]


def reports(statuses: Json) -> list[Draft]:
    """The last words of each subagent that has ended."""
    ended = ((agent, mapping(status)) for agent, status in statuses.items())
    said = ((agent, string(status.get("completed") or status.get("errored"))) for agent, status in ended)
    return [drafts.report(words, agent) for agent, words in said if words]


def call(response: Json, state: Json) -> list[Draft]:
    """Decode a call. In a current rollout most have an item, which says more."""
    id_, tool = string(response.get("call_id")), string(response.get("name"))
    given = _arguments(response)
    if tool == "create_goal" or (tool == "exec" and "create_goal(" in string(given)):
        state["sets_goal"] = True
    if tool == "request_user_input":
        state["question"] = digest(id_, 8)
    if state.get("paginated") and tool not in ("exec_command", "update_plan", "request_user_input"):
        return []
    name = "__".join(filter(None, (string(response.get("namespace")), tool))) or "shell"
    draft = drafts.tool_call(id_ and f"call:{id_}", id_, name, given)
    if tool == "write_stdin":  # It looks in on a command that is still running, and its result is that command's.
        process = str((parse_object(string(given)) or {}).get("session_id"))
        if started := state.get("running", {}).get(process):
            drafts.remember(state, "polls", digest(id_, 8), started)
            return [draft._replace(call=started)]
    return [draft._replace(reading=2) if state.get("paginated") and tool == "request_user_input" else draft]


def output(response: Json, state: Json, call_of: CallFinder) -> list[Draft]:
    id_, given = string(response.get("call_id")), response.get("output")
    text = drafts.visible_text(mapping(given).get("content", given))
    key = id_ and f"result:{id_}"
    if "question" in state and state["question"] == digest(id_, 8):
        del state["question"]
        result = drafts.tool_result(key, id_, text, failed=False)._replace(reading=2)
        return [result, _answers(id_, call_of(id_), parse_object(text) or {})]
    if bad := re.match(_BAD_PATCH, text):
        result = drafts.tool_result(key, id_, bad[1], failed=True)._replace(reading=2)
        return [*_unapplied(id_, call_of(id_)), result] if state.get("paginated") else [result]
    if state.get("paginated"):
        return []
    ended = re.search(r"(?m)^(?:Process exited with code|Exit code:) (-?\d)", text[:300])
    failed = bool(ended and ended[1] != "0")
    if wrapped := text.startswith('{"output"') and parse_object(text):
        text, failed = string(wrapped.get("output")), bool(mapping(wrapped.get("metadata")).get("exit_code"))
    if "polls" in state and (started := state["polls"].get(digest(id_, 8))):
        result = drafts.tool_result(key, started, text, failed=failed)
        return [result if ended else drafts.judged(result, "pending")]
    if running := re.search(r"(?m)^Process running with session ID (\d+)", text[:300]):
        drafts.remember(state, "running", running[1], id_)
    result = drafts.tool_result(key, id_, text, failed=failed)
    if re.match(r"(?:Wall time: .*\n)?aborted by user", text):
        return [drafts.judged(result, "pending")]
    return [drafts.judged(result, "refused") if re.match(_REFUSED, text) else result]


def verified_answers(retained: Json) -> list[Draft]:
    """The user's answers, as a current rollout keeps them just before the call's result."""
    call, answered = string(retained.get("call_id")), map(mapping, sequence(retained.get("questions")))
    pairs = [(string(one.get("question")).partition("\n")[0], _typed(string(one.get("answer")))) for one in answered]
    return [drafts.answers(f"answer:{call}", call, pairs)] if retained.get("type") == "verified_answer" else []


def _answers(call: str, asking: Json, result: Json) -> Draft:
    asked = map(mapping, sequence((parse_object(string(asking.get("arguments"))) or {}).get("questions")))
    questions = {string(one.get("id")): string(one.get("question")) for one in asked}
    given = {
        id_: drafts.visible_text(mapping(one).get("answers")) for id_, one in mapping(result.get("answers")).items()
    }
    return drafts.answers(
        f"answer:{call}", call, [(questions.get(id_, id_), _typed(one)) for id_, one in given.items()]
    )


def _typed(answer: str) -> str:
    return re.sub(r"(?m)^user_note: ", "", answer)


def _unapplied(call: str, response: Json) -> list[Draft]:
    """The call of a patch that did not apply, which has no item. In code mode the patch is inside a script."""
    text = string(response.get("input"))
    if response.get("name") == "exec":
        text = text[max(0, text.find("*** Begin Patch")) :].replace("\\n", "\n")
    return [drafts.tool_call(f"call:{call}", call, "apply_patch", {"input": text})._replace(reading=2)] if text else []


def _arguments(response: Json) -> object:
    return response.get("arguments") or response.get("input") or response.get("action")


def _result(call: str, text: str, status: object, *, failed: bool) -> Draft:
    result = drafts.tool_result(f"result:{call}", call, text, failed=failed)
    return drafts.judged(result, "refused") if status == "declined" else result
