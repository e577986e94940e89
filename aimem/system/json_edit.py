"""aimem's entries in a JSON file."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from aimem.system import jsonc
from aimem.system.file_changes import Changes, LeftAlone, shown

APPEND = -1


class Member(NamedTuple):
    where: jsonc.Path  # APPEND stands for the end of a list.
    value: object


def is_ours(value: object) -> bool:
    """Is it a hook or a server that runs aimem as an installer writes it, wherever that aimem was?"""
    if not isinstance(value, dict) or "hooks" in value:
        return False
    parts = [value[key] for key in ("command", "bash", "args") if key in value]
    words = " ".join(str(word) for part in parts for word in (part if isinstance(part, list) else [part]))
    return bool(re.search(r" -E -P \S*.*aimem\S* (?:hook|mcp) --agent ", words))


class JsonEdit(NamedTuple):
    """Edits a JSON file. A member that `is_ours` is found again by its command, and any other by the receipt."""

    path: str
    members: Sequence[Member]

    def install(self, changes: Changes) -> None:
        text = before = changes.text(self.path) if changes.text(self.path).strip() else "{}\n"
        try:
            for member in self.members:
                text = self._add(changes, text, member)
        except ValueError as error:
            raise LeftAlone(self.path, error) from None
        if text != before:
            changes.put(self.path, text)

    def remove(self, changes: Changes) -> None:
        text = before = changes.text(self.path)
        if "aimem" not in text:
            return
        added = changes.receipt(self.path).pop("added", [])
        try:
            for top in {member.where[0] for member in self.members if is_ours(member.value)}:
                while (found := ours_below(jsonc.parse(text), [top])) is not None:
                    text = self._pruned(changes, text, found)
            for where, value in reversed(added):
                if found := _holding(jsonc.parse(text), Member(where, value)):
                    text = self._pruned(changes, text, found)
        except ValueError as error:
            raise LeftAlone(self.path, error) from None
        if text != before:
            changes.take_out(self.path, text, is_blank="".join(text.split()) == "{}")

    def _add(self, changes: Changes, text: str, member: Member) -> str:
        root, where = jsonc.parse(text), list(member.where)
        parent = where[: where.index(APPEND)] if APPEND in where else where
        if is_ours(member.value) and (found := ours_below(root, parent)) is not None:
            assert isinstance(member.value, dict)
            for key in member.value.keys() & {"command", "bash", "args"}:  # The rest is the user's to tune.
                text = jsonc.put(text, [*found, key], member.value[key])
            return text
        node = jsonc.find(root, parent)
        if node and APPEND not in where and is_ours(member.value):
            changes.remarks.append(f"{shown(self.path)} has an entry of your own named aimem, which stays.")
        if (node and APPEND not in where) or _holding(root, member):
            return text
        if not is_ours(member.value):
            changes.receipt(self.path).setdefault("added", []).append([where, member.value])
        for depth in range(len(parent) + 1):
            if (empty := jsonc.find(root, where[:depth])) and not empty.children:
                spelled = text[empty.opening : empty.end]
                changes.receipt(self.path).setdefault("empty", {})[json.dumps(where[:depth])] = spelled
        end = len(node.children) if node else 0
        return jsonc.put(text, [end if key == APPEND else key for key in where], member.value)

    def _pruned(self, changes: Changes, text: str, where: jsonc.Path) -> str:
        """The text without that member, nor what was made only to hold it."""
        receipt = changes.receipt(self.path)
        while True:
            text, where = jsonc.remove(text, where), where[:-1]
            parent = jsonc.find(jsonc.parse(text), where)
            assert parent is not None
            if parent.children:
                return text
            spelled = receipt.get("empty", {}).pop(json.dumps(where), None)
            if not receipt.get("empty", True):
                del receipt["empty"]
            if text[parent.opening + 1 : parent.end - 1].strip():  # It holds a comment.
                return text
            if spelled or not where:
                return jsonc.splice(text, parent.opening, parent.end, spelled or "{}")


def ours_below(root: jsonc.Node, where: jsonc.Path) -> jsonc.Path | None:
    node = jsonc.find(root, where)
    return next((path for path, found in jsonc.walk(node, where) if is_ours(found.value)), None) if node else None


def _holding(root: jsonc.Node, member: Member) -> jsonc.Path | None:
    """Where a plain member is."""
    *above, last = member.where
    parent = jsonc.find(root, above)
    keys = (key for key, node in (parent.children.items() if parent else ()) if node.value == member.value)
    return next(([*above, key] for key in keys if last in (APPEND, key)), None)
