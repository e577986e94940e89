"""Reading what an edit wrote, from its call: a patch, or arguments as `name: value` lines."""

import re

_ARGUMENT = r"(?mi)^(?:edits\.)?((?:old|new)_?(?:string|text)|content|(?:file_?)?path|replace_?all|instruction): "


def added_lines(call: str, path: str) -> list[str]:
    """The lines that the call puts into this one of its files, and that it did not just move."""
    if "*** Begin Patch" in call:
        parts = re.split(r"(?m)^\*\*\* (?:Add|Update|Delete) File: ", call)
        lines = [line for part in parts if part.partition("\n")[0].strip() == path for line in part.splitlines()[1:]]
        old, new = ([line[1:] for line in lines if line.startswith(sign)] for sign in "-+")
    else:
        parts = re.split(_ARGUMENT, call)[1:]
        given = list(zip(parts[::2], parts[1::2], strict=True))
        old = [line for name, text in given if name.startswith("old") for line in text.splitlines()]
        new = [line for name, text in given if name.startswith(("new", "content")) for line in text.splitlines()]
    before = set(old)
    return [line for line in new if line.strip() and line not in before]
