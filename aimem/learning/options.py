"""Choices that the agent offered and the user made: by a question tool, or by a list in a reply and "option 2"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from aimem import wording
from aimem.learning import own_words
from aimem.text import clip, flat

_FIELD = r"(?m)^(?:questions\.)?(question|(?:options|choices)(?:\.label)?|(?:options|choices)\.description): (.*)"
_OPTION = rf"[ #*-]{{0,6}}(?:({wording.OPTION}) ?)?\(?([1-9]|[A-E])(?:[.):：]|(?(1)\b|(?!)))[\s*:—–-]*(\S.*)"


class Option(NamedTuple):
    name: str
    about: str = ""  # What the agent said for or against it.


class Choice(NamedTuple):
    question: str
    picked: Option
    others: list[Option]
    said: str = ""  # What the user typed beside it.
    lead: str = ""  # What the agent said just before it asked.


def answered(call: str, answers: str) -> Iterator[Choice]:
    """The choices in the answers to a question tool's call. An answer that only goes on talking is none."""
    offered: dict[str, list[Option]] = {}
    options: list[Option] = []
    for name, value in re.findall(_FIELD, call):
        if name == "question":
            options = offered.setdefault(flat(value), [])
        elif not name.endswith("description"):
            options.append(Option(flat(value)))
        elif options:
            options[-1] = options[-1]._replace(about=flat(value))
    for question, answer, said in re.findall(r"(?m)^> (.+)\n(.+)((?:\n(?!> ).+)*)", answers):
        options = next((listed for asked, listed in offered.items() if question.startswith(asked)), [])
        picked = [option for option in options if f", {option.name}, " in f", {flat(answer)}, "]
        is_own_choice = len(answer + said) <= 60 and not own_words.is_question(answer + said)
        if picked or (is_own_choice and options):
            name = ", ".join(option.name for option in picked) or flat(answer)
            one = Option(name, " ".join(option.about for option in picked))
            yield Choice(question, one, [option for option in options if option not in picked], flat(said))


def picked(reply: str, message: str) -> Choice | None:
    """The option that a message picks from the last list of a reply, if that offered a choice and one is picked."""
    pick = re.search(wording.PICKS, message)
    if not pick or re.search(wording.PICKS_SEVERAL, rest := message[pick.end() :]):
        return None
    lines = re.sub(r"(?ms)^\s*```.*?^\s*```", "", reply[-8000:]).splitlines()
    label = pick[1].upper()
    starts = _last_list(lines, label)
    if len(starts) < 2 or label not in starts:
        return None
    places = list(starts.values())
    ends = [*places[1:], _end_of_last(lines, places)]
    options = {name: _option(lines[at:end]) for (name, at), end in zip(starts.items(), ends, strict=True)}
    before = [line for line in map(_prose, lines[: places[0]]) if line][-3:]
    after = [line for line in map(_prose, lines[ends[-1] :]) if line][-2:]
    framing = [*before[-2:], lines[places[0]][:14], *after]
    if not any(re.search(wording.OFFERS_A_CHOICE, line) for line in framing) or all(
        o.name.endswith("?") for o in options.values()
    ):
        return None
    question = next((line for line in reversed(before[-2:]) if line.endswith(("?", "？"))), "")
    lead = [line for line in before if line != question and len(line) > 30 and not line[0].isdecimal()]
    others = [option for name, option in options.items() if name != label]
    said = flat(message) if len(rest) > 12 else ""
    return Choice(question, options[label], others, said, clip(" ".join(lead), 400))


def _last_list(lines: list[str], label: str) -> dict[str, int]:
    """Where each item starts, by its label. Items that are called options outrank the plain lists inside them."""
    found = [(at, item) for at, line in enumerate(lines) if (item := re.match(_OPTION, line)) and line[:2] != "  "]
    found = [(at, item) for at, item in found if item[2].isdecimal() == label.isdecimal()]
    named = [(at, item) for at, item in found if item[1]]
    lists: list[dict[str, int]] = []
    for at, item in named if len(named) > 1 else found:
        if item[2] in "1A":
            lists.append({item[2]: at})
        elif lists and ord(item[2]) == ord(list(lists[-1])[-1]) + 1:
            lists[-1][item[2]] = at
    return next((one for one in reversed(lists) if len(one) > 1), {})


def _end_of_last(lines: list[str], places: list[int]) -> int:
    """The last option ends with its paragraph, or its list of points."""
    end = places[-1] + 1
    while end < len(lines) and (lines[end].strip() or re.match(r"\s*[-*+] |  ", "".join(lines[end + 1 : end + 2]))):
        end += 1
    return end


def _option(lines: list[str]) -> Option:
    item = re.match(_OPTION, lines[0])
    name, *about = re.split(r"\*\*|:? [-—–] ", item[3] if item else "", maxsplit=1)
    points = [line for line in map(_prose, [*about, *lines[1:]]) if line]
    return Option(_prose(name).rstrip(":"), re.sub(r"([:.]);", r"\1", "; ".join(points)))


def _prose(line: str) -> str:
    return "" if line.lstrip().startswith("|") else flat(re.sub(r"^[\s#*:—–-]+|\*\*", "", line))
