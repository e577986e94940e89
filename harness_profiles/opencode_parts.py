"""Decoding the parts of one OpenCode message."""

import re
from collections.abc import Callable, Sequence

from aimem.events import Draft, Json, Proof
from aimem.harness_profiles import drafts, side_files
from aimem.shapes import mapping, sequence, string

EditsOf = Callable[[str], list[Draft]]  # From the id of a subagent's session.

_BOOKKEEPING = ("step-start", "step-finish", "patch", "snapshot", "reasoning", "compaction", "agent", "retry")
_UNSHOWN = ("system", "skill", "idle", "agent-switched", "model-switched", "location-switched")
_REFUSED = ("The user rejected permission to use", "The user dismissed this question")
_REPORT = r'(?s)<task id="(\w+)" state="(?:completed|error)">.*?<task_(?:result|error)>\n(.*)\n</task_(?:result|error)>'
_SKILL = r"(?s).*\nBase directory for this skill: [^\n]*?([^/\n]+)/?\nRelative paths in this skill[^\n]*(.*)"
_INIT = r"(?s)Create or update `AGENTS\.md` for this repository\..*?\(honor these\):\n(.*?)\n\n## .*"


def decode(
    id_: str, data: Json | None, parts: Sequence[Json | None], edits_of: EditsOf, *, done: bool, script: bool
) -> list[Draft | Proof]:
    role = mapping(data).get("role")
    if role in _UNSHOWN:
        return []
    if data is None or role not in ("user", "assistant"):
        reason = f"Not imported: message {id_}, which is damaged or of an unknown kind"
        return [drafts.loss(reason, role, f"{id_}:loss")]
    found: list[Draft | Proof] = []
    texts = 0
    for at, part in enumerate(parts):
        kind = mapping(part).get("type")
        text = string(mapping(part).get("text"))
        if part is None or kind not in ("text", "tool", "file", "subtask", *_BOOKKEEPING):
            reason = f"Not imported: part {at} of message {id_}, which is damaged or of an unknown kind"
            found.append(drafts.loss(reason, kind, f"{id_}:{at}:loss"))
        elif kind == "tool":
            found += _tool(f"{id_}:{part.get('callID') or at}", part, edits_of)
        elif kind == "subtask" and part.get("command"):
            asked = drafts.request(f"{id_}:subtask", f"/{part['command']}", id_, script=script)
            found.append(asked._replace(reading=2))
        elif part.get("synthetic") or part.get("ignored"):
            found += [*drafts.proofs(text, id_), *_sent(id_, text, edits_of)]
        elif kind == "text":
            key, texts = f"{id_}:text:{texts}", texts + 1
            if role == "user":
                found.append(drafts.request(key, _typed(part, text), id_ if texts == 1 else "", script=script))
            elif done or mapping(part.get("time")).get("end"):
                found.append(drafts.summary(key, text) if data.get("summary") is True else _reply(key, text, data))
            else:  # A call can start before the words above it are written, and must not be stored before them.
                break
    if error := mapping(data.get("error")):
        text = string(mapping(error.get("data")).get("message") or error.get("message") or error.get("name"))
        aborted = "abort" in string(error.get("name") or error.get("type")).lower()
        found.append(drafts.interrupt(f"{id_}:error") if aborted else drafts.api_error(f"{id_}:error", text))
    return found


def _reply(key: str, text: str, message: Json) -> Draft:
    """The plan agent has no tool to propose with, so its plan is a reply that lists steps."""
    is_plan = message.get("agent") == "plan" and len(re.findall(r"(?m)^(?:#+ |\W{0,2}\d+[.)] )", text)) >= 3
    return drafts.reply(key, text)._replace(action="plan" if is_plan else "")


def _typed(part: Json, text: str) -> str:
    """What the user typed. OpenCode stores only what a command expands to, so our plugin notes the command."""
    if command := string(mapping(part.get("metadata")).get("aimem_typed")):
        return command
    if "Base directory for this skill" in text and (skill := re.fullmatch(_SKILL, text)):
        return f"/{skill[1]} {skill[2].strip()}".strip()
    if init := re.fullmatch(_INIT, text):
        return f"/init {init[1]}".strip()
    inner = text[1:-1]  # `opencode run` puts quotes around an argument with spaces.
    if text[:1] == text[-1:] == '"' and " " in inner and '"' not in inner.replace('\\"', ""):
        return inner.replace('\\"', '"')
    return text


def _sent(id_: str, text: str, edits_of: EditsOf) -> list[Draft]:
    """What OpenCode itself sends in the user's role: a background subagent's report, or that a plan is approved."""
    if report := re.match(_REPORT, text):
        return [*edits_of(report[1]), drafts.report(report[2], report[1])]
    return [drafts.approved_plan(f"{id_}:approved", "")] if re.match(r"The plan at .* has been approved", text) else []


def _tool(key: str, part: Json, edits_of: EditsOf) -> list[Draft]:
    state, tool = mapping(part.get("state")), string(part.get("tool"))
    status, given = state.get("status"), mapping(state.get("input"))
    if status not in ("running", "completed", "error"):
        return []
    call = drafts.tool_call(f"{key}:call", key, tool, state.get("input"))
    if call.action == "edit" and re.search(r"opencode/plans/[^/]+\.md$", "".join(call.files)):
        plan = string(given.get("content"))
        call = call._replace(action="plan", text=plan, reading=2) if plan else call._replace(action="")
    details = mapping(state.get("metadata") or state.get("structured"))
    edits = edits_of(string(details.get("sessionId"))) if tool == "task" else []
    return [call, *edits, *([] if status == "running" else _result(key, tool, state, details))]


def _result(key: str, tool: str, state: Json, details: Json) -> list[Draft]:
    error = mapping(state.get("error")).get("message") or state.get("error")
    text = drafts.visible_text(state.get("output") or error or state.get("content"))
    code, stop = details.get("exit"), text[-400:].rpartition("<shell_metadata>")[2] if "<shell_m" in text else ""
    failed = state.get("status") == "error" or bool(code) or tool == "invalid" or "exceeding timeout" in stop
    result = drafts.tool_result(f"{key}:result", key, text, failed=failed)
    if state.get("status") == "error" and text.startswith(_REFUSED):
        reason = text.partition("with the following feedback: ")[2]
        return [drafts.judged(result, "refused"), drafts.aside(f"{key}:reason", reason, "refusal", key)]
    if state.get("status") == "error" and text.startswith("The user has specified a rule"):
        return [drafts.judged(result, "skipped")]
    if "User aborted the command" in stop:
        return [drafts.judged(result, "pending")]
    if tool == "question":
        asked = (string(mapping(one).get("question")) for one in sequence(mapping(state.get("input")).get("questions")))
        chosen = map(drafts.visible_text, sequence(details.get("answers")))
        return [result, drafts.answers(f"{key}:answer", key, zip(asked, chosen, strict=False))]
    if tool == "task" and not failed and 'state="running"' not in text[:100]:
        report = re.match(_REPORT, text)
        return [result._replace(role="subagent", text=report[2] if report else text)]
    if details.get("truncated"):
        result = side_files.with_output(result, string(details.get("outputPath")), "tool-output/[^/]+")
    return [result._replace(text=f"Exit code {code}\n{result.text}") if code else result]
