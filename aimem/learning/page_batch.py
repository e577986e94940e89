"""The pages that one pass of learning wants to change. They are stored together, as one commit."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from aimem import clock
from aimem.errors import AimemError
from aimem.events import Json
from aimem.sanitizer.gate import clean, clean_value
from aimem.store import tombstones
from aimem.store.registry import Project
from aimem.wiki import editing, paths, reading, repository, teammates
from aimem.wiki.author import Author, is_agents
from aimem.wiki.committing import BY_HAND, Repository
from aimem.wiki.page import LEARNING, Page, edited, fingerprint_of, is_generated

CONSOLIDATOR = Author("the consolidator", is_agent=False)
_ASKS = ("Keep", "Remember", "Restore")


class PageBatch:
    def __init__(self, project: Project, wiki: Repository) -> None:
        self.project, self.wiki = project, wiki
        self.changed: dict[str, Page] = {}
        self.removed: list[str] = []
        self._read: dict[str, Page | None] = {}
        self._dates: dict[str, str] = {}
        self._folders: dict[str, list[str]] = {}
        self._forgotten = tombstones.load(project.ids).ids
        self._labels = teammates.of_project(project.ids)
        self._last_changes: dict[str, tuple[str, str]] | None = None

    def get(self, path: str) -> Page | None:
        if path not in self._read:
            self._read[path] = reading.load(self.wiki.folder, path, self._labels)
        return None if path in self.removed else self.changed.get(path) or self._read[path]

    def paths_in(self, folder: str) -> list[str]:
        if folder not in self._folders:
            self._folders[folder] = sorted(path for path, _ in paths.walk(self.wiki.folder, f"{folder}/"))
        new = (path for path in self.changed if path.startswith(f"{folder}/"))
        return [path for path in dict.fromkeys([*self._folders[folder], *new]) if path not in self.removed]

    def pages_in(self, folder: str) -> list[Page]:
        return [page for page in map(self.get, self.paths_in(folder)) if page]

    def last_change(self, path: str) -> tuple[str, str]:
        """When a page last changed, and by whom. Empty for a page that never was."""
        if self._last_changes is None:
            self._last_changes = {path: (c.time, c.author) for c in reversed(self.wiki.history()) for path in c.paths}
        return self._last_changes.get(path, ("", ""))

    @cached_property
    def kept_by_name(self) -> set[str]:
        """The pages that the history shows someone to have asked for, whatever their `origin` says since."""
        asked = (change.message.partition(" ") for change in self.wiki.history() if not is_agents(change.author))
        return {path.partition(".md from ")[0].removesuffix(".md") + ".md" for verb, _, path in asked if verb in _ASKS}

    def was_edited_by_hand(self, path: str) -> bool:
        return BY_HAND in self.last_change(path)[1]

    def generate(self, path: str, fields: Json, body: str, when: str, *, insist: bool = False) -> None:
        """Write a page of aimem's own, unless someone has edited it, deleted it since `when`, or forgotten it."""
        old = self.get(path)
        if (old and not is_generated(old)) or paths.page_ids(self.project, path) & self._forgotten:
            return
        if old is None and not insist and when[:19] <= self.last_change(path)[0][:19]:
            return
        page = edited(
            Page(path, "", {}, ""), clean(body), {name: value for name, value in clean_value(fields).items() if value}
        )
        page = edited(page, page.body, {"generated": fingerprint_of(page)})
        if old is None or old.text != page.text:
            self.changed[path], self._dates[path] = page, when

    def learn(self, path: str, fields: Json, body: str, when: str) -> None:
        """`generate` a page from sessions."""
        self.generate(path, {**fields, "learning": str(LEARNING)}, body, when)

    def amend(self, page: Page, fields: Json, body: str | None = None) -> None:
        """Change some keys of any page. One that was ours stays ours."""
        if page.problem and not page.text:
            raise AimemError(f"{page.path} cannot be read ({page.problem}), so it was left alone.\nMend it by hand.")
        new = edited(page, page.body if body is None else body, fields)
        self.changed[page.path] = (
            edited(new, new.body, {"generated": fingerprint_of(new)}) if is_generated(page) and body is None else new
        )

    def decide(self, rule: Page, status: str) -> None:
        """Record the user's verdict on a teammate's rule."""
        teammates.decide(self.project, rule, status)
        self._labels = teammates.of_project(self.project.ids)
        self._read = {}

    def remove(self, path: str) -> None:
        """Delete a page. One that is new in this pass is committed first, so that history has it."""
        if path in self.changed:
            self.commit("Learn from sessions")
        self.removed.append(path)

    def before(self) -> dict[str, Page | None]:
        """The pages that it is about to change, as they still are."""
        return {path: reading.load(self.wiki.folder, path) for path in (*self.changed, *self.removed)}

    def commit(self, message: str, author: Author = CONSOLIDATOR) -> list[str]:
        touched = [*self.changed, *self.removed]
        if touched:
            editing.store(self.wiki, list(self.changed.values()), author, message, tuple(self.removed))
        for path, when in self._dates.items():  # A page is as old as what it tells of, not as its import.
            with suppress(OSError):
                os.utime(
                    f"{self.wiki.folder}/{path}", (time.time(), min(time.time(), clock.moment(when) or time.time()))
                )
        self.changed, self.removed, self._read, self._dates, self._folders = {}, [], {}, {}, {}
        return touched


@contextmanager
def batch_for(project: Project) -> Iterator[PageBatch]:
    """Lock the project's wiki, and yield a batch on it. The caller commits."""
    with repository.opened(project) as wiki:
        yield PageBatch(project, wiki)
