"""Finding what was tried, what failed and why, by the words that people use for it. No model is involved."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from aimem import wording
from aimem.events import Event
from aimem.text import sentences, shape

# Each kind of cue, with its weight.
_CUES = (
    (3.0, wording.GIVING_UP),
    (1.5, wording.FAILING),
    (1.5, wording.TRYING),
    (1.5, wording.CHOOSING),
    (1.0, wording.REPLACING),
    (2.0, wording.DIAGNOSING),
    (1.5, wording.REASON),
)
THRESHOLD = 3.0
_compile = cache(re.compile)  # Quicker than the cache inside `re`, and an exit waits for thousands of searches.


class Lesson(NamedTuple):
    event: Event
    text: str
    score: float


def find(events: Sequence[Event]) -> list[Lesson]:
    """The passages of the talk that tell what was tried, failed or decided, in order and each once."""
    messages = [event for event in events if event.kind == "message"]
    found: dict[str, Lesson] = {}
    for event, unusual in zip(messages, novelty([event.text for event in messages]), strict=True):
        for text, score in _passages(sentences(event.text)):
            found.setdefault(shape(text), Lesson(event, text, score * (0.25 + unusual)))
    return list(found.values())


def is_abandonment(text: str) -> bool:
    """Does it tell of something given up or tried in vain, rather than of a cause that was found?"""
    return bool(re.search(wording.GAVE_UP, text.lower()))


def cue_weight(text: str) -> float:
    """How strongly its words point to something tried, failed or decided. From `THRESHOLD` on it usually is."""
    return sum(_CUES[number][0] for number in _cues(text))


def _cues(text: str) -> set[int]:
    lowered = text.lower()
    return {number for number, (_, pattern) in enumerate(_CUES) if _compile(pattern).search(lowered)}


def _passages(found: Sequence[str]) -> Iterator[tuple[str, float]]:
    """A telling sentence with its neighbours, which often hold what was tried, or the reason."""
    cues = [set() if sentence.endswith(("?", "？")) else _cues(sentence[:600]) for sentence in found]
    weights = [sum(_CUES[number][0] for number in cued) for cued in cues]
    taken: set[int] = set()
    for at in sorted(range(len(found)), key=lambda at: -weights[at])[:3]:
        if at in taken or not weights[at]:
            continue
        near = [other for other in (at - 1, at + 1, at - 2, at + 2) if 0 <= other < len(found) and other not in taken]
        chosen = {at}
        for other in near:
            adjoins = other - 1 in chosen or other + 1 in chosen
            plans_next = re.match(f"{wording.NEXT_MOVE}|{wording.CHEER}", found[other])
            room = sum(len(found[number]) for number in chosen) + len(found[other]) < 330
            # Giving up rarely says why in the same sentence.
            if adjoins and room and (cues[other] or ((0 in cues[at] or len(found[at]) < 60) and not plans_next)):
                chosen.add(other)
        kinds = set().union(*(cues[other] for other in chosen))
        score = sum(_CUES[number][0] for number in kinds)
        text = " ".join(found[other] for other in sorted(chosen))
        if score >= THRESHOLD and (len(kinds) > 1 or len(text) > 60):  # A bare "Reverted!" teaches nothing.
            taken |= chosen
            yield text, score


def novelty(texts: Sequence[str]) -> list[float]:
    """How unlike the other texts each one is, from 0 to 1. Routine lines share their words."""
    bags = [set(re.findall(r"[^\W\d]{3,12}", text[:2000].lower())) for text in texts]
    counts = Counter(word for bag in bags for word in bag)
    scale = math.log(len(texts) + 1)
    rarest = [sorted(counts[word] for word in bag)[:6] for bag in bags]
    return [sum(1 - math.log(count) / scale for count in found) / 6 for found in rarest]
