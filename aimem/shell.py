"""Reading shell commands and their output."""

import re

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


def only_looks(command: str) -> bool:
    """Does every part of the command only read or test something?"""
    return all(re.match(_LOOKING, step) and " > " not in step for step in re.split(r" (?:&&|\|\|) |; ", command))


def hides_outcome(command: str, output: str) -> bool:
    """Could it have failed, though its status is 0? It went to the background, or a pipe ends in errors."""
    if re.search(_STARTED, output[:200]):
        return True
    return "|" in command and bool(re.search(_ERROR_LINE, re.sub(r"(?i)\b(?:0|no) (?:fail|error)\w*", "", output)))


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
