"""Putting what a session is told inside aimem's element, in parts where a harness takes only so much from one hook."""

from aimem.events import FENCE
from aimem.text import size

_FRAME_BYTES = 140  # The most that the element and a part's number add.
_SLACK_BYTES = 1_400  # A part may end this much early, so as to end at the end of a line.


def hooks_needed(max_bytes: int, hook_bytes: int) -> int:
    return -(-max_bytes // (hook_bytes - _SLACK_BYTES - _FRAME_BYTES)) if max_bytes > hook_bytes > 0 else 1


def room(max_bytes: int, hook_bytes: int) -> int:
    """What is left of `max_bytes` for the text itself."""
    return max_bytes - _FRAME_BYTES * hooks_needed(max_bytes, hook_bytes)


def fence(text: str, token: str, hook_bytes: int = 0) -> list[str]:
    """The text in one element, or in as many as keep each within `hook_bytes`. Parts may arrive in any order."""
    pieces, limit = [], hook_bytes - _FRAME_BYTES
    while hook_bytes and size(text) > limit:
        start = text.encode()[:limit].decode("utf-8", "ignore")
        whole_lines = start.rpartition("\n")[0]
        if size(whole_lines) >= limit - _SLACK_BYTES + 2:
            start, text = whole_lines, text[len(whole_lines) + 1 :]
        else:
            text = f"> {text[len(start) :]}"
        pieces.append(start)
    pieces += filter(None, [text])
    numbers = [f"Part {n} of {len(pieces)} of one quotation. Read them in order.\n" for n in range(1, len(pieces) + 1)]
    return [
        f'<{FENCE} id="{token}">\n{number if len(pieces) > 1 else ""}{piece}\n</{FENCE}>'
        for number, piece in zip(numbers, pieces, strict=True)
    ]
