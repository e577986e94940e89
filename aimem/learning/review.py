"""What the user should look over: entries kept or waiting, and pages that seem wrong."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

from aimem import clock
from aimem.errors import AimemError
from aimem.events import SHORT_ID, Json, digest
from aimem.learning import rules, similarity
from aimem.learning.page_batch import PageBatch, batch_for
from aimem.shapes import sequence
from aimem.store.registry import Project
from aimem.system import files, folders
from aimem.wiki import catalogue, guarding, paths, reading, teammates
from aimem.wiki.author import Author, require_user
from aimem.wiki.page import INACTIVE, KEPT, Page, is_learned


class Entry(NamedTuple):
    """A rule, or an agent's request about a page."""

    type: str  # `rule` or `page`.
    id: str
    status: str
    category: str
    text: str
    origin: str
    said: str | None
    evidence: list[str]
    path: str
    asks: str | None = None  # What keeping a request does.
    was: str | None = None  # The text that it would replace.


class Flag(NamedTuple):
    """A page that seems wrong."""

    status: str
    path: str
    text: str
    type: str = "flag"


def _pages(project: Project, below: str) -> list[Page]:
    folder = paths.folder_of(project)
    labels = teammates.of_project(project.ids)
    return [page for path, _ in sorted(paths.walk(folder, below)) if (page := reading.load(folder, path, labels))]


def _rules(project: Project) -> list[Page]:
    """Every rule, also a page outside `_rules/` that calls itself one."""
    elsewhere = catalogue.rules_elsewhere(project)
    return [*_pages(project, "_rules/"), *(reading.read(project, entry.path) for entry in elsewhere)]


def _requests(project: Project) -> list[Page]:
    """What else waits: an agent's pins, its pages in `_global`, and its changes to pages that are the user's."""
    listed = catalogue.awaiting_review(project)
    folder, labels = paths.folder_of(project), teammates.of_project(project.ids)
    return [page for entry in listed if (page := reading.load(folder, entry.path, labels))]


def entries(project: Project) -> list[Entry]:
    listed = [page for page in _rules(project) if rules.status_of(page) in ("kept", "waiting")]
    return [_entry(project, page) for page in (*listed, *_requests(project))]


def _entry(project: Project, page: Page) -> Entry:
    entry = Entry(
        type="rule",
        id=paths.page_id(project, page.path)[:SHORT_ID],
        status=rules.status_of(page),
        category=page.word("category") or "rules",
        text=_as_told(page),
        origin=page.word("origin") or "written by hand",
        said=page.word("said") or None,
        evidence=[] if page.teammate else page.words("evidence"),
        path=reading.address(project, page.path),
    )
    return entry if page.kind == "rule" else _request(project, page, entry._replace(type="page", category="pages"))


def _as_told(page: Page) -> str:
    """A page's text, with all of its front matter that a session would be told."""
    category = page.word("category") if page.word("category") not in rules.CATEGORIES else ""
    return ". ".join(filter(None, (category, page.word("title"), rules.text_of(page))))


def note_shown(project: Project, found: list[Entry]) -> None:
    """Remember what waits as the user saw it, so that an agent cannot change it before they keep it."""
    shown = {entry.id: _mark(entry) for entry in found if entry.status == "waiting"}
    if shown != files.read_json(_shown_path(project)):
        with suppress(OSError, AimemError):
            files.write_json(_shown_path(project), shown)


def _shown_path(project: Project) -> str:
    return folders.data_path("state", "review", f"{project.id}.json")


def _mark(entry: Entry) -> str:
    return digest(f"{entry.asks} {entry.text}")


def _require_unchanged(project: Project, entry: Entry) -> None:
    if entry.status == "waiting" and files.read_json(_shown_path(project)).get(entry.id) not in (None, _mark(entry)):
        raise AimemError(
            "that entry has changed since you were shown it, so it was not kept.\nRead it again in `aimem review`."
        )


def _request(project: Project, page: Page, entry: Entry) -> Entry:
    if page.kind != "proposal":
        deeds = {"add": page.status == "waiting", "pin": page.asks_for_pin}
        return entry._replace(status="waiting", asks=f"{' and '.join(filter(deeds.get, deeds))} {entry.path}")
    path, new = paths.original_of(page.path), guarding.proposed(page)
    old = reading.load(paths.folder_of(project), path)
    pins = {(False, True): " and pin", (True, False): " and unpin"}
    deed = "change" + pins.get((bool(old and old.pinned), new.pinned), "") if new else "delete"
    was = _as_told(old) if old and new else None
    return entry._replace(asks=f"{deed} {reading.address(project, path)}", text=_as_told(new or old or page), was=was)


