"""A page for each decision, and a mark on those that a later one has reversed."""

import re

from aimem import wording
from aimem.learning import similarity
from aimem.learning.citing import cite, cited, sections
from aimem.learning.decisions import Decision
from aimem.learning.page_batch import PageBatch
from aimem.text import plain
from aimem.wiki.page import REVERSED, Page, learning_of
from aimem.wiki.paths import slug

_MARK = r"\A\*\*Reversed\*\* .*\n\n"
_SAME_QUESTION = 0.6
_COMPARED = 200


def write(batch: PageBatch, decision: Decision) -> str:
    """Write its page, once. A plan that several sessions carry out is one decision."""
    path = f"decisions/{slug(decision.title, 60) or 'decision'}-{decision.key}.md"
    old = batch.get(path)
    if not old or len(re.findall("(?m)^- ", old.body)) < len(
        decision.question + decision.choice + decision.turned_down
    ):
        body = sections({"Question": decision.question, "Choice": decision.choice, "Turned down": decision.turned_down})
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
        (page for page in batch.pages_in("decisions") if learning_of(page) > 1), key=lambda p: p.word("said")
    )
    for at, page in enumerate(pages):
        following = (other for other in pages[at + 1 : at + _COMPARED] if other.word("said") > page.word("said"))
        later = next((other for other in following if _reverses(other, page)), None)
        fields = {name: value for name, value in page.fields.items() if name not in ("generated", "status")}
        body = re.sub(_MARK, "", page.body)
        if later:
            fields["status"] = REVERSED
            mark = f"**Reversed** on {later.word('said')[:10]} by [[{later.path[:-3]}]]."
            body = f"{mark} {cite('', cited(later.body)[-1]).strip()}\n\n{body}"
        if body != page.body:
            batch.learn(page.path, fields, body, page.word("said"))


def _reverses(later: Page, earlier: Page) -> bool:
    """Does it answer the same question otherwise, or give up by name what the other took up?"""
    question, answer = _parts(later)
    earlier_question, earlier_answer = _parts(earlier)
    if question and earlier_question:
        is_same = similarity.overlap(question, earlier_question) >= _SAME_QUESTION
        return is_same and similarity.overlap(answer, earlier_answer) < 0.5
    given_up, taken_up = _given_up(later), earlier_answer - _given_up(earlier)
    shared = given_up & taken_up
    if not shared or len(shared) < 0.6 * len(given_up):
        return False
    is_named = len(given_up) == 1 and not given_up & wording.ROUTINE
    return is_named or len((question | answer) & (earlier_question | taken_up)) >= 3


def _parts(page: Page) -> tuple[frozenset[str], frozenset[str]]:
    """The terms of its question and of its choice. A plan's title is all choice."""
    *question, answer = re.split(r"(?<=[?？]) ", page.title)
    return similarity.terms(" ".join(question)), similarity.terms(answer)


def _given_up(page: Page) -> frozenset[str]:
    found = re.search(wording.GIVES_UP, plain(page.title))
    return similarity.terms(found[found.lastindex or 0]) if found else frozenset()
