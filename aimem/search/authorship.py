"""Which calls wrote some lines. It goes by their words, and so outlasts a rebase or a formatter."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from aimem.edits import essence
from aimem.search.blame import Line, Subject
from aimem.search.writings import Writings, Written, essences
from aimem.text import count

_TELLING = 20  # Characters of words that are seldom typed twice by chance.
_WEIGHT = 60  # The most that one line counts for.
_SURVIVING = 0.3  # The share of a call's lines that must be there, unless they are most of what is.
_ALIKE = 0.75
_PROBES = 12  # Lines of a file that are looked for in shell commands and in other files' edits.
_PROBED_FILES = 20
_CUT = "the ledger lacks the middle of that long call"


class Match(NamedTuple):
    written: Written
    lines: list[Line]  # Those that it accounts for.
    weight: float
    basis: str = ""  # In words.
    is_replaced: bool = False  # Its lines are not what the commit adds, but what it replaces.
    is_reworked: bool = False  # Some of its lines were changed on their way into the commit, and by no stored edit.


def weight(line: Line) -> float:
    return min(len(essence(line.text)), _WEIGHT) * (0.3 if line.is_removed else 1)


def of_line(writings: Writings, subject: Subject) -> list[Match]:
    """The calls that may have written a line, best first."""
    own, line = writings.of_file(subject.lines, subject.replaced), subject.lines[0]
    found = _holding(subject, own) or _holding(subject, writings.elsewhere(subject.lines, _probes([line])))
    return sorted(found or _akin(subject, own), key=_standing, reverse=True)


def _standing(match: Match) -> tuple[bool, float, str]:
    return not match.written.call.undone, match.weight, match.written.call.time


def _holding(subject: Subject, written: Sequence[Written]) -> list[Match]:
    """The calls that wrote this very line. A short or common one counts only with more of the same call."""
    line, *near = subject.lines
    in_file, found = Counter(map(essence, subject.file)), list[Match]()
    is_alone = in_file[essence(line.text)] == 1
    beside = essences(subject.file[max(0, line.number - 4) : line.number + 3]) - {essence(line.text)}
    for one in (one for one in written if one.holds(line)):
        held, share = _around(subject, one, in_file)
        is_in_place = any(len(text) >= _TELLING / 2 and in_file[text] == 1 for text in one.kept & beside)
        is_amid = share >= (0.7 if one.kind == "moved" else 0.5) and sum(map(weight, held)) >= _TELLING
        is_intact = one.kind in ("edit", "part", "whole") and one.added <= in_file.keys() and (is_alone or share >= 0.5)
        if is_amid or (one.kind != "moved" and (is_in_place or is_intact or (is_alone and weight(line) >= _TELLING))):
            is_again = one.kind == "whole" and any(not match.written.call.undone for match in found)
            rank = round(share + 0.3 * is_in_place, 1) - 1.5 * is_again + 2 * one.is_exact(line)
            others = f", and {len(held)} of the {len([*filter(weight, near)])} near it that came with it" * bool(held)
            what = "this line" if one.is_exact(line) else "the words of this line, with other signs"
            found.append(Match(one, [line, *held], rank, f"its {one.name} {one.verb} {what}{others}"))
    return found


def _around(subject: Subject, one: Written, in_file: Counter[str]) -> tuple[list[Line], float]:
    """The lines near the one asked about that a call wrote too, and their share: the nearer and rarer, the more."""
    line, *near = subject.lines
    worths = {other: weight(other) / in_file[essence(other.text)] / abs(other.number - line.number) for other in near}
    held = [other for other in near if one.holds(other)]
    return held, sum(worths[other] for other in held) / (sum(worths.values()) or 1)


def _akin(subject: Subject, written: Sequence[Written]) -> list[Match]:
    """For a line that no call holds: those that wrote one much like it, or the lines around it."""
    line, in_file, found = subject.lines[0], Counter(map(essence, subject.file)), []
    for one in written:
        held, share = _around(subject, one, in_file)
        is_amid = share >= 0.5 and sum(map(weight, held)) >= 2 * _TELLING
        if basis := next(_likenesses(line, one, in_file, is_amid=is_amid), ""):
            found.append(Match(one, [line, *held], share, basis))
    return found


def _likenesses(line: Line, one: Written, in_file: Counter[str], *, is_amid: bool) -> Iterator[str]:
    own, gone = essence(line.text), [text for text in one.added if text not in in_file]
    if is_amid and not own:
        yield "its edit wrote the lines around this one, which has no words to match"
    if is_amid and any(SequenceMatcher(None, own[:300], text[:300]).ratio() >= _ALIKE for text in gone):
        yield "its edit wrote a line much like this one, and those around it"
    if one.is_cut and one.kind == "whole" and (present := len(one.added) - len(gone)) >= len(gone) and present:
        yield f"it wrote the file, which still has {count(present, 'line')} of that; {_CUT}"
    if one.is_cut and is_amid:
        yield f"its edit wrote the lines around this one; {_CUT}"


def of_all(writings: Writings, subject: Subject) -> list[Match]:
    """Each call with the lines of a file or a commit that are owed to it. Where few are, also those it replaces."""
    by_file = defaultdict(list)
    for line in filter(weight, subject.lines):
        by_file[line.path].append(line)
    found, replaced = list[Match](), list[Match]()
    for at, lines in enumerate(sorted(by_file.values(), key=len, reverse=True)):
        own = writings.of_file(lines, [line.text for line in lines if line.is_removed])
        found += (owed := _owed(lines, own, subject.since))
        replaced += _replaced(lines, own, subject.since) if subject.since else []
        explained = {line for match in owed for line in match.lines}
        left = [line for line in lines if line not in explained and not line.is_removed]
        if at < _PROBED_FILES and 2 * len(left) > len(lines):
            found += _owed(left, writings.elsewhere(left, _probes(left)), "")
    found, whole = _beyond_chance(found, subject), sum(map(weight, subject.lines))
    return found if sum(match.weight for match in found) >= whole / 10 else [*found, *replaced]


def _probes(lines: Sequence[Line]) -> list[Line]:
    telling = [line for line in lines if weight(line) >= _TELLING]
    return telling[:: len(telling) // _PROBES + 1]


def _owed(lines: Sequence[Line], written: Sequence[Written], since: str) -> list[Match]:
    """Give each line to the last call that wrote it. One that wrote the whole file again gets only what was new."""
    by_words, owners, whole = defaultdict(list), dict[Line, Written](), sum(map(weight, lines))
    for line in lines:
        by_words[essence(line.text)].append(line)
    resigned = essences(line.text for line in lines if line.is_removed)  # If one is added too, only its signs changed.
    for one in sorted(written, key=lambda one: not one.call.undone):
        alike = (line for text in (one.added | one.removed) & by_words.keys() for line in by_words[text])
        held = [x for x in alike if one.holds(x) and (essence(x.text) not in resigned or one.is_exact(x))]
        size, least = sum(map(len, essences(line.text for line in held))), _TELLING * (3 if one.kind == "moved" else 1)
        is_all = one.kind != "moved" and (len(held) == len(lines) or one.added <= by_words.keys())
        survives = size >= _SURVIVING * sum(map(len, one.added or one.removed)) or sum(map(weight, held)) >= whole / 2
        if (size >= least or is_all) and (survives or "" < since <= one.call.time):
            owners |= {x: one for x in held if one.kind != "whole" or x not in owners or owners[x].call.undone}
    owed = defaultdict(list)
    for line in filter(owners.__contains__, lines):
        owed[owners[line]].append(line)
    known = by_words.keys() | {text for one in written for text in one.removed}
    return [Match(one, own, sum(map(weight, own)), is_reworked=not one.added <= known) for one, own in owed.items()]


def _replaced(lines: Sequence[Line], written: Sequence[Written], since: str) -> list[Match]:
    """The edits from just before a commit whose lines it replaces."""
    recent = [one for one in written if one.call.time >= since]
    gone = ([line for line in lines if line.is_removed and essence(line.text) in one.added] for one in recent)
    found = (Match(one, own, sum(map(weight, own)), is_replaced=True) for one, own in zip(recent, gone, strict=True))
    return [match for match in found if any(len(essence(line.text)) >= _TELLING for line in match.lines)]


def _beyond_chance(found: Sequence[Match], subject: Subject) -> list[Match]:
    """A line or two of a large commit may be those of any older session."""
    weights, whole = defaultdict[str, float](float), sum(map(weight, subject.lines))
    for match in found:
        weights[match.written.call.session] += match.weight
    least = min(_WEIGHT * 5, whole / 4)
    return [m for m in found if weights[m.written.call.session] >= least or m.written.call.time >= subject.since]


def may_be_reworked(writings: Writings, line: Line, commit: Subject, found: Sequence[Match]) -> bool:
    """Might a line that no call holds be a later form of what those behind its commit wrote?

    Not if their work is in it as they left it, for then this is someone's addition; nor in a file that none touched.
    """
    is_touched = any(one.path == line.path for match in found for one in match.lines) or writings.of_file([line], ())
    is_moved = essence(line.text) in essences(one.text for one in commit.lines if one.is_removed)
    changed = (match.is_replaced or match.is_reworked or match.written.kind == "proposal" for match in found)
    return bool(found and is_touched) and (is_moved or any(changed))
