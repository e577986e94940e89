"""Fitting one message into a number of bytes, by keeping its most telling sentences in their order."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from aimem import lessons, wording
from aimem.text import clip_middle, defuse, quote, short_paths, size

_READ_BYTES = 30_000  # Of a longer message, only the two ends are considered.
_LONGEST_PIECE = 360
_HEADING = r"#+ |(?:\d+\. )?\*\*[^*]+\*\*:?$|\d+\. [A-Z][\w ]+:$"


class _Piece(NamedTuple):
    """A sentence, a heading, or a run of lines that are no prose."""

    text: str
    line: int
    worth: float | None  # None for what only introduces others.
    under: tuple[int, ...]  # The heading and the lead-in without which it would seem to belong to something else.


class Message:
    """A text that can be quoted at any length. `picked` is the number of an option in it that the user chose."""

    def __init__(self, text: str, *, is_users: bool = False, ends_in_point: bool = False, picked: str = "") -> None:
        self._text, self._is_users, self._ends_in_point, self._picked = text, is_users, ends_in_point, picked

    @cached_property
    def whole(self) -> str:
        return quote(self._text)

    def quoted(self, limit: int) -> str:
        """The quotation in about `limit` bytes, but never less than a sentence. `…` stands for what is left out."""
        if len(self._text) <= limit and size(self.whole) <= limit:
            return self.whole
        kept: set[int] = set()
        room = limit - 2
        for at in self._by_worth:
            added = {at, *self._pieces[at].under} - kept
            cost = sum(size(self._pieces[one].text) + 3 for one in added) + 4 * (not {at - 1, at + 1} & kept)
            if cost <= room or not kept:
                kept |= added
                room -= cost
        return self._joined(sorted(kept)) if kept else quote(clip_middle(self._text, limit), limit)

    def _joined(self, kept: list[int]) -> str:
        text, last = "", -1
        for at in kept:
            is_same_line = last >= 0 and self._pieces[last].line == self._pieces[at].line
            text += " …" * (0 <= last < at - 1) + (" " if is_same_line else "\n> ")
            text += "… " * (last < 0 < at) + self._pieces[at].text
            last = at
        return text[1:] + " …" * (last < len(self._pieces) - 1)

    @cached_property
    def _by_worth(self) -> list[int]:
        """People and agents say what matters first and last. A proposal ends in what it asks."""
        worths = {at: piece.worth for at, piece in enumerate(self._pieces) if piece.worth is not None}
        last, ending = len(worths) - 1, 3 if self._ends_in_point or self._is_users else 1.5
        placed = {at: worth + 3 / (1 + n / 2) + ending / (1 + last - n) for n, (at, worth) in enumerate(worths.items())}
        return sorted(placed, key=lambda at: -placed[at])

    @cached_property
    def _pieces(self) -> list[_Piece]:
        found: list[_Piece] = []
        heading, lead_in, is_picked = tuple[int, ...](), tuple[int, ...](), False
        lines = list(_lines(short_paths(defuse(clip_middle(self._text, _READ_BYTES)))))
        for number, (line, is_prose) in enumerate(lines):
            if option := self._picked and is_prose and re.match(r"(?i)\W*(?:option )?(\d|[a-e])[.):]\W", line):
                is_picked = option[1].lower() == self._picked
            is_heading = is_prose and bool(re.match(_HEADING, line)) and number < len(lines) - 1
            if is_prose and (is_heading or not re.match(r"[-*•] |\d+[.)] ", line)):
                heading, lead_in = () if line.startswith("#") else heading, ()
            if not is_prose:
                found.append(_Piece(_block(line), number, 2 * is_picked - 0.5, heading + lead_in))
                continue
            sentences = [line] if is_heading else re.split(r"(?<=[^\d\s][.!?])\s+|(?<=[。！？])(?=.)", line)
            for at, sentence in enumerate(sentence.replace("**", "") for sentence in sentences):
                only_introduces = is_heading or (
                    len(sentence) < 50 and sentence == line[-len(sentence) :] and line[-1] == ":"
                )
                worth = self._worth(sentence) + 0.4 * (at == 0) + 2 * is_picked
                is_spare = only_introduces and number < len(lines) - 1 and not self._is_users
                found.append(
                    _Piece(
                        clip_middle(sentence, _LONGEST_PIECE), number, None if is_spare else worth, heading + lead_in
                    )
                )
            if line.startswith("#"):
                heading = (len(found) - 1,)
            elif is_heading or (line.endswith(":") and not lead_in):
                lead_in = (len(found) - 1,)
        return found

    def _worth(self, sentence: str) -> float:
        worth = min(lessons.cue_weight(sentence), 4) / 2
        if self._is_users:
            return worth + 1 + 1.5 * bool(re.search(wording.STEERING, sentence.lower()))
        return worth - 2 * is_filler(sentence)


def is_filler(sentence: str) -> bool:
    """Does it only announce the next step, or cheer?"""
    return bool(re.match(wording.NEXT_MOVE, sentence) and len(sentence) < 100) or len(sentence) < 12


def _lines(text: str) -> Iterator[tuple[str, bool]]:
    """Each line of prose, and each run of other lines as one, with whether it is prose."""
    run: list[str] = []
    in_code = False
    for line in text.splitlines():
        if line.lstrip().startswith("```"):
            in_code = not in_code
        elif in_code or not _is_prose(line.strip()):
            run += [line.rstrip()] * bool(re.search(r"\w", line))
        else:
            yield from [("\n".join(run), False)] * bool(run)
            yield " ".join(line.split()), True
            run = []
    yield from [("\n".join(run), False)] * bool(run)


def _is_prose(line: str) -> bool:
    """Is it words, and not a table's row, a log's line or code?"""
    start = re.sub(r"`[^`]*`", "code", line[:300])
    letters = len(re.sub(r"[\W\d_]", "", start)) + start.count(" ")
    is_worded = letters > 0.72 * len(start) and not line.startswith(("|", "$ ", "at ", "//"))
    return is_worded or bool(re.match(r"(?:#+|[-*•]|\d+[.)]) \W*\w", line))


def _block(lines: str) -> str:
    return clip_middle(lines, _LONGEST_PIECE).replace("\n", "\n> ")
