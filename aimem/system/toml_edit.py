"""aimem's tables in a TOML file. They have a comment, but are known by their commands too: a rewrite may drop it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import tomlkit
from tomlkit.container import Container
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Comment, Table

from aimem.events import Json
from aimem.shapes import mapping
from aimem.system import json_edit
from aimem.system.file_changes import Changes, LeftAlone, shown
from aimem.system.text_edits import appended

Keys = tuple[str, ...]
_MARK = "aimem"


class Found(NamedTuple):
    """A table that has a header of its own."""

    keys: Keys
    table: Table
    parent: Container
    array: AoT | None  # The array of tables that it is one of.

    @property
    def is_ours(self) -> bool:
        return self.table.trivia.comment.strip() == f"# {_MARK}" or json_edit.is_ours(self.table.unwrap())


def parse(path: str, text: str) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(text)
    except (TOMLKitError, RecursionError) as error:
        raise LeftAlone(path, f"it is not valid TOML, or cannot take aimem's tables ({error})") from None


def with_table(path: str, text: str, keys: Keys, values: Json, *, in_array: bool = False, ours: bool = True) -> str:
    """The text with one more table, at its end."""
    table = tomlkit.table()
    table.update({name: _inline(value) for name, value in values.items()})
    nested: object = table.comment(_MARK) if ours else table
    nested = AoT([table]) if in_array else nested
    for key in reversed(keys):
        nested = tomlkit.table(is_super_table=True).add(key, nested)
    assert isinstance(nested, Table)
    parse(path, text := appended(text, tomlkit.dumps(nested.value).strip()))
    return text


def without_tables(path: str, text: str, unwanted: Callable[[Found], bool]) -> str:
    """The text without those tables and any below them. The comments that lead up to the next table stay."""
    document, comments, gone = parse(path, text), "", list[Found]()
    for found in _tables(document):
        is_below = any(found.keys[: len(one.keys)] == one.keys and not one.array for one in gone)
        if is_below or unwanted(found):
            gone.append(found)
            comments += _closing_comments(found.table)
        else:
            found.table.trivia.indent, comments = comments + found.table.trivia.indent, ""
    for keys, table, parent, array in reversed(gone):
        if array:
            del array[[id(one) for one in array.body].index(id(table))]
        if not array and keys[-1] in parent:
            parent.remove(keys[-1])
    left, newline = tomlkit.dumps(document) + comments, "\r\n" if "\r\n" in text else "\n"
    if gone and left.endswith(2 * newline) and not text.endswith(2 * newline):  # The gap that `appended` made.
        return left.removesuffix(2 * newline) + newline * text.endswith(newline)
    return left if gone else text


def without_inline(path: str, text: str, keys: Keys, unwanted: Callable[[object, object], bool]) -> str:
    """The text without some members of a table or list, by key and value: those that another program wrote inline."""
    holder: Any = (document := parse(path, text))
    for key in keys:
        holder = mapping(holder).get(key)
    members = enumerate(holder) if isinstance(holder, list) else mapping(holder).items()
    for member in reversed([member for member, value in members if unwanted(member, value)]):
        del holder[member]
        text = tomlkit.dumps(document)
    return text


def _tables(container: Container, above: Keys = ()) -> Iterator[Found]:
    for key, item in container.body:
        for table in item.body if isinstance(item, AoT) else [item]:
            if key and isinstance(table, Table):
                if isinstance(item, AoT) or not table.is_super_table():
                    yield Found((*above, key.key), table, container, item if isinstance(item, AoT) else None)
                yield from _tables(table.value, (*above, key.key))


def _closing_comments(table: Table) -> str:
    own = [pair for pair in table.value.body if not isinstance(pair[1], Table | AoT)]
    closing = [item for _, item in takewhile(lambda pair: pair[0] is None, reversed(own))][::-1]
    has_comment = any(isinstance(item, Comment) for item in closing)
    return "".join(item.as_string() for item in closing).lstrip("\r\n") if has_comment else ""


def _inline(value: object) -> object:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({name: _inline(item) for name, item in value.items()})
    return table


class TomlEdit(NamedTuple):
    path: str
    keys: Keys  # Of the table, or the array of tables.
    tables: Sequence[Json]
    is_array: bool = False

    def install(self, changes: Changes) -> None:
        document = parse(self.path, text := changes.text(self.path))
        present = [found.table for found in _tables(document) if self._is_ours(found)]
        if len(present) == len(self.tables):  # Other keys in them are the user's to tune.
            for table, values in zip(present, self.tables, strict=True):
                table.update({name: _inline(value) for name, value in values.items() if table.get(name) != value})
            changed = text if document.unwrap() == parse(self.path, text).unwrap() else tomlkit.dumps(document)
        elif not self.is_array and self.keys[-1] in mapping(document.unwrap().get(self.keys[0])):
            changes.remarks.append(f"{shown(self.path)} has an entry of your own named aimem, which stays.")
            return
        else:
            changed = without_tables(self.path, text, self._is_ours)
            for values in self.tables:
                changed = with_table(self.path, changed, self.keys, values, in_array=self.is_array)
        if changed != text:
            changes.put(self.path, changed)

    def remove(self, changes: Changes) -> None:
        before = changes.text(self.path)
        if _MARK not in before:
            return
        text = without_tables(self.path, before, self._is_ours)
        if (text := without_inline(self.path, text, self.keys[:1], lambda _, one: json_edit.is_ours(one))) != before:
            changes.take_out(self.path, text, is_blank=not text.strip())

    def _is_ours(self, found: Found) -> bool:
        return found.is_ours and found.keys == self.keys
