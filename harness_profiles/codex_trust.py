"""Codex runs a hook only if its config holds the hash of the hook's definition, under a key that gives its position."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from aimem.events import Json
from aimem.shapes import mapping, sequence

if TYPE_CHECKING:  # A launch needs only the hash.
    from aimem.harness_profiles.agent import Edit
    from aimem.system.file_changes import Changes


def hash_of(event: str, handler: Json) -> str:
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
        from aimem.system import json_edit, text_edits

        self.hooks.install(changes)
        text = before = changes.text(self.config)
        state = mapping(mapping(text_edits.parse_toml(self.config, text).get("hooks")).get("state"))
        for key, event, handler in self._handlers(changes):
            if json_edit.is_ours(handler) and mapping(state.get(key)).get("trusted_hash") != hash_of(event, handler):
                text = text_edits.without_tables(text, f"{re.escape(_header(key))}.*")
                text = text_edits.appended(
                    text, text_edits.table(_header(key), {"trusted_hash": hash_of(event, handler)})
                )
        if text != before:
            text_edits.parse_toml(self.config, text)
            changes.put(self.config, text)
            changes.remarks.append(
                "Codex runs a hook only once it is trusted, so config.toml trusts aimem's hooks, and no others."
            )

    def remove(self, changes: "Changes") -> None:
        """A hook that came after ours moves up, and its trust must move with it."""
        from aimem.system import json_edit, text_edits

        text = before = changes.text(self.config)
        earlier = list(self._handlers(changes)) if "aimem" in changes.text(self.path) else []
        self.hooks.remove(changes)
        for key in (key for key, _, handler in earlier if json_edit.is_ours(handler)):
            text = text_edits.without_tables(text, f"{re.escape(_header(key))}.*")
        text = text_edits.without_tables(text, r"\[hooks\.state\..*\] # aimem")
        theirs = [key for key, _, handler in earlier if not json_edit.is_ours(handler)]
        for old, (new, _, _) in zip(theirs, self._handlers(changes) if theirs else (), strict=True):
            text = text.replace(json.dumps(old, ensure_ascii=False), json.dumps(new, ensure_ascii=False))
        if text != before:
            text_edits.parse_toml(self.config, before)
            changes.take_out(self.config, text, is_blank=not text.strip())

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


def _header(key: str) -> str:
    return f"[hooks.state.{json.dumps(key, ensure_ascii=False)}]"
