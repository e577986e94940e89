"""Fitting stored text into a byte budget, as a quotation that cannot pass for anything else."""

import re
from collections.abc import Iterable

from aimem.events import FENCE

_TAGS = rf"(?i)<(?=\s*/?\s*(?:{FENCE}|system[-_]reminder|system>|hook_context|user_instructions|INSTRUCTIONS>))"
# A quote or an angle bracket starts a word only if it follows none: `"$SYSROOT"/app` and `<rootDir>/app` are one path.
_PATH_START = r"""(?<![^\s'"`(\[{<>=,;|&:])(?<![\w'"]:)(?<!\\ )(?<![\w})/.]['"`])(?<![A-Za-z_]>)"""


def size(text: str) -> int:
    return len(text.encode())


def lines_size(lines: Iterable[str]) -> int:
    return sum(size(line) + 1 for line in lines)


def defuse(text: str) -> str:
    """Stored text can neither close our fence nor open a harness's own."""
    return re.sub(_TAGS, "‹", text) if "<" in text else text


def flat(text: str) -> str:
    return " ".join(defuse(text).split())


def clip(text: str, limit: int) -> str:
    """The start, within `limit` bytes."""
    data = text.encode()
    return text if len(data) <= limit else data[: max(0, limit - 3)].decode("utf-8", "ignore").rstrip() + "…"


def clip_middle(text: str, limit: int) -> str:
    """The start and a shorter end, within `limit` bytes."""
    data = text.encode()
    if len(data) <= limit:
        return text
    head = max(0, limit - 8) * 7 // 10
    tail = max(0, limit - 8) * 3 // 10
    return f"{data[:head].decode('utf-8', 'ignore')} […] {data[len(data) - tail :].decode('utf-8', 'ignore')}"


def quote(text: str, limit: int | None = None) -> str:
    """Each line behind `> `, so that none can pass for a heading of ours."""
    text = defuse(text).strip()
    if limit is not None and size(text) + 2 * text.count("\n") + 2 > limit:
        text = re.sub(r"[ \t]{2,}", " ", "\n".join(line for line in text.splitlines() if line.strip()))
        return clip_middle("> " + "\n> ".join(text.splitlines()), limit)
    return "\n".join(f"> {line}".rstrip() for line in text.splitlines() or [""])


def relative(text: str, root: str) -> str:
    """Without the checkout's path where a path starts with it, which is at the start of a word."""
    if len(root) < 2 or root not in text:
        return text
    text = re.sub(rf"^cd {re.escape(root)} && ", "", text)
    return re.sub(rf"{_PATH_START}{re.escape(root)}/(?=[^\s'\"`/)*])", "", text)


def short_paths(text: str) -> str:
    """A very deep path, such as a dragged-in screenshot's, says nothing but its last name."""
    return re.sub(r"(?<![^\s'\"`(\[=])(?:/[^/\s'\"]+){5,}/(?=[^/\s])", "…/", text)
