"""Taking text or whole pages out of a wiki's folder and all of its history."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from aimem import clock
from aimem.events import digest
from aimem.learning import rules
from aimem.learning.page_batch import PageBatch
from aimem.store import tombstones
from aimem.store.registry import Project
from aimem.sync import forget_history
from aimem.sync.forget_plan import FORGOTTEN, Plan, Request
from aimem.system import files
from aimem.text import plain
from aimem.wiki import damage, lineage, origins, paths, teammates
from aimem.wiki.committing import Repository
from aimem.wiki.git import text_of
from aimem.wiki.page import is_generated, parse

_AGAIN = "Start again, after the forget of "


class Affected(NamedTuple):
    removed: set[str]
    edited: set[str]  # In their text, their name or both.
    rescued: dict[str, str]  # New pages, with what the user had added to a removed page of aimem's.


def rescue_name(path: str) -> str:
    """The start of the name of a page that keeps the lines which the user added to this one."""
    return f"notes/rescued-{digest(path, 6)}"


def has_started_again(wiki: Repository, tip: str, wiped: str) -> bool:
    """Does this history date from after the whole project was forgotten? It shares no commit with the old."""
    return not wiped or (_AGAIN + wiped).encode() in wiki.git("log", "--max-parents=0", "--format=%s", tip)


def survey(wiki: Repository, plan: Plan) -> Affected:
    """Find the pages that a forget affects, in every version of every file, and in an editor's copies."""
    request = plan.request
    texts = defaultdict[str, list[str]](list)
    present = dict(_present(wiki.folder))
    for path, data in (*forget_history.versions(wiki), *present.items()):
        texts[path].append(text_of(data))
    texts.pop(paths.MANIFEST, None)
    found = Affected(set(), set(), {})
    pattern = request.pattern
    outlived = _outlived(wiki, plan.project)
    other_names = _other_names(request.value, texts, present) if request.by == "page" else set()
    for path, versions in texts.items():
        holds = bool(pattern and any(map(pattern.search, versions))) or renamed(plan.request, path) != path
        ours = [text for text in versions if "\ngenerated: aimem-" in text]
        is_copy = any(f"{request.value}@" in text for text in ours)
        if (
            request.by == "project"
            or path in outlived
            or (request.by == "page" and (is_copy or request.value in (path, paths.original_of(path))))
            or path in other_names
        ):
            found.removed.add(path)
        elif ours and (holds or any(_is_made_from(plan, text) for text in ours)):
            found.removed.add(path)
            made = {line for text in ours if is_generated(parse(path, text)) for line in text.splitlines()}
            added = [
                line for line in parse(path, text_of(present.get(path, b""))).body.splitlines() if line not in made
            ]
            if made and (notes := "\n".join(added).strip()):
                found.rescued[f"{rescue_name(path)}.md"] = notes + "\n"
        elif holds:
            found.edited.add(path)
    return found


def _is_made_from(plan: Plan, text: str) -> bool:
    sessions = re.findall(r"(?m)^session_id: ['\"]?(.+?)['\"]?$", text)
    return not (plan.citations.isdisjoint(re.findall(r"[\w-]{10,}", text)) and plan.sessions.isdisjoint(sessions))


def _other_names(page: str, texts: Mapping[str, list[str]], present: Container[str]) -> set[str]:
    """The paths that it was moved from, and an editor's copies of it. Each path's `texts` are oldest first."""
    names, stem = {page} & texts.keys(), os.path.basename(page)[:-3]
    gone = [path for path in texts if path not in present and texts[path][-1]]
    while moved := {path for path in gone if any(texts[path][-1] == texts[name][0] for name in names)} - names:
        names |= moved
    copies = (
        path for path in texts if not paths.is_page(path) and os.path.basename(path).lstrip(".#").startswith(f"{stem}.")
    )
    versions = set(texts.get(page, [])) - {""}
    later = (path for path in gone if page not in present and page in texts and texts[path][0] == texts[page][-1])
    return {*names, *later, *(path for path in copies if not versions.isdisjoint(texts[path]))}


