"""Which project a checkout belongs to, as it moves, gains a marker or changes its remote."""

import os
from contextlib import suppress

from aimem.errors import AimemError
from aimem.store import checkout as checkouts
from aimem.store import ledger, notices, places, registry, segments, trust, worktrees
from aimem.store.checkout import Checkout
from aimem.store.places import Place
from aimem.store.registry import Project
from aimem.system import jail, locks

_MOST_WORKTREES = 300


def find(checkout: Checkout) -> Project | None:
    """The checkout's project if aimem knows one. Notes a move or a new alias, but starts no empty project."""
    if jail.is_inside():
        return _as_known(checkout)
    _catch_up_with_siblings(checkout)
    return _resolve(checkout, create=False)


def ensure(checkout: Checkout) -> Project:
    if not jail.is_inside():
        _catch_up_with_siblings(checkout)
    elif project := _as_known(checkout):
        return project
    elif not checkout.in_git or checkouts.has_hidden_source(checkout):
        raise AimemError(
            f"inside this jail aimem cannot tell which project {checkout.root} belongs to; nothing was stored.\n"
            "Use `aimem run --jail`, outside the jail. Or start ai-jail at the top of the repository, after "
            "`aimem jail --apply`. A folder outside git, or a clone of a folder, needs one `aimem run` outside first."
        )
    project = _resolve(checkout, create=True)
    assert project is not None
    return project


def _as_known(checkout: Checkout) -> Project | None:
    """The project of a checkout that is seen from a jail. What is hidden there must not pass for a change."""
    known, projects = places.load(), registry.all_projects()
    if checkout.in_git:
        clones = (place for place in known.values() if place.clones.get(checkout.repository) == checkout.fingerprint)
        place = next(clones, None) or known.get(checkout.anchor, Place())
        place = place if checkout.fingerprint in (place.fingerprint, *place.clones.values()) else Place()
    else:
        place = known.get(checkout.anchor, Place())
    named = (project for project in projects if places.as_stored(checkout.alias) in project.aliases)
    return registry.by_id(place.project, projects) or next(named, None)


def relink(checkout: Checkout, project: Project, who: str) -> None:
    """Make this checkout part of that project, whatever its remote or marker says."""
    with locks.held("projects"):
        _remember(_cleaned(checkout), project.id)
    ledger.note(project.id, "project", {"type": "relink", "who": who})


def namesake(checkout: Checkout, own: Project | None, projects: list[Project]) -> Project | None:
    """The other project that a declined marker names."""
    if not checkout.declined:
        return None
    named = [p for p in projects if checkout.declined in p.aliases]
    named = named or [p for p in projects if p != own and (p.workspace, p.name) == (checkout.workspace, checkout.name)]
    return named[0] if len(named) == 1 and named[0] != own else None


def was_at(project: Project, checkout: Checkout) -> bool:
    """Is or was that checkout part of the project? A session keeps the path that it had before a move."""
    if places.as_stored(checkout.alias) in project.aliases:
        return True
    for anchor, place in places.load().items():
        root = anchor.removesuffix("/.git")
        moved_away = not os.path.exists(anchor) and (root == checkout.root or places.encloses(root, checkout.root))
        is_there = (anchor, place.alias, place.fingerprint) == (checkout.anchor, checkout.alias, checkout.fingerprint)
        if place.project in project.ids and (moved_away or is_there):
            return True
    return False


def _cleaned(checkout: Checkout) -> Checkout:
    """The checkout with its aliases sanitized, as they are stored."""
    alias, remote, upstream = map(places.as_stored, (checkout.alias, checkout.remote_alias, checkout.upstream_alias))
    return checkout._replace(alias=alias, remote_alias=remote, upstream_alias=upstream)


def _catch_up_with_siblings(checkout: Checkout) -> None:
    """Split off any other clone that has a new remote, before it gains what this one is about to learn."""
    known, alias = places.load(), places.as_stored(checkout.alias)
    if (own := known.get(checkout.anchor, Place(alias=alias))).alias != alias or alias.startswith("marker:"):
        return
    for anchor, place in known.items():
        is_kin = place.project == own.project or (alias and place.alias == alias)
        for repository in (anchor, *place.clones) if is_kin and not place.alias.startswith("marker:") else ():
            if repository == checkout.repository or not repository.endswith("/.git") or not os.path.isdir(repository):
                continue
            if (source := checkouts.source_of(repository))[1] and (source[0], places.as_stored(source[1])) != (
                anchor,
                place.alias,
            ):
                with suppress(OSError, AimemError):
                    _resolve(trust.apply_to(checkouts.inspect(repository.removesuffix("/.git"))), create=False)


def _resolve(given: Checkout, *, create: bool) -> Project | None:
    checkout, projects = _cleaned(given), registry.all_projects()
    place = places.load().get(checkout.anchor, Place())
    project = registry.by_id(place.project, projects)
    if project and (place.alias, place.fingerprint) == (checkout.alias, checkout.fingerprint):
        if place != _noted(checkout, place, place.project):
            with suppress(OSError, AimemError), locks.held("projects"):  # A sandbox may not let it be written.
                _remember(checkout, place.project)
            project = registry.by_id(place.project)
    elif create or segments.project_ids():
        with locks.held("projects"):
            if project_id := _decide(checkout, create=create):
                _remember(checkout, project_id)
        projects = registry.all_projects()
        project = registry.by_id(project_id, projects)
    if other := namesake(checkout, project, projects):
        notices.mention(
            f"{checkout.marker} came with this repository and names your project {other.name!r} ({other.id}).\n"
            f"They stay apart. To share their memory, run {trust.COMMAND} here."
        )
    return project


