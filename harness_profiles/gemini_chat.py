"""Decoding Gemini CLI's chat files."""

import re
from collections.abc import Sequence

from aimem.events import Draft, Json, Proof, digest
from aimem.harness_profiles import drafts
from aimem.shapes import mapping, sequence, string
from aimem.system.files import parse_object

_NOT_TYPED = (
    "<session_context>",
    "<hook_context>",
    "[System: ",
    "System: Potential loop detected",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "- **Workspace Directories:**",
    "User has manually exited Plan Mode.",
)
_CONTINUING = ("Please continue.", "System: Potential loop detected")
_STEERING = r"(?s)User steering update:\n<user_input>\n(.*?)\n</user_input>"
_USER_COMMAND = r"(?s)I ran the following shell command:\n```sh\n(.*?)\n```\n\nThis produced [^\n]*\n```\n(.*)\n```"
_QUOTA = r"(?i)exhausted your (?:daily quota|capacity)"


def decode(record: Json, state: Json) -> Sequence[Draft | Proof]:
    """Decode one record. A message is written again as it grows, so its id is its key, and the first counts."""
    match record:
        case {"$rewindTo": str(target)}:
            return _rollback(state) or _rewind(target, state)
        case {"$patch": dict(patch)}:  # Its updates only prune what was said, or renew the environment.
            removed = [digest(string(id_)) for id_ in sequence(patch.get("removeIds"))]
            return _rollback(state) if not state.pop("copying", False) and state.get("prompt") in removed else []
        case {"$set": {"sessionId": str()}}:  # Resumed, so no turn is under way.
            state.pop("turn", None)
            return []
        case {"$set": {"messages": list(messages)}}:
            found = [item for message in messages for item in _message(mapping(message), state)]
            state.pop("copying", None)
            return found
        case {"$set": {"summary": str(title)}}:
            return drafts.label("title", title, state)
        case {"$set": dict()} | {"sessionId": str()}:
            return []
    return _message(record, state)


def _rollback(state: Json) -> list[Draft]:
    """Decode the rollback of a failed or cancelled turn. The user still wants what they asked for."""
    turn = state.pop("turn", "")
    prompt = state.get("prompt")
    if turn == "cancelled":
        return [drafts.interrupt(f"{prompt}:cancelled")]
    return [drafts.api_error(f"{prompt}:failed", "The request failed.")] if turn else []


def _rewind(target: str, state: Json) -> list[Draft]:
    is_unanswered_call = digest(target) == state.get("reply")
    return [] if is_unanswered_call else [drafts.rewind(f"{target}:rewind", digest(target))]


def _message(record: Json, state: Json) -> Sequence[Draft | Proof]:
    kind = record.get("type")
    key = string(record.get("id"))
    if kind not in ("user", "gemini", "error", "info", "warning"):
        return [drafts.loss("an unknown record, type", kind)]
    if not key:
        return [drafts.loss("a record with no id, type", kind)]
    if kind == "user":
        return _user(key, record, state)
    if kind == "gemini":
        return _assistant(key, record, state)
    text = "".join(_texts(record.get("content")))
    if kind == "error" and text.startswith("[API Error"):
        return [drafts.api_error(key, text, quota=bool(re.search(_QUOTA, text)))]
    if kind == "warning" and text.startswith("Agent execution blocked"):  # A hook sends the agent back to work.
        state["continued"] = True
    if text == "Request cancelled.":
        state["turn"] = "cancelled"
        return [drafts.interrupt(f"{state.get('prompt', key)}:cancelled")]
    return []


def _user(key: str, record: Json, state: Json) -> Sequence[Draft | Proof]:
    """Decode a user record. After the history is replaced, what is kept repeats under new ids, up to a `$patch`."""
    texts = _texts(record.get("content"))
    whole = "".join(texts).strip()
    began = state.get("began")
    state["began"] = began or digest(key)
    if whole.startswith("<session_context>") and began not in (None, digest(key)):
        state["copying"] = True
    if summary := re.fullmatch(r"(?s)(?:<scratchpad>.*</scratchpad>|```\w*)?\s*<state_snapshot>(.*)", whole):
        state["copying"] = True
        text = summary[1].partition("</state_snapshot>")[0].strip()
        return [drafts.summary(f"{state['began']}:{digest(text)}", text)]
    if state.get("copying"):
        return []
    if command := re.fullmatch(_USER_COMMAND, whole):
        script, output = (re.sub(r"\\([\\`])", r"\1", text) for text in command.groups())
        return drafts.user_command(key, script, output, failed=False)
    if steering := re.findall(_STEERING, whole):
        said = ((f"{key}:{at}", text) for at, text in enumerate(steering))
        return [drafts.notice(*one) if one[1].startswith("<output>") else drafts.aside(*one, "queued") for one in said]
    if not (typed := typed_text(record)):
        return []
    if state.pop("continued", False) or (record.get("displayContent") and whole.startswith(_CONTINUING)):
        return [drafts.notice(key, whole)]  # It shows the user's last prompt, which they did not type again.
    injected = "".join(text for text in texts[1:] if text.startswith("<hook_context>"))
    proofs = drafts.proofs(injected.replace("&lt;", "<").replace("&gt;", ">"))
    # They count only once the prompt is answered: a failed one is rolled back.
    state.update(prompt=digest(key), turn="waiting", tokens=[proof.token for proof in proofs])
    return [drafts.request(key, typed, digest(key))]