def _outlived(wiki: Repository, project: Project) -> set[str]:
    """What was here when another machine forgot the whole project, or one that has been merged into it since."""
    forgotten = tombstones.load(project.ids)
    found = set()
    if not has_started_again(wiki, "HEAD", forgotten.wiped):
        found = {path for change in wiki.history() if change.time <= forgotten.wiped for path in change.paths}
    for span in [span for span in forgotten.spans if span.is_whole_project and span.spared]:
        names, sides = lineage.read(wiki), origins.load(project)
        roots = wiki.git(
            "rev-list", "--max-parents=0", "--fixed-strings", f"--grep={_AGAIN}{span.end}", "HEAD"
        ).decode()
        paths_from = (wiki.git("rev-list", "--ancestry-path", f"{root}..HEAD") for root in roots.split())
        since = set(b"".join(paths_from).decode().split())
        for entry in (
            wiki.git("log", "--format=%x00%H %at", "--name-only", "--no-renames")
            .decode("utf-8", "replace")
            .split("\0")[1:]
        ):
            head, *changed = entry.split("\n")
            commit, seconds = head.split()
            if commit not in since and clock.from_seconds(int(seconds)) <= span.end:
                named = (names.name(commit, path) for path in changed)
                found |= {path for path in named if sides.of(path) and sides.of(path).isdisjoint(span.spared)}
    return found


def purge(wiki: Repository, plan: Plan, affected: Affected) -> None:
    """Take what is forgotten out of the folder and the history. After a kill, running it again finishes it."""
    scrub = partial(scrubbed, plan.request.pattern)
    root = wiki.folder
    written = {path: scrub(text.encode()) for path, text in affected.rescued.items()}
    for path in [path for path in affected.edited if os.path.isfile(f"{root}/{path}")]:
        written[renamed(plan.request, path)] = scrub(Path(root, path).read_bytes())
    gone = affected.removed | {path for path in affected.edited if renamed(plan.request, path) != path}
    if any(affected):
        known = teammates.of_project(plan.project.ids)
        teammates.label(plan.project, {renamed(plan.request, path): known.who(path) for path in affected.edited})
        sides = origins.load(plan.project)
        origins.note(
            plan.project, {renamed(plan.request, path): sides.of(path) for path in affected.edited if sides.of(path)}
        )
        # Another machine may have rescued lines of this page already; see `aimem.sync.epochs`.
        message = forget_history.EPOCH_MESSAGE
        if plan.request.by == "page":
            message += f"\n\nAnd any {rescue_name(plan.request.value)}"
        manifest = files.read_json(f"{root}/{paths.MANIFEST}")
        with wiki.change("aimem", message, [paths.MANIFEST, *filter(paths.is_page, [*gone, *written])]):
            files.write_json(f"{root}/{paths.MANIFEST}", {**manifest, "epoch": int(manifest.get("epoch", 0)) + 1})
            for path, data in written.items():
                files.replace(f"{root}/{path}", data)
            for path in gone:
                files.remove(f"{root}/{path}")
        batch = PageBatch(plan.project, wiki)
        rules.reinstate(batch, affected.removed)
        batch.commit("Reinstate what a forgotten rule superseded")
    with wiki.change("aimem", "Forget", []):
        if any(affected):
            forget_history.rewrite(wiki, affected.removed, partial(renamed, plan.request), scrub)
        if not has_started_again(wiki, "HEAD", wiped := tombstones.load(plan.project.ids).wiped):
            wiki.git(
                "update-ref", "HEAD", wiki.git("commit-tree", "HEAD^{tree}", "-m", _AGAIN + wiped).decode().strip()
            )
        wiki.prune()
    if any(affected) or plan.records:  # It cannot be rewritten, nor even searched.
        damage.discard_set_aside(root)


def _present(folder: str) -> Iterator[tuple[str, bytes]]:
    for parent, names, leaves in os.walk(folder):
        names[:] = [name for name in names if name != ".git"]
        for path in (os.path.join(parent, leaf) for leaf in leaves):
            if not os.path.islink(path):
                yield os.path.relpath(path, folder), files.read_bytes(path)


def renamed(request: Request, path: str) -> str:
    """The path without the forgotten text. A file whose name holds that keeps its content."""
    stem, suffix = os.path.splitext(unicodedata.normalize("NFC", path))
    pattern = request.slug_pattern
    spans = [match.span() for match in pattern.finditer(plain(stem))] if pattern and path != paths.MANIFEST else []
    for start, end in reversed(spans):
        stem = f"{stem[:start]}forgotten{stem[end:]}"
    return f"{stem}-{digest(path, 4)}{suffix}" if spans else path


def scrubbed(pattern: re.Pattern[str] | None, data: bytes) -> bytes:
    """A file's content without the forgotten text. One that is not text keeps its other bytes."""
    if pattern is None or not pattern.search(text := text_of(data)):
        return data
    if not files.mark_of(data) and ("\0" in text or "\ufffd" in text):
        text = files.decode(data, errors="surrogateescape", keep_line_ends=True)
    return pattern.sub(FORGOTTEN, text).encode("utf-8", "surrogateescape")
