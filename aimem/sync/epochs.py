"""Bringing two histories of a wiki into one epoch, when either has forgotten something that the other still holds.

A commit keeps its author and committer lines through a rewrite, and those are unique. So the same commit on both sides,
with different content, shows what was forgotten: nothing has to store the text or a hash of it. Each side's own commits
are then replayed without what the other forgot, and no commit of an older epoch is ever merged.
"""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from itertools import product, starmap
from typing import NamedTuple

from aimem.events import digest
from aimem.sync import forget_history, objects, sharing
from aimem.sync.forget_history import EPOCH_MESSAGE
from aimem.sync.forget_plan import FORGOTTEN, Request
from aimem.sync.forget_wiki import renamed, rescue_name, scrubbed
from aimem.sync.gaps import overlay
from aimem.sync.objects import Commit, Content
from aimem.wiki import lineage, paths
from aimem.wiki.committing import Repository
from aimem.wiki.git import text_of

_WORD = r"[^\W\u3400-\u9fff]{4,}|\b\d+\b|[\u3400-\u9fff]"
Naming = Callable[[str], str]  # For a path of one commit, what its page is called since; see `aimem.wiki.lineage`.
History = dict[bytes, tuple[str, Commit]]  # Oldest first, by key: each commit's id, and the commit.


class Aligned(NamedTuple):
    ours: str
    theirs: str
    rescued: dict[str, bytes]  # New pages, with lines that were added to a page which the other side had forgotten.
    dropped: Collection[str] = ()  # The pages that the other side forgot.
    renamed: Mapping[str, str] = {}  # And those that it gave another name.


def differ(wiki: Repository, ours: str, theirs: str, *, is_team: bool) -> bool:
    """Has either side a forget that the other lacks, or some commit in another form?

    A team never gets our own commits, so a forget of ours is news to it only until the next sync.
    """
    layout = "--format=%m%an %ae %at %cn %ce %ct"
    listed = set(wiki.git("log", layout, "--left-right", f"{ours}...{theirs}").splitlines())
    told = wiki.git("rev-list", "-1", f"--grep=^{sharing.MERGE_MESSAGE}$", ours).decode().split() if is_team else []
    untold = wiki.git("rev-list", "-1", f"--grep=^{EPOCH_MESSAGE}$", f"{ours}...{theirs}", "--not", *told)
    return bool(untold) or len({line[1:] for line in listed}) < len(listed)


