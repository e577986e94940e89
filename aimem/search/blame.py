"""What git says of a line, a file or a commit: which lines came or went, and by when. No commit message is gone by."""

import codecs
import os
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from aimem import clock
from aimem.errors import AimemError, UsageError
from aimem.store.checkout import Checkout
from aimem.system import files, git
from aimem.text import clip, count

MAX_BYTES = 8 << 20  # Of a file.
_NEAR = 12  # Lines on either side of the one that was asked about.
_SKEW_SECONDS = 120  # Between the clocks of git and a harness, which may be on two machines.
_SAME_WORK_SECONDS = 86400
_NO_LIMIT = "A"  # It sorts after any time.
_UTF8 = "--encoding=UTF-8"
_SHOW = ("show", "-m", "--first-parent", "--root", "--no-show-signature", _UTF8)
_DIFF = ("--unified=0", "--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/", "--text")


class Line(NamedTuple):
    path: str  # From the root, as it was when the line was committed.
    number: int
    text: str
    commit: str = ""
    until: str = _NO_LIMIT  # It was written before this time.
    authored: str = _NO_LIMIT  # When its commit was first made, before any amend or rebase.
    is_removed: bool = False


class Subject(NamedTuple):
    """What was asked about."""

    kind: Literal["line", "file", "commit"]
    name: str
    lines: list[Line]  # For a line: itself, and then those near it that came with it.
    file: tuple[str, ...] = ()  # Every line that the file has now.
    replaced: tuple[str, ...] = ()  # For a line: those that left its file when it came.
    headline: str = ""  # Of a commit.
    since: str = ""  # From when an edit is taken to be part of the same work as that commit.


def subject_of(asked: str, checkout: Checkout, folder: str) -> Subject:
    """Read PATH, PATH:LINE or COMMIT. A path is from `folder`, or else from the root, and goes before a commit."""
    if not asked.strip() or "\0" in asked or len(asked) > 4096:
        raise UsageError("that names no path, line or commit.\nGive one, such as src/app.py:42 or HEAD.")
    if path := _within(asked, checkout.root, folder):
        return _of_file(checkout, path, None)
    numbered = re.fullmatch(r"(?s)(.+?)(?::|#L)(-?\d{1,12})(?::\d+)?:?", asked)  # A column may follow.
    if numbered and (path := _within(numbered[1], checkout.root, folder)):
        return _of_file(checkout, path, int(numbered[2]))
    if _within(asked.rpartition(":")[0], checkout.root, folder):
        raise UsageError(f"{asked.rpartition(':')[2][:40]!r} is no line number.\nGive PATH:LINE, as in src/app.py:42.")
    if checkout.in_git and (commit := _commit_named(checkout.root, asked)):
        return of_commit(checkout.root, commit)
    raise AimemError(
        f"{clip(asked, 200)!r} is no file and no commit in {checkout.root}.\n"
        "Check the spelling. For a deleted file, give the commit that deleted it; `git log -- PATH` shows that."
    )


def _within(name: str, root: str, folder: str) -> str:
    """The path from the root of a file that exists, or "". Nothing is told of what lies outside the root."""
    root = os.path.realpath(root)
    wholes = [os.path.realpath(os.path.join(start, name)) for start in (folder, root)]
    if not (inside := [whole for whole in wholes if f"{whole}/".startswith(f"{root}/")]):
        raise AimemError(f"{clip(name, 200)} is outside this checkout, {root}.\nAsk from its own project's folder.")
    if not name or not (whole := next(filter(os.path.exists, inside), "")):
        return ""
    if not os.path.isfile(whole):
        raise AimemError(f"{name} is not a file.\nFor a folder, `aimem search --file PATH` lists who worked in it.")
    return whole[len(root) + 1 :]


