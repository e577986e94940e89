"""What may have overtaken a decision in its own session. It is quoted on the page, and the reader judges."""

import re
from collections.abc import Iterator, Sequence

from aimem import wording
from aimem.events import Event
from aimem.learning import own_words, similarity
from aimem.learning.citing import cite, excerpt
from aimem.session import Session, is_substantial
from aimem.text import plain, sentences

_IDENTIFIER = r"\b(?:[a-z]+(?:[A-Z][a-z]+)+|[a-z]+(?:_[a-z]+)+)\b"
_SHORT_CHARS = 300
_MOST = 4


def on(title: str, choice: Sequence[str], made: Event, session: Session) -> list[str]:
    """Lines for the page of the decision with this title and choice, in order."""
    text = re.sub(r"(?m)`\w+`$", "", "\n".join([title, *choice]))
    subject, names = similarity.terms(title) - wording.ROUTINE, set(re.findall(_IDENTIFIER, text))
    chosen = similarity.terms(text) - wording.ROUTINE
    later = [event for event in session.work if event.time > made.time and event.kind == "message"]
    found = (
        dict(_while_carried_out(later, similarity.terms(made.text[:20_000]) - wording.ROUTINE))
        if made.action == "plan"
        else {}
    )
    for event in later:
        start = event.text[:_SHORT_CHARS]
        doubts = event.is_request and start == event.text and re.search(wording.RECONSIDERS, plain(start))
        is_cued = doubts or (event.is_reply and re.search(wording.RETRACTS, start))
        shared = chosen & similarity.terms(start) if is_cued else frozenset()
        if is_cued and ((len(shared) > 1 and shared & subject) or any(name in start for name in names)):
            found[event] = f"The {'user' if doubts else 'agent'}: “{excerpt(event.text)}”"
    for plan in [plan for plan in session.plans if plan.event.time > made.time and made.action == "plan"][:1]:
        if plan.title != title and len(subject & similarity.terms(plan.title)) > 1:
            found[plan.event] = f"The agent drew up another plan: “{excerpt(plan.title, 140)}”"
    told = sorted((event for event in found if not own_words.is_personal(found[event])), key=lambda event: event.time)
    return [cite(found[event], event.id) for event in told[-_MOST:]]


def _while_carried_out(later: Sequence[Event], chosen: frozenset[str]) -> Iterator[tuple[Event, str]]:
    """Where the user steered the work on a plan, and where the agent says that it departs from it."""
    for event in later:
        if event.opens_turn:
            return
        if event.is_request and is_substantial(event) and chosen & similarity.terms(event.text[:2000]):
            yield event, f"The user, during the work: “{excerpt(event.text)}”"
        for sentence in sentences(event.text) if event.is_reply else ():
            _, *dropped = re.split(wording.REPLACING, sentence, maxsplit=1)
            if dropped and re.search(wording.CHOOSES_ANEW, sentence) and len(chosen & similarity.terms(dropped[0])) > 1:
                yield event, f"The agent, during the work: “{excerpt(sentence)}”"
