"""Recognising the same work on another machine, where its path is different."""

import os

from aimem.store import bindings, ledger, places, project_lookup, registry, segments, workstreams
from aimem.store.checkout import Checkout
from aimem.store.registry import Project
from aimem.system.git import first_commits


def _first_commit(root: str) -> str:
    return min(first_commits(root), default="")


def _noted(project: Project, kind: str) -> set[str]:
    return {
        str(record.get("id")) for record in segments.read_records(project.ids, "sync") if record.get("type") == kind
    }


def announce(project: Project) -> None:
    """Note this machine's main line of work, and for a project with no remote or marker its first commit."""
    defaults = [w for w in workstreams.all_workstreams(project) if w.name == workstreams.DEFAULT and not w.closed]
    roots = {w.id: root for w in defaults if os.path.isdir(root := bindings.load(w.id).worktree)}
    mains = [id_ for id_, root in roots.items() if not os.path.isfile(f"{root}/.git")]  # Not a linked worktree.
    if mains and _noted(project, "main").isdisjoint(mains):
        ledger.note(project.id, "sync", {"type": "main", "id": mains[0]})
    if not project.aliases and not _noted(project, "first_commit"):
        for first in filter(None, map(_first_commit, places.roots_of(project)[:1])):
            ledger.note(project.id, "sync", {"type": "first_commit", "id": first})


def join_workstreams(project: Project) -> None:
    """Two machines that each began a `default` have one line of work, so each takes in the other's sessions."""
    mains = [w for w in workstreams.all_workstreams(project) if w.id in _noted(project, "main") and not w.closed]
    mains = [w for w in mains if w.name == workstreams.DEFAULT]
    for own in [w for w in mains if bindings.load(w.id).worktree][:1]:
        for key, since in {
            key: since for other in mains for key, since in other.links.items() if key not in other.left
        }.items():
            if key not in own.links:
                workstreams.link(project.id, own.id, key, since)


def recognise(here: Checkout) -> Project | None:
    """Link a checkout that has no remote or marker to the one project from elsewhere that has its first commit."""
    own = project_lookup.find(here)
    away = [p for p in registry.all_projects() if p != own and not places.roots_of(p) and _noted(p, "first_commit")]
    first = _first_commit(here.root) if away and here.in_git and not here.alias else ""
    if len(found := [project for project in away if first in _noted(project, "first_commit")]) != 1:
        return None
    if own:
        registry.merge(own, found[0], "sync")
    else:
        project_lookup.relink(here, found[0], "sync")
    return project_lookup.find(here)
