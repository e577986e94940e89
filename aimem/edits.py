"""Reading what an edit wrote, from its call: a patch, or arguments as `name: value` lines."""

import re
from typing import NamedTuple

_ARGUMENT = r"(?mi)^(?:edits\.)?((?:old|new)_?(?:string|text)|content|(?:file_?)?path|replace_?all|instruction): "
_CUT = r"\n\[… [\d,]+ characters cut …\]\n"  # Where the ledger has shortened a long call.


class Change(NamedTuple):
    """The lines that a call takes out of a file and puts into it. One that it only moves or indents is in neither."""

    removed: list[str]
    added: list[str]
    kept: list[str]  # Those that it quotes only to find its place.
    is_cut: bool  # The ledger lacks the middle of the call.


def change(call: str, path: str) -> Change:
    """What the call does to this one of its files."""
    if "*** Begin Patch" in call:
        old, new = _of_patch(call, path)
    else:
        parts = re.split(_ARGUMENT, call)[1:]
        given = list(zip(parts[::2], parts[1::2], strict=True))
        if given and given[-1][0].startswith("old") and not any(name.startswith("new") for name, _ in given):
            name, text = given.pop()  # The new text began in the part that is cut.
            given += zip((name, "new"), re.split(_CUT, text, maxsplit=1), strict=False)
        old = [line for name, text in given if name.startswith("old") for line in text.splitlines()]
        new = [line for name, text in given if name.startswith(("new", "content")) for line in text.splitlines()]
    both = {*map(str.strip, old)} & {*map(str.strip, new)} | {""}
    removed, added = ([line for line in lines if line.strip() not in both] for lines in (old, new))
    return Change(removed, added, [line for line in new if line.strip() in both], " characters cut …]\n" in call)


def _of_patch(call: str, path: str) -> tuple[list[str], list[str]]:
    parts = re.split(r"(?m)^\*\*\* (?:Add|Update|Delete) File: ", call)
    own = (part for part in parts if part.partition("\n")[0].strip() == path or f"\n*** Move to: {path}\n" in part)
    lines = [line for part in own for line in part.splitlines()[1:]]
    old, new = ([line[1:] for line in lines if line.startswith((sign, " "))] for sign in "-+")
    return old, new


def essence(line: str) -> str:
    """A line's words alone, which a formatter leaves as they are. Empty for one that is only punctuation."""
    return " ".join(re.findall(r"\w+", line))


def is_same_file(stored: str, path: str) -> bool:
    """Is a path from the ledger this one, which is relative to a checkout?"""
    stored = stored.removeprefix("./")
    return stored == path or stored.endswith(f"/{path}") or (stored[:1] != "/" and path.endswith(f"/{stored}"))
