"""Following a session that moves to another worktree."""

import os
from contextlib import suppress

from aimem import harness_profiles
from aimem.errors import AimemError
from aimem.harness_profiles.base import Source, Unreadable
from aimem.store import scope, worktrees


def worktree_of(source: Source, began: str) -> str:
    """The worktree that a session last worked in. Empty if that is unknown, or no sibling of the one it `began` in."""
    with suppress(Unreadable, AimemError):
        if os.path.isdir(folder := harness_profiles.get(source.harness).whereabouts(source)):
            theirs, ours = scope.checkout_of(folder), scope.checkout_of(began)
            return theirs.root if worktrees.are_siblings(theirs, ours) else ""
    return ""
