"""What each term of a query is worth in one project: the rarer it is in the talk, the more."""

import math
from collections.abc import Container, Sequence
from typing import NamedTuple

from aimem.search.query import Query, Term
from aimem.store.matching import Matcher

_SLIP_WEIGHT = 0.8


class Weighed(NamedTuple):
    term: Term
    rows: int  # Of the talk and the wiki that hold it.
    sessions: int  # And pages.
    outputs: int  # Tool calls and results.

    @property
    def occurs(self) -> bool:
        return bool(self.rows or self.outputs)


def weigh(query: Query, matcher: Matcher) -> list[Weighed]:
    """The query's terms with their counts, in its own order."""
    terms = [_count(matcher, term) for term in query.terms]
    if any(one.occurs for one in terms):  # A lone word that is nowhere stays not found.
        return [one if one.occurs else _respelled(matcher, one, is_name=one.term.word in query.names) for one in terms]
    return terms


def worth(term: Term, holders: int, total: int) -> float:
    """Its weight times its rarity, if so many of `total` rows or sessions hold it."""
    return term.weight * math.log(1 + (max(total - holders, 0) + 0.5) / (holders + 0.5))


def unknown(terms: Sequence[Weighed]) -> list[str]:
    """The telling words that occur nowhere, in any spelling."""
    known = {one.term.word for one in terms if one.occurs}
    return list(dict.fromkeys(one.term.word for one in terms if one.term.word and one.term.word not in known))


def share_of(words: Container[str], terms: Sequence[Weighed], matcher: Matcher) -> float:
    """How much of the query these words are."""
    worths = [worth(one.term, one.rows, matcher.total("words")) for one in terms]
    return sum(own for one, own in zip(terms, worths, strict=True) if one.term.word in words) / (sum(worths) or 1)


def _count(matcher: Matcher, term: Term) -> Weighed:
    return Weighed(term, *matcher.spread(term.match), matcher.count("output", term.match))


def _respelled(matcher: Matcher, absent: Weighed, *, is_name: bool) -> Weighed:
    """Try a word that matches nothing as a slip: two letters swapped, one too many, or a name without its end."""
    word = absent.term.stems[0]
    if absent.term.quoted or not (word.isascii() and word.isalpha() and 6 <= len(word) <= 20):
        return absent
    slips = {
        word[:at] + rest
        for at in range(1, len(word) - 1)
        for rest in (word[at + 1 :], word[at + 1] + word[at] + word[at + 2 :])
    }
    tried = (_count(matcher, Term(f'"{slip}"', absent.term.weight * _SLIP_WEIGHT, (slip,))) for slip in sorted(slips))
    begun = _count(matcher, Term(f'"{word}"*', absent.term.weight * _SLIP_WEIGHT, (word,)))
    return max([absent, *tried, *[begun] * is_name], key=lambda one: one.rows + one.outputs)
