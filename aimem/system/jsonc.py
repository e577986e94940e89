"""Editing JSON that may have comments and trailing commas. Every byte outside the edit stays as it was."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

Path = Sequence[str | int]

_GAP = re.compile(r"(?:\s+|//[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_decoder = json.JSONDecoder()


class Node(NamedTuple):
    start: int  # Of its key, if it has one.
    opening: int
    end: int
    value: Any
    children: dict[str | int, "Node"]
    comma: int = -1  # Where the one after it is.


def parse(text: str) -> Node:
    """Parse the text into nodes that know their place. Raises ValueError, with a line and a column."""
    try:
        root = _node(text, _skip(text, 0))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if (end := _skip(text, root.end)) < len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    return root


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _node(text: str, opening: int) -> Node:
    closer = {"{": "}", "[": "]"}.get(text[opening : opening + 1])
    if closer is None:
        value, end = _decoder.raw_decode(text, opening)
        return Node(opening, opening, end, value, {})
    children: dict[str | int, Node] = {}
    at = _skip(text, opening + 1)
    while not text.startswith(closer, at):
        start = at
        key: str | int = len(children)
        if closer == "}":
            key, at = _decoder.raw_decode(text, at)
            if not isinstance(key, str) or not text.startswith(":", at := _skip(text, at)):
                raise json.JSONDecodeError("Expecting a name in quotes and a colon", text, start)
            at = _skip(text, at + 1)
        child = _node(text, at)
        at = _skip(text, child.end)
        if not text.startswith((",", closer), at):
            raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, at)
        children.pop(key, None)  # Of two with one name, the last counts.
        children[key] = child._replace(start=start, comma=at if text[at] == "," else -1)
        at = _skip(text, at + 1) if text[at] == "," else at
    values = {key: child.value for key, child in children.items()}
    return Node(opening, opening, at + 1, values if closer == "}" else list(values.values()), children)


def find(root: Node, path: Path) -> Node | None:
    node: Node | None = root
    for key in path:
        node = node.children.get(key) if node else None
    return node


def walk(node: Node, path: Path = ()) -> Iterator[tuple[Path, Node]]:
    yield path, node
    for key, child in node.children.items():
        yield from walk(child, (*path, key))


def put(text: str, path: Path, value: object) -> str:
    """Set a value, making what is missing above it. A number past a list's end appends."""
    parent, depth = parse(text), 0
    while depth < len(path) and path[depth] in parent.children:
        parent, depth = parent.children[path[depth]], depth + 1
    if depth == len(path):
        return text if parent.value == value else splice(text, parent.opening, parent.end, _dump(text, value, depth))
    if not isinstance(parent.value, list if isinstance(path[depth], int) else dict):
        raise ValueError(f"{'.'.join(map(str, path[:depth])) or 'the whole'} is not of the expected kind")
    for key in reversed(path[depth + 1 :]):
        value = [value] if isinstance(key, int) else {key: value}
    return _insert(text, parent, "" if isinstance(path[depth], int) else f"{json.dumps(path[depth])}: ", value, depth)


def _insert(text: str, parent: Node, label: str, value: object, depth: int) -> str:
    last = next(reversed(parent.children.values()), None)
    inside = text[parent.opening : parent.end]
    at = len(text[: parent.end - 1].rstrip())  # After any comment on the last member.
    if "\n" in text[last.end if last else parent.opening : parent.end]:
        entry = _line_start(text, depth + 1) + label + _dump(text, value, depth + 1)
    elif not inside[1:-1].strip():
        entry = _line_start(text, depth + 1) + label + _dump(text, value, depth + 1) + _line_start(text, depth)
    else:
        entry = f" {label}{json.dumps(value, ensure_ascii=False)}"
    if last is None or last.comma >= 0:
        return splice(text, at, at, entry + ("," if last else ""))
    return splice(splice(text, at, at, entry), last.end, last.end, ",")


def remove(text: str, path: Path) -> str:
    """Remove a value. It is the reverse of `put`, byte for byte, where the parent keeps other members."""
    parent = find(parse(text), path[:-1])
    assert parent is not None
    node = parent.children[path[-1]]
    members = list(parent.children.values())
    text = splice(text, node.comma, node.comma + 1, "") if node.comma >= 0 else text
    start = len(text[: node.start].rstrip())
    if "\n" in text[start : node.start] and text[node.end :].partition("\n")[0].strip():
        start = node.start  # The rest of its line must not move up, perhaps into a comment.
    text = splice(text, start, node.end, "")
    return splice(text, members[-2].comma, members[-2].comma + 1, "") if node.comma < 0 and members[:-1] else text


def splice(text: str, start: int, end: int, new: str) -> str:
    return text[:start] + new + text[end:]


def _line_start(text: str, depth: int) -> str:
    indent = re.search(r'\n([ \t]+)"', text)
    return ("\r\n" if "\r\n" in text else "\n") + (indent[1] if indent else "  ") * depth


def _dump(text: str, value: object, depth: int) -> str:
    indented = json.dumps(value, indent=_line_start(text, 1).lstrip("\r\n"), ensure_ascii=False)
    return indented.replace("\n", _line_start(text, depth))