def _of_file(checkout: Checkout, path: str, number: int | None) -> Subject:
    if len(data := files.read_bytes(f"{checkout.root}/{path}")) > MAX_BYTES:
        raise AimemError(f"{path} is larger than {MAX_BYTES >> 20} MiB.\nAsk about a commit that changed it.")
    if "\0" in (text := files.decode(data, errors="replace", keep_line_ends=True)):
        raise AimemError(
            f"{path} is not a text file, so it has no lines to match.\nAsk about a commit that changed it."
        )
    file = tuple(text.removesuffix("\n").split("\n")) if text else ()
    if number is not None and not 1 <= number <= len(file):
        raise AimemError(f"{path} has {count(len(file), 'line')}, so there is no line {number}.\nGive one that it has.")
    first, last = (1, len(file)) if number is None else (max(1, number - _NEAR), min(len(file), number + _NEAR))
    lines = [Line(path, at, file[at - 1]) for at in range(first, last + 1)]
    is_utf16 = files.mark_of(data).startswith((b"\xff", b"\xfe"))  # To git that has other lines.
    if is_known := lines and checkout.in_git and not is_utf16 and _has_history(checkout.root, path):
        lines = list(_blamed(checkout.root, path, lines))
    if number is None:
        return Subject("file", path, lines, file)
    own = lines[number - first]
    near = [line for line in lines if line.commit == own.commit and line is not own]
    return Subject("line", f"{path}:{number}", [own, *near], file, _replaced(checkout.root, own) if is_known else ())


def _has_history(root: str, path: str) -> bool:
    """Is the file in git's index, in a repository that has commits?"""
    return bool(git.ask(root, "ls-files", "--", path) and _commit_named(root, "HEAD"))


def _commit_named(root: str, name: str) -> str:
    return git.ask(root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}", may_fail=True).strip()


def _blamed(root: str, path: str, lines: list[Line]) -> Iterator[Line]:
    """These lines of a file, each with the commit that last changed more of it than its spacing."""
    span = f"-L{lines[0].number},{lines[-1].number}"
    printed = git.ask(
        root, "blame", "--line-porcelain", "-w", _UTF8, "--no-textconv", "--no-ignore-revs-file", span, "--", path
    )
    record = r"(?ms)^(\w{40,64}) \d+ \d+.*?^author-time (-?\d+)$.*?^committer-time (-?\d+)$.*?^filename ([^\n]+)"
    for line, (commit, authored, committed, name) in zip(lines, re.findall(record, printed), strict=True):
        known = Line(_unquoted(name), line.number, line.text, commit, _until(committed), _until(authored))
        yield known if commit.strip("0") else line


def _replaced(root: str, line: Line) -> tuple[str, ...]:
    asked = (*_SHOW, "--format=", *_DIFF, line.commit) if line.commit else ("diff", *_DIFF, "HEAD")
    return tuple(re.findall(r"(?m)^-(.*)", git.ask(root, *asked, "--", line.path).partition("\n@@")[2]))


def of_commit(root: str, commit: str) -> Subject:
    """Of a merge, all that it brought to its first parent."""
    head, _, diff = git.ask(root, *_SHOW, "--format=%at %ct %s", *_DIFF, "-M", commit, "--").partition("\n")
    authored, committed, headline = head.split(" ", 2)
    lines, times = [], (_until(committed), _until(authored))
    for part in re.split(r"(?m)^diff --git ", diff)[1:]:
        header, _, hunks = part.partition("\n@@")
        names = re.findall(r'(?m)^(?:---|\+\+\+) ("?[ab]/.*?)\t?$', header)
        if names and len(part) <= MAX_BYTES and "\0" not in part:
            path, changed = _unquoted(names[-1])[2:], re.findall(r"(?m)^([-+])(.*)", hunks)
            lines += [Line(path, at, text, commit, *times, sign == "-") for at, (sign, text) in enumerate(changed)]
    since = clock.from_seconds(int(authored) - _SAME_WORK_SECONDS)
    return Subject("commit", commit, lines, headline=headline, since=since)


def _until(seconds: str) -> str:
    return clock.from_seconds(int(seconds) + _SKEW_SECONDS)


def _unquoted(name: str) -> str:
    """A path as git prints it, which is in C's quotes if it holds a quote, a backslash or a control."""
    return os.fsdecode(codecs.escape_decode(name[1:-1].encode())[0]) if name.startswith('"') else name
