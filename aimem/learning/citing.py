"""Putting a session's words on a page, so that they stay text and lead back to their event."""

import re

from aimem.events import SHORT_ID
from aimem.sanitizer.gate import clean
from aimem.text import clip, flat, prose, short_paths


def inert(text: str) -> str:
    """One line that cannot turn into a link or an image when rendered."""
    return flat(text).replace("[[", "[ [").replace("](", "] (")


def cite(text: str, evidence: str) -> str:
    """A line that ends in its evidence. After a word such as "password", that would be redacted as its value."""
    line, id_ = inert(text), f" `{evidence[:SHORT_ID]}`"
    return line + ("" if clean(line[-60:] + id_).endswith(id_) else " …") + id_


def excerpt(message: str, limit: int = 400) -> str:
    return clip(short_paths(prose(message[:4000])), limit)


def cited(body: str) -> list[str]:
    return re.findall(rf"(?m)`([0-9a-f]{{{SHORT_ID}}})`$", body)


def code(command: str) -> str:
    return f"`` {inert(command)} ``" if "`" in command else f"`{inert(command)}`"


def sections(titled: dict[str, list[str]]) -> str:
    """Each list under its heading. One with no items is left out."""
    listed = {title: "\n".join(f"- {item}" for item in items) for title, items in titled.items()}
    return "\n\n".join(f"## {title}\n{text}" for title, text in listed.items() if text)
