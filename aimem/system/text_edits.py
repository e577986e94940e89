"""aimem's block in a Markdown file, and the files that are wholly its own."""

import os
import re
from typing import NamedTuple

from aimem.system.file_changes import Changes, LeftAlone, shown

MARK = "Managed by aimem"
_BLOCK = r"(?s)<!-- aimem:start -->.*?<!-- aimem:end -->"
_GAP = r"(?:\r?\n){0,2}"


def appended(text: str, block: str) -> str:
    """The text with a block after a blank line, in its own line ends. Removing it and `_GAP` undoes that."""
    newline = "\r\n" if "\r\n" in text else "\n"
    head = text.removesuffix(newline)
    added = (f"\n\n{block}" if text else block).replace("\n", newline)
    return head + added + (newline if head != text or not text else "")


class BlockEdit(NamedTuple):
    path: str
    lines: str

    def install(self, changes: Changes) -> None:
        text = self._checked(changes)
        block = f"<!-- aimem:start -->\n{self.lines}\n<!-- aimem:end -->"
        spelled = block.replace("\n", "\r\n") if "\r\n" in text else block
        changes.receipt(self.path)["block"] = True
        changes.put(
            self.path, re.sub(_BLOCK, lambda _: spelled, text) if "aimem:start" in text else appended(text, block)
        )

    def remove(self, changes: Changes) -> None:
        changes.receipt(self.path).pop("block", None)
        if "<!-- aimem:start -->" in (text := self._checked(changes)):
            text = re.sub(_BLOCK.replace("<", f"{_GAP}<", 1), "", text)
            changes.take_out(self.path, text, is_blank=not text.strip())

    def _checked(self, changes: Changes) -> str:
        text = changes.text(self.path)
        if re.findall("<!-- aimem:(start|end) -->", text) not in ([], ["start", "end"]):
            raise LeftAlone(self.path, "its aimem:start and aimem:end lines do not make one pair")
        return text


class FileEdit(NamedTuple):
    path: str
    text: str  # Holds MARK.

    def install(self, changes: Changes) -> None:
        if os.path.lexists(self.path) and MARK not in changes.text(self.path):
            changes.remarks.append(f"{shown(self.path)} is your own, and stays.")
        else:
            changes.put(self.path, self.text)

    def remove(self, changes: Changes) -> None:
        if MARK in changes.text(self.path):
            changes.delete(self.path)
