"""Turning any string into FTS5 terms. Only quoted letters and digits reach SQLite, so no query is a syntax error."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from aimem.errors import UsageError
from aimem.search import dates, language
from aimem.store import words
from aimem.text import plain, strip_controls

MAX_CHARS = 20_000
_MAX_TERMS = 48
_PART_WEIGHT = 0.4  # Of the pieces of an identifier or a path, beside the whole.
_PHRASE_WEIGHT = 2.0
_FRAMING_WEIGHT = 0.3
_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))  # For ASCII's other signs.


class Term(NamedTuple):
    match: str  # An FTS5 expression.
    weight: float
    stems: tuple[str, ...]  # What to highlight.
    quoted: bool = False
    word: str = ""  # As it was typed, if it is one word that tells what the question is about.


class Query(NamedTuple):
    terms: list[Term]
    window: dates.Window | None
    tokens: list[str]  # All its words in order, by which a pasted text is recognised.
    names: frozenset[str]  # Those that are written as names are: with a capital that no sentence's start explains.
    may_be_error: bool  # It has several words, or is an error's code. A path or an identifier is none.


def parse(text: str, today: date | None = None) -> Query:
    if len(text) > MAX_CHARS:
        raise UsageError(f"the query is longer than {MAX_CHARS:,} characters.\nSearch for its most telling line.")
    text = words.fold(strip_controls(text)).replace("“", '"').replace("”", '"').replace("’", "'")
    window = dates.window(text, today or date.today())
    portuguese = language.looks_portuguese(text)
    stop = language.ENGLISH_STOP | (language.PORTUGUESE_STOP if portuguese else frozenset())
    terms = [
        Term(_phrase(tokens), _PHRASE_WEIGHT, (" ".join(tokens),), quoted=True)
        for phrase in re.findall(r'"([^"]+)"', text)
        if (tokens := _sequence(phrase))
    ]
    loose = list(_terms(text, stop, portuguese=portuguese)) or list(_terms(text, frozenset(), portuguese=portuguese))
    if window:  # These words say when, and seldom stand in the answer.
        timely = set(tokens_of(window.phrase))
        loose = [term._replace(weight=term.weight / 4, word="") if term.stems[0] in timely else term for term in loose]
    best: dict[str, Term] = {}
    for term in sorted([*terms, *loose], key=lambda term: -term.weight):
        best.setdefault(term.match, term)
    may_be_error = bool(re.search(r"\S\s+\S|^(?:[A-Z][A-Z\d_]{3,}|\w+(?:Error|Exception))$", text.strip()))
    return Query(list(best.values())[:_MAX_TERMS], window, tokens_of(text.lower()), _names(text), may_be_error)


def _names(text: str) -> frozenset[str]:
    """A title, a shout and German have capitals too often for them to tell."""
    inner = [token for sentence in re.split(r"[.!?:]\s|\n", text) for token in tokens_of(sentence)[1:]]
    names = [token for token in inner if token != token.lower() and len(token) > 2 and token.isalpha()]
    return frozenset(names if len(names) <= max(2, len(inner) / 4) and len(names) < len(inner) else ())


def tokens_of(text: str) -> list[str]:
    """Split text as FTS5 does."""
    text = text.encode("utf-8", "replace").translate(_SPACES).decode()
    for character in set(words.unusual(text)):
        text = text if unicodedata.category(character)[0] in "LNM" else text.replace(character, " ")
    return text.split()


def _sequence(text: str) -> list[str]:
    """The tokens that the index holds, one after another, for this text."""
    if text.isascii():
        return tokens_of(text.lower())[:32]
    ends_unspaced = re.search(f"[{words.UNSPACED}]{{2}}\\W*$", text)
    tokens = tokens_of(plain(words.spaced(text)))
    return (tokens[:-1] if ends_unspaced else tokens)[:32]  # The run may go on in the stored text.


def _phrase(tokens: list[str]) -> str:
    return f'"{" ".join(tokens)}"'


def _terms(text: str, stop: frozenset[str], *, portuguese: bool) -> Iterator[Term]:
    if words.has_unspaced(text):
        for run in re.findall(f"[{words.UNSPACED}]+", re.sub(language.CHINESE_STOP, " ", text) if stop else text):
            pairs = words.pairs(run)
            yield from (Term(f'"{pair}"', 1.0 if len(pairs) == 1 else 0.7, (pair,), word=run) for pair in pairs)
            if len(pairs) != 1:
                yield Term(_phrase(pairs[:32]), 0.7, (run,)) if pairs else Term(f'"{run}"*', 0.4, (run,))
        text = re.sub(f"[{words.UNSPACED}]+", " ", text)
    for chunk in text.split():
        tokens = tokens_of(chunk)
        telling = [token for token in tokens if plain(token) not in stop]
        compound = len(tokens) > 1 and "'" not in chunk
        if compound:
            whole = [plain(token) for token in tokens[:32]]
            identifier = chunk.strip('`"()?.,:;!') if re.search(r"\w(?:_|::|\.[a-z]{2})", chunk) else ""
            yield Term(_phrase(whole), 1.0, (" ".join(whole),), word=identifier)
        for token in telling:
            yield from _word(token, _PART_WEIGHT if compound else 1.0, stop, portuguese=portuguese)


def _word(token: str, weight: float, stop: frozenset[str], *, portuguese: bool) -> Iterator[Term]:
    word = plain(token)
    forms = [word, *(form for form in language.FORMS.get(word, ()) if form != word)]
    if len(word) > 4 and word.endswith(("us", "ias", "uses", "iases")):  # The stemmer parts "status" and "statuses".
        forms.append(word[:-2] if word.endswith("es") else f"{word}es")
    matches, stems = [f'"{form}"' for form in forms], forms
    if stem := language.portuguese_stem(word, assume=portuguese):
        matches, stems = [*matches, f'"{stem}"*'], [word, stem]
    if word in language.FRAMING:
        weight *= _FRAMING_WEIGHT
    telling = token if word not in language.FRAMING and (weight == 1 or len(word) > 3) else ""
    yield Term(" OR ".join(matches), weight, tuple(stems), word=telling)
    if re.search("[a-z][A-Z]", token) and len(humps := [hump.lower() for hump in words.humps(token)]) > 1:
        yield Term(_phrase(humps[:32]), weight * _PART_WEIGHT, (" ".join(humps),), word=telling)
