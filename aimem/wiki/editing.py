"""Changing pages. Each change is one commit, with who or what made it."""

import re
from typing import Literal, NamedTuple

from aimem.errors import AimemError, UsageError
from aimem.events import Json
from aimem.sanitizer.gate import clean, clean_value
from aimem.store import notices
from aimem.store.registry import Project
from aimem.system import files
from aimem.system.files import decode
from aimem.wiki import guarding, paths, repository, teammates
from aimem.wiki.author import Author
from aimem.wiki.committing import Repository
from aimem.wiki.git import Change
from aimem.wiki.page import Page, edited, parse
from aimem.wiki.reading import NoSuchPage, load

Mode = Literal["replace", "append", "create"]
DELETED = "deleted"  # The version of a page that does not exist.


class PreconditionFailed(AimemError):
    reason = "precondition_failed"


class Written(NamedTuple):
    page: Page  # Or the proposal, where an agent may not change the page itself.
    existed: bool


def write(
    project: Project, given: str, body: str, fields: Json, author: Author, mode: Mode = "replace", expected: str = ""
) -> Written:
    """Write a page, keeping front matter that is not named. `expected` is the version last read."""
    if len(body) > paths.PAGE_BYTES:
        raise UsageError("a page is at most 1 MiB.\nSplit it into several.")
    asked = paths.check(paths.folder_of(project), given)
    guarding.require_writable(asked, author)
    new = parse(asked, clean(body))
    if new.problem:
        raise UsageError(f"the front matter of that text cannot be read ({new.problem}).\nPut the value in quotes.")
    if not new.body.strip() and not (fields or new.fields):
        raise UsageError("the page's text is empty.\nGive some, or use `aimem delete-page`.")
    with repository.opened(project) as wiki:
        path = paths.spelled_as_stored(wiki.folder, asked)
        old = load(wiki.folder, path)
        _guard(path, old, expected)
        if old and (mode == "create" or (path != asked and mode == "replace" and not expected)):
            raise PreconditionFailed(f"{path} exists already.\nAppend to it, or replace it by that exact path.")
        if old and old.problem and (fields or new.fields or not old.text):
            raise AimemError(
                f"{wiki.folder}/{path} cannot be read ({old.problem}), so it was left alone.\nMend it by hand."
            )
        is_proposal = guarding.needs_proposal(project, old, author)
        if is_proposal and mode == "append" and (earlier := load(wiki.folder, paths.PROPOSED + path)):
            old = guarding.proposed(earlier) or old
        text = f"{old.body.rstrip()}\n\n{new.body.lstrip()}".lstrip() if old and mode == "append" else new.body
        changes = {name: value for name, value in new.fields.items() if old and old.fields.get(name) != value}
        page = edited((old or new)._replace(path=path), text, changes | clean_value(fields))
        if is_proposal:
            return Written(_propose(wiki, path, page, author), existed=True)
        page = guarding.signed(project, page, old, author)
        verb = "Append to" if mode == "append" else "Replace"
        store(wiki, [page], author, f"{verb if old else 'Write'} {path}")
        if mode != "append":
            teammates.label(project, {path: ""})
    return Written(page, old is not None)


def store(wiki: Repository, pages: list[Page], author: Author, message: str, removed: tuple[str, ...] = ()) -> None:
    """Write and commit pages. This is the one place where a page is written."""
    texts = {page.path: clean(page.text).encode() for page in pages}
    if any(len(text) > paths.PAGE_BYTES for text in texts.values()):
        raise UsageError("a page is at most 1 MiB.\nStart another one.")
    before = (load(wiki.folder, page.path) for page in pages if guarding.waits(page))
    newly_waiting = any(old is None or not guarding.waits(old) for old in before)
    with wiki.change(author.name, message, [*texts, *removed]):
        for path, text in texts.items():
            files.replace(f"{wiki.folder}/{paths.check(wiki.folder, path)}", text, durable=len(texts) < 20)
        for path in removed:
            files.remove(f"{wiki.folder}/{path}")
    if newly_waiting:
        notices.post(guarding.news(wiki.folder), last=True)


