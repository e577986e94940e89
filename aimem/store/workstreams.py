"""Workstreams and the sessions linked to them, as the ledger tells it."""

import os
from typing import NamedTuple

from aimem import records
from aimem.errors import AimemError, UsageError
from aimem.events import SessionKey
from aimem.sanitizer.gate import clean
from aimem.store import bindings, ledger, segments
from aimem.store.checkout import same_path
from aimem.store.registry import Project
from aimem.system import locks

DEFAULT = "default"


class Workstream(NamedTuple):
    id: str
    name: str
    closed: bool
    updated: str
    harness: str  # The last one linked, on any machine.
    # Each session, and the time before which it is told nothing: empty unless the user cleared the slate.
    links: dict[SessionKey, str]


class Link(NamedTuple):
    """The record that a session is part of a workstream."""

    workstream: str
    harness: str
    session: str
    since: str = ""  # See `Workstream.links`.
    time: str = ""
    type: str = "link"


def all_workstreams(project: Project) -> list[Workstream]:
    """A project's workstreams, the most recently changed first, without those that went with a split."""
    found, owners = _fold(project)
    own = [one for one in found.values() if one.id not in owners or owners[one.id] in project.ids]
    return sorted(own, key=lambda workstream: workstream.updated, reverse=True)


def _fold(project: Project) -> tuple[dict[str, Workstream], dict[str, str]]:
    found: dict[str, Workstream] = {}
    owners = {}
    for record in segments.read_records(project.ids, "workstreams"):
        match record:
            case {"type": "workstream", "id": str(id_), "name": str(name), "time": str(time)} if id_.isalnum():
                known = found.get(id_) or Workstream(id_, name, False, time, "", {})
                found[id_] = known._replace(name=name, closed=bool(record.get("closed")), updated=time)
            case {"type": "owner", "id": str(id_), "project": str(owner)}:
                owners[id_] = owner
            case _ if (link := records.from_json(Link, record)) and link.workstream.isalnum():
                # Another machine's clock may put a link before its workstream.
                known = found.get(link.workstream) or Workstream(link.workstream, link.workstream, False, "", "", {})
                known.links.setdefault(SessionKey(link.harness, link.session), link.since)
                found[link.workstream] = known._replace(updated=link.time, harness=link.harness)
    return found, owners


def by_id(project: Project, workstream_id: str) -> Workstream | None:
    return _fold(project)[0].get(workstream_id)


def find(project: Project, worktree: str, name: str, *, closed: bool = False) -> Workstream | None:
    """Find a workstream by name or id: this worktree's own first, then one that has no worktree here.

    Another worktree's `default` is never taken.
    """
    listed = [w for w in all_workstreams(project) if closed or not w.closed]
    named = [(w, bindings.load(w.id).worktree) for w in listed if name in (w.name, w.id)]
    own = [w for w, place in named if place and same_path(place, worktree)]
    homeless = [w for w, place in named if not os.path.isdir(place)]
    elsewhere = [w for w, _ in named if name != DEFAULT]
    return next(iter(sorted(own + homeless + elsewhere, key=lambda workstream: workstream.closed)), None)


def require(project: Project, worktree: str, name: str) -> Workstream:
    if workstream := find(project, worktree, name, closed=True):
        return workstream
    raise AimemError(
        f"project {project.name!r} has no workstream {name!r}.\n"
        "`aimem workstreams` lists them, and `aimem run --new NAME` starts one."
    )


def ensure_default(project: Project, worktree: str) -> Workstream:
    if workstream := find(project, worktree, DEFAULT):
        return workstream
    with locks.held("projects"):  # Two first launches must meet at one lease.
        return find(project, worktree, DEFAULT) or _create(project, worktree, DEFAULT)


def create(project: Project, worktree: str, name: str) -> Workstream:
    with locks.held("projects"):
        _check_name(project, worktree, name)
        return _create(project, worktree, name)


def rename(project: Project, workstream: Workstream, name: str) -> None:
    with locks.held("projects"):
        _check_name(project, bindings.load(workstream.id).worktree, name)
        _describe(project, workstream._replace(name=name))


def set_closed(project: Project, workstream: Workstream, *, closed: bool) -> None:
    _describe(project, workstream._replace(closed=closed))


def link(project_id: str, workstream_id: str, key: SessionKey, since: str = "") -> None:
    ledger.note(project_id, "workstreams", Link(workstream_id, *key, since))


def check_name(name: str) -> None:
    if not 0 < len(name) <= 128 or not name.isprintable() or set(name) & set("/\\") or name != clean(name).strip():
        raise UsageError(
            "that cannot be a name.\n"
            "Use 1 to 128 characters, with no slash, control character, secret or space at either end."
        )


def _check_name(project: Project, worktree: str, name: str) -> None:
    check_name(name)
    if find(project, worktree, name):
        raise AimemError(f"workstream {name!r} exists already.\nContinue it with `aimem run --workstream {name}`.")


def _create(project: Project, worktree: str, name: str) -> Workstream:
    workstream = Workstream(os.urandom(10).hex(), name, False, "", "", {})
    bindings.set_worktree(workstream.id, worktree)
    _describe(project, workstream)
    return workstream


def _describe(project: Project, workstream: Workstream) -> None:
    record = {"type": "workstream", "id": workstream.id, "name": workstream.name, "closed": workstream.closed}
    ledger.note(project.id, "workstreams", record)
