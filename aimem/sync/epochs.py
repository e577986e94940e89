"""Bringing two histories of a wiki into one epoch, when either has forgotten something that the other still holds.

A commit keeps its author and committer lines through a rewrite, and those are unique. So the same commit on both sides,
with different content, shows what was forgotten: nothing has to store the text or a hash of it. Each side's own commits
are then replayed without what the other forgot, and no commit of an older epoch is ever merged.
"""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import product, starmap
from typing import NamedTuple

from aimem.events import digest
from aimem.forget import history
from aimem.forget.history import EPOCH_MESSAGE
from aimem.forget.plan import FORGOTTEN, Request
from aimem.forget.wiki import renamed, rescue_name, scrubbed
from aimem.storage.files import decode
from aimem.sync import objects
from aimem.sync.gaps import overlay
from aimem.sync.objects import Commit, Content
from aimem.wiki import paths
from aimem.wiki.committing import Repository

_WORD = r"[^\W\u3400-\u9fff]{4,}|\b\d+\b|[\u3400-\u9fff]"
History = dict[bytes, tuple[str, Commit]]  # Oldest first, by key: each commit's id, and the commit.


class Aligned(NamedTuple):
    ours: str
    theirs: str
    rescued: dict[str, bytes]  # New pages, with lines that were added to a page which the other side had forgotten.
    dropped: Collection[str] = ()  # The pages that the other side forgot.
    renamed: Mapping[str, str] = {}  # And those that it gave another name.


def differ(wiki: Repository, ours: str, theirs: str) -> bool:
    """Has either side a forget that the other lacks, or some commit in another form?"""
    log = wiki.git("log", "--format=%m%an %ae %at %cn %ce %ct%x01%s", "--left-right", f"{ours}...{theirs}")
    listed = {line.partition(b"\x01")[0] for line in log.split(b"\n")}
    return EPOCH_MESSAGE.encode() in log or max(Counter(line[1:] for line in listed).values()) > 1


class _Forgotten:
    """What one side has forgotten."""

    def __init__(self, wiki: Repository) -> None:
        self.wiki = wiki
        self.texts: set[str] = set()
        self.dropped: dict[str, set[str]] = {}  # Each page, with the lines that it had.
        self.contents: dict[Content, str] = {}  # Each version of those, with its path.
        self.renamed: dict[str, str] = {}
        self.rescues: tuple[str, ...] = ()  # How the names start of what others rescued from pages that it forgot.

    def path(self, path: str) -> str | None:
        if path in self.dropped or paths.original_of(path) in self.dropped or path.startswith(self.rescues):
            return None
        if path in self.renamed:
            return self.renamed[path]
        for text in sorted(self.texts):
            path = renamed(Request("text", text), path)
        return self.renamed.get(path, path)

    def scrub(self, data: bytes) -> bytes:
        for text in sorted(self.texts, key=len, reverse=True):
            data = scrubbed(Request("text", text).pattern, data)
        return data

    def replay(self, commit: Commit) -> Commit:
        changes: dict[str, Content] = {}
        for path, content in commit.changes.items():
            if content in self.contents and path not in self.dropped:  # It was moved or copied.
                self.dropped[path] = self.dropped[self.contents[content]]
            if (new := self.path(path)) is not None:
                data = (
                    self.wiki.blob(content)
                    if isinstance(content, str) and self.texts and path != paths.MANIFEST
                    else b""
                )
                changes[new] = content if (safe := self.scrub(data)) == data else safe
        message = commit.message if changes.keys() == commit.changes.keys() else history.without_path(commit.message)
        return commit._replace(message=self.scrub(message), changes=changes)

    def cover_rescues(self, unshared: list[Commit], own: History, others: History) -> None:
        """The other side may have dropped a page, and rescued lines of it that this side has since forgotten."""
        self.rescues = tuple(
            name
            for c in unshared
            for name in re.findall(r"notes/rescued-\w{6}", decode(c.message))
            if c.message.startswith(EPOCH_MESSAGE.encode())
        )
        rescued = {
            pair
            for _, commit in others.values()
            for pair in commit.changes.items()
            if pair[0].startswith("notes/rescued-")
        }
        if not rescued:
            return
        for key, (_, commit) in own.items():
            gone = [pair for pair in commit.changes.items() if key in others and pair[0] not in others[key][1].changes]
            for (path, content), (copy, lines) in product(gone, rescued):
                if (
                    copy.startswith(rescue_name(paths.original_of(path) or path))
                    and isinstance(content, str)
                    and isinstance(lines, str)
                ):
                    gapped = [line for line in decode(self.wiki.blob(content)).splitlines() if FORGOTTEN in line]
                    for both in filter(
                        None, starmap(overlay, product(gapped, decode(self.wiki.blob(lines)).splitlines()))
                    ):
                        self.texts.update(text for text in both[1] if len(text.encode()) >= 3)

    def rescue(self, tip: str) -> Iterator[tuple[str, bytes]]:
        """A changed line still holds some of the old one, so only wholly new lines are kept."""
        for path, content in self.wiki.tree(tip).items():
            if (old := self.dropped.get(path, self.dropped.get(paths.original_of(path)))) is None:
                continue
            text = decode(self.scrub(self.wiki.blob(content)))
            new = [line for line in text.splitlines() if line.strip() and line not in old and not _resembles(line, old)]
            if new and "\ngenerated: aimem-" not in text:
                yield (
                    f"{rescue_name(paths.original_of(path) or path)}-{digest(str(new), 4)}.md",
                    "\n".join([*new, ""]).encode(),
                )