def _propose(wiki: Repository, path: str, new: Page | None, author: Author) -> Page:
    page = guarding.proposal(path, new, author)
    store(wiki, [page], author, f"Propose to {'change' if new else 'delete'} {path}")
    return page


def delete(project: Project, given: str, author: Author, expected: str = "") -> tuple[str, bool]:
    """Delete a page. Returns its path and whether it is gone; if not, the deletion waits for the user."""
    with repository.opened(project) as wiki:
        path = paths.spelled_as_stored(wiki.folder, paths.check(wiki.folder, given))
        guarding.require_writable(path, author)
        if (old := load(wiki.folder, path)) is None:
            raise NoSuchPage(path)
        if old.problem and not old.text:
            raise AimemError(f"{wiki.folder}/{path} cannot be read ({old.problem}).\nDelete it by hand.")
        _guard(path, old, expected)
        if guarding.needs_proposal(project, old, author):
            _propose(wiki, path, None, author)
            return path, False
        store(wiki, [], author, f"Delete {path}", (path,))
    return path, True


def pin(project: Project, given: str, author: Author, expected: str, *, pinned: bool) -> None:
    """Pin or unpin a page for the user, and change nothing else of it."""
    with repository.opened(project) as wiki:
        old = load(wiki.folder, path := paths.spelled_as_stored(wiki.folder, paths.check(wiki.folder, given)))
        _guard(path, old, expected)
        if old is None:
            raise NoSuchPage(path)
        if old.problem:
            raise AimemError(f"{wiki.folder}/{path} cannot be read ({old.problem}).\nMend it by hand.")
        store(
            wiki, [edited(old, old.body, {"pinned": pinned or None})], author, f"{'Pin' if pinned else 'Unpin'} {path}"
        )


def history(project: Project, given: str) -> list[Change]:
    path = paths.check(paths.folder_of(project), given)
    if paths.folders_of(project):
        with repository.opened(project, writing=False) as wiki:
            if changes := wiki.history(paths.spelled_as_stored(wiki.folder, path)):
                return changes
    raise AimemError(f"there never was a page {path}.\n`aimem audit` lists every change.")


def version(wiki: Repository, given: str, rev: str) -> Page:
    """A page as it was at a revision. For the commit that deleted it, the text just before."""
    if not re.fullmatch(r"\w[\w~^]{0,63}", rev, re.ASCII):
        raise UsageError(f"{rev[:40]!r} is no revision.\nTake one from `aimem read-page --path PATH --history`.")
    path = paths.check(wiki.folder, given)
    for at in (rev, f"{rev}^"):
        if data := wiki.git("cat-file", "blob", f"{at}:{path}", check=False):
            return parse(path, clean(decode(data, f"{path} at {rev}")))
    raise AimemError(f"revision {rev} has no page {path}.\nSee `aimem read-page --path {path} --history`.")


def restore(project: Project, given: str, rev: str, author: Author, expected: str = "") -> Page:
    """Bring back a version of a page, as a new commit."""
    with repository.opened(project) as wiki:
        page = version(wiki, given, rev)
        guarding.require_writable(page.path, author)
        _guard(page.path, old := load(wiki.folder, page.path), expected)
        if guarding.needs_proposal(project, old, author):
            return _propose(wiki, page.path, page, author)
        page = guarding.signed(project, page, old, author) if author.is_agent else page
        store(wiki, [page], author, f"Restore {page.path} from {rev}")
    return page


def _guard(path: str, old: Page | None, expected: str) -> None:
    if expected and expected != (old.version if old else DELETED):
        now = f"is now version {old.version}" if old else "was deleted"
        raise PreconditionFailed(
            f"{path} {now}, so nothing was changed.\nRead it again, and redo the change on that text."
        )
