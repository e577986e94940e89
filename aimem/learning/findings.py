"""What one session teaches: signals of a rule, errors that were fixed, commands that worked, choices with reasons."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from aimem import shell, wording
from aimem.events import SHORT_ID, Event, digest
from aimem.learning import rule_signals, similarity
from aimem.session import Session, Step, changed_files
from aimem.text import clip, flat, plain, sentences, shape

FindingKind = Literal["strong", "correction", "weak", "gotcha", "procedure", "decision"]

_FIX_EVENTS = 60  # A pass that comes later than this is no longer the fix of that failure.
_ROUTINE = (
    r"(?:git (?:add|commit|status|push|pull|checkout|switch|branch|stash|fetch|tag)|rm|cp|mv|mkdir|touch"
    r"|pwd|true|code|open|kill|sed|awk|aimem)\b"
)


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


def _finding(
    kind: FindingKind, key: str, text: str, event: Event, detail: Sequence[str] = (), files: Sequence[str] = ()
) -> Finding:
    return Finding(
        kind, key, text, tuple(detail), tuple(files), event.id[:SHORT_ID], event.time, event.harness, event.session
    )


def extract(session: Session) -> list[Finding]:
    """All that a session teaches. Rules come from what the user typed, and from nothing else."""
    talk = [event for event in session.work if event.via != "script" and event.role != "subagent"]
    signals = ((event, signal) for event in talk if event.is_request for signal in rule_signals.find(event.text))
    said = [_finding(signal.strength, signal.subject, signal.text, event) for event, signal in signals]
    unkept = {event.call for event in session.work if event.text.startswith("[not kept")}
    runs = [
        step for step in session.steps if step.call.action == "shell" and step.result and step.call.call not in unkept
    ]
    return [*said, *_gotchas(session, runs), *_procedures(runs), *_decisions(talk)]


def _gotchas(session: Session, runs: Sequence[Step]) -> Iterator[Finding]:
    """Each command that failed and soon passed, with what was done in between."""
    done = -1
    for number, failed in enumerate(runs):
        error = failed.error if failed.at > done and failed.outcome == "failed" else ""
        if not failed.result or len(error) < 12 or re.search(wording.NOT_ITS_OWN_FAULT, error):
            continue
        soon = (run for run in runs[number + 1 : number + _FIX_EVENTS] if run.at - failed.at <= _FIX_EVENTS)
        later = [run for run in soon if run.outcome == "worked"]
        again = next((run for run in later if run.command == failed.command), None)
        varied = [run for run in later[:1] if run.at - failed.at <= 4 and _is_variant(failed.command, run.command)]
        if (passing := again or next(iter(varied), None)) is None or _is_own_slip(session, failed):
            continue
        edited = changed_files(step for step in session.steps if failed.at < step.at < passing.at)[:6]
        ran = [run.command for run in later if run.at < passing.at and not shell.only_looks(run.command)]
        steps = [f"Ran `{clip(command, 160)}`" for command in ran[-3:]]
        steps += [f"Edited {', '.join(f'`{path}`' for path in edited)}"] if edited else []
        steps += [] if again else [f"Ran `{clip(passing.command, 160)}` instead"]
        if steps:  # With nothing done in between it was only flaky.
            after = next((event for event in session.work[passing.at :] if event.kind == "message"), None)
            words = _explanation([e for e in (*session.work[failed.at : passing.at], after) if e and e.is_reply])
            key = digest(shape(re.sub(r"\S*/", "", error)), 10)
            detail = [clip(failed.command, 160), *steps, *words]
            yield _finding("gotcha", key, clip(error, 300), failed.result, detail, edited)
            done = passing.at


def _is_variant(failed: str, passed: str) -> bool:
    """Is it the same command with another flag, variable or program?"""

    def operands(command: str) -> list[str]:
        return [word for word in command.split() if not re.match(r"-|\w+=", word)]

    one, other = operands(failed), operands(passed)
    another_program = len(one) > 1 and other[len(other) - len(one) + 1 :] == one[1:] and len(other) - len(one) <= 2
    return not shell.only_looks(passed) and (one == other or another_program)


def _is_own_slip(session: Session, failed: Step) -> bool:
    """Is the error a compiler's complaint about a file that the agent was just editing? That teaches nothing."""
    edited = changed_files(step for step in session.steps if failed.at - 200 <= step.at < failed.at)
    return any(re.search(rf"(?<![\w.-]){re.escape(path.rpartition('/')[2])}[(:]\d+", failed.error) for path in edited)


def _explanation(replies: Sequence[Event]) -> list[str]:
    """The agent's own account, without its "let me look"."""
    said = [sentence for event in replies for sentence in sentences(event.text)[:6]]
    telling = [sentence for sentence in said if len(sentence) > 20 and not re.match(wording.NEXT_MOVE, sentence)]
    causes = [sentence for sentence in telling if re.search(wording.EXPLAINS_FIX, sentence)]
    return [f"The agent said: {clip(flat(' '.join((causes or telling)[:2])), 320)}"] if telling else []


def _procedures(runs: Sequence[Step]) -> Iterator[Finding]:
    """Each command's last run in the session, if that worked."""
    for command, run in {run.command: run for run in runs if "\n" not in run.call.text.strip()}.items():
        is_routine = shell.only_looks(command) or re.match(_ROUTINE, command)
        if run.outcome == "worked" and len(command) <= 160 and not is_routine and "[redacted" not in command:
            yield _finding("procedure", digest(command, 10), command, run.call)


def _decisions(events: Sequence[Event]) -> Iterator[Finding]:
    for event in events:
        if event.kind != "message" or not re.search(wording.STARTS_REASON, plain(event.text[:20_000])):
            continue
        for sentence in sentences(event.text):
            words = plain(sentence)
            reason = re.search(wording.STARTS_REASON, words)
            if (
                not reason
                or len(sentence) > 400
                or not re.search(wording.DECISION, words[: reason.start()])
                or rule_signals.is_personal(sentence)
            ):
                continue
            choice = sentence[: reason.start()].strip()
            why = sentence[reason.start() :].lstrip(",， ")
            if (
                not re.search(wording.QUESTION, words)
                and not re.search(wording.TENTATIVE, plain(choice))
                and not re.search(wording.NARRATION, plain(choice))
                and len(similarity.terms(choice)) > 1
            ):
                yield _finding(
                    "decision", "", flat(choice), event, [flat(why), "the user" if event.is_request else "the agent"]
                )