def flags(project: Project, root: str) -> Iterator[Flag]:
    """Likely contradictions, conflicts of a sync, and pages all of whose files are gone from the checkout."""
    claims = [(entry.path, entry.text) for entry in entries(project) if entry.status == "kept"]
    claims += [(page.path, page.title) for page in _pages(project, "decisions/")[-200:] if page.status not in INACTIVE]
    for (path, text), (other_path, other) in combinations(claims, 2):
        if similarity.may_conflict(text, other):
            yield Flag("contradiction", path, f"may contradict {other_path}")
    folder = paths.folder_of(project)
    for path, _ in sorted(paths.walk(folder, paths.CONFLICTS, suffix="")):
        text = f"is the other side of a conflict in {paths.original_of(path)}. Merge it there, then delete it"
        yield Flag("conflict", path, text)
    others = [entry for entry in catalogue.in_force(project) if entry.kind not in ("session", "conflict")]
    for page in filter(None, (reading.load(folder, entry.path) for entry in others)):
        named = _files_named(page)
        if root and named and not any(os.path.exists(os.path.join(root, os.path.expanduser(path))) for path in named):
            yield Flag("files gone", page.path, f"names files that are gone: {', '.join(named[:3])}")


def _files_named(page: Page) -> list[str]:
    listed = sequence(page.fields.get("source_files"))
    return [str(item.get("path") if isinstance(item, dict) else item) for item in listed] or page.mentioned_files


def decide(projects: list[Project], given: str, *, keep: bool, author: Author) -> str:
    """Keep or reject an entry, by the start of its id or by its path. Returns what it says or asks."""
    require_user(author, "keep or reject an entry")
    for project in projects:
        for page in (*_rules(project), *_requests(project)):
            by_id = len(given) >= 4 and paths.page_id(project, page.path).startswith(given)
            if by_id or given in (address := reading.address(project, page.path), address[:-3]):
                entry = _entry(project, page)
                if keep:
                    _require_unchanged(project, entry)
                _apply_decision(project, page, keep=keep, author=author)
                return entry.asks or rules.text_of(page)
    raise AimemError(f"there is no entry {given[:80]!r}.\n`aimem review` lists them, with their ids.")


def _apply_decision(project: Project, page: Page, *, keep: bool, author: Author) -> None:
    if page.kind == "rule" and page.teammate:  # The page is the team's, and the decision only this user's.
        teammates.decide(project, page, "kept" if keep else "rejected")
        return
    with batch_for(project) as batch:
        page = batch.get(page.path) or page
        if page.kind == "proposal":
            batch.remove(page.path)
            if keep:
                _apply_proposal(batch, page)
        elif keep:
            _keep(batch, page, author)
        elif page.kind == "rule" or page.status == "waiting":
            batch.amend(
                page, {"status": "rejected", "said": clock.now()} | ({"pinned": None} if page.asks_for_pin else {})
            )
            rules.reinstate(batch, [page.path])
        else:
            batch.amend(page, {"pinned": None})
        batch.commit(f"{'Keep' if keep else 'Reject'} {page.path}", author)


def _keep(batch: PageBatch, page: Page, author: Author) -> None:
    fields: Json = {"pinned": True} if page.asks_for_pin else {}
    if page.kind != "rule":
        batch.amend(page, fields | ({"status": None} if page.status == "waiting" else {}))
        return
    fields |= {"origin": page.word("origin") + KEPT + author.name} if is_learned(page) else {}
    batch.amend(page, {**fields, "status": "kept", "said": clock.now(), "superseded_by": None})
    rules.supersede(batch, page)


def _apply_proposal(batch: PageBatch, proposal: Page) -> None:
    path = paths.original_of(proposal.path)
    if (new := guarding.proposed(proposal)) is None:
        batch.removed += [path] if batch.get(path) else []
    elif new.kind == "rule":
        batch.amend(new, {"status": "kept", "origin": proposal.word("origin"), "said": clock.now()})
        rules.supersede(batch, new)
    else:
        batch.amend(new, {"status": None} if new.status in INACTIVE else {})
