"""Decisions, from where people make them: a plan approved, a question answered, an option picked."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from aimem import wording
from aimem.events import Event, digest
from aimem.learning import options, sightings
from aimem.learning.citing import cite
from aimem.learning.options import Choice, Option
from aimem.learning.sightings import Sighting
from aimem.plans import Plan
from aimem.session import Session, is_substantial
from aimem.text import clip, flat, short_paths

_CHARS = 600


class Decision(NamedTuple):
    """Each list has lines that end in their evidence."""

    key: str
    title: str
    question: list[str]
    choice: list[str]
    turned_down: list[str]
    event: Event  # Where the user made it.


def find(session: Session, title: str) -> Iterator[Decision]:
    """The decisions in a session, or in a piece of the one with this title."""
    scripted = {event.id for turn in session.asked if turn.events[0].via == "script" for event in turn.events}
    calls = {step.call.call: step.call for step in session.steps}
    plans = {plan.event.id: plan for plan in session.plans if plan.state == "approved"}
    reply: Event | None = None
    topic: Event | None = None
    for event in (event for event in session.work if event.id not in scripted):
        if event.id in plans and (decision := _of_plan(plans[event.id], topic)):
            yield decision
        elif event.via == "answer" and (call := calls.get(event.call)):
            for choice in options.answered(call.text, event.text):
                yield from _of_choice(choice, call, event, title, topic)
        elif event.is_request and reply and (pick := options.picked(reply.text, event.text[:600])):
            yield from _of_choice(pick, reply, event, title, topic)
        elif event.is_request and is_substantial(event):
            topic = event
        if event.kind == "message":
            reply = event if event.is_reply else None


def _of_choice(choice: Choice, offer: Event, answer: Event, title: str, topic: Event | None) -> Iterator[Decision]:
    if re.search(
        wording.ABOUT_THE_SESSION, " ".join([choice.question, choice.picked.name, *(o.name for o in choice.others[:1])])
    ):
        return
    name = re.sub(r"(?i)\s*[(✅]+\s*(?:recommended|recomendad[oa]|推荐)?\)?$", "", choice.picked.name)
    question = [cite(clip(choice.question, _CHARS), offer.id)] if choice.question else []
    question += [cite(f"The user had asked: “{_words(topic)}”", topic.id)] if topic and not question else []
    question += [cite(f"During: {title}", offer.id)]
    picked = [cite(_described(choice.picked), offer.id)]
    picked += [cite(f"The user: “{clip(choice.said, _CHARS)}”" if choice.said else "The user picked this.", answer.id)]
    others = [cite(_described(option), offer.id) for option in choice.others]
    heading = (
        f"{clip(choice.question, 110)} {clip(name, 80)}" if choice.question else f"{clip(name, 80)} ({clip(title, 60)})"
    )
    yield Decision(digest(answer.id + choice.question, 6), heading, question, picked, others, answer)


def _described(option: Option) -> str:
    return f"**{clip(option.name, 160)}**" + (f": {clip(option.about, 300)}" if option.about else "")


def _words(request: Event) -> str:
    return clip(short_paths(flat(request.text[:2000])), 400)


def _of_plan(plan: Plan, request: Event | None) -> Decision | None:
    """The plan's own account: the problem, what it will do, and what it will not. The rest is a click away."""
    event, parts = plan.event, plan.sections

    def under(heading: str) -> list[str]:
        return [
            text
            for title, text in parts
            if text and re.search(heading, title) and not re.search(r"(?i)of changes|pattern|logic", title)
        ]

    why, what, not_ = under(wording.PLAN_PROBLEM), under(wording.PLAN_CHOICE), under(wording.PLAN_TURNED_DOWN)
    question = [cite(clip(text, _CHARS), event.id) for text in why[:1]]
    question += [cite(f"The user had asked: “{_words(request)}”", request.id)] if request and not why else []
    choice = [cite(clip(text, _CHARS), event.id) for text in what[:2] if text not in why[:1]]
    choice += [cite(f"Steps: {clip('; '.join(steps), _CHARS)}", event.id)] if len(steps := plan.steps) > 1 else []
    choice = choice or [cite(clip(text, _CHARS), event.id) for _, text in parts if text and text not in why][:1]
    turned_down = [cite(clip(text, _CHARS), event.id) for text in not_[:3]]
    return (
        Decision(plan_key(plan), clip(flat(plan.title), 140), question, choice, turned_down, event) if choice else None
    )


def plan_key(plan: Plan) -> str:
    return digest(flat(plan.event.text)[:2000], 6)


def sight(session: Session) -> Iterator[Sighting]:
    """What the user said against the earlier drafts of each plan, which another session may be the one to carry out."""
    refusals = {event.call: event for event in session.requests if event.via == "refusal"}
    objections: list[Event] = []
    for plan in session.plans:
        yield from (sightings.of(said, "sent back", plan_key(plan), _words(said)) for said in objections[-4:])
        if plan.state != "rejected" or plan.event.call not in refusals:
            objections = []
        elif is_substantial(said := refusals[plan.event.call]):
            objections.append(said)


def with_objections(decision: Decision, seen: Mapping[str, Sequence[Sighting]]) -> Decision:
    said = [one for one in seen.get(decision.key, ()) if one.kind == "sent back"]
    lines = [cite(f"An earlier draft. The user sent it back with: “{one.text}”", one.evidence) for one in said]
    return decision._replace(turned_down=[*decision.turned_down, *dict.fromkeys(lines)])
