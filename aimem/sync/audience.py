"""Which pages of a merged project a team may read: those of the projects that it was given, and those written since."""

import os
import re
from typing import NamedTuple

from aimem import clock
from aimem.events import digest
from aimem.store import merges
from aimem.store.registry import Project
from aimem.sync import remotes
from aimem.wiki import origins, paths
from aimem.wiki.git import Git
from aimem.wiki.page import Page


class Audience(NamedTuple):
    ids: frozenset[str]  # Those of the project's ids that the user gave to this team.
    takes_new: bool = True  # The pages that are newer than every merge.
    takes_all: bool = False  # For a member's copy on the server, which has nothing of its own.


def of_team(url: str, project: Project) -> Audience:
    """What this team may read. The ledger remembers it, so another machine or a new address does not widen it."""
    known, teams, address = remotes.load(), origins.load(project).teams, remotes.shown(url)
    here = frozenset(id_ for id_ in project.ids if remotes.shown(known.teams.get(id_, "")) == address)
    ids = teams.get(digest(address)) or here or next(reversed(teams.values()), frozenset(project.ids))
    for merge in merges.load(project.ids):
        if merge.is_reunion and not ids.isdisjoint(merge.sides[0] | merge.sides[1]) and project.parted_from & ids:
            ids |= merge.sides[0] | merge.sides[1]
    return Audience(ids, takes_new=address not in map(remotes.shown, known.teams_of(project.ids)[1:]))


def remember(project: Project) -> None:
    for url in remotes.load().teams_of(project.ids):
        origins.note_team(project, remotes.shown(url), of_team(url, project).ids)


class PageAccess:
    """Decides which pages a team may read. Where no merge noted a page's origin, its history and dates do."""

    def __init__(self, project: Project, wiki: Git, audience: Audience) -> None:
        self._audience, self._known = audience, origins.load(project)
        closed = frozenset(project.ids) - audience.ids
        times = (
            merge.time for merge in merges.load(project.ids) if not closed.isdisjoint(merge.sides[0] | merge.sides[1])
        )
        self._merged = max(times, default="")
        self._old: set[str] = set()
        self._earlier_names: dict[str, str] = {}
        if self._merged:
            self._read_history(wiki)

    def is_shared(self, path: str) -> bool:
        return self._known.is_shared(path, self._audience.ids)

    def may_read(self, page: Page, *, team_has_it: bool) -> bool:
        original = paths.original_of(page.path) or page.path
        names = (page.path, original, self._earlier_names.get(original, original))
        if side := next(filter(None, map(self._known.of, names)), None):
            return not side.isdisjoint(self._audience.ids)
        is_old = not self._old.isdisjoint(names) or self._was_learned_from_before(page)
        return team_has_it or (self._audience.takes_new and not is_old)

    def _was_learned_from_before(self, page: Page) -> bool:
        dates = re.findall(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)", page.text) if page.word("generated") else []
        return any(f"{day}T{time}" < self._merged[:19] for day, time in dates)

    def _read_history(self, wiki: Git) -> None:
        log = wiki.git("log", "--reverse", "--format=%x00%at", "--name-status", "--find-renames", "--no-merges")
        for entry in os.fsdecode(log).split("\0")[1:]:
            seconds, *changes = filter(None, entry.split("\n"))
            for _, *names in (change.split("\t") for change in changes):
                if len(names) == 2:
                    self._earlier_names[names[1]] = self._earlier_names.get(names[0], names[0])
                if clock.from_seconds(int(seconds))[:19] < self._merged[:19]:
                    self._old.update(names)
