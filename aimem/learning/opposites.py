"""Whether two rules are one, or plain opposites. Either verdict costs the user a rule, so any doubt means neither."""

import re
from functools import lru_cache

from aimem import wording
from aimem.search import language
from aimem.text import plain

_NOT = "¬"
_FILLER = frozenset(
    "always use using prefer please remember actually anymore a an the we you i should must "
    "sempre usar usa usamos o".split()
)
_CONDITIONS = frozenset("that which who if when unless que se quando".split())
_UNITS = r"%|个|spaces|espacos|char|caracteres|columns|lines|linhas|seconds|minutes|workers|retries"
# A project has one of each kind, for one purpose.
_RIVALS = [
    frozenset(kind.split())
    for kind in (
        "npm pnpm yarn bun",
        "pip poetry uv pipenv conda",
        "pytest unittest",
        "jest vitest mocha",
        "tailwind bootstrap",
        "moment luxon dayjs",
        "webpack vite parcel",
        "maven gradle",
        "tabs spaces espacos",
        "single double",
        "english portuguese chinese ingles portugues 中文 英文",
        "camelcase snake_case",
    )
]

Words = tuple[str, ...]


def _marked(rule: str) -> str:
    """The rule without the phrases that say nothing, and with each way to forbid as one sign."""
    text = re.sub(wording.ANSWER_NO, "", rule.replace("’", "'").replace("，", ","))
    return re.sub(
        wording.SAYS_NOTHING, " ", re.sub(wording.FORBIDS, f" {_NOT} ", text, flags=re.IGNORECASE), flags=re.IGNORECASE
    )


def _words(text: str) -> Words:
    """The text's words in order, with their symbols. A flag keeps its case."""
    found = re.findall(
        r"[中英]文|[\u3400-\u9fff]|[^\s\u3400-\u9fff]+",
        re.sub(r"(?:[,;]|(?<=\w)[.!]+|[。！])(?=\s|$)|[`\"“”]", " ", text),
    )
    spelled = (word if word.startswith("-") else plain(word) for word in found)
    return tuple(word for word in spelled if word not in _FILLER and word not in (".", "!"))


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
    if at < 0 or not rest or _NOT in other or not _CONDITIONS.isdisjoint(one[:at]):
        return False
    return rest[1:] == other[1:] and [language.rough_stem(word) for word in rest[:1]] == list(
        map(language.rough_stem, other[:1])
    )


def _replaces(one: Words, other: Words, *, chooses: bool) -> bool:
    if len(one) != len(other) or _NOT in one:
        return False
    if len(differing := [at for at, word in enumerate(one) if word != other[at]]) != 1:
        return False
    pair, following = {one[differing[0]], other[differing[0]]}, "".join(one[differing[0] + 1 :][:1])
    is_measure = all(map(str.isdecimal, pair)) and re.match(_UNITS, following)
    return bool(is_measure) or (chooses and any(pair <= rivals for rivals in _RIVALS))
