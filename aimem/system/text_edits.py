"""aimem's tables in a TOML file, its block in a Markdown file, and the files that are wholly its own."""

import json
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from aimem.events import Json
from aimem.system.file_changes import Changes, LeftAlone, shown

MARK = "Managed by aimem"
_BLOCK = r"(?s)<!-- aimem:start -->.*?<!-- aimem:end -->"
_GAP = r"(?:\r?\n){0,2}"


def appended(text: str, block: str) -> str:
    """After a blank line, in the file's own line ends. Taking out the block and `_GAP` undoes it."""
    newline = "\r\n" if "\r\n" in text else "\n"
    head = text.removesuffix(newline)
    added = (f"\n\n{block}" if text else block).replace("\n", newline)
    return head + added + (newline if head != text or not text else "")


def parse_toml(path: str, text: str) -> Json:
    import tomllib

    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise LeftAlone(path, f"it is not valid TOML, or cannot take aimem's tables ({error})") from None


def table(header: str, values: Json) -> str:
    """The mark is on the header, since programs that rewrite TOML move whole tables and drop stray comments."""

    def spelled(value: object) -> str:
        if isinstance(value, dict):
            return "{ " + ", ".join(f"{key} = {spelled(item)}" for key, item in value.items()) + " }"
        return json.dumps(value, ensure_ascii=False)

    return "\n".join([f"{header} # aimem", *(f"{key} = {spelled(value)}" for key, value in values.items())])


def without_tables(text: str, header: str) -> str:
    """`header` is a pattern for the whole line."""
    return re.sub(rf"(?m){_GAP}^(?:{header})[ \t]*(?=\r?$)(?:\r?\n[^\[#\r\n][^\r\n]*)*", "", text)


class TomlEdit(NamedTuple):
    path: str
    name: str  # Of the table, or the array of tables.
    tables: Sequence[Json]
    is_array: bool = False

    def install(self, changes: Changes) -> None:
        before = changes.text(self.path)
        parsed = parse_toml(self.path, before)
        header = f"[[{self.name}]]" if self.is_array else f"[{self.name}]"
        text = without_tables(before, f"{re.escape(header)} # aimem")
        if not self.is_array and text == before and "aimem" in parsed.get(self.name.partition(".")[0], ()):
            changes.remarks.append(f"{shown(self.path)} has an entry of your own named aimem, which stays.")
        elif not all(table(header, values) in before.replace("\r\n", "\n") for values in self.tables):
            for values in self.tables:
                text = appended(text, table(header, values))
            parse_toml(self.path, text)
            changes.put(self.path, text)

    def remove(self, changes: Changes) -> None:
        before = changes.text(self.path)
        name = re.escape(self.name)
        text = without_tables(before, rf"\[?\[{name}\]\]? # aimem")
        if text != before:
            parse_toml(self.path, before)
            text = text if self.is_array else without_tables(text, rf"\[{name}\..*\]")  # What the agent added to it.
            changes.take_out(self.path, text, is_blank=not text.strip())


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
