"""What one session teaches: signals of a rule, errors that were fixed, commands that worked, choices with reasons."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from aimem import shell, wording
from aimem.events import SHORT_ID, Event, digest
from aimem.learning import rule_signals, similarity
from aimem.text import clip, flat, plain, relative, sentences, shape

FindingKind = Literal["strong", "correction", "weak", "gotcha", "procedure", "decision"]

_FIX_EVENTS = 60  # A pass that comes later than this is no longer the fix of that failure.
_ROUTINE = (
    r"(?:git (?:add|commit|status|push|pull|checkout|switch|branch|stash|fetch|tag)|rm|cp|mv|mkdir|touch"
    r"|pwd|true|code|open|kill|sed|awk|aimem)\b"
)
_CHOICE = (
    r"\b(?:decided (?:not to|to|on|against)|(?:we|i)(?:'ve| have)? (?:chose|picked|went with|settled on|switched"
    r"|dropped|gave up on|opted)|(?:we|i)(?:'re|'m| are| am) (?:going with|switching|dropping|choosing)"
    r"|(?:let's|we'll|we will|i'll|i will) (?:go with|switch to|stick with|use [^.]{1,60} (?:instead of"
    r"|rather than|over))|(?:let's|we'll|we will) use|^(?:going with|chose|use [^.]{1,60} (?:instead of"
    r"|rather than))"
    r"|decidi(?:mos)?|opt(?:ei|amos) por|escolh(?:i|emos)|vamos (?:usar|de)|desisti(?:mos)?)\b|决定|我们?选择|改用|放弃"
)
# An agent picking its next tool decides nothing about the project.
_NARRATION = r"\b(?:different|another|simpler) (?:approach|way)\b|\buse (?:grep|rg|find|sed|awk|cat|ls|the \w+ tool)\b"
_REASON = r",? (?:because|since|so that|due to|as it|porque|pois|ja que)\b|,?(?:因为|原因是)"


class Finding(NamedTuple):
    kind: FindingKind
    key: str  # Findings of one kind with the same key are about the same thing.
    text: str
    detail: tuple[str, ...]
    files: tuple[str, ...]
    evidence: str  # An event's short id.
    time: str
    harness: str
    session: str


class Run(NamedTuple):
    """A shell command of the session."""

    at: int
    call: Event
    result: Event


def _finding(
    kind: FindingKind, key: str, text: str, event: Event, detail: Sequence[str] = (), files: Sequence[str] = ()
) -> Finding:
    return Finding(
        kind, key, text, tuple(detail), tuple(files), event.id[:SHORT_ID], event.time, event.harness, event.session
    )


def extract(events: Sequence[Event], root: str) -> list[Finding]:
    """From a session's live events. Rules come from what the user typed, and from nothing else."""
    talk = [event for event in events if event.via != "script"]
    said = [
        _finding(signal.strength, signal.subject, signal.text, event)
        for event in talk
        if event.is_request
        for signal in rule_signals.find(event.text)
    ]
    results = shell.results_by_call(events)
    runs = [
        Run(at, e, result)
        for at, e in enumerate(events)
        if e.action == "shell" and (result := results.get((e.source, e.call)))
    ]
    runs = [
        run for run in runs if not run.call.text.startswith("[not kept") and not run.result.text.startswith("[not kept")
    ]
    return [*said, *_gotchas(events, runs, root), *_procedures(runs, root), *_decisions(talk)]


