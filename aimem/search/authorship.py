"""Which calls in the ledger wrote some lines. It goes by their words alone, and so outlasts a rebase or a formatter."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from aimem import edits, shell
from aimem.edits import essence
from aimem.events import Event
from aimem.search.blame import Line, Subject
from aimem.search.query import tokens_of
from aimem.store import edit_log, queries, words
from aimem.store.database import Index
from aimem.text import count

_TELLING = 20  # Characters of words that are seldom typed twice by chance.
_WEIGHT = 60  # The most that one line counts for.
_SURVIVING = 0.3  # The share of a call's lines that must be there, unless they are most of what is.
_ALIKE = 0.75
_PROBES = 12  # Lines of a file that are looked for in shell commands and in other files' edits.
_PROBED_FILES = 20
_CUT = "the ledger lacks the middle of that long call"


class Written(NamedTuple):
    """What one call did to a file, with each line as its `essence`."""

    row: int
    call: Event
    added: frozenset[str]
    removed: frozenset[str] = frozenset()
    kept: frozenset[str] = frozenset()  # The lines that it quoted to find its place.
    is_whole: bool = False  # It wrote the whole file, old lines and new.
    is_cut: bool = False
    how: str = "edit"

    @property
    def is_proposal(self) -> bool:
        """Is it a plan or a brief, which was carried out by some means that the ledger lacks?"""
        return self.call.action not in ("edit", "shell")

    @property
    def verb(self) -> str:
        return "spelled out" if self.is_proposal else "wrote"

    def holds(self, line: Line) -> bool:
        return self.call.time <= line.until and essence(line.text) in (self.removed if line.is_removed else self.added)


class Match(NamedTuple):
    written: Written
    lines: list[Line]  # Those that it accounts for.
    weight: float
    basis: str = ""  # For a line, in words.
    is_reworked: bool = False  # Its lines are not what the commit adds, but what it replaces.


def matches(index: Index, subject: Subject) -> list[Match]:
    """For a line, the calls that may have written it, best first. Else each call with the lines that are owed to it."""
    if subject.kind == "line":
        own = _edits_of(index, subject.lines)
        found = _of_line(subject, own) or _of_line(subject, _elsewhere(index, subject.lines, subject.lines[:1]))
        return found or _of_changed_line(subject, own)
    by_file = defaultdict(list)
    for line in filter(weight, subject.lines):
        by_file[line.path].append(line)
    found, near = list[Match](), list[Match]()
    for at, lines in enumerate(sorted(by_file.values(), key=len, reverse=True)):
        found += (owed := _owed(lines, own := _edits_of(index, lines), subject.since))
        near += _reworked(lines, own, subject.since) if subject.since else []
        explained = {line for match in owed for line in match.lines}
        left = [line for line in lines if line not in explained and not line.is_removed]
        if at < _PROBED_FILES and 2 * len(left) > len(lines):
            found += _owed(left, _elsewhere(index, left, _probes(left)), "")
    found = _beyond_chance(found, subject)
    return found if sum(match.weight for match in found) >= sum(map(weight, subject.lines)) / 10 else [*found, *near]


def _probes(lines: Sequence[Line]) -> list[Line]:
    telling = [line for line in lines if weight(line) >= _TELLING]
    return telling[:: len(telling) // _PROBES + 1]


def _beyond_chance(found: Sequence[Match], subject: Subject) -> list[Match]:
    """A line or two of a large commit may be those of any older session."""
    weights, whole = defaultdict[str, float](float), sum(map(weight, subject.lines))
    for match in found:
        weights[match.written.call.session] += match.weight
    least = min(_WEIGHT * 5, whole / 4)
    return [m for m in found if weights[m.written.call.session] >= least or m.written.call.time >= subject.since]


def _reworked(lines: Sequence[Line], written: Sequence[Written], since: str) -> list[Match]:
    """The edits from just before a commit whose lines it replaces."""
    recent = [one for one in written if one.call.time >= since]
    gone = ([line for line in lines if line.is_removed and essence(line.text) in one.added] for one in recent)
    found = (Match(one, own, sum(map(weight, own)), is_reworked=True) for one, own in zip(recent, gone, strict=True))
    return [match for match in found if any(len(essence(line.text)) >= _TELLING for line in match.lines)]


def may_be_reworked(index: Index, line: Line, commit: Subject, found: Sequence[Match]) -> bool:
    """Might a line that no call holds be a later form of what those behind its commit wrote?

    Not if they are in it as they were written, for then it is someone else's addition; nor in a file that none touched.
    """
    added, removed = (_essences(one.text for one in commit.lines if one.is_removed == side) for side in (False, True))
    is_touched = any(one.path == line.path for match in found for one in match.lines) or _edits_of(index, [line])
    changed = (match.is_reworked or match.written.is_proposal or match.written.added - added for match in found)
    return bool(found and is_touched) and (any(changed) or essence(line.text) in removed)


def weight(line: Line) -> float:
    return min(len(essence(line.text)), _WEIGHT) * (0.3 if line.is_removed else 1)


def _edits_of(index: Index, lines: Sequence[Line]) -> list[Written]:
    """The edits of the file that these lines are in, oldest first."""
    path, until = lines[0].path, max(line.until for line in lines)
    named = edit_log.named(index, path.rpartition("/")[2], until=until)
    own = [edit for edit in named if edits.is_same_file(edit.path, path)]
    calls = queries.load(index, [edit.row for edit in own])
    return [_written(edit.row, call, edit.path) for edit, call in zip(own, calls, strict=True)]


def _written(row: int, call: Event, path: str, how: str = "edit") -> Written:
    change = edits.change(call.text, path)
    added, removed, kept = (_essences(lines) for lines in (change.added, change.removed, change.kept))
    return Written(row, call, added, removed, kept, not (removed or kept), change.is_cut, how)


def _essences(lines: Iterable[str]) -> frozenset[str]:
    return frozenset(filter(None, map(essence, lines)))


def _elsewhere(index: Index, lines: Sequence[Line], probes: Sequence[Line]) -> list[Written]:
    """The other calls that hold one of `probes` word for word, oldest first: edits of other files, from which it was
    moved, and what names this file: a shell command, a plan, or a brief for an agent whose own edits are not stored.
    """
    phrases = [" ".join(tokens_of(words.fold(line.text))[:24]) for line in probes if weight(line) >= _TELLING]
    rows = edit_log.calls_with(index, phrases, max(line.until for line in lines))
    name, found = lines[0].path.rpartition("/")[2], []
    for row, call in zip(rows, queries.load(index, rows), strict=True):
        for edit in edit_log.within(index, row, row):
            found.append(_written(row, call, edit.path, f"edit of {edit.path.rpartition('/')[2]}"))
        if name in call.text and (how := _spelling_out(call)):
            text = " " + essence(call.text.replace("\\n", "\n").replace("\\t", "\t")) + " "
            held = _essences(line.text for line in lines if f" {essence(line.text)} " in text)
            found.append(Written(row, call, held, how=how))
    return found


def _spelling_out(call: Event) -> str:
    """What to call it, if it is of a kind that may lead to the code in it being written."""
    if call.action == "shell":
        return "shell command" * shell.may_write(call.text)
    is_brief = not call.action and not call.files and call.text.count("\n") > 5  # A search is shorter.
    return "plan" if call.action == "plan" else f"call to {call.tool}" * is_brief


def _owed(lines: Sequence[Line], written: Sequence[Written], since: str) -> list[Match]:
    """Give each line to the last call that wrote it. One that wrote the whole file again gets only what was new."""
    by_words = defaultdict(list)
    for line in lines:
        by_words[essence(line.text)].append(line)
    owners: dict[Line, Written] = {}
    whole = sum(map(weight, lines))
    for one in written:
        held = [
            line for text in (one.added | one.removed) & by_words.keys() for line in by_words[text] if one.holds(line)
        ]
        size = sum(map(len, {essence(line.text) for line in held}))
        is_telling = size >= _TELLING or len(held) == len(lines) or (held and one.added <= by_words.keys())
        survives = size >= _SURVIVING * sum(map(len, one.added or one.removed))
        if is_telling and (survives or "" < since <= one.call.time or sum(map(weight, held)) >= whole / 2):
            owners |= {line: one for line in held if not (one.is_whole and line in owners)}
    owed = defaultdict(list)
    for line in lines:
        if line in owners:
            owed[owners[line]].append(line)
    return [Match(one, own, sum(map(weight, own))) for one, own in owed.items()]


def _of_line(subject: Subject, written: Sequence[Written]) -> list[Match]:
    """The calls that wrote this very line. A short or common one counts only with more of the same call."""
    line, *near = subject.lines
    in_file, found = Counter(map(essence, subject.file)), list[Match]()
    is_alone = in_file[essence(line.text)] == 1
    is_telling = is_alone and weight(line) >= _TELLING
    beside = _essences(subject.file[max(0, line.number - 4) : line.number + 3]) - {essence(line.text)}
    for one in (one for one in written if one.holds(line)):
        held, share = _around(subject, one, in_file)
        is_in_place = any(len(text) >= _TELLING / 2 and in_file[text] == 1 for text in one.kept & beside)
        is_amid = share >= 0.5 and sum(map(weight, held)) >= _TELLING
        is_intact = one.how == "edit" and one.added <= in_file.keys() and (is_alone or share >= 0.5)
        is_borrowed = one.how.startswith("edit of") and near and share < 0.7  # As another file's boilerplate is.
        if not is_borrowed and (is_telling or is_in_place or is_amid or is_intact):
            others = f", and {len(held)} of the {len([*filter(weight, near)])} near it that came with it" * bool(held)
            is_again = one.is_whole and bool(found)
            rank = round(share + 0.3 * is_in_place, 1) - 1.5 * is_again
            found.append(Match(one, [line, *held], rank, f"its {one.how} {one.verb} this line{others}"))
    return sorted(found, key=lambda match: (match.weight, match.written.call.time), reverse=True)


def _around(subject: Subject, one: Written, in_file: Counter[str]) -> tuple[list[Line], float]:
    """The lines near the one asked about that a call wrote too, and their share: the nearer and rarer, the more."""
    line, *near = subject.lines
    worths = {other: weight(other) / in_file[essence(other.text)] / abs(other.number - line.number) for other in near}
    held = [other for other in near if one.holds(other)]
    return held, sum(worths[other] for other in held) / (sum(worths.values()) or 1)


def _of_changed_line(subject: Subject, written: Sequence[Written]) -> list[Match]:
    """For a line that no call holds whole: those that wrote a part of it, one much like it, or those around it."""
    line, in_file = subject.lines[0], Counter(map(essence, subject.file))
    found = []
    for one in reversed(written):
        held, share = _around(subject, one, in_file)
        is_amid = share >= 0.5 and sum(map(weight, held)) >= 2 * _TELLING
        if basis := next(_likenesses(line, one, in_file, is_amid=is_amid), ""):
            found.append(Match(one, [line, *held], share, basis))
    return sorted(found, key=lambda match: -match.weight)


def _likenesses(line: Line, one: Written, in_file: Counter[str], *, is_amid: bool) -> Iterator[str]:
    own, gone = essence(line.text), [text for text in one.added if text not in in_file]
    if is_amid and not own:
        yield "its edit wrote the lines around this one, which has no words to match"
    if len(one.added) <= 2 and any(len(text) >= 8 and f" {text} " in f" {own} " for text in gone):
        yield "its edit wrote a part of this line"
    if is_amid and any(SequenceMatcher(None, own[:300], text[:300]).ratio() >= _ALIKE for text in gone):
        yield "its edit wrote a line much like this one, and those around it"
    if one.is_cut and one.is_whole and (present := len(one.added & in_file.keys())) >= 0.5 * len(one.added) > 0:
        yield f"it wrote the file, which still has {count(present, 'line')} of that; {_CUT}"
    if one.is_cut and is_amid:
        yield f"its edit wrote the lines around this one; {_CUT}"
