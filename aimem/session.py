"""The one model of a session: a pure fold from events to steps, turns and the whole.

The delta, handoffs, session pages, learning and listings choose from this and format it. None works out a goal, a turn
or a status by itself. Each part is computed when it is first asked for, so a view pays only for what it shows.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Literal, NamedTuple

from aimem import shell, wording
from aimem.events import Event, SessionKey
from aimem.text import clip, flat, relative, sentences, size

Outcome = Literal["worked", "failed", "refused", "unknown"]
Ending = Literal["answered", "quota", "error", "interrupt", "open"]
Status = Literal["active", "paused", "done"]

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
    def files(self) -> list[str]:
        return [relative(path, self.root).removeprefix("./") for path in self.call.files]

    @property
    def outcome(self) -> Outcome:
        if self.result is None:
            return "unknown"
        if self.result.failed:
            return "refused" if re.search(wording.REFUSED, self.result.text[:200]) else "failed"
        is_hidden = self.call.action == "shell" and shell.hides_outcome(self.call.text, self.result.text)
        return "unknown" if is_hidden else "worked"

    @property
    def error(self) -> str:
        """The line of its output that best says what went wrong."""
        return relative(shell.error_line(self.result.text), self.root) if self.result else ""


class Turn(NamedTuple):
    """A request, and all that followed it in its own session until the next."""

    events: list[Event]
    steps: list[Step]

    @property
    def request(self) -> Event | None:
        """The message that opened the turn. None for what came before the first request."""
        return self.events[0] if self.events[0].is_request else None

    @property
    def replies(self) -> list[Event]:
        """All that the agent said: its remarks between steps, then `reply`."""
        return [event for event in self.events if event.is_reply]

    @property
    def reply(self) -> Event | None:
        """The agent's closing words. None if the turn never finished."""
        return self._last if self._last.is_reply else None

    @property
    def ending(self) -> Ending:
        return "answered" if self.reply else _EARLY_ENDINGS.get(self._last.note, "open")

    @property
    def undone(self) -> bool:
        return self.events[0].undone

    @property
    def _last(self) -> Event:
        """The event that shows how it ended. Neither a compaction nor the user's own command reopens a turn."""
        users = {step.call.call for step in self.steps if step.call.role == "user"} - {""}
        return next(
            (e for e in reversed(self.events) if e.kind != "compaction" and e.call not in users), self.events[0]
        )


class Failure(NamedTuple):
    """A shell command that failed at least once."""

    step: Step  # The last time that it did.
    result: Event
    times: int
    passed_later: bool


class Session:
    """A native session, or several of one workstream. Make one with `fold`.

    `events` and `turns` hold what the user undid, marked as such. Everything else leaves that out.
    """

    def __init__(self, events: Sequence[Event], root: str) -> None:
        self.events, self.root = events, root

    def after(self, positions: Mapping[SessionKey, int], since: str = "") -> "Session":
        """The part that a reader has not seen, who has each session up to a `seq` and wants nothing before `since`."""
        unseen = (event for event in self.events if event.seq > positions.get(event.source, -1))
        return Session([event for event in unseen if max(event.time, event.after) > since], self.root)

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
            if event.is_request or thread not in current:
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
        """The first request that is more than a greeting or a slip; failing that, the first."""
        return next(filter(is_substantial, self.requests), next(iter(self.requests), None))

    @property
    def title(self) -> str:
        return clip(flat(next(iter(sentences(self.goal.text)), self.goal.text)), 80) if self.goal else ""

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
        asked = sum(size(event.text) for event in self.requests)
        return bool(asked and self.steps) or (asked >= 20 and self.last_reply is not None)

    @cached_property
    def todo_list(self) -> Event | None:
        """The agent's latest to-do list, or failing that its latest reply with checkboxes."""
        lists = [event for event in self.work if has_todos(event)]
        return next(reversed([event for event in lists if event.action == "todo"] or lists), None)

    @property
    def todos(self) -> list[str]:
        """The to-dos that are still open."""
        found = re.findall(r"(?m)^ *(?:[-*] )?\[([ ~])\] (.+)", self.todo_list.text) if self.todo_list else []
        return [text + (" (in progress)" if mark == "~" else "") for mark, text in found]

    @cached_property
    def changed_files(self) -> list[str]:
        return changed_files(self.steps)

    @cached_property
    def failures(self) -> list[Failure]:
        """The commands that failed, each once, in the order of their last failures."""
        found: dict[str, Failure] = {}
        for step in self.steps:
            if step.call.action != "shell" or step.result is None:
                continue
            earlier = found.get(command := step.command)
            if step.result.failed and step.outcome == "failed" and not shell.only_looks(command):
                found[command] = Failure(step, step.result, earlier.times + 1 if earlier else 1, False)
            elif earlier and step.outcome == "worked":
                found[command] = earlier._replace(passed_later=True)
        return sorted(found.values(), key=lambda failure: failure.result.time)

    @property
    def still_failing(self) -> list[Failure]:
        """The commands whose errors ended the last turn. Any that worked after one most often got round it."""
        ran = [step for turn in self.asked[-1:] for step in turn.steps if step.call.action == "shell"]
        last = {s.at for s in takewhile(lambda s: s.outcome != "worked" or shell.only_looks(s.command), reversed(ran))}
        return [one for one in self.failures if one.step.at in last and not one.passed_later and one.step.error]

    @property
    def unanswered(self) -> Turn | None:
        """The last turn, if it never finished."""
        return next((turn for turn in self.asked[-1:] if not turn.reply), None)

    @property
    def loose_ends(self) -> list[tuple[str, Event]]:
        """What is open besides to-dos, in words, each with the event that shows it."""
        asked = self.unanswered.events[:1] if self.unanswered else []
        ends = [(f"Unanswered: {clip(flat(event.text), 300)}", event) for event in asked]
        failing = self.still_failing[-3:]
        return ends + [(f"`{clip(one.step.command, 80)}` was still failing at the end", one.result) for one in failing]

    @property
    def status(self) -> Status:
        """`paused` while anything is open. No event shows that a session is `active`; see `capture.live`."""
        return "paused" if self.loose_ends or self.todos else "done"