def _gotchas(events: Sequence[Event], runs: Sequence[Run], root: str) -> Iterator[Finding]:
    done = -1
    for number, (start, call, result) in enumerate(runs):
        error = relative(shell.error_line(result.text), root) if result.failed and start > done else ""
        if len(error) < 12 or re.search(r"(?i)abort|interrupt|permission to use|requires approval|rejected", error):
            continue
        command = shell.command_of(call.text, root)
        later = [
            run
            for run in runs[number + 1 : number + _FIX_EVENTS]
            if run.at - start <= _FIX_EVENTS and shell.passed(run.call, run.result)
        ]
        again = next((run for run in later if shell.command_of(run.call.text, root) == command), None)
        at_once = [run for run in later[:1] if run.at - start <= 4]
        varied = next((run for run in at_once if _is_variant(command, shell.command_of(run.call.text, root))), None)
        if (passing := again or varied) is None or _is_own_slip(events[:start], error, root):
            continue
        between = events[start : passing.at]
        edited = shell.changed_files(between, root)
        steps = [
            f"Ran `{clip(step, 160)}`"
            for run in later
            if run.at < passing.at and not shell.only_looks(step := shell.command_of(run.call.text, root))
        ]
        steps = [*steps[-3:], *([f"Edited {', '.join(f'`{path}`' for path in edited[:6])}"] if edited else [])]
        if not again:
            steps.append(f"Ran `{clip(shell.command_of(passing.call.text, root), 160)}` instead")
        if steps:  # With nothing done in between it was only flaky.
            after = next((event for event in events[passing.at :] if event.kind == "message"), None)
            words = _explanation([event for event in (*between, after) if event and event.is_reply])
            key = digest(shape(re.sub(r"\S*/", "", error)), 10)
            yield _finding("gotcha", key, clip(error, 300), result, [clip(command, 160), *steps, *words], edited[:6])
            done = passing.at


def _is_variant(failed: str, passed: str) -> bool:
    """The same command with a flag, a variable or another program."""

    def operands(command: str) -> list[str]:
        return [word for word in command.split() if not re.match(r"-|\w+=", word)]

    one, other = operands(failed), operands(passed)
    another_program = len(one) > 1 and other[len(other) - len(one) + 1 :] == one[1:] and len(other) - len(one) <= 2
    return not shell.only_looks(passed) and (one == other or another_program)


def _is_own_slip(before: Sequence[Event], error: str, root: str) -> bool:
    """A compiler's complaint about a file that the agent was just editing teaches nothing for later."""
    names = {path.rpartition("/")[2] for path in shell.changed_files(before[-200:], root)}
    return any(re.search(rf"(?<![\w.-]){re.escape(name)}[(:]\d+", error) for name in names)


def _explanation(replies: Sequence[Event]) -> list[str]:
    """The agent's own account, without its "let me look"."""
    sentences = [sentence for event in replies for sentence in sentences(event.text)[:6]]
    telling = [
        s
        for s in sentences
        if len(s) > 20 and not re.match(r"(?i)(?:now,? |first,? )?(?:let me|let's|i'll|i will|i need to)\b", s)
    ]
    causes = [
        s
        for s in telling
        if re.search(r"(?i)because|cause|problem|issue|missing|fix|need|porque|falta|因为|原因|修复", s)
    ]
    return [f"The agent said: {clip(flat(' '.join((causes or telling)[:2])), 320)}"] if telling else []


def _procedures(runs: Sequence[Run], root: str) -> Iterator[Finding]:
    """Each command's last run in the session, if that worked."""
    last = {
        shell.command_of(call.text, root): (call, result) for _, call, result in runs if "\n" not in call.text.strip()
    }
    for command, (call, result) in last.items():
        if (
            shell.passed(call, result)
            and len(command) <= 160
            and not shell.only_looks(command)
            and not re.match(_ROUTINE, command)
            and "[redacted" not in command
        ):
            yield _finding("procedure", digest(command, 10), command, call)


def _decisions(events: Sequence[Event]) -> Iterator[Finding]:
    for event in events:
        if event.kind != "message" or not re.search(_REASON, plain(event.text[:20_000])):
            continue
        for sentence in sentences(event.text):
            words = plain(sentence)
            reason = re.search(_REASON, words)
            if (
                not reason
                or len(sentence) > 400
                or not re.search(_CHOICE, words[: reason.start()])
                or rule_signals.is_personal(sentence)
            ):
                continue
            choice = sentence[: reason.start()].strip()
            why = sentence[reason.start() :].lstrip(",， ")
            if (
                not re.search(wording.QUESTION, words)
                and not re.search(r"\b(?:maybe|if|for now|talvez)\b|暂时|也许", plain(choice))
                and not re.search(_NARRATION, plain(choice))
                and len(similarity.terms(choice)) > 1
            ):
                yield _finding(
                    "decision", "", flat(choice), event, [flat(why), "the user" if event.is_request else "the agent"]
                )