class _Forgotten:
    """What one side has forgotten."""

    def __init__(self, wiki: Repository, tip: str) -> None:
        self.wiki = wiki
        self.kept = wiki.tree(tip)  # What it still has, it did not forget.
        self.texts: set[str] = set()
        self.dropped: dict[str, set[str]] = {}  # Each page, by its name since any merge, with the lines that it had.
        self.contents: dict[Content, str] = {}  # Each version of those, with its path.
        self.renamed: dict[str, str] = {}
        self.rescues: set[str] = set()  # What others rescued from pages that it forgot, if it had seen those lines.

    def path(self, path: str, name: str) -> str | None:
        if name in self.dropped or paths.original_of(name) in self.dropped or path in self.rescues:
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

    def replay(self, commit: Commit, name_of: Naming) -> Commit:
        changes: dict[str, Content] = {}
        for path, content in commit.changes.items():
            name = name_of(path)
            if content in self.contents and name not in self.dropped and name not in self.kept:  # Moved or copied.
                self.dropped[name] = self.dropped[self.contents[content]]
            if (new := self.path(path, name)) is not None:
                may_hold = self.texts and path != paths.MANIFEST and content != self.kept.get(name)
                data = self.wiki.blob(content) if isinstance(content, str) and may_hold else b""
                changes[new] = content if (safe := self.scrub(data)) == data else safe
        message = (
            commit.message if changes.keys() == commit.changes.keys() else forget_history.without_path(commit.message)
        )
        return commit._replace(message=self.scrub(message), changes=changes)

    def cover_rescues(self, unshared: list[Commit], own: History, others: History) -> None:
        """Also forget what the other side rescued from a dropped page, and this side has forgotten since."""
        for commit in [commit for commit in unshared if commit.message.startswith(EPOCH_MESSAGE.encode())]:
            for start in re.findall(r"notes/rescued-\w{6}", text_of(commit.message)):
                self.rescues |= {f"{start}.md", *(_rescue_path(start, key) for key in _seen_before(commit, own))}
        changes = (pair for _, commit in others.values() for pair in commit.changes.items())
        rescued = {(path, content) for path, content in changes if path.startswith("notes/rescued-")}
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
                    gapped = [line for line in text_of(self.wiki.blob(content)).splitlines() if FORGOTTEN in line]
                    for both in filter(
                        None, starmap(overlay, product(gapped, text_of(self.wiki.blob(lines)).splitlines()))
                    ):
                        self.texts.update(text for text in both[1] if len(text.encode()) >= 3)

    def rescue(self, tip: str, commits: History) -> Iterator[tuple[str, bytes]]:
        """Yield new pages with the lines added to dropped ones. A changed line holds old text, so it goes.

        Each page that this makes is named after the commit that added its lines. Whoever had seen that commit when they
        forgot the page meant those lines too.
        """
        for path, content in self.wiki.tree(tip).items():
            old = self.dropped.get(path, self.dropped.get(paths.original_of(path)))
            if old is None or not paths.is_page(path) or path.startswith(paths.PROPOSED):
                continue
            text = text_of(self.scrub(self.wiki.blob(content)))
            new = [line for line in text.splitlines() if line.strip() and line not in old and not _resembles(line, old)]
            if "\ngenerated: aimem-" in text:
                continue
            start = rescue_name(paths.original_of(path) or path)
            for key, lines in self._by_commit(path, new, commits).items():
                yield _rescue_path(start, key), "\n".join([*lines, ""]).encode()

    def _by_commit(self, path: str, lines: list[str], commits: History) -> dict[bytes, list[str]]:
        """Group lines by the first commit that had each, or one like it."""
        versions = [
            (key, set(text_of(self.scrub(self.wiki.blob(content))).splitlines()))
            for key, (_, commit) in (commits.items() if lines else ())
            for name in dict.fromkeys((path, paths.original_of(path)))
            if isinstance(content := commit.changes.get(name), str)
        ]
        found: dict[bytes, list[str]] = {}
        for line in lines:
            firsts = (key for key, had in versions if line in had or _resembles(line, had - set(lines)))
            found.setdefault(next(firsts, b""), []).append(line)
        return found


def _rescue_path(start: str, key: bytes) -> str:
    return f"{start}-{digest(key.hex(), 6)}.md"


def _seen_before(commit: Commit, commits: History) -> Iterator[bytes]:
    """The keys of a commit's ancestors."""
    wanted = set(commit.parents)
    for key, (id_, earlier) in reversed(commits.items()):
        if id_ in wanted:
            wanted.update(earlier.parents)
            yield key


def _resembles(line: str, others: set[str]) -> bool:
    """Does it hold half the words of any of them? One word in common is not enough, unless it has few others."""
    held = set(re.findall(_WORD, line.lower()))
    sizes = ((len(words & held), len(words)) for words in (set(re.findall(_WORD, other.lower())) for other in others))
    return any(shared and 2 * shared >= size and (shared > 1 or len(held) <= 3) for shared, size in sizes)


