"""Building drafts from the shapes that harnesses have in common."""

import re
from collections.abc import Iterator

from aimem.events import FENCE, Action, Draft, Json, Proof, Via
from aimem.shapes import mapping, sequence, string
from aimem.system.files import parse_object

_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("bash", "shell", "exec_command", "shell_command", "local_shell", "powershell"), "shell"),
    "run_shell_command": "shell",
    **dict.fromkeys(("read", "view", "view_image", "notebookread", "read_file", "read_many_files"), "read"),
    **dict.fromkeys(
        ("edit", "write", "multiedit", "notebookedit", "apply_patch", "patch", "write_file", "replace"), "edit"
    ),
    **dict.fromkeys(("todowrite", "todos", "update_plan", "write_todos"), "todo"),
}
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path")
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$|^\[(.+)#[0-9A-Fa-f]{2,8}\]$"
_TODO_MARKS = {"completed": "x", "cancelled": "-", "in_progress": "~"}
_QUOTA = (
    r"(?i)(?<!not your )usage.limit|insufficient.quota|quota.exceeded|exceeded your current quota"
    r"|credit balance is too low"
    r"|(?:hit|reached) your [\w -]{0,30}limit|out of (?:extra usage|credits)|(?:hour|weekly|monthly|session) limit"
    r"|insufficient (?:credits|balance)"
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


def request(key: str, text: str, parent: str = "", *, script: bool = False) -> Draft:
    via: Via = "script" if script else ""
    return Draft(key, "message", "user", text, parent=parent, via=via)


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
        text = "\n".join(map(_todo_line, sequence(given.get("todos") or given.get("plan"))))
    files = [path[:1024] for path in dict.fromkeys(files)][:100]
    return Draft(key, "tool_call", "assistant", text, tool=tool[:200], call=call, action=action, files=tuple(files))


def plain_lines(value: Json) -> str:
    return "\n".join(_lines(value, ""))


def tool_result(key: str, call: str, text: str, *, failed: bool) -> Draft:
    return Draft(key, "tool_result", "tool", text, call=call, failed=failed)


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


def proofs(injected: str, parent: str = "") -> list[Proof]:
    """The proofs in injected text. Pass no other text: a quotation in a tool result proves nothing."""
    if f"</{FENCE}>" not in injected:  # A preview is not the whole.
        return []
    return [Proof(token, parent) for token in re.findall(rf'<{FENCE} id="([0-9a-f]{{20}})">', injected)]


def _todo_line(item: object) -> str:
    todo = mapping(item)
    text = string(todo.get("content") or todo.get("step") or todo.get("description"))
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
