"""The one model of a session: a pure fold from events to steps, turns and the whole.

The delta, handoffs, session pages, learning and listings choose from this and format it. None works out a goal, a turn
or a status by itself. Each part is computed when it is first asked for, so a view pays only for what it shows.
"""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Literal, NamedTuple

from aimem import plans, rewinds, shell, titles, wording
from aimem.events import Event, SessionKey
from aimem.plans import Plan, Todo
from aimem.rewinds import Link
from aimem.text import clip, flat, relative, sentences, size

Outcome = Literal["worked", "failed", "refused", "skipped", "unknown"]
Ending = Literal["answered", "quota", "error", "interrupt", "open"]
Status = Literal["active", "paused", "done"]

OPENS_TURN, SUBSTANTIAL, STANDING, TODO, PLAN, REPORT = 1, 2, 4, 8, 16, 32  # See `landmarks`.

_REAL_WORK = 5  # Steps.
_OPENS_PULL = r"(?:gh pr|glab mr) create|create_pull_request"
_PULL = r"https://[\w./-]+/(?:pull|merge_requests)/\d+"
_UNFINISHED: dict[str, Outcome] = {"refused": "refused", "skipped": "skipped", "pending": "unknown"}
_EARLY_ENDINGS: dict[str, Ending] = {"quota": "quota", "error": "error", "interrupt": "interrupt"}


class Step(NamedTuple):
    """A tool call with its result."""

    call: Event
    result: Event | None
    at: int  # The call's place in `Session.work`.
    root: str

    @property
    def command(self) -> str:
        return shell.command_of(self.call.text, self.root)

    @property
    def command_as_typed(self) -> str:
        return self.call.text.replace("\\\n", " ").strip()

    @property
    def files(self) -> list[str]:
        return [relative(path, self.root).removeprefix("./") for path in self.call.files]

    @property
    def is_edit(self) -> bool:
        return self.call.action == "edit" and not (self.result and self.result.action == "plan")

    @property
    def outcome(self) -> Outcome:
        if self.result is None:
            return "unknown"
        if self.result.note in _UNFINISHED:
            return _UNFINISHED[self.result.note]
        if self.result.failed:
            return "refused" if re.search(wording.REFUSED, self.result.text[:200]) else "failed"
        is_hidden = self.call.action == "shell" and shell.hides_outcome(self.call.text, self.result.text)
        return "unknown" if is_hidden else "worked"

    @property
    def error(self) -> str:
        """The line of its output that best says what went wrong."""
        return relative(shell.error_line(self.result.text), self.root) if self.result else ""


class Turn(NamedTuple):
    """A request, and all that followed it in its own session until the next, with what the user said meanwhile."""

    events: list[Event]
    steps: list[Step]

    @property
    def request(self) -> Event | None:
        """The message or the approval that opened the turn. None for what came before the first."""
        return self.events[0] if self.events[0].is_request or self.events[0].opens_turn else None

    @property
    def asked_for(self) -> str:
        """The request in words."""
        return "Carry out the approved plan." if self.events[0].note == "approved" else self.events[0].text

    @property
    def replies(self) -> list[Event]:
        """All that the agent said: its remarks between steps, then `reply`."""
        return [event for event in self.events if event.is_reply]

    @property
    def reply(self) -> Event | None:
        """The agent's closing words. None if the turn never finished."""
        return self._last if self._last.is_reply else None

    @property
    def question(self) -> str:
        """What the agent's closing words end by asking, if anything."""
        closing = sentences(self.reply.text)[-6:] if self.reply and len(self.reply.text) < 20_000 else []
        if leads := [at for at, line in enumerate(closing[:-2]) if re.search(wording.LEADS_INTO_OPTIONS, line)]:
            lead, *options = closing[leads[-1] :]
            return flat(f"{lead} {'; '.join(options)}")
        return flat(next((sentence for sentence in reversed(closing[-3:]) if sentence.endswith(("?", "？"))), ""))

    @property
    def ending(self) -> Ending:
        return "answered" if self.reply else _EARLY_ENDINGS.get(self._last.note, "open")

    @property
    def edits(self) -> int:
        return sum(step.is_edit and step.outcome == "worked" for step in self.steps)

    @property
    def undone(self) -> bool:
        return self.events[0].undone

    @property
    def _last(self) -> Event:
        """The event that shows how it ended. Only the agent's own work reopens a turn, and not a late result of it."""
        others = {step.call.call for step in self.steps if step.call.role != "assistant"} - {""}
        results: dict[str, Event] = {}
        for event in self.events:
            if event.kind == "tool_result":
                results.setdefault(event.call, event)
        own = {step.call.call for step in self.steps}
        for event in reversed(self.events):
            is_late = event.kind == "tool_result" and (results[event.call] is not event or event.call not in own)
            is_beside = event.kind == "compaction" or event.note == "notice" or event.role == "subagent"
            if not (is_late or is_beside or event.call in others):
                return event
        return self.events[0]