def align(wiki: Repository, our_tip: str, their_tip: str) -> Aligned:
    ours = _read(wiki, our_tip)
    theirs = _read(wiki, their_tip)
    by_us, by_them = _Forgotten(wiki, our_tip), _Forgotten(wiki, their_tip)
    lineages = ((ours, lineage.read(wiki, our_tip)), (theirs, lineage.read(wiki, their_tip)))

    def name_in(key: bytes, path: str) -> str:
        names = (merges.name(commits[key][0], path) for commits, merges in lineages if key in commits)
        return next((name for name in names if name != path), path)

    had: tuple[set[str], set[str]] = (set(), set())
    for key in filter(ours.__contains__, theirs):
        mine, other = ours[key][1], theirs[key][1]
        for seen, commit in zip(had, (mine, other), strict=True):
            seen.update(name_in(key, path) for path, content in commit.changes.items() if content)
        if mine.changes != other.changes:
            _compare(mine, other, partial(name_in, key), had, by_us, by_them)
    for forgetter, own, others in ((by_us, ours, theirs), (by_them, theirs, ours)):
        forgetter.cover_rescues([commit for key, (_, commit) in own.items() if key not in others], own, others)
    new: list[Commit] = []
    now: dict[str, str] = {}  # What each old commit has become.
    for key, (id_, old) in [*theirs.items(), *(p for p in ours.items() if p[0] not in theirs)]:
        commit = (by_us if key in theirs else by_them).replay(old, partial(name_in, key))
        if key in ours and key in theirs:
            commit = _joined(wiki, ours[key][1], old, commit)
        commit = commit._replace(parents=[now[parent] for parent in old.parents])
        if commit != old:
            new.append(commit)
        now[id_] = now[ours.get(key, (id_,))[0]] = id_ if commit == old else f":{len(new)}"
    ids = {f":{number}": id_ for number, id_ in enumerate(objects.write(wiki, new), 1)}
    rescued: dict[str, bytes] = {}
    for path, lines in [*by_us.rescue(their_tip, theirs), *by_them.rescue(our_tip, ours)]:
        rescued[path] = rescued.get(path, b"") + lines
    our_tip, their_tip = (ids.get(now[tip], now[tip]) for tip in (our_tip, their_tip))
    return Aligned(our_tip, their_tip, rescued, by_them.dropped, by_them.renamed)


def _compare(
    mine: Commit, other: Commit, name_of: Naming, had: tuple[set[str], set[str]], by_us: _Forgotten, by_them: _Forgotten
) -> None:
    wiki = by_us.wiki
    pairs = [(path, path) for path in mine.changes.keys() & other.changes.keys()]
    for forgetter, kept, full, seen in ((by_us, mine, other, had[0]), (by_them, other, mine, had[1])):
        for path, content in full.changes.items():
            if (
                not isinstance(content, str)
                or name_of(path) in seen
                or any(_is_new_name(path, old) for old in had[0] | had[1] if "forgotten" in path)
            ):
                continue
            if name := next((new for new in seen if _is_new_name(new, path)), None):
                forgetter.renamed[path] = name
                if name in kept.changes:
                    pairs.append((name, path) if forgetter is by_us else (path, name))
            else:
                forgetter.contents[content] = name_of(path)
                forgetter.dropped.setdefault(name_of(path), set()).update(text_of(wiki.blob(content)).splitlines())
    for our_path, their_path in pairs:
        one, two = mine.changes[our_path], other.changes[their_path]
        if isinstance(one, str) and isinstance(two, str) and one != two:
            _, we_hid, they_hid = overlay(text_of(wiki.blob(one)), text_of(wiki.blob(two))) or ("", [], [])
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
            texts = text_of(wiki.blob(one)), text_of(wiki.blob(two))
            if both := overlay(*texts):
                changes[path] = {texts[0]: one, texts[1]: two}.get(both[0]) or both[0].encode()
    message = overlay(text_of(mine.message), text_of(other.message))
    return replayed._replace(changes=changes, message=message[0].encode() if message else replayed.message)


def _read(wiki: Repository, tip: str) -> History:
    found: History = {}
    ids: dict[bytes, str] = {}
    for command in forget_history.export(wiki, "--no-data", "--show-original-ids", tip):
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
