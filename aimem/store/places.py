"""Where projects are on this machine, by their checkouts' anchors. Kept in `state/places.json`."""

import os
import re
from typing import NamedTuple

from aimem import records
from aimem.events import Json
from aimem.store import checkout as checkouts
from aimem.store import notices
from aimem.store.checkout import Checkout
from aimem.store.registry import Project
from aimem.system import files, folders


class Place(NamedTuple):
    project: str = ""
    alias: str = ""
    fingerprint: str = ""
    remote: str = ""  # Its last alias by a remote, also once that remote has been removed.
    agreed: str = ""  # The alias of a marker that it has gone by.
    declined: str = ""  # That of one which came with the repository, and is not gone by.
    clones: Json = {}  # The fingerprint of each local clone, by its git folder.
    earlier: Json = {}  # For each repository that stood here before, by its fingerprint: `project` and `until`.
    worktrees: tuple[str, ...] = ()  # The linked ones that it has or had, since sessions outlast them.
    guarded: tuple[str, ...] = ()  # Those with [capture] settings of their own, which go when they do.

    @property
    def other_roots(self) -> list[str]:
        return [*(clone.removesuffix("/.git") for clone in self.clones if clone.endswith("/.git")), *self.worktrees]


def _path() -> str:
    return folders.data_path("state", "places.json")


def load() -> dict[str, Place]:
    found = {}
    for anchor, stored in files.read_json(_path()).items():
        if isinstance(stored, dict):
            place = records.from_json(Place, stored) or Place()
            by_kind: Json = {"agreed" if place.alias.startswith("marker:") else "remote": place.alias}
            found[anchor] = place._replace(**by_kind) if place.alias else place
    return found


def save(places: dict[str, Place]) -> None:
    """Store the places. A damaged file is first set aside, where `aimem doctor` finds it."""
    if os.path.exists(_path()) and files.parse_object(files.read_bytes(_path())) is None:
        os.replace(_path(), folders.data_path("state", "places.damaged.json"))
        notices.post(
            f"{_path()} was damaged, so a checkout with no remote or marker has lost its project.\n"
            "`aimem project` lists them. In such a checkout, run `aimem project merge ID` or `aimem project relink ID`."
        )
    files.write_json(_path(), {anchor: place._asdict() for anchor, place in places.items()})


def roots_of(project: Project) -> list[str]:
    """The project's checkouts on this machine. A bare repository's are its clones and worktrees."""
    roots: list[str] = []
    for anchor, place in load().items():
        if place.project in project.ids:
            others = [] if anchor.endswith("/.git") else list(filter(os.path.isdir, place.other_roots))
            roots += others or filter(os.path.isdir, [anchor.removesuffix("/.git")])
    return roots


def every_root_of(project: Project) -> list[str]:
    """Those, with every local clone and linked worktree that it has or had."""
    others = (root for place in load().values() if place.project in project.ids for root in place.other_roots)
    return [*roots_of(project), *others]


def root_of_worktree(folder: str) -> str:
    """The checkout that had a linked worktree at or above this folder. Empty if none is known."""
    for anchor, place in load().items():
        if any(folders.is_within(folder, worktree) for worktree in place.worktrees):
            return next(filter(os.path.isdir, (anchor.removesuffix("/.git"), *place.worktrees)), "")
    return ""


def was_guarded(folder: str) -> bool:
    """Was this folder in a worktree that had its own [capture] settings?"""
    return any(folders.is_within(folder, root) for place in load().values() for root in place.guarded)


def encloses(root: str, folder: str) -> bool:
    """Is the folder part of the project at `root`, outside git? Home and / take in no folder below them."""
    return folder.startswith(root + "/") and not (os.path.realpath(folders.home()) + "/").startswith(root + "/")


def enclosing_folder(folder: str) -> str:
    """The nearest known project at or above a folder that is outside git."""
    return max((root for root in load() if root == folder or encloses(root, folder)), key=len, default=folder)


def last_seen(checkout: Checkout, known: dict[str, Place]) -> tuple[str, Place]:
    """What was noted of this very checkout, and under which anchor. Empty for one that is new.

    It may be from before `git init`, before a move, or before its remote changed from or to a local folder.
    """
    for anchor in (checkout.anchor, checkout.root):
        if anchor in known and _is_still(known[anchor], anchor, checkout):
            return anchor, known[anchor]
    own = checkouts.fingerprint_of(checkout.repository) if checkout.in_git else None
    for anchor, place in known.items():
        has_moved = checkout.fingerprint and place.fingerprint == checkout.fingerprint and _is_gone(anchor, place)
        was_own = anchor == checkout.repository and place.fingerprint == own
        if has_moved or was_own or (own and place.clones.get(checkout.repository) == own):
            return anchor, place
        if isinstance(displaced := place.earlier.get(checkout.fingerprint), dict):
            return "", Place(str(displaced.get("project")), checkout.alias, checkout.fingerprint)
    return "", Place()


def displaced_at(checkout: Checkout, known: dict[str, Place]) -> Json:
    """The other repositories that have stood at its path; see `Place.earlier`."""
    anchor = checkout.anchor if checkout.anchor in known else checkout.root
    place = known.get(anchor, Place())
    if not place.project or _is_still(place, anchor, checkout):
        return place.earlier
    return {**place.earlier, place.fingerprint: {"project": place.project, "until": _born(checkout.fingerprint)}}


def earlier_at(checkout: Checkout) -> list[tuple[float, str]]:
    """The repositories that stood at this path before, oldest first: until when, and each one's project."""
    listed = (one for one in displaced_at(checkout, load()).values() if isinstance(one, dict))
    return sorted((one["until"], str(one.get("project"))) for one in listed if isinstance(one.get("until"), float))


def _is_gone(anchor: str, place: Place) -> bool:
    return not os.path.exists(anchor) or (
        _born(place.fingerprint) > 0 and checkouts.fingerprint_of(anchor) != place.fingerprint
    )


def _is_still(place: Place, anchor: str, checkout: Checkout) -> bool:
    """Is the checkout what was noted at its path? A plain folder has nothing but that path to go by."""
    then, now = _born(place.fingerprint), _born(checkout.fingerprint)
    if place.fingerprint == checkout.fingerprint or not now:
        return True
    first = re.search(r"> (\d+) \S+\t?(clone:)?", files.read_text(f"{checkout.anchor}/logs/HEAD").partition("\n")[0])
    if anchor != checkout.anchor:  # A folder that has become a repository.
        return not (first and first[2]) and place.fingerprint == checkouts.inode(anchor)
    # One that was restored from a copy has a history from before its files were made.
    return bool(first and place.alias == checkout.alias and then - 1 <= int(first[1]) < now - 2)


def _born(fingerprint: str) -> float:
    """When a repository was made, by its fingerprint. 0 where that does not tell."""
    return int(fingerprint[5:]) / 1e9 if fingerprint.startswith("born:") and fingerprint[5:].isdecimal() else 0.0


def as_stored(alias: str) -> str:
    """An alias, sanitized. One that is stored already needs no sanitizer, which would add a fifth to a launch."""
    if not alias or any(alias == place.alias for place in load().values()):
        return alias
    from aimem.sanitizer.gate import clean

    return clean(alias)
