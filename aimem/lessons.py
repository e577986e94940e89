"""Finding what was tried, what failed and why, by the words that people use for it. No model is involved."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aimem.events import Event
from aimem.text import novelty, sentences, shape

# Each is a weight, and its phrases in English, Portuguese and Chinese.
_GIVING_UP = (
    r"\b(?:abandon\w*|g[ai]v(?:e|ing) up|dead.end|rul(?:ed|ing) (?:\w+ )?out|scrap(?:ped|ping)?|ditch\w*|discard\w*|"
    r"reject(?:ed|ing)|revert(?:ed|ing)|roll(?:ed|ing) (?:\w+ )?back|back(?:ed|ing) (?:\w+ )?out|undid|"
    r"(?:dropp(?:ed|ing)|drop|forget|shelv\w+) (?:that|this|it|the \w+(?: \w+)? (?:approach|idea|plan))|dropping|"
    r"not (?:viable|feasible|an option|worth|going to work)|no.go|non.?starter|decided (?:against|not)|"
    r"mov(?:ed|ing) (?:away|off)|(?:won't|will not|can't|cannot) (?:work|use|be used)|stop(?:ped)? using|"
    r"desist\w+|descart\w+|revert\w+|invi[aá]vel|n[aã]o (?:vai|serve|d[aá]) )\b|放弃|行不通|回滚|不可行|弃用|撤销"
)
_FAILING = (
    r"\b(?:(?:did|does|do|would)(?:n't| not) (?:\w+ )?(?:work|help|scale|fix|support|fit)|fail(?:s|ed|ing)?|"
    r"broke|breaks|"
    r"too (?:slow|big|large|heavy|much|many|expensive)|deadlock\w*|rac(?:es|e condition|ed)|leak(?:s|ed)|crash\w+|"
    r"corrupt\w+|hangs|hung|tim(?:es|ed) out|incompatible|unsupported|los(?:es|t)|worse|slower|no (?:luck|good|effect)|"
    r"n[aã]o (?:funcion|resolv|ajud)\w+|falh\w+|quebr\w+|lent[oa] demais)\b"
    r"|失败|不行|没用|不起作用|太慢|死锁|崩溃|不支持"
)
_TRYING = (
    r"\b(?:tried|attempt\w*|approach|experiment\w*|prototyp\w+|tent(?:ei|amos|ativa)|abordagem)\b|尝试|试过|试了|方案"
)
_CHOOSING = (
    r"\b(?:switch(?:ed|ing) to|decided|going with|went with|settled on|chose|decidi\w*|optamos)\b|改用|决定|换成"
)
_REPLACING = r"\b(?:instead|rather than|em vez|ao inv[eé]s)\b|而不是"
_DIAGNOSING = (
    r"\b(?:root cause|the (?:real |actual )?(?:problem|issue|bug|cause|culprit) (?:is|was)|turn(?:s|ed) out|"
    r"o problema (?:[eé]|era)|a causa)\b|根本原因|问题在于|问题是"
)
_REASON = r"\b(?:because|since|due to|caused by|the reason|as it|porque|pois|devido|j[aá] que)\b|因为|由于|导致|原因"
_CUES = (
    (3.0, _GIVING_UP),
    (1.5, _FAILING),
    (1.5, _TRYING),
    (1.5, _CHOOSING),
    (1.0, _REPLACING),
    (2.0, _DIAGNOSING),
    (1.5, _REASON),
)
_THRESHOLD = 3.0


class Lesson(NamedTuple):
    event: Event
    text: str
    score: float


def find(events: Sequence[Event]) -> list[Lesson]:
    """In order, each once."""
    messages = [event for event in events if event.kind == "message"]
    found: dict[str, Lesson] = {}
    for event, unusual in zip(messages, novelty([event.text for event in messages]), strict=True):
        for text, score in _passages(sentences(event.text)):
            found.setdefault(shape(text), Lesson(event, text, score * (0.25 + unusual)))
    return list(found.values())


def is_abandonment(text: str) -> bool:
    """Does it tell of something given up or tried in vain, rather than of a cause that was found?"""
    return bool(re.search(f"{_GIVING_UP}|{_TRYING}|n't work|not work", text.lower()))


def _cues(text: str) -> set[int]:
    lowered = text.lower()
    return {number for number, (_, pattern) in enumerate(_CUES) if re.search(pattern, lowered)}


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
            plans_next = re.match(
                r"(?i)(?:now,? )?(?:let me|let's|i'll|i will|i see|perfect|great|done)\b", found[other]
            )
            room = sum(len(found[number]) for number in chosen) + len(found[other]) < 330
            # Giving up rarely says why in the same sentence.
            if adjoins and room and (cues[other] or ((0 in cues[at] or len(found[at]) < 60) and not plans_next)):
                chosen.add(other)
        kinds = set().union(*(cues[other] for other in chosen))
        score = sum(_CUES[number][0] for number in kinds)
        text = " ".join(found[other] for other in sorted(chosen))
        if score >= _THRESHOLD and (len(kinds) > 1 or len(text) > 60):  # A bare "Reverted!" teaches nothing.
            taken |= chosen
            yield text, score
