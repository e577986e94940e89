"""What the user asks for in session after session. Most repeated words only name the work, so few are suggested."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from aimem import wording
from aimem.events import Event, digest
from aimem.learning import own_words, rules, sightings
from aimem.learning.page_batch import PageBatch
from aimem.learning.sightings import Kind, Sighting
from aimem.search import language
from aimem.text import flat, plain
from aimem.wiki.page import HABIT, Page

_SESSIONS = 3
_SESSIONS_UNPROMPTED = 5  # If the agent never had to be stopped for it.
_ASKED_SHARE = 0.75  # A phrase that also comes up in other talk is the name of something.
_MESSAGE_CHARS = 240
_TOOL = "use "
_STOP = language.ENGLISH_STOP | language.PORTUGUESE_STOP


def sight(request: Event, typed: str) -> Iterator[Sighting]:
    """The tools and the pairs of words in a short message."""
    for sentences in own_words.paragraphs(typed if len(typed) <= _MESSAGE_CHARS else ""):
        for sentence in (sentence for sentence in sentences if not own_words.is_personal(sentence)):
            words = plain(sentence)
            if re.search(wording.NEGATION, words):
                continue
            kind: Kind = "asked" if request.opens_turn else "insisted"
            if not re.search(wording.REQUESTS, words):
                kind = "mentioned"
            yield from (sightings.of(request, kind, pair, sentence) for pair in _pairs(words))
            if (tool := re.search(wording.NAMES_A_TOOL, words)) and not own_words.is_question(sentence):
                name = sentence[slice(*tool.span(tool.lastindex or 0))]
                yield sightings.of(request, "insisted", _TOOL + plain(name), name)


def _pairs(sentence: str) -> Iterator[str]:
    for clause in re.split(r"[,;()]| - | and | then |`[^`]*`|\S*[/_]\S*", sentence.replace("'s", "")):
        words = [word for word in re.findall(r"[^\W\d]{2,}", clause) if word not in _STOP]
        for pair in pairwise(words):
            if not wording.ROUTINE.issuperset(pair):
                yield "+".join(map(language.rough_stem, pair))


def suggest(batch: PageBatch, seen: Mapping[str, Sequence[Sighting]]) -> None:
    """Suggest each habit among these phrases once, however many of them show it."""
    for key, asked in sorted(habits_among(seen).items(), key=lambda pair: (-len(pair[1]), pair[0])):
        evidence = list(dict.fromkeys(one.evidence for one in asked))
        if not any(_tells_of(page, key, evidence) for page in batch.pages_in("_rules") if page.word("habit")):
            typical = _typical([one.text for one in asked])
            text = f"Prefer {asked[-1].text}." if key.startswith(_TOOL) else f"Often asked for: “{flat(typical)}”"
            more = {"habit": digest(key, 10)}
            rules.suggest(batch, rules.Proposed(text, "preferences", HABIT, asked[-1].time, evidence, more))


def _typical(sentences: Sequence[str]) -> str:
    """The one with the most words that the others have too, and the fewest of its own."""
    words = {sentence: set(re.findall(r"\w+", plain(sentence))) for sentence in sentences}
    shares = Counter(word for sentence in sentences for word in words[sentence])
    return max(words, key=lambda sentence: sum(shares[word] / len(sentences) - 0.3 for word in words[sentence]))


def _tells_of(rule: Page, key: str, evidence: Sequence[str]) -> bool:
    is_seen_with_it = len(set(evidence).intersection(rule.words("evidence"))) >= _ASKED_SHARE * len(evidence)
    return rule.word("habit") == digest(key, 10) or key in _pairs(plain(rule.body)) or is_seen_with_it


def habits_among(seen: Mapping[str, Sequence[Sighting]]) -> dict[str, list[Sighting]]:
    """The phrases that are habits, each with the requests that show it."""
    found = {}
    for key, every in seen.items():
        asked = [one for one in every if one.kind in ("asked", "insisted")]
        needed = _SESSIONS if any(one.kind == "insisted" for one in asked) else _SESSIONS_UNPROMPTED
        if len({one.session for one in asked}) >= needed and len(asked) >= _ASKED_SHARE * len(every):
            found[key] = asked
    return found
