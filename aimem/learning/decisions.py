"""Decisions, from where people make them: a plan approved, a question answered, an option picked."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from aimem import titles, wording
from aimem.events import Event, digest
from aimem.learning import options, own_words, plan_reading, second_thoughts, sightings
from aimem.learning.citing import cite, code, excerpt
from aimem.learning.options import Choice, Option
from aimem.learning.sightings import Sighting
from aimem.plans import Plan
from aimem.session import Session, is_substantial
from aimem.text import clip, clip_prose, flat, plain, prose

_BYTES = 600
_SHORT_PLAN_CHARS = 800


class Decision(NamedTuple):
    """Each list has lines that end in their evidence."""

    key: str  # The same for the same decision.
    draft: str  # The key of what the user said against its earlier drafts.
    title: str
    question: list[str]
    choice: list[str]
    turned_down: list[str]
    event: Event  # Where the user made it.
    later: Sequence[str] = ()
    is_bare: bool = False  # A long list of edits that gives no reason. It is a decision if the user argued over it.


def find(session: Session, branch: str) -> list[Decision]:
    """The decisions in a session, or in a piece of one. A team may read them, so they quote none of its other talk."""
    return [
        one._replace(later=second_thoughts.on(one.title, one.choice, one.event, session))
        for one in _made(session, branch)
    ]


def _made(session: Session, branch: str) -> Iterator[Decision]:
    scripted = {event.id for turn in session.asked if turn.events[0].via == "script" for event in turn.events}
    calls = {step.call.call: step.call for step in session.steps}
    plans = {plan.event.id: plan for plan in session.plans if plan.state == "approved"}
    reply: Event | None = None
    for event in (event for event in session.work if event.id not in scripted):
        if event.id in plans:
            yield from filter(None, [_of_plan(plans[event.id])])
        elif event.via == "answer" and (call := calls.get(event.call)):
            for choice in options.answered(call.text, event.text):
                lead = clip_prose(prose(reply.text), 400) if reply and len(reply.text) > 80 else ""
                yield from _of_choice(choice._replace(lead=lead), call, event, branch)
        elif event.is_request and reply and (pick := options.picked(reply.text, event.text[:600])):
            yield from _of_choice(pick, reply, event, branch)
        elif event.is_request and len(event.text) <= _BYTES:
            yield from _stated(event)
        if event.kind == "message":
            reply = event if event.is_reply else None


def _stated(request: Event) -> Iterator[Decision]:
    """A choice that the user spells out, with its reason."""
    for sentence in chain.from_iterable(own_words.paragraphs(request.text)):
        stated = re.search(wording.STATES_A_CHOICE, plain(sentence))
        if stated and not (own_words.is_question(sentence) or own_words.is_personal(sentence)):
            title, key = clip(flat(sentence[: stated.end("choice")]), 120), digest(plain(stated["choice"]), 6)
            yield Decision(key, key, title, [], [cite(f"The user: “{sentence}”", request.id)], [], request)


def _of_choice(choice: Choice, offer: Event, answer: Event, branch: str) -> Iterator[Decision]:
    offered = " ".join([choice.question, choice.picked.name, *(option.name for option in choice.others)])
    if re.search(wording.ABOUT_THE_SESSION, offered) or re.search(wording.ASKS_FOR_A_FACT, choice.question):
        return
    is_clear = not re.fullmatch(wording.ASKS_ONLY_WHICH, choice.question)
    question = [cite(clip(choice.question, _BYTES), offer.id)] if is_clear else []
    said, lead = ("" if own_words.is_personal(text) else text for text in (choice.said, choice.lead))
    topic = "" if branch in titles.TRUNKS else clip(flat(branch), 70)
    question += [cite(f"The agent: {lead}", offer.id)] if lead else []
    question += [cite(f"The session ended on the branch {code(topic)}", offer.id)] if topic else []
    picked = [cite(_described(choice.picked), offer.id)]
    picked += [cite(f"The user: “{clip(said, _BYTES)}”" if said else "The user chose this.", answer.id)]
    others = [cite(_described(option), offer.id) for option in choice.others]
    if re.search(wording.COMBINES, choice.picked.name):  # The others are then its parts.
        picked, others = [*picked, *(cite(f"It draws on {_described(part)}", offer.id) for part in choice.others)], []
    name = re.sub(wording.RECOMMENDED, "", choice.picked.name)
    if is_clear and len(choice.question) <= 130:
        heading = f"{choice.question} {clip(name, 80)}"
    else:
        heading = clip(f"{name}: {choice.picked.about}" if len(name) < 50 and choice.picked.about else name, 120)
        heading += f" (on {topic})" if topic and len(heading) < 50 else ""
    key = digest(answer.id + choice.question, 6)
    yield Decision(key, key, heading, question, picked, others, answer)


def _described(option: Option) -> str:
    return f"**{clip(option.name, 160)}**" + (f": {clip(option.about, 420)}" if option.about else "")


def _of_plan(plan: Plan) -> Decision | None:
    """The plan's own account: the problem, what it will do and why, and what it will not. `aimem show` has the rest."""
    event, title = plan.event, clip(flat(plan.title), 140)
    if re.search(wording.CHORE, title):
        return None

    def lines(texts: Sequence[str], limit: int = _BYTES) -> list[str]:
        return [cite(clip_prose(text, limit), event.id) for text in texts]

    told = plan_reading.account(plan)
    # A plan that is approved again under its title, on the same day, is a later draft.
    key = digest(title + event.time[:10], 6) if len(title.split()) > 3 else plan_key(plan)
    choice = [*lines(told.choice or [title]), *lines(told.reasons, 300)]
    is_reasoned = told.problem or told.reasons or told.turned_down or re.search(wording.GIVES_UP, plain(title))
    question = lines(told.problem, 900)
    is_bare = not is_reasoned and len(event.text) > _SHORT_PLAN_CHARS
    return Decision(key, plan_key(plan), title, question, choice, lines(told.turned_down), event, is_bare=is_bare)


def plan_key(plan: Plan) -> str:
    return digest(flat(plan.event.text)[:2000], 6)


def sight(session: Session) -> Iterator[Sighting]:
    """What the user said against the earlier drafts of each plan, which another session may be the one to carry out."""
    refusals = {event.call: event for event in session.requests if event.via == "refusal"}
    objections: list[Event] = []
    for plan in session.plans:
        yield from (sightings.of(said, "sent back", plan_key(plan), excerpt(said.text)) for said in objections[-4:])
        if plan.state != "rejected" or plan.event.call not in refusals:
            objections = []
        elif is_substantial(said := refusals[plan.event.call]) and not own_words.is_personal(said.text[:4000]):
            objections.append(said)


def with_objections(found: Sequence[Decision], seen: Mapping[str, Sequence[Sighting]]) -> Iterator[Decision]:
    """The decisions that deserve a page, each with what was said against its earlier drafts."""
    for decision in found:
        said = [one for one in seen.get(decision.draft, ()) if one.kind == "sent back"]
        lines = [cite(f"An earlier draft. The user sent it back with: “{one.text}”", one.evidence) for one in said]
        if lines or not decision.is_bare:
            yield decision._replace(turned_down=[*decision.turned_down, *dict.fromkeys(lines)])
