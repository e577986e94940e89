"""Which project and workstream a command is about."""

import os
from typing import NamedTuple

from aimem.errors import AimemError
from aimem.events import SessionKey
from aimem.store import bindings, checkout, places, project_lookup, registry, trust, workstreams
from aimem.store.bindings import Binding
from aimem.store.checkout import Checkout
from aimem.store.registry import Project
from aimem.store.workstreams import Workstream
from aimem.system import jail, locks


class Scope(NamedTuple):
    checkout: Checkout
    project: Project | None  # None until something is stored.
    workstream: Workstream | None

    @property
    def name(self) -> str:
        return self.project.name if self.project else self.checkout.name

    def ensure_project(self) -> Project:
        return self.project or project_lookup.ensure(self.checkout)


def checkout_of(folder: str) -> Checkout:
    found = trust.apply_to(checkout.inspect(folder))
    if found.in_git or found.alias or jail.is_inside():  # There it may be part of a repository that is hidden.
        return found
    enclosing = places.enclosing_folder(found.root)
    return found if enclosing == found.root else checkout.inspect(enclosing)


def current(workstream_name: str | None = None) -> Scope:
    """The scope of this command: its run's, wherever the agent has gone since, or else the current folder's."""
    pinned = os.environ.get("AIMEM_WORKSTREAM_ID", "")
    project = registry.by_id(os.environ["AIMEM_PROJECT_ID"]) if os.environ.get("AIMEM_PROJECT_ID") else None
    if project and not pinned:
        return of_project(project, workstream_name)
    workstream = workstreams.by_id(project, pinned) if project else None
    local = bindings.load(pinned) if workstream else None
    homes = filter(os.path.isdir, (local.moved_to, local.worktree) if local else ())
    here = checkout_of(next(homes, None) or checkout.current_folder())
    if workstream is None:
        project = project_lookup.find(here)
        workstream = project and workstreams.find(project, here.root, workstreams.DEFAULT)
    if workstream_name:
        unknown = Project((), here.name, here.workspace, frozenset())
        workstream = workstreams.require(project or unknown, here.root, workstream_name)
    return Scope(here, project, workstream or None)


def of_project(project: Project, workstream_name: str | None = None) -> Scope:
    """The scope of a project, for a caller in no folder. One that came by sync may have no checkout here."""
    root = next(iter(places.roots_of(project)), "")
    here = checkout_of(root) if root else Checkout("", "", "", "", project.name, project.workspace, (), False)
    if workstream_name:
        return Scope(here, project, workstreams.require(project, here.root, workstream_name))
    return Scope(here, project, workstreams.find(project, here.root, workstreams.DEFAULT))


def resumed_in(workstream: Workstream, harness: str) -> Binding | None:
    """The session that a harness goes on with in a workstream. Not one that another workstream has picked up."""
    binding = bindings.load(workstream.id).current(harness)
    return None if binding and binding.key in workstream.left else binding


def line_ending_in(project: Project, key: SessionKey) -> Workstream | None:
    """The session's workstream, unless that has gone on in a newer session of its harness, or with a clean slate."""
    if (line := workstreams.holding(workstreams.all_workstreams(project), key)) is None:
        return None
    links = list(line.links)
    later, binding = links[links.index(key) + 1 :], resumed_in(line, key.harness)
    is_current = binding.key == key if binding else all(other.harness != key.harness for other in later)
    return line if is_current and not any(line.links[other] for other in later) else None


def required(project: Project | None) -> Project:
    if project is None:
        raise AimemError(
            "this folder has no project yet.\n`aimem run HARNESS`, `aimem import` or `aimem write-page` creates it."
        )
    return project


def bind(project: Project, workstream_id: str, binding: Binding, since: str = "") -> None:
    """Durably make a session its harness's current one in the workstream.

    The link goes first: after a kill between the two writes, the session is still imported and told to others.
    """
    with locks.held(f"{workstream_id}.links"):
        workstream = workstreams.by_id(project, workstream_id)
        if not (
            workstream and workstreams.holding([workstream], binding.key) and workstream.harness == binding.harness
        ):
            workstreams.link(project.id, workstream_id, binding.key, since)
        bindings.make_current(workstream_id, binding)
