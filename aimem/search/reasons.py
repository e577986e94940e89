"""What the talk around an edit says of it: the request that led to it, the agent's reason, and what was dropped."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aimem import edits, lessons, wording
from aimem.events import Event
from aimem.plans import Plan
from aimem.session import Session, Turn, is_substantial
from aimem.store import words
from aimem.text import clip, clip_middle, clip_prose, flat, prose, relative, short_paths

_REQUEST_BYTES, _REASON_BYTES, _TRIED_BYTES = 500, 600, 300
_LEANS_BACK = 80  # Characters. A shorter request, such as "fix the second", seldom stands alone.
_TURNS_BACK = 3
_MOST_TRIED = 3


class Quote(NamedTuple):
    id: str
    text: str


class Story:
    """The turns that led to one edit. `session` holds their talk, and the calls on the file with their results."""

    def __init__(self, session: Session, edit: Event, code: Sequence[str]) -> None:
        self._session, self._edit = session, edit
        turns = [turn for turn in session.turns if turn.undone == edit.undone and turn.events[0].seq <= edit.seq]
        self._turns = [turns.pop()]
        while turns and len(self._turns) < _TURNS_BACK and _leans_back(self._turns[0]):
            self._turns.insert(0, turns.pop())
        self._events = [event for turn in self._turns for event in turn.events]
        self._replies = [event for event in self._events if event.is_reply and event.action != "plan"]
        self._terms = _terms(" ".join([*code, *(path.rpartition("/")[2] for path in edit.files)]))

    def requests(self) -> list[Quote]:
        """What was asked, back to the request that stands alone, and the last thing that the user said meanwhile."""
        asked = [turn.request for turn in self._turns if turn.request]
        meanwhile = (e for e in self._turns[-1].events[1:] if e.is_request and e.seq < self._edit.seq)
        said = [*asked, *[*filter(lambda e: e.via == "answer" or is_substantial(e), meanwhile)][-1:]]
        return [Quote(event.id, self._request(event, _REQUEST_BYTES // min(2, len(said)))) for event in said]

    def _request(self, event: Event, limit: int) -> str:
        if event.is_request:
            return clip_middle(flat(short_paths(relative(event.text, self._session.root))), limit)
        plan = Plan(event, "approved") if event.action == "plan" else self._plan()
        return f"Carry out the approved plan{f': {clip(flat(plan.title), limit)}' if plan else '.'}"

    def _plan(self) -> Plan | None:
        approved = (plan for plan in reversed(self._session.plans) if plan.state == "approved")
        return next((plan for plan in approved if plan.event.seq < self._edit.seq), None)

    def reasons(self) -> list[Quote]:
        """The passage that best explains the change, and perhaps a second one, in the order in which they were said."""
        said, nearness = [*self._replies], self._nearness()
        reports = [event for event in self._events if event.is_report and event.seq > self._edit.seq]
        for report in reports[:1] * (self._edit.role == "subagent"):
            said.append(report)
            nearness[report.id] = 1.5
        if plan := self._plan():
            said.append(plan.event)
            nearness[plan.event.id] = 0.8 if plan.event in self._events else 0.3
        found = [(event, text) for event in said for text in _passages(event.text)]
        bags = [_terms(text) & self._terms for _, text in found]
        holders = Counter(term for bag in bags for term in bag)
        scored = []
        for at, ((event, text), bag) in enumerate(zip(found, bags, strict=True)):
            shared = sum((2 if len(term) > 11 else 1) / math.sqrt(holders[term]) for term in bag)
            about = nearness[event.id] + min(shared, 5) / 5
            scored.append((about * _explaining(text), at))
        best = sorted(scored, reverse=True)[:2]
        chosen = [found[at] for at in sorted(at for score, at in best if score >= 0.85 * best[0][0])]
        return [
            Quote(event.id, clip_prose(relative(text, self._session.root), _REASON_BYTES)) for event, text in chosen
        ]

    def _nearness(self) -> dict[str, float]:
        """How likely each reply is to be about the edit, by its place: the last before it, and a turn's last."""
        before = [event for event in self._replies if event.seq < self._edit.seq]
        nearness = {event.id: 0.1 for event in self._replies}
        nearness |= {event.id: max(0.1, 1 / (1 + 0.4 * at)) for at, event in enumerate(reversed(before))}
        for turn in self._turns:
            nearness |= {event.id: max(0.6, nearness.get(event.id, 0)) for event in turn.replies[-1:]}
        return nearness

    def tried(self, shown: Sequence[Quote]) -> list[Quote]:
        """What was given up on the way to the edit, the latest last."""
        found = sorted(self._dropped(), key=lambda pair: pair[0].seq)
        new = {text: event for event, text in found if not any(text[:60] in quote.text for quote in shown)}
        return [Quote(event.id, clip(text, _TRIED_BYTES)) for text, event in new.items()][-_MOST_TRIED:]

    def _dropped(self) -> Iterator[tuple[Event, str]]:
        edit, session, in_edit = self._edit, self._session, _terms(self._edit.text)
        for lesson in lessons.find(self._replies):
            if re.search(wording.DROPS_AN_ATTEMPT, lesson.text) and _terms(lesson.text) & in_edit:
                yield lesson.event, flat(lesson.text)
        changes = [edits.change(edit, path) for path in edit.files]
        replaced = {line.strip() for change in changes for line in change.removed}
        standing = {line.strip() for change in changes for line in change.added}
        objections = {event.call: event.text for event in session.events if event.via == "refusal"}
        for step in (step for turn in session.turns for step in turn.steps if step.call.seq < edit.seq):
            wrote = [line.strip() for path in step.call.files for line in edits.change(step.call, path).added]
            wrote = [line for line in wrote if line not in standing]
            gone = [line for line in wrote if line in replaced]
            is_related = len(_terms(" ".join(wrote)) & self._terms) >= 3
            if step.outcome == "refused" and wrote and (is_related or step.call in self._events):
                said = (
                    f", saying “{clip(flat(objections[step.call.call]), 160)}”" if step.call.call in objections else ""
                )
                yield step.call, f"The user refused an edit with {_sample(wrote)}{said}"
            elif step.call.undone and not edit.undone and is_related:
                yield step.call, f"The user undid an edit with {_sample(wrote)}"
            elif step.outcome == "worked" and len(edits.essence(" ".join(gone))) >= 20:
                yield step.call, f"An earlier edit had {_sample(gone)}, which this one replaced"


