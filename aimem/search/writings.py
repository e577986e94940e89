"""The calls in the ledger that may have written some lines, each with what it wrote. `authorship` judges them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from aimem import edits, shell
from aimem.edits import essence, spelling
from aimem.events import Event
from aimem.search import stored_paths
from aimem.search.blame import Line
from aimem.search.query import tokens_of
from aimem.store import edit_log, queries, rows, sessions, words
from aimem.store.database import Index
from aimem.system import files

_TELLING_PART = 8  # Characters of words, with which a part of a line is known without the line as it was before.


class Written(NamedTuple):
    """What one call did to a file, with each line as its `essence`."""

    row: int
    call: Event
    added: frozenset[str]
    removed: frozenset[str] = frozenset()
    kept: frozenset[str] = frozenset()  # The lines that it quoted to find its place.
    texts: tuple[str, ...] = ()  # The added lines as they were typed.
    kind: Literal["edit", "part", "whole", "moved", "shell", "proposal"] = "edit"
    name: str = "edit"  # What to call it.
    is_cut: bool = False

    @property
    def verb(self) -> str:
        """A proposal is a plan or a brief, which was carried out by some means that the ledger lacks."""
        return {"proposal": "spelled out", "part": "changed"}.get(self.kind, "wrote")

    def holds(self, line: Line) -> bool:
        is_in_time = self.call.time <= (line.authored if self.kind == "proposal" else line.until)
        return is_in_time and essence(line.text) in (self.removed if line.is_removed else self.added)

    def is_exact(self, line: Line) -> bool:
        """Does a line that it holds have the same signs too?"""
        return line.is_removed or not self.texts or line.text in self.texts or _is_among(line.text, self.texts)


def _is_among(text: str, texts: Iterable[str]) -> bool:
    own, first = spelling(text), essence(text).partition(" ")[0]
    return any(first in other and spelling(other) == own for other in texts)


def essences(lines: Iterable[str]) -> frozenset[str]:
    return frozenset(filter(None, map(essence, lines)))


class Writings:
    """Finds them for the checkout at `root`. Each `lines` is of one file."""

    def __init__(self, index: Index, root: str) -> None:
        self._index, self._root = index, root

    def of_file(self, lines: Sequence[Line], replaced: Iterable[str]) -> list[Written]:
        """The edits of that file, oldest first. `replaced` has the lines that git says were there before."""
        path, until = lines[0].path, max(line.until for line in lines)
        named = edit_log.named(self._index, path.rpartition("/")[2], until=until)
        same = {name for name in {edit.path for edit in named} if stored_paths.is_same_file(name, path, self._root)}
        own, earlier, found = [edit for edit in named if edit.path in same], set(essences(replaced)), []
        calls = sessions.marked(self._index, queries.load(self._index, [edit.row for edit in own]))
        for edit, call in zip(own, calls, strict=True):
            change = edits.change(call, edit.path)
            one = _written(edit.row, call, change)
            if len(change.removed) == len(change.added) == 1 and not any(map(one.holds, lines)):
                one = _within_lines(one, change.removed[0], change.added[0], lines, earlier)
            elif not (one.removed or one.kept):
                seen = self._read_before(edit.row, edit.path) if any(map(one.holds, lines)) else frozenset()
                one = one._replace(added=one.added - seen, kind="whole")
            found.append(one)
            earlier |= one.added
        return found

    def _read_before(self, row: int, path: str) -> frozenset[str]:
        """The lines that its session had just been shown of a file that it then wrote whole."""
        first = rows.span_of(row >> rows.SESSION_SHIFT)[0]
        for earlier in reversed(edit_log.attempts(self._index, [path], first, row)[-3:]):
            (call,) = queries.load(self._index, [earlier])
            if call.action == "read" and (result := self._result(earlier, call)):
                return essences(re.sub(r"(?m)^ *\d+[→\t|:]", "", result.text).split("\n"))
        return frozenset()

    def _result(self, row: int, call: Event) -> Event | None:
        results = queries.load(self._index, queries.results_after(self._index, row))
        return next((result for result in results if call.call and result.call == call.call), None)

    def elsewhere(self, lines: Sequence[Line], probes: Sequence[Line]) -> list[Written]:
        """The other calls that hold one of `probes` word for word, oldest first."""
        phrases = [" ".join(tokens_of(words.fold(line.text))[:24]) for line in probes]
        found = edit_log.calls_with(self._index, phrases, max(line.until for line in lines))
        calls = zip(found, sessions.marked(self._index, queries.load(self._index, found)), strict=True)
        return [
            one for row, call in calls for one in (*self._moved(row, call, lines), *self._spelled(row, call, lines))
        ]

    def _moved(self, row: int, call: Event, lines: Sequence[Line]) -> Iterator[Written]:
        """An edit of another file, with those of its lines that have since left that."""
        for edit in edit_log.within(self._index, row, row):
            if not stored_paths.is_same_file(edit.path, lines[0].path, self._root):
                now = files.read_text(f"{self._root}/{stored_paths.locate(edit.path, self._root)}")
                change = edits.change(call, edit.path)
                left = change._replace(added=[line for line in change.added if line.strip() not in now])
                yield _written(row, call, left)._replace(kind="moved", name=f"edit of {edit.path.rpartition('/')[2]}")

    def _spelled(self, row: int, call: Event, lines: Sequence[Line]) -> Iterator[Written]:
        """A call that names the file: a command that writes it, a plan, or a brief for another agent."""
        name = lines[0].path.rpartition("/")[2]
        is_brief = not call.action and not call.files and call.text.count("\n") > 5  # A search is shorter.
        is_command = call.action == "shell" and shell.may_write(call.text, name)
        if name not in call.text or not (is_brief or is_command or call.action == "plan"):
            return
        if (result := self._result(row, call)) and result.note in ("refused", "skipped"):
            return
        text = " " + essence(call.text.replace("\\n", "\n").replace("\\t", "\t")) + " "
        held = essences(line.text for line in lines if f" {essence(line.text)} " in text)
        called = "shell command" if is_command else f"call to {call.tool}" if is_brief else "plan"
        yield Written(row, call, held, kind="shell" if is_command else "proposal", name=called)


def _written(row: int, call: Event, change: edits.Change) -> Written:
    added, removed, kept = map(essences, (change.added, change.removed, change.kept))
    return Written(row, call, added, removed, kept, tuple(change.added), is_cut=change.is_cut)


def _within_lines(one: Written, old: str, new: str, lines: Sequence[Line], earlier: set[str]) -> Written:
    """An edit that replaces a part of a line, as the whole lines that it made. `earlier` has former lines."""
    made = {}
    for text in (line.text for line in lines if new in line.text and not line.is_removed):
        undone = essences([text.replace(new, old), text.replace(new, old, 1)]) & earlier
        if undone or (len(essence(new)) >= _TELLING_PART and f" {essence(new)} " in f" {essence(text)} "):
            made[text] = undone
    if not made:
        return one
    return one._replace(added=essences(made), removed=frozenset().union(*made.values()), texts=(*made,), kind="part")