class Failure(NamedTuple):
    """A shell command that failed at least once."""

    step: Step  # The last time that it did.
    result: Event
    times: int
    passed_later: bool


class Commit(NamedTuple):
    id: str
    subject: str
    event: Event


class Session:
    """A native session, or several of one workstream. Make one with `fold`.

    `events` and `turns` hold what the user undid, marked as such. Everything else leaves that out.
    """

    def __init__(self, events: Sequence[Event], root: str, labels: Mapping[str, str]) -> None:
        self.events, self.root, self.labels = events, root, labels

    def after(self, positions: Mapping[SessionKey, int]) -> "Session":
        """The part that a reader has not seen, who has each session up to a `seq`."""
        unseen = [event for event in self.events if event.seq > positions.get(event.source, -1)]
        return Session(unseen, self.root, self.labels)

    @cached_property
    def undone(self) -> set[str]:
        return {event.id for event in self.events if event.undone}

    @cached_property
    def work(self) -> list[Event]:
        """The events that stand, without aimem's own notes."""
        return [event for event in self.events if not event.undone and not event.is_bookkeeping]

    @cached_property
    def turns(self) -> list[Turn]:
        events = [event for event in self.events if not event.is_bookkeeping]
        results = {(e.source, e.call, e.undone): e for e in events if e.kind == "tool_result" and e.call}
        turns, current, at = [], dict[tuple[SessionKey, bool], Turn](), 0
        for event in events:
            thread = (event.source, event.undone)
            if event.opens_turn or thread not in current:
                current[thread] = Turn([], [])
                turns.append(current[thread])
            current[thread].events.append(event)
            if event.kind == "tool_call":
                result = results.get((event.source, event.call, event.undone))
                current[thread].steps.append(Step(event, result, at, self.root))
            at += not event.undone
        return turns

    @cached_property
    def asked(self) -> list[Turn]:
        """The turns that stand and begin with a request."""
        return [turn for turn in self.turns if turn.request and not turn.undone]

    @cached_property
    def tasks(self) -> list[Turn]:
        """`asked`, with the work that followed a bare "go on" joined to the request before it."""
        tasks: list[Turn] = []
        for turn in self.asked:
            if tasks and turn.steps and is_go_ahead(turn.events[0]):
                tasks[-1] = Turn(tasks[-1].events + turn.events, tasks[-1].steps + turn.steps)
            else:
                tasks.append(turn)
        return tasks

    @cached_property
    def steps(self) -> list[Step]:
        return sorted((step for turn in self.turns if not turn.undone for step in turn.steps), key=lambda step: step.at)

    @cached_property
    def requests(self) -> list[Event]:
        return [event for event in self.work if event.is_request]

    @cached_property
    def goal(self) -> Event | None:
        """The first request that is more than a greeting or a slip, or the plan that it began with; else the first."""
        asked = (e for e in self.work if (is_substantial(e) if e.is_request else e.opens_turn and e.action == "plan"))
        return next(asked, next(iter(self.requests), None))

    @property
    def opening(self) -> Event | None:
        """The goal, or an earlier request as short as "/review" that set off real work."""
        worked = (task.events[0] for task in self.tasks if task.events[0].is_request and len(task.steps) >= _REAL_WORK)
        return min(filter(None, (self.goal, next(worked, None))), key=lambda event: event.time, default=None)

    @cached_property
    def title(self) -> str:
        return titles.of(self)

    @property
    def last_reply(self) -> Event | None:
        return next((event for event in reversed(self.work) if event.is_reply), None)

    @property
    def summary(self) -> Event | None:
        """What the agent wrote at the latest compaction."""
        return next((event for event in reversed(self.work) if event.kind == "compaction"), None)

    @property
    def git_state(self) -> Event | None:
        return next((event for event in reversed(self.events) if event.kind == "checkpoint"), None)

    @property
    def did_work(self) -> bool:
        """Was anything done? Not in an empty session, nor in one that was only a greeting."""
        asked = sum(size(event.text) for event in self.work if event.is_request or event.opens_turn)
        return bool(asked and self.steps) or (asked >= 20 and self.last_reply is not None)

    @cached_property
    def plans(self) -> list[Plan]:
        return plans.plans(self.work)

    @property
    def plan(self) -> Plan | None:
        """The latest plan. One that the user rejected does not replace one that they approved."""
        approved = [plan for plan in self.plans if plan.state == "approved"]
        return next(reversed(approved if approved and self.plans[-1].state == "rejected" else self.plans), None)

    @cached_property
    def todo_list(self) -> Event | None:
        return plans.latest_list(self.work)

    @cached_property
    def checklist(self) -> list[Todo]:
        """The agent's to-dos, open and done."""
        return plans.todos(self.work, self.todo_list) if self.todo_list else []

    @property
    def todos(self) -> list[str]:
        """The to-dos that are still open. A list that two later tasks were finished without has only been forgotten."""
        listed = self.todo_list
        if listed and sum(bool(t.steps and t.reply) and t.events[0].time > listed.time for t in self.tasks) > 1:
            return []
        return [
            todo.text + " (in progress)" * (todo.state == "begun") for todo in self.checklist if todo.state != "done"
        ]

    @cached_property
    def commits(self) -> list[Commit]:
        """Those that it made, other than in a scratch repository."""
        ran = (step for step in self.steps if step.call.action == "shell" and "commit" in step.call.text)
        made = (step.result for step in ran if not shell.is_in_scratch(step.call.text.replace(self.root or "\0", ".")))
        return [Commit(*found, result) for result in made if result for found in shell.commits(result.text)]

    @property
    def branch(self) -> str:
        return self.labels.get("branch", "")

    @property
    def pull_request(self) -> str:
        """The address of the last one that it opened, or that its harness has linked it to."""
        opening = (step.result for step in self.steps if re.search(_OPENS_PULL, f"{step.call.tool} {step.call.text}"))
        opened = [url for result in opening if result for url in re.findall(_PULL, result.text)[:1]]
        return self.labels.get("pull_request") or next(reversed(opened), "")

    @cached_property
    def changed_files(self) -> list[str]:
        return changed_files(self.steps)

    @property
    def most_edited(self) -> list[str]:
        edits = Counter(path for step in self.steps if step.is_edit for path in step.files)
        return sorted(self.changed_files, key=lambda path: -edits[path])

    @cached_property
    def failures(self) -> list[Failure]:
        """The commands that failed, each once, in the order of their last failures."""
        found: dict[str, Failure] = {}
        unproven: dict[str, set[str]] = {}
        for step in self.steps:
            if step.call.action != "shell" or step.result is None:
                continue
            earlier = found.get(command := step.command)
            if step.result.failed and step.outcome == "failed" and not shell.only_looks(command):
                found[command] = Failure(step, step.result, earlier.times + 1 if earlier else 1, False)
                unproven[command] = set(shell.chained(command))
            elif unproven and step.outcome == "worked":  # It may pass inside a longer chain, or part by part.
                passed = shell.chained(command)
                for failed in [failed for failed, left in unproven.items() if not left.isdisjoint(passed)]:
                    unproven[failed].difference_update(passed)
                    if not unproven[failed]:
                        del unproven[failed]
                        found[failed] = found[failed]._replace(passed_later=True)
        return sorted(found.values(), key=lambda failure: failure.result.time)

    @property
    def still_failing(self) -> list[Failure]:
        """The commands whose errors ended the last turn. Any that worked after one most often got round it."""
        ran = [step for turn in self.asked[-1:] for step in turn.steps if step.call.action == "shell"]
        last = {s.at for s in takewhile(lambda s: s.outcome != "worked" or shell.only_looks(s.command), reversed(ran))}
        failures = self.failures if any(s.at in last and s.outcome == "failed" for s in ran) else []
        return [one for one in failures if one.step.at in last and not one.passed_later and one.step.error]

    @property
    def unanswered(self) -> Turn | None:
        """The last turn, if it never finished."""
        return next((turn for turn in self.asked[-1:] if not turn.reply), None)

    @property
    def loose_ends(self) -> list[tuple[str, Event]]:
        """What is open besides to-dos, in words, each with the event that shows it."""
        turn = self.unanswered
        ends = [(f"Unanswered: {clip(flat(turn.asked_for), 300)}", turn.events[0])] if turn else []
        if self.asked and re.search(wording.ASKS_TO_CHOOSE, question := self.asked[-1].question):
            ends.append((f"The agent asked: {clip(question, 300)}", self.asked[-1].replies[-1]))
        failing = self.still_failing[-3:]
        return ends + [(f"`{clip(one.step.command, 80)}` was still failing at the end", one.result) for one in failing]

    @property
    def status(self) -> Status:
        """`paused` while anything is open. No event shows that a session is `active`; see `capture.live`."""
        return "paused" if self.loose_ends or self.todos else "done"


