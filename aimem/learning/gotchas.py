"""Gotchas: a tool or the machine got in the way, and what followed is known to be the fix.

Either the tool took the same command spelled otherwise, or the command passed after one that mends that kind of error.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice, takewhile
from typing import NamedTuple

from aimem import shell, wording
from aimem.events import Event
from aimem.learning import similarity
from aimem.learning.citing import cite, code
from aimem.session import Session, Step
from aimem.text import clip, flat, relative, sentences

_RETRY_STEPS = 4  # Within so many, a command is spelled anew,
_MEND_STEPS = 12  # or the machine is mended and it passes.
_ALIKE = 0.7


class Gotcha(NamedTuple):
    command: str
    error: str
    fix: str
    is_instead: bool  # Else the fix is run first, and then the command.
    failure: Event
    cause: str = ""


def find(session: Session) -> Iterator[Gotcha]:
    steps = [step for step in session.steps if step.is_edit or (step.call.action == "shell" and step.result)]
    for at, step in enumerate(steps):
        is_failure = step.call.action == "shell" and step.call.role == "assistant" and step.outcome == "failed"
        if is_failure and "\n" not in step.command_as_typed:
            later = steps[at + 1 : at + 1 + _MEND_STEPS]
            if gotcha := _mended(step, later) or _respelled(step, later[:_RETRY_STEPS]):
                is_spelled_out = step.result and not gotcha.is_instead and gotcha.fix in step.result.text
                yield from () if is_spelled_out else [gotcha._replace(cause=_remark(session, step, gotcha))]


def _remark(session: Session, failed: Step, gotcha: Gotcha) -> str:
    """The cause, as a line for the page, if the agent named it right away."""
    following = takewhile(lambda event: not event.is_request, session.work[failed.at : failed.at + 4 * _RETRY_STEPS])
    about = similarity.terms(f"{gotcha.error} {gotcha.command[:20]} {advice(gotcha)}")
    for event in islice((event for event in following if event.is_reply), 1):
        for sentence in sentences(event.text)[:3]:
            if re.search(wording.NAMES_A_CAUSE, sentence) and about & similarity.terms(sentence):
                return cite(f"The agent said: “{clip(sentence, 400)}”", event.id)
    return ""


def _error(step: Step, kind: str) -> str:
    """The line near either end of the output that names this kind of trouble. A caret's label only points at it."""
    lines = shell.printed(step.result.text) if step.result else []
    found = (
        line for line in (*lines[:8], *lines[8:][-6:]) if len(line) < 400 and line[0] != "^" and re.search(kind, line)
    )
    return clip(flat(relative(next(found, ""), step.root)), 300)


def _mended(failed: Step, later: Sequence[Step]) -> Gotcha | None:
    """The one command that can mend this error, if no file was edited before the failed one passed."""
    for trouble, remedy in wording.TROUBLES:
        if failed.result is None or not (error := _error(failed, trouble)):
            continue
        wanted, remedies = shell.chained(failed.command)[-1], list[str]()
        for step in later:
            if step.is_edit:
                break
            for part in shell.chained(step.command) if step.outcome == "worked" else ():
                if part == wanted or re.sub(r"^(?:\w+=\S+ )+", "", part) == wanted:
                    if part != wanted and re.search(remedy, part.removesuffix(wanted)):
                        return Gotcha(wanted, error, part, True, failed.result)
                    return Gotcha(wanted, error, remedies[0], False, failed.result) if len(remedies) == 1 else None
                if re.search(remedy, part) and not shell.only_looks(part) and len(part) < 200 and part not in remedies:
                    remedies.append(part)
    return None


def _respelled(failed: Step, later: Sequence[Step]) -> Gotcha | None:
    """The same command with other flags, or by another program where the first is missing."""
    error = _error(failed, f"{wording.MISUSE}|{wording.NO_SUCH_PROGRAM}")
    if not error or failed.result is None or shell.only_looks(error.partition(":")[0]):
        return None
    for command in [part for part in shell.chained(failed.command) if not shell.only_looks(part)]:
        for step in (step for step in later if step.call.action == "shell" and step.outcome == "worked"):
            for other in shell.chained(step.command):
                if _does_the_same(shell.words(command), shell.words(other), error) and other != command:
                    return Gotcha(*_shortened(command, other, error), True, failed.result)
    return None


def _does_the_same(failed: Sequence[str], passed: Sequence[str], error: str) -> bool:
    if not failed or "--help" in passed or "--help" in failed:
        return False
    if re.search(wording.NO_SUCH_PROGRAM, error):
        return (
            failed[0] in error
            and len(failed) > 1
            and passed[1 - len(failed) :] == failed[1:]
            and passed[0] != failed[0]
        )
    piped = passed[passed.index("|") + 1 :] if "|" in passed and passed[0] != failed[0] else passed
    named = [
        word for word in failed if word.startswith("-") and re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", error)
    ]
    if len(passed) == len(failed) - 1 and all(word.startswith("-") for word in set(failed) - set(passed)):
        return False  # With one flag less it only does less, and the error says as much.
    is_that_one = piped[:2] == failed[:2] and not (len(named) == 1 and named[0] in piped)
    return is_that_one and SequenceMatcher(None, failed, passed).ratio() >= _ALIKE


def _shortened(command: str, fix: str, error: str) -> tuple[str, str, str]:
    """The two commands without the long arguments that they share, which hide the difference."""
    for word in [word for word in shell.words(command) if len(word) > 30 and word not in error]:
        if word in command and word in fix:
            command, fix = command.replace(word, "…"), fix.replace(word, "…")
    return command, error, fix


def advice(gotcha: Gotcha) -> str:
    """The fix in a sentence."""
    if not gotcha.is_instead:
        return f"First run {code(gotcha.fix)}."
    old, new = (re.split(r"[ ,]", command) for command in (gotcha.command, gotcha.fix))
    dropped = code(clip(" ".join(word for word in old if word not in new), 120))
    added = code(clip(" ".join(word for word in new if word not in old), 120))
    if shell.words(gotcha.command) == shell.words(gotcha.fix):
        return f"Put {dropped} in quotes, or the shell takes it for a pattern."
    if set(new) <= set(old):
        return f"It does not take {dropped}." if set(old) - set(new) else "Put its words in another order."
    return f"Add {added}." if set(old) <= set(new) else f"Use {added} in place of {dropped}."
