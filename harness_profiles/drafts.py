"""Building drafts from the shapes that harnesses have in common."""

import re
from collections.abc import Iterable, Iterator

from aimem import shell
from aimem.events import FENCE, Action, Draft, Json, Label, Proof, Verdict, Via, digest
from aimem.shapes import mapping, sequence, string
from aimem.system.files import parse_object

_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("bash", "shell", "exec_command", "shell_command", "local_shell", "powershell"), "shell"),
    "run_shell_command": "shell",
    **dict.fromkeys(("read", "view", "view_image", "notebookread", "read_file", "read_many_files"), "read"),
    **dict.fromkeys(
        ("edit", "write", "multiedit", "notebookedit", "apply_patch", "patch", "write_file", "replace"), "edit"
    ),
    **dict.fromkeys(("create", "notebook_edit"), "edit"),
    **dict.fromkeys(("todowrite", "todos", "update_plan", "write_todos", "todo_write", "todolist"), "todo"),
}
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path")
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$|^\[(.+)#[0-9A-Fa-f]{2,8}\]$"
_TODO_MARKS = {
    "completed": "x",
    "done": "x",
    "in_progress": "~",
    **dict.fromkeys(("cancelled", "abandoned", "deleted"), "-"),
}
_OPENING = rf'<{FENCE} id="([0-9a-f]{{20}})">(?:\nPart (\d+) of (\d+)\b)?'
_QUOTA = (
    r"(?i)(?<!not your )usage.limit|insufficient.quota|quota.exceeded|exceeded your current quota"
    r"|credit balance is too low"
    r"|(?:hit|reached) your [\w -]{0,30}limit|out of (?:extra usage|credits)|(?:hour|weekly|monthly|session) limit"
    r"|insufficient (?:credits|balance)|you have no quota"
)


def account_of(home: str, usual: str) -> str:
    """Name an account by the folder that the harness keeps it in. Logins are never read."""
    name = home.rstrip("/").rpartition("/")[2]
    return "default" if name == usual else name.lstrip(".")


def visible_text(content: object) -> str:
    """The text of a string or a list of blocks. An image leaves a placeholder; reasoning leaves nothing."""
    if isinstance(content, str):
        return content
    pieces = []
    for block in content if isinstance(content, list) else [content]:
        kind = string(mapping(block).get("type")).lower()
        if isinstance(block, str):
            pieces.append(block)
        elif kind in ("text", "input_text", "output_text"):
            pieces.append(string(mapping(block).get("text")))
        elif "image" in kind or kind == "document":
            pieces.append("[image]" if "image" in kind else "[document]")
    return "\n".join(pieces)


def request(key: str, text: str, parent: str = "", *, script: bool = False, via: Via = "prompt") -> Draft:
    return Draft(key, "message", "user", text, parent=parent, via="script" if script else via)


def aside(key: str, text: str, via: Via, call: str = "") -> Draft:
    """The user's words from somewhere other than a prompt. `call` is the one that they refused or answered."""
    return Draft(key, "message", "user", text, call=call, via=via, reading=2)


def answers(key: str, call: str, pairs: Iterable[tuple[str, str]]) -> Draft:
    """The user's answers, each below its question. That is quoted, since the agent wrote it."""
    answered = [f"> {' '.join(question.split())}\n{answer}" for question, answer in pairs if answer.strip()]
    return aside(key, "\n\n".join(answered), "answer", call)


def report(text: str, sender: str) -> Draft:
    """What another agent told this one. A harness may store that several times, so it is known by its words."""
    return Draft(f"report:{sender}:{digest(text)}", "message", "subagent", text, reading=2)


def notice(key: str, text: str) -> Draft:
    """What the harness sent in the user's role."""
    return Draft(key, "annotation", "system", text, note="notice", reading=2)


def approved_plan(key: str, text: str, parent: str = "") -> Draft:
    """A plan that the harness hands back to the agent as approved. With no text, it is the last one proposed."""
    if not text.strip():
        return Draft(key, "annotation", "system", "The user approved the plan.", note="approved", parent=parent)
    return Draft(key, "message", "assistant", text, action="plan", note="approved", parent=parent, reading=2)


def label(name: Label, text: str, state: Json) -> list[Draft]:
    """A session's title, branch or pull request, if that has changed. `state` remembers the last."""
    if not text or state.get(name) == (mark := digest(text, 8)):
        return []
    state[name] = mark
    return [Draft("", "annotation", "system", text[:500], note=name, reading=2)]


def subagents_edits(items: Iterable[Draft | Proof], state: Json) -> list[Draft]:
    """What the parent session keeps of a subagent's: its edits with their results, and the user's refusals."""
    kept = []
    for item in items:
        if not isinstance(item, Draft):
            continue
        if item.action == "edit":
            state["edits"] = [*state.get("edits", [])[-20:], digest(item.call, 8)]
            kept.append(item._replace(role="subagent"))
        elif item.via == "refusal" or (item.kind == "tool_result" and digest(item.call, 8) in state.get("edits", [])):
            kept.append(item)
    return [item._replace(parent="", node="", reading=2) for item in kept]


def reply(key: str, text: str) -> Draft:
    return Draft(key, "message", "assistant", text)


def summary(key: str, text: str) -> Draft:
    return Draft(key, "compaction", "system", text)


def tool_call(key: str, call: str, tool: str, arguments: object) -> Draft:
    """A tool call, with its arguments as plain lines: a JSON escape would hide a secret or a word."""
    if isinstance(arguments, str):
        arguments = parse_object(arguments) or {"input": arguments}
    given = mapping(arguments)
    action = _ACTIONS.get(tool.lower(), "")
    files = [path for name in _PATH_KEYS if (path := string(given.get(name)))]
    files += [path for path in sequence(given.get("paths")) if isinstance(path, str)]
    text = plain_lines(given)
    if action == "shell":
        text = shell_text(given.get("command") or given.get("cmd")) or text
        action = "edit" if text.startswith("apply_patch") else action
    if action == "edit" and not files:
        files = [
            (patched or tagged).strip() for patched, tagged in re.findall(_PATCHED, text.replace("input: ", "", 1))
        ]
    if action == "todo":
        text = "\n".join(map(todo_line, sequence(given.get("todos") or given.get("plan"))))
    files = [path[:1024] for path in dict.fromkeys(files)][:100]
    return Draft(key, "tool_call", "assistant", text, tool=tool[:200], call=call, action=action, files=tuple(files))


def plain_lines(value: Json) -> str:
    return "\n".join(_lines(value, ""))


def tool_result(key: str, call: str, text: str, *, failed: bool) -> Draft:
    note: Verdict | None = "pending" if not failed and shell.goes_on(text) else None
    return Draft(key, "tool_result", "tool", text, call=call, failed=failed, note=note or "")


def judged(result: Draft, verdict: Verdict) -> Draft:
    """A result that says what became of its call, which did not fail: it was never run, or has not ended."""
    return result._replace(failed=False, note=verdict)


def late_result(key: str, call: str, text: str, *, failed: bool) -> Draft:
    """How a call ended whose first result said that it goes on."""
    return tool_result(key, call, text, failed=failed)._replace(reading=2)


def remember(state: Json, name: str, key: str, value: str) -> None:
    """Note a value that a later record will ask for. The state is stored, so only the latest few are kept."""
    state[name] = dict([*state.get(name, {}).items(), (key, value)][-12:])


def user_command(key: str, command: str, output: str, *, failed: bool) -> list[Draft]:
    """A shell command that the user ran from inside the harness."""
    call = tool_call(f"{key}:call", key, "shell", {"command": command})._replace(role="user")
    return [call, tool_result(f"{key}:result", key, output, failed=failed)]


def shell_text(command: object) -> str:
    match command:
        case [str(), "-c" | "-lc", str(script)] | str(script):
            return script
        case list():
            return " ".join(word for word in command if isinstance(word, str))
    return ""


def api_error(key: str, message: str, *, quota: bool = False) -> Draft:
    """A turn that the provider refused. A used-up quota is told apart from a passing fault."""
    inner = mapping((parse_object(message) or {}).get("error"))
    exhausted = quota or re.search(_QUOTA, message[:2000])
    text = (string(inner.get("message")) or message or "the request failed")[:2000]
    return Draft(key, "annotation", "system", text, failed=True, note="quota" if exhausted else "error")


def interrupt(key: str) -> Draft:
    return Draft(key, "annotation", "system", "The turn was interrupted.", note="interrupt")


def rewind(key: str, parent: str) -> Draft:
    return Draft(key, "annotation", "system", "The user went back to an earlier point.", note="rewind", parent=parent)


def retraction(key: str, call: str) -> Draft:
    """A note that takes back the one prompt or rewind that has this `call`."""
    return Draft(key, "annotation", "system", "The user took that back.", note="rewind", call=call)


def loss(reason: str, kind: object = None, key: str = "") -> Draft:
    """A note of what could not be read. It echoes only a plain type name; the reader adds place and identity."""
    named = f" {kind!r}" if isinstance(kind, str) and re.fullmatch(r"[A-Za-z_./-]{1,40}", kind) else ""
    return Draft(key, "annotation", "system", f"{reason}{named}", note="loss")


def proofs(injected: str, parent: str = "", state: Json | None = None) -> list[Proof]:
    """The proofs in injected text. Pass no other text: a quotation in a tool result proves nothing.

    A text that came in parts is proved by the last of them to arrive, and `state` remembers the others.
    """
    found, state = [], {} if state is None else state
    for block in injected.split(f"</{FENCE}>")[:-1]:  # A preview has no end, and is not the whole.
        for token, part, parts in re.findall(_OPENING, block)[-1:]:
            held = sorted({*state.pop("parts", {}).get(token, []), part})
            if len(held) < int(parts or 1):
                state["parts"] = {token: held}
            else:
                found.append(Proof(token, parent))
    return found


def todo_line(item: object) -> str:
    todo = mapping(item)
    text = string(todo.get("content") or todo.get("step") or todo.get("title") or todo.get("description"))
    return f"[{_TODO_MARKS.get(string(todo.get('status')), ' ')}] {text}"


def _lines(value: object, name: str, depth: int = 0) -> Iterator[str]:
    if depth > 8:
        yield f"{name}: …"
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _lines(item, f"{name}.{key}" if name else key, depth + 1)
    elif isinstance(value, list):
        for item in value:
            yield from _lines(item, name, depth + 1)
    elif value is not None:
        yield f"{name}: {value}"
