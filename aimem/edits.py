"""Reading what an edit wrote, from its call: a patch, a list of diffs, or arguments as `name: value` lines."""

import re
from typing import NamedTuple

from aimem.events import Event

_OLD_OR_NEW = r"(?mi)^(?:edits\.)?(old|new)_?(?:string|text): "
_WHOLE = r"(?m)^(?:content|new_source): "
_CUT = r"\n\[… [\d,]+ characters cut …\]\n"  # Where the ledger has shortened a long call.


class Change(NamedTuple):
    """The lines that a call takes out of a file and puts into it. One that it only moves or indents is in neither."""

    removed: list[str]
    added: list[str]
    kept: list[str]  # Those that it quotes only to find its place.
    is_cut: bool  # The ledger lacks the middle of the call.


def change(call: Event, path: str) -> Change:
    """What the call does to this one of its files."""
    old, new = sides(call, path)
    both = {*map(str.strip, old)} & {*map(str.strip, new)} | {""}
    removed, added = ([line for line in lines if line.strip() not in both] for lines in (old, new))
    return Change(removed, added, [line for line in new if line.strip() in both], " characters cut …]\n" in call.text)


def sides(call: Event, path: str, gap: str = "") -> tuple[list[str], list[str]]:
    """The lines of this file that the call quotes, before it and after it. `gap` is put between hunks."""
    before, is_patch, _ = call.text.partition("*** Begin Patch")
    if call.text.startswith(("add ", "update ", "delete ")):
        return _of_diffs(call, path, gap)
    if is_patch and not (re.search(_OLD_OR_NEW, before) or re.search(_WHOLE, before)):
        return _of_patch(call.text, path, gap)
    return _of_arguments(call.text, path)


def _of_arguments(text: str, path: str) -> tuple[list[str], list[str]]:
    others = {f"{name}: {path}" for name in ("file_path", "filePath", "notebook_path", "path")}
    others |= {f"{name}: {value}" for name in ("replace_all", "replaceAll") for value in (True, False)}
    text = "\n".join(line for line in text.split("\n") if line not in others)
    before, *content = re.split(_WHOLE, text, maxsplit=1)
    if content and not re.search(_OLD_OR_NEW, before):
        return [], content[0].split("\n")
    parts = re.split(_OLD_OR_NEW, text)[1:]
    given = list(zip(parts[::2], parts[1::2], strict=True))
    if [name for name, _ in given] == ["old"]:  # The new text began in the part that is cut.
        given = list(zip(("old", "new"), re.split(_CUT, given[0][1], maxsplit=1), strict=False))
    old, new = ([line for name, own in given if name == side for line in own.splitlines()] for side in ("old", "new"))
    return old, new


def _of_patch(text: str, path: str, gap: str) -> tuple[list[str], list[str]]:
    parts = re.split(r"(?m)^\*\*\* (?:Add|Update|Delete) File: ", text)
    own = (part for part in parts if part.partition("\n")[0].strip() == path or f"\n*** Move to: {path}\n" in part)
    return _sides([line for part in own for line in part.split("\n")[1:]], gap)


def _of_diffs(call: Event, path: str, gap: str) -> tuple[list[str], list[str]]:
    """Each file is named behind what was done to it. A unified diff follows, or else its whole text."""
    parts = re.split(f"(?m)^(add|update|delete) ({'|'.join(map(re.escape, call.files))})$", call.text)[1:]
    for done, name, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if name == path:
            lines = text.split("\n")[1:]
            return _sides(lines, gap) if done == "update" else ([], lines) if done == "add" else (lines, [])
    return [], []


def _sides(diff: list[str], gap: str) -> tuple[list[str], list[str]]:
    diff = [f" {gap}" if gap and at and line.startswith("@@") else line for at, line in enumerate(diff)]
    old, new = ([line[1:] for line in diff if line.startswith((sign, " "))] for sign in "-+")
    return old, new


def essence(line: str) -> str:
    """A line's words alone, which a formatter leaves as they are. Empty for one that is only punctuation."""
    return " ".join(re.findall(r"\w+", line))


def spelling(text: str) -> str:
    """Its words and its signs, without the spacing, quotes and commas that a formatter changes."""
    return " ".join(re.findall(r"""\w+|[^\w\s,;'"]""", text))
