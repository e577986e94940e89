"""Reading shell commands and their output."""

import re
import shlex

from aimem.text import flat, relative

# These answer a question with their exit status, or only look around: their failing teaches nothing.
_LOOKING = (
    r"(?:cd|grep|rg|ls|cat|find|test|\[|which|diff|head|tail|sleep|echo|sed -n|stat|wc|git (?:diff|grep|log|show))\b"
)
_FILTERING = r"(?:sort|uniq|cut|tr|awk|sed|jq|nl|column|less|xargs (?:-\S+ )*(?:grep|ls|wc|cat))\b"
_ERROR_LINE = (
    r"(?i)error|fail|exception|fatal|panic|denied|not found|no such|cannot|can't|refused|timed out|erro\b|错误"
)
_STARTED = (
    r"(?i)running in background|background (?:shell|job) started|process running with session|moved to background"
    r"|^backgrounded (?:as job|early)|^status: running"
)
_STATUS_LINE = (
    r"(?i)(?:command |process )?exit(?:ed with)? (?:code|status):? -?\d+$|wall time|chunk id|output:$|original token"
)


def only_looks(command: str) -> bool:
    """Does every part of the command only read or test something?"""
    unquoted = re.sub(r"""'[^']*'|"(?:[^"\\]|\\.)*\"""", "_", command)
    pipelines = [step.split(" | ") for step in re.split(r" (?:&&|\|\|) |; ", unquoted)]
    filters = (part for pipeline in pipelines for part in pipeline[1:])
    is_filtered = all(re.match(_LOOKING, part) or re.match(_FILTERING, part) for part in filters)
    return is_filtered and " > " not in unquoted and all(re.match(_LOOKING, pipeline[0]) for pipeline in pipelines)


def may_write(command: str, name: str) -> bool:
    """Does it send text to a file of this name, or run something that can edit one?"""
    sent = rf"""(?:(?<![=-])>|\btee(?: -a)?) ?["']?[^\s"']*{re.escape(name)}"""
    return bool(re.search(rf"{sent}|\b(?:python3?|node|patch|git apply|(?:sed|perl) .*-\w*i)\b", command))


def chained(command: str) -> list[str]:
    """The commands of an `&&` chain, each of which has worked if the chain has."""
    parts = [command] if re.search(r"; | \|\| ", command) else command.split(" && ")
    return [part.removesuffix(" 2>&1") for part in parts if not part.startswith("cd ")] or [command]


def words(command: str) -> list[str]:
    """A command's words, without their quotes."""
    try:
        return shlex.split(command)
    except ValueError:
        return command.split()


def commits(output: str) -> list[tuple[str, str]]:
    """The id and subject of each commit that git says it has made."""
    return re.findall(r"(?m)^\[[^\]\n]+ ([0-9a-f]{7,40})\] (.+)", output)


def discarded(command: str) -> list[str]:
    """The paths that it deletes, or puts back as git has them."""
    parts = (
        re.match(r"(?:rm|git (?:rm|restore(?! --staged)|checkout(?: HEAD)? --)) (.+)", part)
        for part in chained(command)
    )
    return [word for part in parts if part for word in words(part[1]) if not word.startswith("-")]


def is_in_scratch(command: str) -> bool:
    """Does it make a repository, or work in a temporary folder?"""
    return bool(re.search(r"""\bgit init\b|(?:\bcd|-C) "?(?:(?:/private)?/tmp\b|\$)""", command))


def goes_on(output: str) -> bool:
    """Does the output say that the command is still running?"""
    start = output[:200].lower()
    return ("background" in start or "running" in start) and bool(re.search(_STARTED, start))


def hides_outcome(command: str, output: str) -> bool:
    """Could it have failed, though its status is 0? It went to the background, or a pipe ends in errors."""
    if goes_on(output):
        return True
    return "|" in command and bool(re.search(_ERROR_LINE, re.sub(r"(?i)\b(?:0|no) (?:fail|error)\w*", "", output)))


def command_of(command: str, root: str) -> str:
    """A command without the filters that only trim its output."""
    command = flat(relative(command.replace(f"git -C {root} ", "git "), root))[:2000]
    return re.sub(r"(?: 2>&1)?(?: \| (?:head|tail)\b[^|;&]*)*$", "", command)


def printed(output: str) -> list[str]:
    """The lines that the command itself printed, without the harness's report on it."""
    return [line for line in map(str.strip, output.splitlines()) if line and not re.match(_STATUS_LINE, line)]


def error_line(output: str) -> str:
    """The line that best says what went wrong."""
    lines = printed(output)
    telling = [line for line in lines if re.search(_ERROR_LINE, line) and not line.startswith((">", "$", "="))]
    named = [line for line in telling if re.search(r"(?i)(?:error|exception|fatal|panic)\b[^:]{0,16}: *\S", line)]
    if "Traceback (most recent call last)" in output:
        named.reverse()
    return flat((named or telling or lines[-1:] or [""])[0])
