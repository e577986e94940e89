"""The talk of a long story, cut to a budget: the recent nearly whole, the older ever shorter, the user's words least.

Each entry has a weight, and gets bytes in proportion to it. The proportion is the largest at which all of them fit.
"""

import re
from collections.abc import Callable, Container, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from aimem import clock, lessons, transcript, wording
from aimem.briefing import steps
from aimem.briefing.shortening import Message, is_filler
from aimem.events import Event
from aimem.session import Session, Step, is_go_ahead, is_standing, is_substantial
from aimem.text import count, lines_size, relative, sentences, shape, size

_LEAST_BYTES = 110  # An entry that would get fewer is left out.
_SHORT_REPLY = 120  # Words of the user's up to this long may mean nothing without the message before them.
_LONG_AGO = 2000  # After this many later messages, even what fades slowly weighs half.
_SEARCHED_CHARS = 80_000  # Of the newest talk, for what was tried and why. That is slow.

# What each kind of entry weighs when it is the newest, and after how many later messages it weighs half.
_WEIGHTS = {
    "user": (1.5, 14), "closing": (1.0, 6), "remark": (0.7, 6), "summary": (1.6, 20), "report": (0.7, 12),
    "plan": (0.5, 8), "steps": (0.12, 3),
}  # fmt: skip
_PLAN_STATES = {"approved": "approved by the user", "rejected": "rejected by the user", "proposed": "only proposed"}


class Entry(NamedTuple):
    event: Event  # Its first.
    heading: str
    render: Callable[[int], str]  # Within a number of bytes.
    length: int  # Roughly, when whole.
    weight: float
    is_answered: bool = False  # The user's next words point back to it.


def entries(session: Session, told_apart: Container[str]) -> list[Entry]:
    """All that was said, with the steps in between. `told_apart` has the ids of events that another section shows."""
    questions = {event.call for event in session.requests if event.via == "answer"} - {""}
    done = (step for step in session.steps if step.call.action not in ("todo", "task"))
    by_call = {step.call.id: step for step in done if step.call.call not in questions}
    refused = {step.call.call: step for step in session.steps if step.outcome == "refused"}
    said = list(filter(_is_said, session.work))
    weights = dict(zip((event.id for event in said), _weights(session, said), strict=True))
    answers = {before.id: event for before, event in pairwise(said) if _points_back(event, before)}
    shown = (event for event in session.work if event.id in weights or event.id in by_call)
    headings = {plan.event.id: f"Plan, {_PLAN_STATES[plan.state]}" for plan in session.plans}
    found, age = [], len(said)
    for (is_said, _), run in groupby(shown, lambda event: (event.id in weights, event.source)):
        if not is_said:
            found.append(_steps_entry([by_call[event.id] for event in run], age))
            continue
        for event in run:
            age -= 1
            answer = answers.get(event.id)
            weight = max(weights[event.id], weights[answer.id] / 2 if answer else 0)
            heading = headings.get(event.id) or _heading(event, refused.get(event.call))
            if event.id in told_apart:
                found.append(Entry(event, f"({heading}: see above.)", lambda _: "", 0, 1))
            else:
                found.append(_entry(event, heading, session.root, weight, answer))
    return found


def render(found: Sequence[Entry], budget: int) -> list[str]:
    """The entries as lines, within `budget` bytes."""
    heaviest = sorted(found, key=lambda entry: -entry.weight)
    low, high = 1.0, 1e9
    for _ in range(14):  # By an estimate first, so that little is shortened that will not be shown.
        scale = (low * high) ** 0.5
        low, high = (scale, high) if _seems_to_fit(heaviest, scale, budget) else (low, scale)
    scale, low, high, best = low, low / 3, low * 3, list[str]()
    for _ in range(8):
        if (used := lines_size(lines := _lines(found, scale))) <= budget:
            low, best = scale, lines
        else:
            high = scale
        if 0.99 * budget < used <= budget:
            break
        scale = (low * high) ** 0.5
    return best or _newest_only(found, budget)


def _newest_only(found: Sequence[Entry], budget: int) -> list[str]:
    return [found[-1].heading, found[-1].render(budget - 100)] if found and budget > 100 + _LEAST_BYTES else []


def _seems_to_fit(heaviest: Sequence[Entry], scale: float, budget: float) -> bool:
    for entry in heaviest:
        if scale * entry.weight < _LEAST_BYTES or budget < 0:
            break
        budget -= min(entry.length, scale * entry.weight) + 12
    return budget >= 0


