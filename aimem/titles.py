"""Naming a session: by what was done in it, where its first request does not say. Part of its fold."""

import re
from itertools import chain
from typing import TYPE_CHECKING

from aimem import wording
from aimem.text import clip, flat, sentences, short_paths, size

if TYPE_CHECKING:
    from aimem.session import Session, Turn

_BYTES = 100
_MAIN_EDITS = 3  # A later task with so many, and more than the first, is what the session was about.
TRUNKS = ("", "main", "master", "HEAD")  # Branches whose names say nothing of the work.


def of(session: "Session") -> str:
    """The name that the user or the harness gave it, unless that only repeats a prompt; else that of its plan.

    Failing those, its goal, if that says what the work was. If not, whatever does.
    """
    named = flat(session.labels.get("title", ""))
    if named and not any(flat(request.text[:500]).startswith(named) for request in session.requests[:3]):
        return clip(named, _BYTES)
    approved = [plan for plan in session.plans if plan.state == "approved"]
    if plan := next((plan for plan in approved if plan.event == session.goal or plan.event.text[:1] == "#"), None):
        return clip(flat(plan.title), _BYTES)
    if (asked := session.opening) is None:
        return ""
    main = max(session.tasks, key=lambda task: task.edits, default=None)
    is_elsewhere = main is not None and main.edits >= _MAIN_EDITS and asked not in main.events
    if _is_telling(asked.text) and not is_elsewhere:
        return _headline(asked.text)
    if main and main.edits and (line := _by_its_work(session, main)):
        return clip(line, _BYTES)
    return _with_topic(_headline(asked.text), session.branch, next(iter(session.most_edited), ""))


def without_branch(title: str, branch: str) -> str:
    """A title for a view that shows the branch apart."""
    return title.removesuffix(_topic(f"on {branch}"))


def _by_its_work(session: "Session", main: "Turn") -> str:
    """The title of its pull request, the commit that followed its main task, or what the agent said of that."""
    pulls = (_of_pull_request(s.call.text) for s in session.steps if " create" in s.call.text and s.outcome == "worked")
    commits = (c.subject for c in session.commits if c.event.time >= main.events[0].time and c.subject.count(" ") > 1)
    deed = _deed(main.reply.text) if main.reply and 2 * main.edits > sum(t.edits for t in session.tasks) else ""
    return flat(next(filter(None, chain(pulls, commits)), deed))


def _headline(request: str) -> str:
    """Its first sentence, or as many as it takes to say something, without "can you" and the start of an address."""
    short = re.sub(r"https?://\S*/([^\s/]+/[^\s/]+)/?(?=\s|$)", r"\1", short_paths(request[:2000]))
    line = ""
    for sentence in map(flat, sentences(short) or [short]):
        if size(line) >= 20 and not line.endswith(":") and (size(line) >= 40 or size(line + sentence) >= _BYTES):
            break
        line = f"{line} {sentence}".strip()
    if polite := re.match(wording.ASKS_NICELY, line):
        line = line[polite.end() : polite.end() + 1].upper() + line[polite.end() + 1 :].rstrip("?")
    return line


def _is_telling(request: str) -> bool:
    """Does its headline say what the work is about, and fit?"""
    line = _headline(request)
    return size(line) <= _BYTES and not re.search(wording.SAYS_LITTLE, f"{request[:100]} {line}")


def _deed(reply: str) -> str:
    """The sentence that opens a reply by saying what was changed, or ""."""
    for sentence in sentences(reply)[:2]:
        said = re.match(wording.REPORTS_A_CHANGE, flat(sentence))
        if said and len(said[1]) >= 30 and sentence.endswith((".", ":")) and not re.search(r"\bline|:\d", sentence):
            return said[1][0].upper() + said[1][1:-1]
    return ""


def _of_pull_request(command: str) -> str:
    found = re.search(r"""(?:gh pr|glab mr) create\b.*?(?:--title|-t)[ =](["'])([^$\n]+?)\1""", command[:4000])
    return found[2] if found else ""


def _with_topic(line: str, branch: str, file: str) -> str:
    """A line that says too little, with the branch that the work was on, or else the file that it changed most."""
    topic = f"in {file.rpartition('/')[2]}" * bool(file) if branch in TRUNKS else f"on {branch}"
    return clip(line, 90) + _topic(topic) if topic else clip(line, _BYTES)


def _topic(words: str) -> str:
    return f" ({clip(flat(words), 60)})"
