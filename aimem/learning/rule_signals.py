"""Telling a rule from a passing request, by wording alone. Few are plain enough to keep; likely ones are suggested.

The phrases are in `aimem.wording`. They are matched on lower-case text without accents.
"""

import re
from typing import Literal, NamedTuple

from aimem import wording
from aimem.learning import own_words
from aimem.text import flat, plain

MAX_CHARS = 300
_SHORT_CHARS = 300  # Of a message whose rule can be kept at once.
_SHORT_SENTENCES = 3
_ASIDE_CHARS = 500  # Of one that can hold a suggestion. A longer one is a specification, or was pasted.
_CODE = r"\w_\w|\w\(|[a-z]\.[A-Z]|\b[a-z]+[A-Z]\w+[A-Z]|\w\.\w+:\d"


class Signal(NamedTuple):
    kind: Literal["standing", "correction", "to note"]
    text: str
    is_plain: bool = False  # So plain that it needs no review.


def find(message: str, *, interrupts: bool = False) -> list[Signal]:
    """The rules in a message. It `interrupts` if it was typed to stop or steer the agent in the middle of its work."""
    paragraphs = list(own_words.paragraphs(message, past_pastes=True))
    own = " ".join(sentence for sentences in paragraphs for sentence in sentences)
    if len(own) > _ASIDE_CHARS:
        return []
    if _asks_to_note(own):
        return [Signal("to note", _tidy(own))]
    is_all_own = set(re.findall(r"\w+", re.sub(r"^[/$]\S+", "", message[:_ASIDE_CHARS]))) <= set(
        re.findall(r"\w+", own)
    )
    is_short = is_all_own and len(own) <= _SHORT_CHARS and sum(map(len, paragraphs)) <= _SHORT_SENTENCES
    found: list[Signal] = []
    for sentences in paragraphs:
        for at in range(len(sentences)):
            signal = _judge(_with_its_subject(sentences, at), is_short=is_short, interrupts=interrupts)
            if signal and not any(signal.text in other.text for other in found):
                found = [other for other in found if other.text not in signal.text] + [signal]
    return found


def _asks_to_note(own: str) -> bool:
    """Does it ask for something to go into the agents' instructions, and say what?"""
    words = plain(own)
    is_asked = re.search(wording.ASKS_TO_NOTE, words) and re.search(wording.SAYS_WHAT_TO_DO, words)
    return bool(is_asked) and not own_words.is_personal(own)


def _with_its_subject(sentences: list[str], at: int) -> str:
    """One sentence, or two: "Do that from now on" needs the one before it, and "New rule." the one after."""
    words = plain(sentences[at])
    if not re.search(wording.STANDING, words):
        return sentences[at]
    is_bare = len(re.findall(wording.WORD, re.sub(wording.STANDING, "", words))) < 3
    if re.search(wording.LEANS_BACK, words) or (is_bare and at == len(sentences) - 1):
        return " ".join(sentences[max(0, at - 1) : at + 1])
    return " ".join(sentences[at : at + 2]) if is_bare else sentences[at]


def _judge(sentence: str, *, is_short: bool, interrupts: bool) -> Signal | None:
    words = re.sub(wording.QUOTATION, " _ ", plain(sentence))
    if len(sentence) > MAX_CHARS or len(re.findall(wording.WORD, words)) < 2 or own_words.is_personal(sentence):
        return None
    if own_words.is_question(words) or re.search(wording.UNSURE_OR_TOLD, words):
        return None
    text, says_so = _tidy(sentence), re.search(wording.STANDING, words)
    if not says_so and any(re.search(cue, words) for cue in (wording.PASSING, wording.ONE_FEATURE, wording.COMPLAINT)):
        return None
    point = _point(text)
    is_general = not re.search(wording.POINTING, re.sub(wording.HERE, "", point)) and not re.search(_CODE, text)
    can_be_kept = (
        is_short
        and is_general
        and not any(
            re.search(cue, words) for cue in (wording.PASSING, wording.OF_A_PROGRAM, rf"[.!。] ?{wording.QUALIFIES}")
        )
    )
    said = re.sub(wording.BEFORE_THE_POINT, "", plain(text))
    if re.search(wording.PLAINLY_STANDING, said):
        return Signal("standing", text, can_be_kept)
    if re.search(wording.PLAINLY_REMINDS, said):
        return Signal("standing", text, can_be_kept and interrupts)
    if re.search(wording.PLAINLY_CORRECTS, said) or _names_rivals(said):
        return Signal("correction", text, can_be_kept)
    if says_so or re.search(wording.GENERAL, words):
        return Signal("standing", text)
    forbids = re.search(wording.PROHIBITS, words) and (interrupts or point != said or "," in said)
    if re.search(wording.REMINDER, words) or (is_general and (forbids or re.search(wording.CORRECTION, words))):
        return Signal("correction", text)
    return None


def _point(text: str) -> str:
    """What a sentence asks for, without its opening "no, please" and its reason."""
    return re.split(wording.GIVES_A_REASON, re.sub(wording.BEFORE_THE_POINT, "", plain(text)))[0]


def _names_rivals(said: str) -> bool:
    named = re.search(wording.ONE_TOOL_NOT_ANOTHER, said)
    return named is not None and any(set(filter(None, named.groups())) <= kind for kind in wording.RIVALS)


def _tidy(sentence: str) -> str:
    """The rule alone: without "oh, and", and without a task that came before "and from now on"."""
    lowered = plain(sentence)
    joined = re.search(wording.AFTER_A_TASK, lowered)
    is_apart = joined and not re.search(wording.CONDITIONAL, lowered[: joined.start()])
    if (
        joined
        and is_apart
        and not re.search(wording.LEANS_BACK, lowered[joined.end() :])
        and len(lowered) - joined.end() > 20
    ):
        sentence = sentence[joined.end() :]
        lowered = lowered[joined.end() :]
    filler = re.match(wording.FILLER, lowered)
    sentence = re.sub(r"(?i)\b(?:fucking|freaking|damn|goddamn|bloody) ", "", sentence[filler.end() if filler else 0 :])
    return flat(sentence).rstrip("!")