def _leans_back(turn: Turn) -> bool:
    """Does it need the turn before to be understood, as "yes, do that" and the approval of a plan do?"""
    request = turn.request
    if request is None or not request.is_request:
        return request is not None and request.action != "plan"
    points_back = len(request.text) < _LEANS_BACK and re.search(wording.POINTS_BACK, request.text)
    return not is_substantial(request) or bool(points_back or re.match(wording.AGREES, request.text))


def _sample(lines: Sequence[str]) -> str:
    """The first lines that are no comment."""
    code = [line for line in lines if edits.essence(line) and not line.startswith(("//", "#", "*", "/*"))]
    return f"`{clip(flat(' '.join((code or lines)[:4])), 110)}`"


def _terms(text: str) -> set[str]:
    """The words and the names in a text, with the parts of each name."""
    names = re.findall(r"[^\W\d]\w{3,}", text[:20_000])
    parts = (part for name in names for part in (name, *words.humps(name)) if len(part) > 3)
    return {part.lower().removesuffix("s") for part in parts} - wording.ANY_CODE


def _passages(text: str) -> Iterator[str]:
    """A reply's paragraphs as prose. One that is short, or only leads into the next, is joined to that."""
    joined = ""
    for paragraph in re.findall(r"(?s)(?:```.*?```|[^\n]|\n(?!\s*\n))+", text[:20_000]):
        joined = f"{joined} {re.sub(wording.SMALL_TALK, '', prose(paragraph))}".strip()
        if len(joined) >= 120 and not joined.endswith(":"):
            yield joined
            joined = ""
    if joined:
        yield joined


def _explaining(passage: str) -> float:
    """How much it reads as a reason, and not as the announcement or the report of a step."""
    start = passage[:_REASON_BYTES].lower()
    cues = min(2, sum(map(start.count, wording.EXPLAINS)) + len(re.findall(wording.GIVES_A_PURPOSE, start)) / 2)
    announces = len(start) < 160 and re.match(f"{wording.NEXT_MOVE}|now ", start)
    listing = 1 + 0.06 * start.count("•") + 0.02 * start.count("`")  # A list of names tells what was done, not why.
    return (1 + 0.6 * cues) * (0.6 if announces else 1) * (0.5 + 0.5 * min(len(start), 160) / 160) / listing