def typed_text(record: Json) -> str:
    """What the user wrote, without the files that it names or what hooks and the harness put beside it."""
    if record.get("type") != "user" or any("functionResponse" in mapping(p) for p in sequence(record.get("content"))):
        return ""
    text = "\n".join(_texts(record.get("displayContent") or record.get("content")))
    text = re.sub(r"<hook_context>[^<]*</hook_context>", "", text).partition("--- Content from referenced files ---")[0]
    return "" if text.lstrip().startswith(_NOT_TYPED) else text.strip()


def _assistant(key: str, record: Json, state: Json) -> Sequence[Draft | Proof]:
    if not record.get("model"):  # A copy, or the harness's own words.
        return []
    state.pop("copying", None)
    state.pop("continued", None)
    state.update(reply=digest(key), turn="")
    found: list[Draft | Proof] = [Proof(token, state["prompt"]) for token in state.pop("tokens", [])]
    if text := "".join(_texts(record.get("content"))):
        found.append(drafts.reply(key, text))
    for call in map(mapping, sequence(record.get("toolCalls"))):
        id_ = f"{key}:{string(call.get('id'))}"
        found.append(drafts.tool_call(id_, id_, string(call.get("name")), call.get("args")))
        if call.get("status") in ("success", "error", "cancelled"):
            found += _result(id_, call)
    return found


def _result(id_: str, call: Json) -> list[Draft]:
    tool, text, shown = call.get("name"), _output(call.get("result")), mapping(call.get("resultDisplay"))
    failed = call.get("status") != "success"
    if tool == "run_shell_command":
        text = re.sub(r"\nProcess Group PGID: \d+$", "", text.removeprefix("Output: "))
        failed |= bool(re.search(r"\nExit Code: [1-9]\d*$", text))
    result = drafts.tool_result(f"{id_}:result", id_, text, failed=failed)
    if call.get("status") == "cancelled":
        return [drafts.judged(result, "refused" if "User denied" in text else "pending")]
    if failed:
        return [result]
    if tool == "ask_user":
        asked = [string(mapping(one).get("question")) for one in sequence(mapping(call.get("args")).get("questions"))]
        given = mapping(mapping(parse_object(text)).get("answers"))
        pairs = [(question, string(given.get(str(at)))) for at, question in enumerate(asked)]
        return [result, drafts.answers(f"{id_}:answer", id_, pairs)]
    if tool == "exit_plan_mode":
        reason = re.findall(r"(?s)\APlan rejected\. User feedback: (.*)\n\nThe plan is stored at", text)
        verdict = drafts.judged(result, "approved" if text.startswith("Plan approved") else "refused")
        return [verdict, *(drafts.aside(f"{id_}:reason", r, "refusal", id_) for r in reason)]
    if re.search(r"/\.gemini/tmp/.*/plans/[^/]+$", string(shown.get("filePath"))):
        return [result._replace(action="plan", text=string(shown.get("newContent")), reading=2)]
    if shown.get("isSubagentProgress"):
        return [*_subagents_edits(id_, shown), result._replace(role="subagent")]
    return [result]


def _subagents_edits(id_: str, progress: Json) -> list[Draft]:
    found = []
    for step in map(mapping, sequence(progress.get("recentActivity"))):
        if step.get("type") == "tool_call":
            key, status = f"{id_}:{step.get('id')}", string(step.get("status"))
            found.append(drafts.tool_call(key, key, string(step.get("content")), step.get("args")))
            found.append(drafts.tool_result(f"{key}:result", key, status, failed=status != "completed"))
    return drafts.subagents_edits(found, {})


def _output(result: object) -> str:
    responses = [mapping(mapping(mapping(part).get("functionResponse")).get("response")) for part in sequence(result)]
    text = "\n".join(filter(None, [*(string(r.get("error") or r.get("output")) for r in responses), *_texts(result)]))
    text = re.sub(r"\s*<hook_context>[^<]*</hook_context>$", "", text)
    text = re.sub(r"\AOutput too large\..*\n", "", text)
    return text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")


def _texts(content: object) -> list[str]:
    """The texts of a message's parts. Thoughts leave nothing, and an attachment leaves a placeholder."""
    found = []
    for part in content if isinstance(content, list) else [content]:
        match part:
            case {"thought": thought} if thought:
                continue
            case str(text) | {"text": str(text)}:
                found.append(text)
            case {"inlineData": data} | {"fileData": data}:
                found.append("[image]" if string(mapping(data).get("mimeType")).startswith("image") else "[document]")
    return found
