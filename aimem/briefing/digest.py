"""A long story in a few kilobytes. The user's own words get whatever the other parts leave."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from aimem import clock, lessons, shell
from aimem.briefing.story import Story
from aimem.events import Event
from aimem.text import clip, flat, lines_size, novelty, quote, relative, sentences, shape, short_paths, size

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
_CORRECTION = (
    r"(?i)^\W*(?:no|nope|wait|actually|stop|não|不)\b|\b(?:don't|do not|never|always|must|instead|wrong|undo|not that|"
    r"nunca|sempre)\b|不要|必须|总是"
)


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
        self.story, self.events = story, story.live
        said = [event for event in self.events if event.is_request]
        # A slip such as "/mode" or a greeting is no goal.
        self.goal = next((event for event in said if shell.is_substantial(event)), said[0] if said else None)
        # "Yes, do it" means nothing without the request that came before.
        meant = [event for event in said[-12:-1] if shell.is_substantial(event) and event is not self.goal][-1:]
        self.last = (meant if said and len(said[-1].text) < 40 else []) + said[-1:]
        between = [event for event in said if event is not self.goal and event not in self.last]
        self.requests = _request_lines(between, story.root)
        found = lessons.find(self.events)
        shown = {event.id for event in (self.goal, *self.last) if event}
        self.lessons = [
            Line(f"{'User' if lesson.event.is_request else 'Agent'}: {clip(flat(lesson.text), 360)}", lesson.score)
            for lesson in found
            if lesson.event.id not in shown
        ]
        self.reports = _report_lines(self.events, {lesson.event.id for lesson in found})
        self.failures = [_failure_line(failure, story.root) for failure in shell.failures(self.events, story.root)]
        self.files = shell.changed_files(self.events, story.root)
        self.unchanged = [path for path in shell.edited_files(self.events, story.root) if path not in self.files]
        self.todos = [Line(clip(flat(todo), 200), -at) for at, todo in enumerate(shell.open_todos(self.events))]

    def fixed(self, caps: dict[str, int]) -> tuple[list[str], list[str]]:
        """The parts before the list of requests, and those after it."""
        before = []
        if self.goal and self.goal not in self.last:
            before += [
                "\n## Goal" if self.story.from_start else "\n## First request",
                quote(self.goal.text, caps["goal"]),
            ]
        before += self._latest("compaction", "Latest summary, written by the agent at a compaction", caps["summary"])
        return before, [
            *_section("Tried, failed or decided, and why", self.lessons, caps["lessons"]),
            *_section("Commands that failed", self.failures, caps["commands"]),
            *_files("Files changed", self.files, caps["files"]),
            *_files("Edits that failed, or whose result is unknown", self.unchanged, caps["files"] // 4),
            *_section("Open to-dos", self.todos, caps["todos"]),
            *self._latest("checkpoint", "Git state", caps["git"]),
            *self._last_exchange(caps["request"], caps["reply"]),
        ]

    def _latest(self, kind: str, title: str, cap: int) -> list[str]:
        event = next((event for event in reversed(self.events) if event.kind == kind), None)
        return [f"\n## {title} ({clock.short(event.time)})", quote(event.text, cap)] if event else []

    def _last_exchange(self, request_cap: int, reply_cap: int) -> list[str]:
        """With the replies that its short requests answer, cut harder."""
        talk = [event for event in self.events if event.kind == "message"]
        reply = next((event for event in reversed(talk) if event.is_reply), None)
        caps = {request.id: request_cap for request in self.last}
        for before, request in pairwise(talk):
            if request in self.last and before.is_reply and len(request.text) < 40:
                caps[before.id] = reply_cap // 4
        if reply:
            caps |= {reply.id: reply_cap}
        shown = [event for event in talk if event.id in caps]
        lines = [f"\n## Last exchange ({shown[-1].harness})"] if shown else []
        for event in shown:
            lines += [f"{event.role.capitalize()}:", quote(event.text, caps[event.id])]
        return lines


def ending(story: Story) -> list[str]:
    """What the reader must not take for done: requests since undone, and a last one that is still open."""
    lines = [
        f"\nThe user has since undone this request, and the reply to it: {clip(flat(e.text), 100)}"
        for e in story.retracted[-4:]
    ]
    turn = shell.unanswered(story.live)
    if not turn:
        return lines
    lines.append("\nThe last request is UNANSWERED: that turn never finished.")
    results = shell.results_by_call(turn)
    unfinished = [event for event in turn if event.kind == "tool_call" and (event.source, event.call) not in results]
    for call in unfinished[-3:]:
        running = clip(flat(relative(call.text, story.root)), 160)
        lines.append(f"It stopped during {clip(flat(call.tool), 40)}, whose effect is unknown: `{running}`")
    if turn[-1].note in ("quota", "error", "interrupt"):
        lines.append(
            {"quota": "The quota ran out.", "error": "The provider failed."}.get(turn[-1].note, "It was interrupted.")
        )
    return lines


def _request_lines(requests: Sequence[Event], root: str) -> list[Line]:
    """Corrections and unusual requests are worth most, then the early and the recent."""
    texts = [short_paths(flat(relative(event.text[:4000], root))) for event in requests]
    lines, seen = [], set()
    for at, (text, unusual) in enumerate(zip(texts, novelty(texts), strict=True)):
        if text in seen or re.fullmatch(r"(?i)/\w*|\W*(?:ok|okay|yes|continue|go on|thanks)\W*", text):
            continue
        recency = at / len(texts)
        worth = unusual + 0.5 * bool(re.search(_CORRECTION, text[:300])) + 0.4 * recency**2 + 0.3 * (at < 5)
        lines.append(Line(text, worth - 0.5 * (shape(text) in seen)))
        seen |= {text, shape(text)}
    return lines


def _requests(lines: Sequence[Line], room: int) -> list[str]:
    """All of them at the greatest width that fits; failing that, the worthiest at the least width."""
    title = "The user's requests in between, in order"
    for width in (*range(_LONGEST_REQUEST, 200, -50), *range(200, _SHORTEST_REQUEST, -4)):
        if lines_size([f"\n## {title}", *(found := _bullets(lines, width))]) <= room:
            return [f"\n## {title}", *found] if found else []
    # An unusual request among many routine ones is worth reading whole.
    unusual = _outstanding(lines) if len(lines) > 100 else set()
    widths = [240 if line in unusual else _SHORTEST_REQUEST for line in lines]
    return _section(
        title, [Line(_fit(line.text, width), line.worth) for line, width in zip(lines, widths, strict=True)], room
    )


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


def _report_lines(events: Sequence[Event], shown: set[str]) -> list[Line]:
    """How each turn but the last ended."""
    talk = [event for event in events if event.kind == "message"]
    closing = [one for one, after in pairwise(talk) if one.is_reply and after.is_request and one.id not in shown]
    texts = [clip(flat(" ".join(sentences(event.text))), 280) for event in closing]
    scored = enumerate(zip(texts, novelty(texts), strict=True))
    lines = {shape(text): Line(text, unusual + 0.15 * at / len(texts)) for at, (text, unusual) in scored if text}
    return list(lines.values())


def _failure_line(failure: shell.Failure, root: str) -> Line:
    error = clip(relative(shell.error_line(failure.result.text), root), 70 if failure.passed else 130)
    outcome = "passed later" if failure.passed else "not seen to pass"
    times = f", failed {failure.times}×" if failure.times > 1 else ""
    worth = bool(error) * 2 + (not failure.passed) + min(failure.times, 3) / 4
    return Line(f"`{clip(failure.command, 80)}` ({outcome}{times}){': ' if error else ''}{error}", worth)


def _files(title: str, paths: Sequence[str], room: int) -> list[str]:
    """Grouped by folder. If that is too long, by name alone."""
    folders: dict[str, list[str]] = {}
    for path in map(flat, paths):
        folders.setdefault(os.path.dirname(path), []).append(os.path.basename(path))
    lines = [f"- {folder or '.'}/: {', '.join(names)}" for folder, names in sorted(folders.items())]
    if lines_size(lines) > room:
        lines = [clip(", ".join(dict.fromkeys(os.path.basename(flat(path)) for path in reversed(paths))), room)]
    return [f"\n## {title} ({len(paths)})", *lines] if paths else []
