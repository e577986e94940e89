"""Which files a hit is about, and whether they have changed since. It asks the ledger and the files, and not git."""

import os
import re
from typing import Literal, NamedTuple

from aimem import clock, edits
from aimem.events import Event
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
        self._texts: dict[str, str] = {}

    def of(self, one: Candidate, event: Event) -> list[About]:
        """The files of a call; else those that the text names, and then those that its turn edited."""
        first, last = rows.span_of(one.row >> rows.SESSION_SHIFT)
        made = edit_log.within(self._index, first, last)
        opening = one.turn.said[0].row if one.turn.said else first
        earlier = [edit for edit in made if edit.row < one.turn.end]
        own = [edit for edit in earlier if edit.row >= opening] if event.is_talk else []
        words = dict.fromkeys(re.findall(r"[\w./-]+\.\w{1,6}\b", event.text[:4000]) if event.is_talk else ())
        names = {word.rpartition("/")[2] for word in words}
        named = [edit.path for edit in (*own, *made) if edit.path.rpartition("/")[2] in names]
        spelled = [word for word in list(words)[:20] if os.path.isfile(os.path.join(self._root, word))]
        found: dict[str, About] = {}
        for stored in dict.fromkeys([*event.files, *named, *spelled, *(edit.path for edit in own)]):
            if len(found) < _MOST and (path := self._locate(stored)) and path not in found:
                edit = next((edit for edit in reversed(earlier) if edits.is_same_file(edit.path, path)), None)
                found[path] = About(path, self._state(path, edit, event.time))
        return list(found.values())

    def _locate(self, stored: str) -> str:
        """A stored path within this checkout, or "". One from another worktree is known by its end."""
        whole = os.path.normpath(os.path.join(self._root, stored))
        if whole.startswith(f"{self._root}/"):
            return whole[len(self._root) + 1 :]
        names = whole.split("/")
        tails = ("/".join(names[at:]) for at in range(2, len(names) - 1))
        return next((tail for tail in tails if os.path.isfile(f"{self._root}/{tail}")), "")

    def _state(self, path: str, edit: Edit | None, time: str) -> State | None:
        """`edit` is the session's last of the file, up to the end of the hit's turn."""
        time = max(time, edit.time) if edit else time
        try:
            status = os.stat(f"{self._root}/{path}")
        except OSError:
            return "deleted"
        later = edit_log.named(self._index, path.rpartition("/")[2], since=time)
        if any(edits.is_same_file(one.path, path) for one in later):
            return "changed"
        if edit and status.st_size < _FILE_BYTES and (wrote := self._lines_of(edit)):
            if path not in self._texts:
                self._texts[path] = edits.essence(files.read_text(f"{self._root}/{path}"))
            if any(line not in self._texts[path] for line in wrote):
                return "changed"
            return "unchanged" if status.st_mtime <= clock.to_seconds(time) + _SAVED_SECONDS else "kept"
        return "unchanged" if status.st_mtime <= clock.to_seconds(time) + _SAVED_SECONDS else None

    def _lines_of(self, edit: Edit) -> list[str]:
        (call,) = queries.load(self._index, [edit.row])
        added = edits.change(call.text, edit.path).added
        return [edits.essence(line) for line in added if "[redacted:" not in line and not line.startswith("[… ")]
