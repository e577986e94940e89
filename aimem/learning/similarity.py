"""Comparing rules and short texts by their words. `same` and `contradicts` cost the user a rule, so doubt means no."""

import re
from functools import lru_cache

from aimem import wording
from aimem.search import language
from aimem.store import words as index_words
from aimem.text import plain

Words = tuple[str, ...]
_NOT = "¬"


@lru_cache(maxsize=4096)
def terms(text: str) -> frozenset[str]:
    """The words that carry a text's meaning, roughly stemmed."""
    tokens = re.findall(
        r"\w{2,}|\d", index_words.spaced(re.sub(wording.NO_SUBJECT_CHINESE, " ", plain(text).replace("_", " ")))
    )
    stop = language.ENGLISH_STOP | language.PORTUGUESE_STOP | wording.NO_SUBJECT
    return frozenset(language.rough_stem(token) for token in tokens if token not in stop)


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / (len(one | other) or 1)


@lru_cache(maxsize=4096)
def _stance(rule: str) -> tuple[frozenset[str], frozenset[str]]:
    """What a rule is for, and what it is against."""
    text = re.sub(wording.ANSWER_NO, "", plain(rule))
    if re.search(wording.UNLESS, text):  # "Never X without Y" asks for Y.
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


def _marked(rule: str) -> str:
    """The rule without the phrases that say nothing, and with each way to forbid as one sign."""
    text = re.sub(wording.ANSWER_NO, "", rule.replace("’", "'").replace("，", ","))
    text = re.sub(wording.FORBIDS, f" {_NOT} ", text, flags=re.IGNORECASE)
    return re.sub(wording.SAYS_NOTHING, " ", text, flags=re.IGNORECASE)


def _words(text: str) -> Words:
    """The text's words in order, with their symbols. A flag keeps its case."""
    unpunctuated = re.sub(r"(?:[,;]|(?<=\w)[.!]+|[。！])(?=\s|$)|[`\"“”]", " ", text)
    found = re.findall(r"[中英]文|[\u3400-\u9fff]|[^\s\u3400-\u9fff]+", unpunctuated)
    spelled = (word if word.startswith("-") else plain(word) for word in found)
    return tuple(word for word in spelled if word not in wording.RULE_FILLER and word not in (".", "!"))


@lru_cache(maxsize=4096)
def _wording(rule: str) -> Words:
    return _words(_marked(rule))


@lru_cache(maxsize=4096)
def _claims(rule: str) -> tuple[Words, ...]:
    """What it says: two things, for "use A, not B" and for "never use B, use A"."""
    text = " ".join(_marked(re.sub(r"(?i)(?<=\bprefer )(.+?) over ", r"\1 instead of ", rule)).split())
    if len(parts := re.split(wording.INSTEAD, text, maxsplit=1, flags=re.IGNORECASE)) == 2 and _NOT not in parts[0]:
        wanted, unwanted = map(_words, parts)
        purpose, later = _purpose(wanted), _purpose(unwanted)
        return (*wanted, *(() if purpose else later)), (_NOT, *unwanted, *(() if later else purpose))
    if len(parts := re.split(r"(?i)[,;.] (?=(?:we |always )?us[ea]\b)", text, maxsplit=1)) == 2 and _NOT in parts[0]:
        return _words(parts[0]), tuple(word for word in _words(parts[1]) if word != "instead")
    return (_words(text),)


def _purpose(words: Words) -> Words:
    """The trailing "for the docs" of a claim. On either side of a "not", it holds for both."""
    return next((words[at:] for at, word in enumerate(words) if word in ("for", "in", "on", "para", "em")), ())


def same(one: str, other: str) -> bool:
    return one == other or (_wording(one) == _wording(other) and bool(_wording(one)))


def contradicts(new: str, old: str) -> bool:
    """Does one forbid what the other asks for, or pick a rival tool or another measure, in the same words?"""
    chooses = all(re.search(wording.PICKS_ONE, plain(rule)) for rule in (new, old))
    if _claims(new)[0] in _claims(old) or _claims(old)[0] in _claims(new):
        return False
    return any(
        _negates(one, other) or _negates(other, one) or _replaces(one, other, chooses=chooses)
        for one in _claims(new)
        for other in _claims(old)
    )


def _negates(one: Words, other: Words) -> bool:
    at = one.index(_NOT) if _NOT in one else -1
    rest = one[:at] + one[at + 1 :]
    if at < 0 or not rest or _NOT in other or not wording.CONDITIONS.isdisjoint(one[:at]):
        return False
    return bool(other) and rest[1:] == other[1:] and language.rough_stem(rest[0]) == language.rough_stem(other[0])


def _replaces(one: Words, other: Words, *, chooses: bool) -> bool:
    if len(one) != len(other) or _NOT in one:
        return False
    if len(differing := [at for at, word in enumerate(one) if word != other[at]]) != 1:
        return False
    pair, following = {one[differing[0]], other[differing[0]]}, "".join(one[differing[0] + 1 :][:1])
    is_measure = all(map(str.isdecimal, pair)) and re.match(wording.UNITS, following)
    return bool(is_measure) or (chooses and any(pair <= rivals for rivals in wording.RIVALS))