def _lines(found: Sequence[Entry], scale: float) -> list[str]:
    lines: list[str] = []
    source, heading, missed = None, "", list[Event]()
    for entry in found:
        event, width = entry.event, int(min(scale * entry.weight, 1e7))
        if width < _LEAST_BYTES:
            missed += [event] * bool(entry.heading)
            continue
        lines += _gap(missed)
        if event.source != source:
            lines.append(f"### {event.harness}, {clock.short(event.time)}")
        goes_on = entry.heading == heading == "Assistant:" and event.source == source and not missed
        lines += filter(None, ("" if goes_on else entry.heading, entry.render(width)))
        source, heading, missed = event.source, entry.heading, []
    return lines + _gap(missed) if lines else []


def _gap(missed: Sequence[Event]) -> list[str]:
    turns = sum(event.opens_turn for event in missed)
    return [f"[… {count(turns, 'turn')} …]" if turns else "[…]"] if missed else []


def _is_said(event: Event) -> bool:
    is_remarkable = event.note in ("interrupt", "quota", "error") or event.opens_turn
    return event.kind in ("message", "compaction") or event.is_report or event.action == "plan" or is_remarkable


def _points_back(event: Event, before: Event) -> bool:
    """Is it a short reply of the user's, such as "yes" or "the second", to what the agent said just before?"""
    return event.is_request and event.opens_turn and before.is_reply and len(event.text) <= _SHORT_REPLY


def _heading(event: Event, refused: Step | None) -> str:
    if event.kind == "annotation" and not event.failed:
        return event.text.rstrip(".")
    return f"User, refusing {steps.name(refused)}" if refused and event.via == "refusal" else transcript.label(event)


def _entry(event: Event, heading: str, root: str, weight: float, answer: Event | None) -> Entry:
    if event.kind == "annotation":
        return Entry(event, f"({heading}.)", lambda _: "", 0, weight)
    picked = re.search(wording.PICKS_OPTION, answer.text) if answer else None
    text = relative(_last_part(event.text) if event.kind == "compaction" else event.text, root)
    message = Message(
        text,
        is_users=event.is_request,
        ends_in_point=bool(answer) or event.kind == "compaction",
        picked=picked[1].lower() if picked else "",
    )
    return Entry(event, f"{heading}:", message.quoted, size(text), weight, bool(answer))


def _last_part(summary: str) -> str:
    """A summary without the working-out that some harnesses keep before it."""
    return summary.rpartition("\nSummary:\n")[2]


def _steps_entry(run: Sequence[Step], age: int) -> Entry:
    return Entry(
        run[0].call, "", lambda limit: steps.render(run, limit), 300 * len(run), _aged("steps", age) * (1 if age else 3)
    )


def _aged(kind: str, age: int) -> float:
    weight, half_life = _WEIGHTS[kind]
    return weight / (1 + age / half_life)


def _weights(session: Session, said: Sequence[Event]) -> list[float]:
    closing = {reply.id for turn in session.turns for reply in turn.replies[-1:]}
    latest = {event.id for event in (session.summary, *(plan.event for plan in session.plans[-2:])) if event}
    weights, seen, searched = [], set(), 0
    for age, event in enumerate(reversed(said)):
        form = (event.role, shape(event.text[:300]))
        is_repeat = age > 6 and form in seen and len(event.text) > 20
        seen.add(form)
        if event.is_request:
            weight = _users_weight(event, age)
        elif event.kind == "compaction" or event.action == "plan":
            weight = _aged("plan" if event.action else "summary", age) * (1 if event.id in latest else 0.1)
        elif event.is_reply:
            searched += 0 if is_repeat else len(event.text)
            cues = lessons.cue_weight(event.text[:3000]) if searched < _SEARCHED_CHARS and not is_repeat else 0
            weight = _agents_weight(event, age, cues, is_closing=event.id in closing)
        else:
            weight = _aged("report" if event.is_report else "remark", age)
        weights.append(weight * (0.2 if is_repeat else 1))
    return weights[::-1]


def _users_weight(event: Event, age: int) -> float:
    """What the user demanded, forbade or chose does not fade, and what else they said fades slowly."""
    if re.fullmatch(wording.THANKS_OR_SLIP, event.text):
        return _aged("remark", age)
    least = 0.3 if is_standing(event) else 0.1 if is_substantial(event) and not is_go_ahead(event) else 0.05
    return max(_aged("user", age), least / (1 + age / _LONG_AGO))


def _agents_weight(event: Event, age: int, cues: float, *, is_closing: bool) -> float:
    """A reply that tells what was tried, or why, fades slowly. A remark that only announces a step soon goes."""
    weight = _aged("closing" if is_closing else "remark", age)
    if not is_closing and len(event.text) < 160 and not cues:
        return weight / (
            12 if all(map(is_filler, sentences(event.text))) or re.match(wording.ANNOUNCES, event.text) else 3
        )
    least = min(cues, 6) * 0.025 if cues >= lessons.THRESHOLD else 0.03 * is_closing
    return max(weight, least / (1 + age / _LONG_AGO))
