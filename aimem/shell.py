"""What the tool calls of a stretch of work amount to: files changed, commands that failed, to-dos still open."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from aimem.events import Event, SessionKey
from aimem.text import flat, relative

# These answer a question with their exit status, or only look around: their failing teaches nothing.
_LOOKING = (
    r"(?:cd|grep|rg|ls|cat|find|test|\[|which|diff|head|tail|sleep|echo|sed -n|stat|wc|git (?:diff|grep|log|show))\b"
)
_ERROR_LINE = (
    r"(?i)error|fail|exception|fatal|panic|denied|not found|no such|cannot|can't|refused|timed out|erro\b|错误"
)
_STARTED = r"(?i)running in background|background (?:shell|job) started|process running with session"
_STATUS_LINE = (
    r"(?i)(?:command |process )?exit(?:ed with)? (?:code|status):? -?\d+$|wall time|chunk id|output:$|original token"
)


class Failure(NamedTuple):
    command: str
    call: Event
    result: Event  # The latest that failed.
    times: int
    passed: Event | None  # A later run of the same command that worked.


def results_by_call(events: Sequence[Event]) -> dict[tuple[SessionKey, str], Event]:
    return {(event.source, event.call): event for event in events if event.kind == "tool_result" and event.call}


def is_substantial(request: Event) -> bool:
    """More than a slip such as "/mode", a greeting or a "go on"."""
    return len(" ".join(re.findall(r"\w+", request.text[:500])).encode()) >= 20


def edited_files(events: Sequence[Event], root: str) -> list[str]:
    """In order of first attempt."""
    paths = (path for event in events if event.action == "edit" for path in event.files)
    return list(dict.fromkeys(relative(path, root).removeprefix("./") for path in paths))


def changed_files(events: Sequence[Event], root: str) -> list[str]:
    """Only those whose edit is known to have worked."""
    worked = {call for call, result in results_by_call(events).items() if not result.failed}
    return edited_files(
        [event for event in events if event.action == "edit" and (event.source, event.call) in worked], root
    )


def failures(events: Sequence[Event], root: str) -> list[Failure]:
    results = results_by_call(events)
    found: dict[str, Failure] = {}
    for call in events:
        result = results.get((call.source, call.call)) if call.action == "shell" else None
        if result is None:
            continue
        command = command_of(call.text, root)
        earlier = found.get(command)
        if result.failed and not only_looks(command):
            found[command] = Failure(command, call, result, earlier.times + 1 if earlier else 1, None)
        elif earlier and not earlier.passed and passed(call, result):
            found[command] = earlier._replace(passed=call)
    return sorted(found.values(), key=lambda failure: failure.result.time)


def only_looks(command: str) -> bool:
    return all(re.match(_LOOKING, step) and " > " not in step for step in re.split(r" (?:&&|\|\|) |; ", command))


def passed(call: Event, result: Event) -> bool:
    """A filter after a pipe hides the status, so there the output has to look clean too."""
    if result.failed or re.search(_STARTED, result.text[:200]):
        return False
    return "|" not in call.text or not re.search(
        _ERROR_LINE, re.sub(r"(?i)\b(?:0|no) (?:fail|error)\w*", "", result.text)
    )


def command_of(command: str, root: str) -> str:
    """A command without the filters that only trim its output."""
    return re.sub(r"(?: 2>&1)?(?: \| (?:head|tail)\b[^|;&]*)*$", "", flat(relative(command, root))[:2000])


def error_line(output: str) -> str:
    """The line that best says what went wrong."""
    lines = [line for line in map(str.strip, output.splitlines()) if line and not re.match(_STATUS_LINE, line)]
    telling = [line for line in lines if re.search(_ERROR_LINE, line) and not line.startswith((">", "$", "="))]
    named = [line for line in telling if re.search(r"(?i)(?:error|exception|fatal|panic)\b[^:]{0,16}: *\S", line)]
    if "Traceback (most recent call last)" in output:
        named.reverse()
    return flat((named or telling or lines[-1:] or [""])[0])


def open_todos(events: Sequence[Event]) -> list[str]:
    """From the agent's latest to-do list, or failing that its latest checkboxes."""
    lists = [event for event in events if event.action == "todo"]
    lists = lists or [event for event in events if event.is_reply and re.search(r"(?m)^ *[-*] \[[ x]\] ", event.text)]
    found = re.findall(r"(?m)^ *(?:[-*] )?\[([ ~])\] (.+)", lists[-1].text) if lists else []
    return [text + (" (in progress)" if mark == "~" else "") for mark, text in found]


def unanswered(events: Sequence[Event]) -> list[Event]:
    """What followed the last request, itself included, if the turn never ended in a reply."""
    talk = [event for event in events if event.kind not in ("checkpoint", "compaction") and event.note != "loss"]
    start = max((at for at, event in enumerate(talk) if event.is_request), default=None)
    if start is None:
        return []
    own = {event.call for event in talk[start:] if event.kind == "tool_call" and event.role == "user"}
    turn = [event for event in talk[start:] if event.note != "rewind" and not (event.call and event.call in own)]
    return [] if turn[-1].is_reply else turn
