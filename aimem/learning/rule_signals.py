"""Telling a standing rule from a passing request, by wording alone. When in doubt it is no rule.

The phrases are in `aimem.wording`. They are matched on lower-case text without accents.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from aimem import wording
from aimem.text import plain

Strength = Literal["strong", "correction", "weak"]

MAX_CHARS = 300
_MESSAGE_CHARS = 2000  # A longer message is mostly pasted. Only its first paragraph is the user's own.


class Signal(NamedTuple):
    strength: Strength
    text: str
    subject: str = ""  # For a weak one: what is preferred.


def find(message: str) -> list[Signal]:
    found: list[Signal] = []
    for paragraph in _typed(message):
        whole = plain(paragraph)
        # Said anywhere in a paragraph, these take back what the rest of it seems to say.
        if re.search(wording.DISOWNED, whole):
            continue
        sentences = [
            s.strip() for s in re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])|\n", paragraph) if s.strip()
        ]
        for at, sentence in enumerate(sentences):
            # "Do that from now on" needs the sentence before it, and "New rule." the one after.
            bare = len(re.findall(wording.WORD, re.sub(wording.STANDING, "", plain(sentence)))) < 3
            leans = re.search(wording.LEANS_BACK, plain(sentence)) or (bare and at == len(sentences) - 1)
            if re.search(wording.STANDING, plain(sentence)) and (bare or leans):
                sentence = " ".join(sentences[max(0, at - 1) : at + 1] if leans else sentences[at : at + 2])
            if (signal := _judge(sentence)) and not any(signal.text in other.text for other in found):
                found = [other for other in found if other.text not in signal.text] + [signal]
    return found


def is_personal(text: str) -> bool:
    return bool(re.search(wording.PERSONAL, re.sub(r"\d{4}-\d\d-\d\d", "", plain(text))))


def _typed(message: str) -> Iterator[str]:
    """The paragraphs that the user wrote, as far as that can be told: no code, quotation or pasted block."""
    text = re.sub(r"(?s)```.*?(?:```|\Z)|<(pasted\w*)\b.*?(?:</\1>|\Z)|\"\"\".*?\"\"\"", "\n\n", message[:20_000])
    paragraphs = re.split(r"\n\s*\n", text.replace("’", "'").strip())
    for paragraph in paragraphs[: 1 if len(text) > _MESSAGE_CHARS else None]:
        own: list[str] = []
        for line in paragraph.splitlines():
            if pasted := re.search(wording.INTRODUCES_PASTE, plain(line)):
                yield "\n".join([*own, re.sub(r"[^.!?。]*$", "", line[: pasted.start()])])
                return
            if not re.match(wording.NOT_PROSE, line):
                own.append(re.sub(r"^\s*(?:[-*•]|\d+[.)])\s+", "", line))
        yield "\n".join(own)


def _judge(sentence: str) -> Signal | None:
    words = re.sub(wording.QUOTATION, " _ ", re.sub("[a-z]{4,7}", _respelled, plain(sentence)))
    if len(sentence) > MAX_CHARS or len(re.findall(wording.WORD, words)) < 2 or is_personal(sentence):
        return None
    asks = re.search(wording.QUESTION, words) and not re.search(wording.POLITE, words)
    if asks or re.search(wording.UNSURE_OR_TOLD, words):
        return None
    standing = re.search(wording.STANDING, words)
    passing = re.search(wording.PASSING, words) or re.search(wording.ONE_FEATURE, words)
    if not re.search(wording.COMPLAINT, words) or standing:
        if standing or (not passing and re.search(wording.GENERAL, words)):
            return Signal("strong", _tidy(sentence))
        if not passing and re.search(wording.CORRECTION, words) and not re.search(wording.POINTING, words):
            return Signal("correction", _tidy(sentence))
    liked = re.search(wording.PREFERENCE, words)
    if liked and not re.search(wording.NEGATION, words[: liked.end()]) and not re.search(wording.PASSING, words):
        return Signal("weak", _tidy(sentence), liked[liked.lastindex or 0].strip(".-"))
    return None


def _respelled(word: re.Match[str]) -> str:
    """Correct a word that carries a rule, if it has two letters swapped or an inner one missing."""
    typed = word[0]
    for meant in ("always", "never", "should", "sempre", "nunca", "whenever"):
        shortened = (meant[:at] + meant[at + 1 :] for at in range(1, len(meant) - 1))
        if (
            typed not in ("nerve", "alway")
            and typed[0] == meant[0]
            and (sorted(typed) == sorted(meant) or typed in shortened)
        ):
            return meant
    return typed


def _tidy(sentence: str) -> str:
    """The rule alone: without "oh, and", and without a task that came before "and from now on"."""
    lowered = plain(sentence)
    joined = re.search(wording.AFTER_A_TASK, lowered)
    if joined and not re.search(wording.LEANS_BACK, lowered[joined.end() :]) and len(lowered) - joined.end() > 20:
        sentence = sentence[joined.end() :]
        lowered = lowered[joined.end() :]
    filler = re.match(wording.FILLER, lowered)
    sentence = re.sub(r"(?i)\b(?:fucking|freaking|damn|goddamn|bloody) ", "", sentence[filler.end() if filler else 0 :])
    return " ".join(sentence.split()).rstrip("!")