def fold(
    events: Sequence[Event], root: str = "", labels: Mapping[str, str] = {}, undone: Container[str] | None = None
) -> Session:
    """The session that these events make. They are in order, and paths are shortened to the worktree `root`.

    If they are only a part of it, they cannot show which are `undone`, so the caller says.
    """
    undone = _undone(events) if undone is None else undone
    marked = [e if e.undone == (e.id in undone) else e._replace(undone=not e.undone) for e in events]
    return Session(marked, root, labels)


def changed_files(steps: Iterable[Step]) -> list[str]:
    """The files whose edit is known to have worked, each once."""
    edits = (step for step in steps if step.is_edit and step.outcome == "worked")
    return list(dict.fromkeys(path for step in edits for path in step.files))


def is_substantial(request: Event) -> bool:
    """Is it more than a greeting, a "go on", an answer or a slip such as "/mode"?"""
    starts = (request.text[:40], request.text[:500])  # The first mostly tells, and sooner.
    return request.via != "answer" and any(size(" ".join(re.findall(r"\w+", start))) >= 20 for start in starts)


def is_go_ahead(request: Event) -> bool:
    return len(request.text) < 40 and bool(re.fullmatch(wording.GO_AHEAD, request.text))


def is_standing(request: Event) -> bool:
    """Does it demand, forbid or choose something, so that it may hold long after its turn?"""
    return request.via in ("refusal", "answer", "goal") or bool(re.search(wording.STEERING, request.text[:400].lower()))


def landmarks(event: Event) -> int:
    """The ways in which it can matter long afterwards. The index keeps these, so that a view need not read all."""
    marks = OPENS_TURN * event.opens_turn | REPORT * (event.is_report and event.kind == "message")
    if event.is_request:
        return marks | SUBSTANTIAL * is_substantial(event) | STANDING * is_standing(event)
    return marks | TODO * plans.has_todos(event) | PLAN * (event.action == "plan" or event.note == "approved")


def _undone(events: Sequence[Event]) -> set[str]:
    sessions: dict[SessionKey, list[Link]] = {}
    for at, e in enumerate(events):
        if e.kind != "checkpoint":
            link = Link(at, at, e.parent, e.node, e.call, e.note == "rewind", e.is_request)
            sessions.setdefault(e.source, []).append(link)
    return {events[link.first].id for links in sessions.values() for link in rewinds.undone(links)}
