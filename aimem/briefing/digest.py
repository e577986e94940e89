"""The digest: a long story cut to a few kilobytes. The user's requests get all the room that other parts leave."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from aimem import clock, lessons, wording
from aimem.briefing.story import Story
from aimem.events import Event
from aimem.lessons import novelty
from aimem.session import Failure, Session, Step, is_go_ahead, is_substantial
from aimem.text import clip, flat, lines_size, quote, relative, sentences, shape, short_paths, size

# The most that each part may take, in thousandths of the budget. Parts shrink or grow together, by one scale.
_SHARES = {
    "goal": 70, "summary": 130, "lessons": 170, "commands": 70, "files": 170, "todos": 60, "git": 35,
    "request": 110, "reply": 140,
}  # fmt: skip
_SCALES = (3.0, 2.0, 1.5, 1.0, 0.85)
# The agent's side gives way further only where that lets most of the requests in. In a longer story it is worth more.
_TIGHT_SCALES = (0.7, 0.55, 0.4, 0.3)
_GIVING_WAY = ("summary", "lessons", "commands", "todos", "git")
_MOST_REQUESTS = 0.85
_SHORTEST_REQUEST, _LONGEST_REQUEST = 76, 1200


class Line(NamedTuple):
    text: str
    worth: float


def render(story: Story, budget: int) -> list[str]:
    parts = _Parts(story)
    # A report that stands out from a routine is news in any words, and keeps its place against the requests.
    news = _outstanding(parts.reports)
    reserved = min(budget // 7, lines_size(f"- {line.text}" for line in news) + 60 * bool(news))
    for scale in (*_SCALES, *_TIGHT_SCALES, _SCALES[-1]):
        before, after = parts.fixed(_caps(budget, scale))
        room = budget - lines_size([*before, *after]) - reserved
        needed = lines_size(_bullets(parts.requests, max(_SHORTEST_REQUEST, int(64 * scale))))
        wanted = needed * _MOST_REQUESTS if scale in _TIGHT_SCALES else needed
        nearly_fits = scale == _SCALES[-1] and needed * 0.95 <= room
        if wanted + 100 <= room or nearly_fits:
            break
    requests = _requests(parts.requests, room)
    progress = _section("What the agent reported", parts.reports, room + reserved - lines_size(requests))
    return [*before, *requests, *progress, *after]


def _caps(budget: int, scale: float) -> dict[str, int]:
    scales = {name: scale if name in _GIVING_WAY else max(scale, _SCALES[-1]) for name in _SHARES}
    return {name: int(share * scales[name] * budget / 1000) for name, share in _SHARES.items()}


class _Parts:
    def __init__(self, story: Story) -> None:
        self.session = session = story.unseen
        self.from_start, said = story.from_start, session.requests
        # "Yes, do it" means nothing without the request that came before.
        meant = [event for event in said[-12:-1] if is_substantial(event) and event is not session.goal][-1:]
        self.last = (meant if said and len(said[-1].text) < 40 else []) + said[-1:]
        between = [event for event in said if event is not session.goal and event not in self.last]
        self.requests = _request_lines(between, session.root)
        found = lessons.find(session.work)
        shown = {event.id for event in (session.goal, *self.last) if event}
        self.lessons = [
            Line(f"{'User' if lesson.event.is_request else 'Agent'}: {clip(flat(lesson.text), 360)}", lesson.score)
            for lesson in found
            if lesson.event.id not in shown
        ]
        self.reports = _report_lines(session, {lesson.event.id for lesson in found})
        self.failures = list(map(_failure_line, session.failures))
        self.refusals = [_refusal_line(step) for step in session.steps if step.outcome == "refused"]
        tried = dict.fromkeys(path for step in session.steps if step.call.action == "edit" for path in step.files)
        self.unchanged = [path for path in tried if path not in session.changed_files]
        self.todos = [Line(clip(flat(todo), 200), -at) for at, todo in enumerate(session.todos)]

    def fixed(self, caps: dict[str, int]) -> tuple[list[str], list[str]]:
        """The parts before the list of requests, and those after it."""
        before, goal = [], self.session.goal
        if goal and goal not in self.last:
            before += ["\n## Goal" if self.from_start else "\n## First request", quote(goal.text, caps["goal"])]
        before += _dated(self.session.summary, "Latest summary, written by the agent at a compaction", caps["summary"])
        return before, [
            *_section("Tried, failed or decided, and why", self.lessons, caps["lessons"]),
            *_section("Commands that failed", self.failures, caps["commands"]),
            *_section("Calls that the user refused", self.refusals, caps["commands"]),
            *_files("Files changed", self.session.changed_files, caps["files"]),
            *_files("Edits that failed, or whose result is unknown", self.unchanged, caps["files"] // 4),
            *_section("Open to-dos", self.todos, caps["todos"]),
            *_dated(self.session.git_state, "Git state", caps["git"]),
            *self._last_exchange(caps["request"], caps["reply"]),
        ]

    def _last_exchange(self, request_cap: int, reply_cap: int) -> list[str]:
        """The last requests and reply, and in brief each reply that a short request answers."""
        talk = [event for event in self.session.work if event.kind == "message"]
        caps = {request.id: request_cap for request in self.last}
        for before, request in pairwise(talk):
            if request in self.last and before.is_reply and len(request.text) < 40:
                caps[before.id] = reply_cap // 4
        if reply := self.session.last_reply:
            caps |= {reply.id: reply_cap}
        shown = [event for event in talk if event.id in caps]
        lines = [f"\n## Last exchange ({shown[-1].harness})"] if shown else []
        for event in shown:
            lines += [f"{event.role.capitalize()}:", quote(event.text, caps[event.id])]
        return lines


def _dated(event: Event | None, title: str, cap: int) -> list[str]:
    return [f"\n## {title} ({clock.short(event.time)})", quote(event.text, cap)] if event else []


def _request_lines(requests: Sequence[Event], root: str) -> list[Line]:
    """A line for each request. Corrections and unusual ones are worth most, then the early and the recent."""
    texts = [short_paths(flat(relative(event.text[:4000], root))) for event in requests]
    lines, seen = [], set()
    for at, (text, unusual) in enumerate(zip(texts, novelty(texts), strict=True)):
        if text in seen or is_go_ahead(requests[at]) or re.fullmatch(wording.THANKS_OR_SLIP, text):
            continue
        recency = at / len(texts)
        worth = unusual + 0.5 * bool(re.search(wording.STEERING, text[:300])) + 0.4 * recency**2 + 0.3 * (at < 5)
        lines.append(Line(text, worth - 0.5 * (shape(text) in seen)))
        seen |= {text, shape(text)}
    return lines


def _requests(lines: Sequence[Line], room: int) -> list[str]:
    """The section of requests: all at the greatest width that fits, else the worthiest at the least width."""
    title = "The user's requests in between, in order"
    for width in (*range(_LONGEST_REQUEST, 200, -50), *range(200, _SHORTEST_REQUEST, -4)):
        if lines_size([f"\n## {title}", *(found := _bullets(lines, width))]) <= room:
            return [f"\n## {title}", *found] if found else []
    # An unusual request among many routine ones is worth reading whole.
    unusual = _outstanding(lines) if len(lines) > 100 else set()
    fitted = [Line(_fit(line.text, 240 if line in unusual else _SHORTEST_REQUEST), line.worth) for line in lines]
    return _section(title, fitted, room)


def _outstanding(lines: Sequence[Line]) -> set[Line]:
    typical = sorted(line.worth for line in lines)[len(lines) // 2] if lines else 0
    return {line for line in lines if line.worth > max(typical + 0.35, 0.8)}


def _fit(text: str, width: int) -> str:
    return text if size(text) <= width + 8 else clip(text, width)


def _bullets(lines: Sequence[Line], width: int) -> list[str]:
    return [f"- {_fit(line.text, width)}" for line in lines]


def _section(title: str, lines: Sequence[Line], room: int) -> list[str]:
    """The worthiest lines that fit, in their own order. The heading counts the ones left out."""
    room -= len(title) + 24
    kept = set()
    for at in sorted(range(len(lines)), key=lambda at: (-lines[at].worth, -at)):
        if (cost := size(lines[at].text) + 3) <= room:
            kept.add(at)
            room -= cost
    count = f" ({len(kept)} of {len(lines)})" if len(kept) < len(lines) else ""
    return [f"\n## {title}{count}", *(f"- {lines[at].text}" for at in sorted(kept))] if kept else []


def _report_lines(session: Session, shown: set[str]) -> list[Line]:
    """How each turn but the last ended."""
    earlier = [turn for turn in session.turns if not turn.undone][:-1]
    closing = [reply for turn in earlier for reply in turn.replies[-1:] if reply.id not in shown]
    texts = [clip(flat(" ".join(sentences(event.text))), 280) for event in closing]
    scored = enumerate(zip(texts, novelty(texts), strict=True))
    lines = {shape(text): Line(text, unusual + 0.15 * at / len(texts)) for at, (text, unusual) in scored if text}
    return list(lines.values())


def _failure_line(failure: Failure) -> Line:
    error = clip(failure.step.error, 70 if failure.passed_later else 130)
    outcome = "passed later" if failure.passed_later else "not seen to pass"
    times = f", failed {failure.times}×" if failure.times > 1 else ""
    worth = bool(error) * 2 + (not failure.passed_later) + min(failure.times, 3) / 4
    return Line(f"`{clip(failure.step.command, 80)}` ({outcome}{times}){': ' if error else ''}{error}", worth)


def _refusal_line(step: Step) -> Line:
    """The call, with the user's reason if they gave one."""
    reason = "" if re.search(wording.REFUSED, step.error) else f": {clip(step.error, 200)}"
    return Line(f"{step.call.tool} `{clip(flat(' '.join(step.files)) or step.command, 60)}`{reason}", bool(reason))


def _files(title: str, paths: Sequence[str], room: int) -> list[str]:
    """A section of paths, grouped by folder, or by name alone if that is too long."""
    folders: dict[str, list[str]] = {}
    for path in map(flat, paths):
        folders.setdefault(os.path.dirname(path), []).append(os.path.basename(path))
    lines = [f"- {folder or '.'}/: {', '.join(names)}" for folder, names in sorted(folders.items())]
    if lines_size(lines) > room:
        lines = [clip(", ".join(dict.fromkeys(os.path.basename(flat(path)) for path in reversed(paths))), room)]
    return [f"\n## {title} ({len(paths)})", *lines] if paths else []
