"""What must not be kept or printed, other than secrets: controls, `<private>` spans and injected memory."""

import re
from collections import Counter

from aimem.events import FENCE
from aimem.text import strip_controls

_PRIVATE = r"(?i)<(/?)private(?:\s[^<>]{0,200})?>"
_INJECTED = (
    (f"<{FENCE} id=", f"</{FENCE}>"),
    ("<claude-mem-context>", "</claude-mem-context>"),
    ("<!-- ai-memory:managed-workstream-packet:v1 -->", "<!-- ai-memory:untrusted-history:end -->"),
    ("<!-- ai-memory:untrusted-history:start -->", "<!-- ai-memory:untrusted-history:end -->"),
)


def strip(text: str, tally: Counter[str]) -> str:
    """Remove controls, private spans and injected memory. An escape left in a secret would hide it."""
    return strip_injected(strip_private(strip_controls(text), tally))


def strip_private(text: str, tally: Counter[str]) -> str:
    """Replace each `<private>` span with a mark. Spans nest, and an unclosed one runs to the end."""
    if "<" not in text:
        return text
    last_closing = max((tag.start() for tag in re.finditer(_PRIVATE, text) if tag[1]), default=-1)
    kept, depth, start = [], 0, 0
    for tag in re.finditer(_PRIVATE, text):
        if not tag[1]:
            if tag[0] not in ("<private>", "<PRIVATE>") and tag.start() > last_closing:
                continue  # `Vec<Private>` and `<private key>` open nothing.
            if not depth:
                kept += [text[start : tag.start()], "[private]"]
                tally["private"] += 1
            depth += 1
        elif depth:
            depth -= 1
            start = tag.end()
    return "".join(kept) + ("" if depth else text[start:])


def strip_injected(text: str) -> str:
    """Take out what aimem or another memory tool injected, and keep the words beside it."""
    if "<" not in text:
        return text
    for opening, closing in _INJECTED:
        kept, start = [], 0
        while (begin := text.find(opening, start)) >= 0:
            end = text.find(closing, begin)
            if end < 0:
                break
            kept.append(text[start:begin])
            start = end + len(closing)
        text = "".join(kept) + text[start:]
    # A harness may keep only the head of our block, as a preview. A mere mention of the tag has no token.
    if f"<{FENCE} id=" in text and (preview := re.search(rf'<{FENCE} id=\\?"[0-9a-f]{{20}}\\?">', text)):
        return text[: preview.start()]
    return text
