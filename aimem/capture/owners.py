"""Whose a native session is, by the folder that it worked in."""

import os
from collections.abc import Iterable
from functools import cache

from aimem.errors import AimemError, Warn
from aimem.harness_profiles.base import Source
from aimem.sanitizer.gate import clean
from aimem.store import checkout, places, project_lookup, registry, remote_names, scope, worktrees
from aimem.store.checkout import Checkout
from aimem.store.registry import Project
from aimem.store.scope import Scope
from aimem.system.folders import is_within
from aimem.system.settings_files import SettingsError, switch, user_file

Owner = Project | Checkout  # A checkout, while it has no project.


class Owners:
    """Judges described sessions, each folder once. With a scope, the sessions of other projects have no owner."""

    def __init__(self, here: Scope | None, warn: Warn) -> None:
        self._here, self._warn = here, warn
        self._checkout_at, self._owner_of = cache(self._inspect), cache(self._decide)
        self._home_of, self._earlier_at = cache(self._find_home), cache(places.earlier_at)
        self._is_withheld = cache(lambda cwd: not os.path.isdir(cwd) and places.was_guarded(cwd))
        self._known = [here.checkout] if here else []

    def learn_remotes(self, sources: Iterable[Source]) -> None:
        """Note this checkout and those of these sessions, to which a removed worktree's may be traced."""
        if self._here is None:
            folders = filter(os.path.isdir, {checkout.current_folder(), *(one.cwd for one in sources)})
            self._known += filter(None, map(self._checkout_at, sorted(folders)))

    def settled(self, source: Source) -> Source:
        """The source, with `came_from` naming the checkout that stands for its folder if that is gone, else nothing."""
        home = self._home_of(source.cwd, source.came_from, source.remote)
        return source if home == source.came_from else source._replace(came_from=home)

    def of(self, source: Source) -> Owner | None:
        """The owner of a `settled` source."""
        if self._is_withheld(source.cwd) or (theirs := self._checkout_at(source.came_from or source.cwd)) is None:
            return None
        former = next((id_ for until, id_ in self._earlier_at(theirs) if source.updated < until), "")
        return self._owner_of(theirs, former)

    def may_capture(self, source: Source) -> bool:
        return not self._is_withheld(source.cwd) and self._checkout_at(source.came_from or source.cwd) is not None

    def _find_home(self, cwd: str, came_from: str, remote: str) -> str:
        """The checkout that a folder was a worktree of: by the session's word, git's or aimem's note, or the remote."""
        if not cwd.startswith("/") or os.path.isdir(checkout.existing_spelling(cwd)):
            return ""
        if os.path.isabs(came_from) and os.path.isdir(came_from):
            return came_from
        listing = (one.root for one in self._known for root in worktrees.linked(one) if is_within(cwd, root))
        if root := next(listing, "") or places.root_of_worktree(cwd):
            return root
        if not remote or (theirs := self._checkout_at(cwd)) is None or theirs.alias:
            return ""
        alias = f"remote:{remote_names.name_of(remote)}"
        noted = (
            anchor.removesuffix("/.git") for anchor, place in places.load().items() if place.remote == clean(alias)
        )
        return next(
            (one.root for one in self._known if one.remote_alias == alias), next(filter(os.path.isdir, noted), "")
        )

    def _inspect(self, cwd: str) -> Checkout | None:
        if not cwd.startswith("/"):
            return None
        try:
            theirs = scope.checkout_of(checkout.existing_spelling(cwd))
            if _has_opted_out(theirs):
                raise AimemError(f"{theirs.root} has opted out, with [capture] enabled = false.")
        except AimemError as error:
            if self._here is None or checkout.same_path(cwd, self._here.checkout.root):
                self._warn(str(error))
            return None
        return theirs

    def _decide(self, theirs: Checkout, former: str) -> Owner | None:
        """`former` is the project that had the path when the session ran."""
        here = self._here
        if former:
            project = registry.by_id(former)
            return project if here is None or here.project == project else None
        if here is None:
            return project_lookup.find(theirs) or theirs
        ours = here.checkout
        same = theirs.alias == ours.alias and (bool(ours.alias) or checkout.same_path(theirs.anchor, ours.anchor))
        # Outside git there is only the path to go by, and home holds everything.
        below = not (ours.in_git or theirs.in_git or theirs.alias) and places.encloses(ours.root, theirs.root)
        if same or below or (here.project is not None and project_lookup.was_at(here.project, theirs)):
            return here.project or ours
        return None


def _has_opted_out(theirs: Checkout) -> bool:
    """Has the checkout turned capture off? If the user's own settings cannot be read, it has not."""
    try:
        return not switch(theirs.markers, "capture", "enabled", default=True)
    except SettingsError as error:
        if error.path != user_file():
            raise
        return False