def _resembles(line: str, others: set[str]) -> bool:
    """Does it hold half the words of any of them? One word in common is not enough, unless it has few others."""
    held = set(re.findall(_WORD, line.lower()))
    sizes = ((len(words & held), len(words)) for words in (set(re.findall(_WORD, other.lower())) for other in others))
    return any(shared and 2 * shared >= size and (shared > 1 or len(held) <= 3) for shared, size in sizes)


def align(wiki: Repository, our_tip: str, their_tip: str) -> Aligned:
    ours = _read(wiki, our_tip)
    theirs = _read(wiki, their_tip)
    by_us, by_them = _Forgotten(wiki), _Forgotten(wiki)
    had: tuple[set[str], set[str]] = (set(), set())
    for key in filter(ours.__contains__, theirs):
        mine, other = ours[key][1], theirs[key][1]
        for seen, commit in zip(had, (mine, other), strict=True):
            seen.update(path for path, content in commit.changes.items() if content)
        if mine.changes != other.changes:
            _compare(mine, other, had, by_us, by_them)
    for forgetter, own, others in ((by_us, ours, theirs), (by_them, theirs, ours)):
        forgetter.cover_rescues([commit for key, (_, commit) in own.items() if key not in others], own, others)
    new: list[Commit] = []
    now: dict[str, str] = {}  # What each old commit has become.
    for key, (id_, old) in [*theirs.items(), *(p for p in ours.items() if p[0] not in theirs)]:
        commit = (by_us if key in theirs else by_them).replay(old)
        if key in ours and key in theirs:
            commit = _joined(wiki, ours[key][1], old, commit)
        commit = commit._replace(parents=[now[parent] for parent in old.parents])
        if commit != old:
            new.append(commit)
        now[id_] = now[ours.get(key, (id_,))[0]] = id_ if commit == old else f":{len(new)}"
    ids = {f":{number}": id_ for number, id_ in enumerate(objects.write(wiki, new), 1)}
    rescued = dict([*by_us.rescue(their_tip), *by_them.rescue(our_tip)])
    return Aligned(
        ids.get(now[our_tip], now[our_tip]),
        ids.get(now[their_tip], now[their_tip]),
        rescued,
        by_them.dropped,
        by_them.renamed,
    )


def _compare(
    mine: Commit, other: Commit, had: tuple[set[str], set[str]], by_us: _Forgotten, by_them: _Forgotten
) -> None:
    wiki = by_us.wiki
    pairs = [(path, path) for path in mine.changes.keys() & other.changes.keys()]
    for forgetter, kept, full, seen in ((by_us, mine, other, had[0]), (by_them, other, mine, had[1])):
        for path, content in full.changes.items():
            if (
                not isinstance(content, str)
                or path in seen
                or any(_is_new_name(path, old) for old in had[0] | had[1] if "forgotten" in path)
            ):
                continue
            if name := next((new for new in seen if _is_new_name(new, path)), None):
                forgetter.renamed[path] = name
                if name in kept.changes:
                    pairs.append((name, path) if forgetter is by_us else (path, name))
            else:
                forgetter.contents[content] = path
                forgetter.dropped.setdefault(path, set()).update(decode(wiki.blob(content)).splitlines())
    for our_path, their_path in pairs:
        one, two = mine.changes[our_path], other.changes[their_path]
        if isinstance(one, str) and isinstance(two, str) and one != two:
            _, we_hid, they_hid = overlay(decode(wiki.blob(one)), decode(wiki.blob(two))) or ("", [], [])
            by_us.texts.update(text for text in we_hid if len(text.encode()) >= 3)
            by_them.texts.update(text for text in they_hid if len(text.encode()) >= 3)


def _is_new_name(new: str, old: str) -> bool:
    return "forgotten" in new and os.path.splitext(new)[0].endswith(f"-{digest(old, 4)}")


def _joined(wiki: Repository, mine: Commit, other: Commit, replayed: Commit) -> Commit:
    """One commit, without what either side took out of it. What we still have in it, we did not forget."""
    changes = dict(replayed.changes)
    for path in mine.changes.keys() & other.changes.keys():
        one, two = mine.changes[path], other.changes[path]
        changes[path] = two if one == two else changes.get(path, two)
        if isinstance(one, str) and isinstance(two, str) and one != two:
            texts = decode(wiki.blob(one)), decode(wiki.blob(two))
            if both := overlay(*texts):
                changes[path] = {texts[0]: one, texts[1]: two}.get(both[0]) or both[0].encode()
    message = overlay(decode(mine.message), decode(other.message))
    return replayed._replace(changes=changes, message=message[0].encode() if message else replayed.message)


def _read(wiki: Repository, tip: str) -> History:
    found: History = {}
    ids: dict[bytes, str] = {}
    for command in history.export(wiki, "--no-data", "--show-original-ids", tip):
        word, _, rest = command.line.strip().partition(b" ")
        if word == b"mark":
            mark = rest
            people = b""
            parents = list[str]()
            changes = dict[str, Content]()
        elif word == b"original-oid":
            ids[mark] = rest.decode()
        elif word in (b"author", b"committer"):
            people += command.line
        elif command.data is not None:
            key = people + b"+" * sum(other.startswith(people) for other in found) if people in found else people
            found[key] = (ids[mark], Commit(people, command.data, parents, changes))
        elif word in (b"from", b"merge") and rest in ids and ids[rest] != tip:
            parents.append(ids[rest])
        elif command.path is not None:
            changes[command.path] = re.sub(rb"^(\S+ \S+) .*", rb"\1", rest).decode() if word == b"M" else None
    return found
