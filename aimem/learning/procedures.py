"""One page on how the project is built, tested, linted and released: the commands that sessions keep coming back to."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from aimem import clock, shell, wording
from aimem.learning import sightings
from aimem.learning.citing import cite, sections
from aimem.learning.page_batch import PageBatch
from aimem.learning.sightings import Sighting
from aimem.session import Session
from aimem.text import count
from aimem.wiki.page import PROCEDURES

_SESSIONS = 2  # A release is rare, so once will do for that.
_MOST = 3  # For each purpose.
_SHARE = 0.15  # Of the sessions of the most used command for its purpose.
_STALE_DAYS = 30  # Unused for so long, while another for its purpose was.
_PLAIN = r"[\w./:@=, -]{1,80}"
_ONE_TARGET = r" (?:-k|-run|-t|--filter|--test|-o|--help|-h|--version)\b|/tmp/|\w\.\w{1,4}(?: |$|::)"
_LINE = r"(?m)^- `([^`]+)` worked in (\d+) sessions?, last on (\d{4}-\d\d-\d\d) `(\w+)`$"


class Form(NamedTuple):
    """One way to do it."""

    command: str
    sessions: int
    day: str
    evidence: str


def purpose_of(command: str) -> str:
    """What a command does for the project as a whole, or ""."""
    if not re.fullmatch(_PLAIN, command) or re.search(_ONE_TARGET, re.sub(r"^\S+", "", command)):
        return ""
    for purpose, (tasks, tools) in wording.PURPOSES.items():
        task = rf"(?:{wording.RUNS_TASKS} |(?:\./)?(?:[\w.-]+/)?(?<=/))(?:{tasks})(?:[:_.-][\w:.-]+)?"
        if re.match(rf"(?:\w+=\S+ )*(?:{task}|(?:{wording.RUNS_A_TOOL} |[\w./]+/)?(?:{tools}))(?: |$)", command):
            return purpose
    return ""


def sight(session: Session) -> Iterator[Sighting]:
    """The last word on each such command: that it worked, or that there is no such thing. A failing test is neither."""
    last: dict[str, Sighting] = {}
    for step in session.steps:
        if (
            step.call.action != "shell"
            or not step.result
            or "\n" in step.command_as_typed
            or step.command.startswith("cd ")
        ):
            continue
        parts = shell.chained(step.command)
        for command in filter(purpose_of, parts):
            if len(parts) == 1 and step.outcome in ("failed", "unknown") and _is_gone(command, step.error):
                last[command] = sightings.of(step.call, "gone", command)
            elif step.outcome == "worked":
                last[command] = sightings.of(step.call, "worked", command)
    return iter(last.values())


def _is_gone(command: str, error: str) -> bool:
    return bool(re.search(wording.NO_SUCH_TASK, error)) and any(word in error for word in command.split())


def write(batch: PageBatch, seen: Mapping[str, Sequence[Sighting]]) -> None:
    """Make the page from all sightings, and from what it says already: another machine may have seen more."""
    old = batch.get(PROCEDURES)
    forms = {
        found[0]: Form(found[0], int(found[1]), *found[2:]) for found in re.findall(_LINE, old.body if old else "")
    }
    for command, every in seen.items():
        last, known = every[-1], forms.pop(command, Form(command, 0, "", ""))
        sessions = max(known.sessions, len({one.session for one in every if one.kind == "worked"}))
        if known.day > last.time[:10]:
            forms[command] = known._replace(sessions=sessions)
        elif last.kind == "worked":
            forms[command] = Form(command, sessions, last.time[:10], last.evidence)
    listed = {
        purpose: _best([form for form in forms.values() if purpose_of(form.command) == purpose], purpose)
        for purpose in wording.PURPOSES
    }
    lines = {
        purpose: [
            cite(f"`{f.command}` worked in {count(f.sessions, 'session')}, last on {f.day}", f.evidence) for f in best
        ]
        for purpose, best in listed.items()
    }
    when = max((every[-1].time for every in seen.values()), default="")
    if any(lines.values()) or old:
        fields = {"title": "How to build and test", "tier": "procedural"}
        batch.learn(PROCEDURES, fields, sections(lines) or "No command is known to work now.", when)


def _best(forms: Sequence[Form], purpose: str) -> list[Form]:
    def days(form: Form) -> float:
        return (clock.moment(f"{form.day}T00:00:00.000Z") or 0) / 86400

    usual = [form for form in forms if form.sessions >= _SESSIONS or purpose == "Release"]
    newest = max(map(days, usual), default=0)
    current = sorted(
        (form for form in usual if newest - days(form) <= _STALE_DAYS), key=lambda f: (-f.sessions, f.command)
    )
    best: list[Form] = []
    for form in current:
        is_variant = any(_task(form.command) == _task(other.command) for other in best)
        if not is_variant and form.sessions >= _SHARE * current[0].sessions:
            best.append(form)
    return best[:_MOST]


def _task(command: str) -> list[str]:
    """A command without its flags and paths."""
    return re.split(r" (?:-|\S*[./])", command)[0].split()
