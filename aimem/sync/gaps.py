"""Comparing two versions of a text that differ only in what was forgotten from each."""

from aimem.sync.forget_plan import FORGOTTEN


def overlay(one: str, other: str) -> tuple[str, list[str], list[str]] | None:
    """The text with the gaps of both, and what each one's gaps hide. None if they differ in anything else."""
    texts, at, pieces = (one, other), [0, 0], []
    hidden: tuple[list[str], list[str]] = ([], [])
    while True:
        plain = [_until_gap(text, start) for text, start in zip(texts, at, strict=True)]
        if not plain[0].startswith(plain[1]) and not plain[1].startswith(plain[0]):
            return None
        shared = min(plain, key=len)
        pieces.append(shared)
        at = [start + len(shared) for start in at]
        gaps = [side for side in (0, 1) if texts[side].startswith(FORGOTTEN, at[side])]
        if not gaps:
            return (FORGOTTEN.join(pieces), *hidden) if at == [len(one), len(other)] else None
        for side in gaps:
            at[side] += len(FORGOTTEN)
        if len(gaps) == 1:
            side, full, start = gaps[0], texts[1 - gaps[0]], at[1 - gaps[0]]
            ends = (end for end in range(start + 1, len(full) + 1) if _agree(texts[side], at[side], full, end))
            if (end := next(ends, None)) is None:
                return None
            hidden[side].extend(filter(None, map(str.strip, full[start:end].split(FORGOTTEN))))
            at[1 - side] = end


def _until_gap(text: str, start: int) -> str:
    return text[start : gap if (gap := text.find(FORGOTTEN, start)) >= 0 else None]


def _agree(one: str, start: int, other: str, other_start: int) -> bool:
    """Are the texts the same from there on, up to the next gap in either or the end of both?"""
    if len(firsts := {one[start : start + 1], other[other_start : other_start + 1]}) > 1 and FORGOTTEN[0] not in firsts:
        return False
    first = _until_gap(one, start)
    second = _until_gap(other, other_start)
    return (
        first == second
        or (second.startswith(first) and start + len(first) < len(one))
        or (first.startswith(second) and other_start + len(second) < len(other))
    )