def _decide(checkout: Checkout, *, create: bool) -> str:
    """The id of the project that a new or changed checkout belongs to. Empty for none."""
    projects, known = registry.all_projects(), places.load()
    named = next((project for project in projects if checkout.alias in project.aliases), None)
    anchor, place = places.last_seen(checkout, known)
    if here := registry.by_id(place.project, projects):
        is_marked = checkout.alias.startswith("marker:")
        if anchor != checkout.anchor and checkout.alias in here.retired and places.roots_of(here):
            from aimem.store import (
                project_split,
            )  # It had been moved, so another clone's new remote passed for a rename.

            return project_split.after_new_remote(checkout, anchor, here, None) if anchor else here.id
        if here == named or (
            checkout.alias in (place.alias, "") and (is_marked or not _has_new_source(checkout, anchor))
        ):
            return here.id
        if is_marked and not place.alias.startswith("marker:"):
            _take_marker(checkout, here, named)
            return here.id
        if not place.alias.startswith("marker:"):
            from aimem.store import project_split

            return project_split.after_new_remote(checkout, anchor, here, named)
    if named := named or _of_another_clone(checkout, projects):
        return named.id
    _mention_predecessor(checkout, projects, known)
    return registry.create(checkout.name, checkout.workspace, checkout.alias) if create else ""


def _of_another_clone(checkout: Checkout, projects: list[Project]) -> Project | None:
    """The project that its declined marker names, if a checkout of that has the same remote."""
    for project in [project for project in projects if checkout.declined in project.aliases and checkout.alias]:
        with suppress(AimemError):
            if any(
                places.as_stored(checkouts.inspect(root).remote_alias) == checkout.alias
                for root in places.roots_of(project)
            ):
                return project
    return None


def _has_new_source(checkout: Checkout, anchor: str) -> bool:
    """Is it a clone of another local folder than before? A folder that has only moved is the same."""
    return not checkout.alias and checkout.repository != checkout.anchor != anchor and os.path.exists(anchor)


def _take_marker(checkout: Checkout, here: Project, named: Project | None) -> None:
    if named:
        registry.merge(here, named, "a marker")
    registry.add_alias(here, checkout.alias)
    registry.rename(here, checkout.name, checkout.workspace)


def _mention_predecessor(checkout: Checkout, projects: list[Project], known: dict[str, Place]) -> None:
    """Tell the user of a project that had this path or remote, since the checkout starts with nothing."""
    stood_here = {one.get("project") for one in places.displaced_at(checkout, known).values() if isinstance(one, dict)}
    for project in projects:
        if checkout.alias in project.retired or not stood_here.isdisjoint(project.ids):
            had = "remote" if checkout.alias in project.retired else "path"
            notices.mention(
                f"this repository has the {had} that project {project.name!r} once had, and none of its memory.\n"
                f"If it is the same work, run `aimem project relink {project.id}`."
            )


def _noted(checkout: Checkout, place: Place, project_id: str) -> Place:
    """The place, with all that the checkout now shows."""
    is_clone = checkout.in_git and checkout.repository != checkout.anchor
    linked = worktrees.linked(checkout)
    gone = [root for root in place.guarded if not os.path.isdir(root)]
    return place._replace(
        project=project_id,
        alias=checkout.alias,
        fingerprint=checkout.fingerprint,
        remote=checkout.remote_alias or place.remote,
        agreed=checkout.alias if checkout.alias.startswith("marker:") else place.agreed,
        declined=checkout.declined,
        clones=place.clones
        | ({checkout.repository: checkouts.fingerprint_of(checkout.repository)} if is_clone else {}),
        worktrees=tuple(dict.fromkeys([*place.worktrees, *linked]))[-_MOST_WORKTREES:],
        guarded=tuple(sorted([*gone, *filter(worktrees.has_own_capture_settings, linked)])),
    )


def _remember(checkout: Checkout, project_id: str) -> None:
    known = places.load()
    anchor, place = places.last_seen(checkout, known)
    earlier = places.displaced_at(checkout, known)
    if anchor and anchor != checkout.anchor:
        known[anchor] = place._replace(clones={k: v for k, v in place.clones.items() if k != checkout.repository})
        place = place._replace(clones={})
    if checkout.root != checkout.anchor:  # What was noted for the folder, before it was a repository.
        known.pop(checkout.root, None)
    places.save({**known, checkout.anchor: _noted(checkout, place._replace(earlier=earlier), project_id)})
    _admit_other_clones(checkout, project_id)


def _admit_other_clones(checkout: Checkout, project_id: str) -> None:
    """Let the clones with the same remote go by a committed marker that this one goes by."""
    if checkout.alias.startswith("marker:") and checkout.remote_alias and trust.came_with_clone(checkout.marker):
        projects = registry.all_projects()
        project = registry.by_id(project_id, projects)
        if project and not any(checkout.remote_alias in other.aliases for other in projects):
            registry.add_alias(project, checkout.remote_alias)
