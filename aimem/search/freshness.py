"""Which files a hit is about, and whether they have changed since. It asks the ledger and the files, and not git."""

import os
import re
from typing import Literal, NamedTuple

from aimem import clock, edits
from aimem.events import Event
from aimem.search import stored_paths
from aimem.search.candidates import Candidate
from aimem.store import edit_log, queries, rows
from aimem.store.database import Index
from aimem.store.edit_log import Edit
from aimem.system import files

# `kept`: the file was written again, as by a checkout or by hand, and still has the lines that the turn put there.
State = Literal["unchanged", "kept", "changed", "deleted"]

_MOST = 3
_FILE_BYTES = 2 << 20
_SAVED_SECONDS = 60  # After a turn's last event, a formatter or a slow tool may still be writing.


class About(NamedTuple):
    path: str  # Within the checkout.
    since: State | None  # None where nothing tells.


class Freshness:
    def __init__(self, index: Index, root: str) -> None:
        self._index, self._root = index, root

    def of(self, one: Candidate, event: Event) -> list[About]:
        """The files of a call; else those that the text names, and then those that its turn edited."""
        first, last = rows.span_of(one.row >> rows.SESSION_SHIFT)
        made = edit_log.within(self._index, first, last)
        opening = one.turn.said[0].row if one.turn.said else first
        earlier = [edit for edit in made if edit.row < (one.turn.end if event.is_talk else one.row + 1)]
        own = [edit for edit in earlier if edit.row >= opening] if event.is_talk else []
        words = dict.fromkeys(re.findall(r"[\w./-]+\.\w{1,6}\b", event.text[:4000]) if event.is_talk else ())
        names = {word.rpartition("/")[2] for word in words}
        named = [edit.path for edit in (*own, *made) if edit.path.rpartition("/")[2] in names]
        spelled = [word for word in list(words)[:20] if os.path.isfile(os.path.join(self._root, word))]
        found: dict[str, About] = {}
        for stored in dict.fromkeys([*event.files, *named, *spelled, *(edit.path for edit in own)]):
            if len(found) < _MOST and (path := stored_paths.locate(stored, self._root)) and path not in found:
                edit = next((edit for edit in reversed(earlier) if self._is_of(edit, path)), None)
                found[path] = About(path, self._state(path, edit, event.time))
        return list(found.values())

    def _state(self, path: str, edit: Edit | None, time: str) -> State | None:
        """`edit` is the session's last of the file, up to the hit or, for the talk, the end of its turn."""
        time = max(time, edit.time) if edit else time
        try:
            status = os.stat(f"{self._root}/{path}")
        except OSError:
            return "deleted"
        later = edit_log.named(self._index, path.rpartition("/")[2], since=time)
        if any(self._is_of(one, path) for one in later):
            return "changed"
        is_old = status.st_mtime <= clock.to_seconds(time) + _SAVED_SECONDS
        if edit and status.st_size < _FILE_BYTES and (wrote := self._lines_of(edit)):
            return "changed" if not self._has(path, wrote) else "unchanged" if is_old else "kept"
        return "unchanged" if is_old else None

    def _is_of(self, edit: Edit, path: str) -> bool:
        return stored_paths.is_same_file(edit.path, path, self._root)

    def _lines_of(self, edit: Edit) -> list[str]:
        (call,) = queries.load(self._index, [edit.row])
        added = edits.change(call, edit.path).added
        return [line.strip() for line in added if "[redacted:" not in line and not line.startswith("[… ")]

    def _has(self, path: str, lines: list[str]) -> bool:
        """Does the file have all these lines, or parts of lines, however it is formatted now?"""
        text = files.read_text(f"{self._root}/{path}")
        missing = set(lines).difference(map(str.strip, text.split("\n")))
        if not all(word in text for line in missing for word in edits.essence(line).split()):
            return False
        spelled = f" {edits.spelling(text)} " if missing else ""
        return all(f" {edits.spelling(line)} " in spelled for line in missing if edits.essence(line))