def fold(events: Sequence[Event], root: str = "") -> Session:
    """The session that these events make. They are in order, and paths are shortened to the worktree `root`."""
    undone = _undone(events)
    return Session([e if e.undone == (e.id in undone) else e._replace(undone=not e.undone) for e in events], root)


def changed_files(steps: Iterable[Step]) -> list[str]:
    """The files whose edit is known to have worked, each once."""
    edits = (step for step in steps if step.call.action == "edit" and step.outcome == "worked")
    return list(dict.fromkeys(path for step in edits for path in step.files))


def is_substantial(request: Event) -> bool:
    """Is it more than a greeting, a "go on" or a slip such as "/mode"?"""
    return size(" ".join(re.findall(r"\w+", request.text[:500]))) >= 20


def is_go_ahead(request: Event) -> bool:
    return len(request.text) < 40 and bool(re.fullmatch(wording.GO_AHEAD, request.text))


def has_todos(event: Event) -> bool:
    has_checkbox = event.is_reply and "] " in event.text and re.search(r"(?m)^ *[-*] \[[ x]\] ", event.text)
    return event.action == "todo" or bool(has_checkbox)


def is_landmark(event: Event) -> bool:
    """Can it bear on a session's goal or status from before the last turn? The index marks these."""
    return is_substantial(event) if event.is_request else has_todos(event)


def _undone(events: Sequence[Event]) -> set[str]:
    sessions: dict[SessionKey, list[Event]] = {}
    for event in events:
        if event.kind != "checkpoint":
            sessions.setdefault(event.source, []).append(event)
    return {id_ for session in sessions.values() for id_ in _undone_in(session)}


def _undone_in(events: Sequence[Event]) -> set[str]:
    """The ids of the events that the user took back, by a rewind or by moving to another branch of the session.

    An event follows the one before it, unless it names a `parent`. It then follows what an earlier event with that
    parent followed, or else the last event of that `node`. What the final event does not follow from is undone.
    A rewind note with no parent takes back just the one event that has its `call`.
    """
    taken_back = {event.call for event in events if event.note == "rewind" and event.call and not event.parent}
    withdrawn = {event.id for event in events if event.call in taken_back and event.is_request}
    events = [event for event in events if event.call not in taken_back]
    follows: list[int] = []
    by_parent: dict[str, int] = {}
    by_node: dict[str, int] = {}
    for at, event in enumerate(events):
        before = at - 1
        if event.parent:
            before = by_parent.setdefault(event.parent, by_node.get(event.parent, before))
        if event.node:
            by_node[event.node] = at
        follows.append(before)
    left = {event.id for event in events}
    at = len(events) - 1
    while at >= 0:
        left.discard(events[at].id)
        at = follows[at]
    return left | withdrawn
