"""A page for each decision, and a mark on those that a later one has reversed."""

import re
from functools import lru_cache
from typing import NamedTuple

from aimem import wording
from aimem.learning import similarity
from aimem.learning.citing import cite, cited, sections
from aimem.learning.decisions import Decision
from aimem.learning.page_batch import PageBatch
from aimem.text import plain
from aimem.wiki.page import LEARNING, REVERSED, Page, learning_of
from aimem.wiki.paths import slug

_MARK = r"\A\*\*Reversed\*\* .*\n\n"
_NAME = r"(?m)^- \*\*(.+?)\*\*"
_SAME_QUESTION = 0.5
_COMPARED = 200  # Later decisions.


class _Stance(NamedTuple):
    """The terms of a question, and of each option's name."""

    question: frozenset[str]
    chosen: set[frozenset[str]]
    turned_down: set[frozenset[str]]


def write(batch: PageBatch, decision: Decision) -> str:
    """Write its page. A plan that several sessions carry out is one decision."""
    path = f"decisions/{slug(decision.title, 60) or 'decision'}-{decision.key}.md"
    old = batch.get(path)
    was = re.sub(_MARK, "", old.body).strip() if old else ""
    drafts = re.findall(r"(?m)^- (An earlier draft\..*)", was)  # A new index may not have read their session yet.
    turned_down = list(dict.fromkeys([*decision.turned_down, *drafts]))
    body = sections(
        {
            "Question": decision.question,
            "Choice": decision.choice,
            "Turned down": turned_down,
            "Later in that session": [*decision.later],
        }
    )
    if not old or (old.word("said") <= decision.event.time and body != was):
        fields = {
            "title": decision.title,
            "said": decision.event.time,
            "agent": decision.event.harness,
            "tier": "semantic",
        }
        batch.learn(path, fields, body, decision.event.time)
    return path


def mark_reversals(batch: PageBatch) -> None:
    """Mark each learned decision that a later one reverses, and unmark one whose reversal was taken back."""
    pages = sorted(
        (page for page in batch.pages_in("decisions") if learning_of(page) == LEARNING), key=lambda p: p.word("said")
    )
    for at, page in enumerate(pages):
        following = (other for other in pages[at + 1 : at + _COMPARED] if other.word("said") > page.word("said"))
        later = next((other for other in following if _reverses(other, page)), None)
        fields = {name: value for name, value in page.fields.items() if name not in ("generated", "status")}
        body = re.sub(_MARK, "", page.body)
        if later:
            fields["status"] = REVERSED
            mark = f"**Reversed** on {later.word('said')[:10]} by [[{later.path[:-3]}]]."
            body = f"{mark} {cite('', cited(later.body.partition('## Choice')[2])[0]).strip()}\n\n{body}"
        if body != page.body:
            batch.learn(page.path, fields, body, page.word("said"))


def _reverses(later: Page, earlier: Page) -> bool:
    return _answers_otherwise(_stance(later.body), _stance(earlier.body)) or _gives_up(later.title, earlier.title)


@lru_cache(maxsize=4 * _COMPARED)
def _stance(body: str) -> _Stance:
    choice, _, rest = body.partition("## Choice")[2].partition("## Turned down")
    chosen, others = (
        {similarity.terms(re.sub(wording.RECOMMENDED, "", name)) for name in re.findall(_NAME, part)}
        for part in (choice, rest)
    )
    asked = re.search(r"(?m)^- (.*[?？]) `\w+`$", body.partition("## Choice")[0])
    return _Stance(similarity.terms(asked[1] if asked else ""), chosen - {frozenset()}, others)


def _answers_otherwise(later: _Stance, earlier: _Stance) -> bool:
    """Does it take up what the other turned down, or turn down what it took up, on much the same question?"""
    swaps = bool(later.chosen & earlier.turned_down) + bool(earlier.chosen & later.turned_down)
    shared = later.question & earlier.question
    is_same = len(shared) > 1 and similarity.overlap(later.question, earlier.question) >= _SAME_QUESTION
    are_names = all(len(name) > 1 or not name & {"yes", "both"} for name in later.chosen | earlier.chosen)
    return (swaps == 2 and are_names and bool(shared)) or (swaps > 0 and is_same)


def _gives_up(later: str, earlier: str) -> bool:
    """Does the later title give up, by name, what the earlier one took up?"""
    if not (words := _given_up(later)):
        return False
    given_up, choice = similarity.terms(words), re.split(r"(?<=[?？]) ", earlier)[-1]
    taken_up = similarity.terms(choice) - similarity.terms(_given_up(earlier))
    if not given_up or len(given_up & taken_up) < 0.6 * len(given_up):
        return False
    is_named = len(given_up) == 1 and not given_up & wording.ROUTINE and not re.search(wording.MENDS, earlier)
    return is_named or len(similarity.terms(later) & similarity.terms(earlier)) > len(given_up) + 1


@lru_cache(maxsize=4 * _COMPARED)
def _given_up(title: str) -> str:
    found = None if re.search("[?？]", title) else re.search(wording.GIVES_UP, plain(title))
    return found[found.lastindex or 0] if found else ""
