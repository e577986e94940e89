"""Codex runs a hook only if its config holds the hash of the hook's definition, under a key that gives its position."""

import json
import re
from collections.abc import Container, Iterator
from typing import TYPE_CHECKING, NamedTuple

from aimem.events import Json
from aimem.shapes import mapping, sequence

if TYPE_CHECKING:  # A launch needs only the hash.
    from aimem.harness_profiles.agent import Edit
    from aimem.system.file_changes import Changes

_STATE = ("hooks", "state")


def hash_of(event: str, handler: Json) -> str:
    import hashlib  # It loads OpenSSL, which no listing of sessions needs.

    definition = {"event_name": event, "hooks": [{"async": False, "timeout": 600, **handler}]}
    canonical = json.dumps(definition, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"


class Trusted(NamedTuple):
    """An edit of hooks.json, with the trust that it needs in config.toml. Only aimem's own hooks are trusted."""

    hooks: "Edit"

    @property
    def path(self) -> str:
        return self.hooks.path

    @property
    def config(self) -> str:
        return self.path.removesuffix("hooks.json") + "config.toml"

    def install(self, changes: "Changes") -> None:
        from aimem.system import json_edit

        self.hooks.install(changes)
        before = changes.text(self.config)
        state = self._state(before)
        ours = {key: hash_of(event, one) for key, event, one in self._handlers(changes) if json_edit.is_ours(one)}
        if stale := {key: value for key, value in ours.items() if mapping(state.get(key)).get("trusted_hash") != value}:
            tables = {key: {"trusted_hash": value} for key, value in stale.items()}
            changes.put(self.config, self._replaced(before, stale, tables, ours=True))
            changes.remarks.append(
                "Codex runs a hook only once it is trusted, so config.toml trusts aimem's hooks, and no others."
            )

    def remove(self, changes: "Changes") -> None:
        """Take out our hooks and their trust. A hook that came after ours moves up, and its trust moves with it."""
        from aimem.system import json_edit

        before = changes.text(self.config)
        earlier = list(self._handlers(changes)) if "aimem" in changes.text(self.path) else []
        self.hooks.remove(changes)
        if not earlier and "aimem" not in before:
            return
        state, theirs = self._state(before), [key for key, _, handler in earlier if not json_edit.is_ours(handler)]
        moves = zip(theirs, (key for key, _, _ in (self._handlers(changes) if theirs else ())), strict=True)
        moved = {old: new for old, new in moves if old != new}
        gone = {key for key, _, _ in earlier if key in moved or key not in theirs}
        tables = {new: state[old] for old, new in moved.items() if isinstance(state.get(old), dict)}
        if (text := self._replaced(before, gone, tables, ours=False)) != before:
            changes.take_out(self.config, text, is_blank=not text.strip())

    def _state(self, text: str) -> Json:
        from aimem.system import toml_edit

        return mapping(mapping(toml_edit.parse(self.config, text).unwrap().get("hooks")).get("state"))

    def _replaced(self, text: str, gone: Container[str], tables: dict[str, Json], *, ours: bool) -> str:
        """The config without the trust of those keys, and with these tables. Unless they are `ours`, all ours go."""
        from aimem.system import toml_edit

        def is_gone(found: toml_edit.Found) -> bool:
            return found.keys[:-1] == _STATE and (found.keys[-1] in gone or (found.is_ours and not ours))

        text = toml_edit.without_tables(self.config, text, is_gone)
        text = toml_edit.without_inline(self.config, text, _STATE, lambda key, _: key in gone)
        for key, values in tables.items():
            text = toml_edit.with_table(self.config, text, (*_STATE, key), values, ours=ours)
        return text

    def _handlers(self, changes: "Changes") -> Iterator[tuple[str, str, Json]]:
        from aimem.system import jsonc
        from aimem.system.file_changes import LeftAlone

        try:
            document = mapping(jsonc.parse(changes.text(self.path).strip() or "{}").value)
        except ValueError as error:
            raise LeftAlone(self.path, error) from None
        for name, groups in mapping(document.get("hooks")).items():
            event = re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower()
            for at, group in enumerate(sequence(groups)):
                for number, handler in enumerate(sequence(mapping(group).get("hooks"))):
                    yield f"{self.path}:{event}:{at}:{number}", event, mapping(handler)
