"""How alike two short texts are, by their words."""

import re
from functools import lru_cache

from aimem import wording
from aimem.learning.opposites import contradicts, same
from aimem.search import language
from aimem.store import words as index_words
from aimem.text import plain

_EMPTY = frozenset(
    """always never use using prefer instead project repo codebase please remember going forward now ever dont avoid
    stop sempre nunca usar usa usamos projeto neste nesse partir agora daqui frente rather must new anymore
    actually switch everything everywhere package manager""".split()
)
_EMPTY_CHINESE = "以后|今后|从现在开始|记住|这个项目|项目|统一|一律|永远|不要|禁止|必须|使用|改用|[都用别请的了里]"


@lru_cache(maxsize=4096)
def terms(text: str) -> frozenset[str]:
    """The words that carry a text's meaning, roughly stemmed."""
    tokens = re.findall(r"\w{2,}|\d", index_words.spaced(re.sub(_EMPTY_CHINESE, " ", plain(text).replace("_", " "))))
    stop = language.ENGLISH_STOP | language.PORTUGUESE_STOP | _EMPTY
    return frozenset(language.rough_stem(token) for token in tokens if token not in stop)


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / (len(one | other) or 1)


@lru_cache(maxsize=4096)
def _stance(rule: str) -> tuple[frozenset[str], frozenset[str]]:
    """What a rule is for, and what it is against."""
    text = re.sub(wording.ANSWER_NO, "", plain(rule))
    if re.search(r"\b(?:without|unless|until|sem)\b|除非", text):  # "Never X without Y" asks for Y.
        return terms(text), frozenset()
    if re.search(wording.NEGATION, re.split(wording.REJECTS, text)[0]):
        against, *wanted = re.split(r"[,;.] ?(?=(?:we |always )?us[ea]\b|用|改用)", text, maxsplit=1)
        return terms(" ".join(wanted)), terms(against)
    wanted_text, *unwanted = re.split(wording.REJECTS, text, maxsplit=1)
    return terms(wanted_text), terms(" ".join(unwanted))


def alike(one: str, other: str) -> bool:
    """Are two rules nearly the same, both in what they are for and in what they are against?"""
    (one_for, one_against) = _stance(one)
    (other_for, other_against) = _stance(other)
    agrees = overlap(one_for, other_for) >= 0.75 if one_for or other_for else bool(one_against)
    is_apart = one_against and other_against and overlap(one_against, other_against) < 0.75
    return same(one, other) or (agrees and not is_apart and not contradicts(one, other))


def _share_a_purpose(one: str, other: str) -> bool:
    """Do they name two tools for one job, as "use A for styling" and "use B for styling" do?"""
    frame = r"\bus[ea]\w* (\S+)(?: \S+)? (?:for|as|para|pra) (.+)"
    first, second = (re.search(frame, plain(rule)) for rule in (one, other))
    return bool(first and second and first[1] != second[1] and overlap(terms(first[2]), terms(second[2])) >= 0.6)


def may_conflict(one: str, other: str) -> bool:
    """Should a person compare them? They share a subject, and one is against it or has other numbers."""
    (one_for, one_against) = _stance(one)
    (other_for, other_against) = _stance(other)
    opposed = max(overlap(one_for, other_against), overlap(other_for, one_against)) >= 0.34
    renumbered = (
        re.findall(r"\d+", one) != re.findall(r"\d+", other)
        and overlap(terms(re.sub(r"\d", "", one)), terms(re.sub(r"\d", "", other))) >= 0.6
    )
    return opposed or renumbered or _share_a_purpose(one, other) or contradicts(one, other)
