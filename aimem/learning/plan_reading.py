"""What a plan says of itself, apart from its list of edits."""

import re
from itertools import pairwise
from typing import NamedTuple

from aimem import wording
from aimem.plans import Plan

_MOST_STEPS = 5


class Account(NamedTuple):
    problem: list[str]
    choice: list[str]
    reasons: list[str]
    turned_down: list[str]


def account(plan: Plan) -> Account:
    parts = [(heading, _without_code(text)) for heading, text in plan.sections]
    steps = [(step[1], text) for heading, text in parts if (step := re.match(wording.PLAN_STEP, heading))]
    others = [(heading, text) for heading, text in parts if text and not re.match(wording.PLAN_STEP, heading)]
    problem = [text for heading, text in others[:6] if re.search(wording.PLAN_PROBLEM, heading)]
    rest = [(heading, text) for heading, text in others if text not in problem]
    turned_down = [f"{heading}: {text}" for heading, text in rest if re.search(wording.PLAN_TURNED_DOWN, heading)]
    choice = [text for heading, text in rest if re.search(wording.PLAN_CHOICE, heading)][:2]
    if len("".join(choice)) < 200:
        main = [step for step in steps if not re.search(wording.PLAN_ROUTINE, step[0])]
        main = [step for step in main if not (choice and step[0].startswith("`"))]  # It only names a file.
        choice += [_step(*step) for step in main[:_MOST_STEPS]]
        choice += ["Also: " + "; ".join(heading for heading, _ in main[_MOST_STEPS:])] if main[_MOST_STEPS:] else []
    if not choice:
        told = [
            f"{heading}: {text}".lstrip(": ") for heading, text in rest if not re.search(wording.PLAN_ROUTINE, heading)
        ]
        choice = [text for text in told if text not in turned_down][:2]
    shown = " ".join(text[:500] for text in (*problem[:1], *choice, *turned_down))
    said = [
        sentence
        for heading, text in parts
        if not re.search(wording.PLAN_ROUTINE, heading)
        for sentence in _sentences(text)
    ]
    rejecting = [sentence for sentence in said if re.search(wording.PLAN_REJECTS, sentence)]
    said = [sentence for sentence in said if len(sentence) > 60]  # A shorter one leans on its neighbours.
    reasons = [sentence for sentence in said if re.search(wording.PLAN_REASON, sentence) and sentence not in rejecting]
    if not problem and not any(sentence not in shown for sentence in reasons):
        problem = reasons[:1]
    unsaid = [sentence for sentence in reasons if sentence[:60] not in " ".join([shown, *problem])]
    turned_down += [sentence for sentence in rejecting if sentence not in " ".join(turned_down)]
    return Account([*problem[:1], *problem[1:][-1:]], choice, unsaid[:3], turned_down[:3])


def _without_code(text: str) -> str:
    """The text without the blocks that `prose` only names, and the words that lead into them."""
    return re.sub(r"(?:(?<=[.!?•] )|^)[^.!?•]*: \[code\]|\[code\]", "", text).strip(" •")


def _sentences(text: str) -> list[str]:
    """Those that can stand alone: not one that the next takes back, nor one that leads into a list."""
    pairs = pairwise([*re.split(r"(?<=[.!?]) |(?<=。)| ?• ", text), ""])
    whole = (sentence for sentence, following in pairs if not re.match(wording.TAKES_IT_BACK, following))
    return [sentence for sentence in whole if 20 < len(sentence) < 400 and not sentence.endswith(":")]


def _step(heading: str, text: str) -> str:
    """Its heading, with the first sentence of its text if that is prose."""
    first = next(iter(_sentences(text)), "")
    is_prose = first.endswith((".", "。")) and not re.match(r"`|\w+: `", first)
    return f"{heading}: {first}" if is_prose or heading.startswith("`") else heading
