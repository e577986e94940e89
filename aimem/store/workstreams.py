"""Workstreams and the sessions linked to them, as the ledger tells it."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from aimem import records
from aimem.errors import AimemError, UsageError
from aimem.events import SessionKey
from aimem.store import bindings, ledger, segments, worktrees
from aimem.store.checkout import same_path
from aimem.store.registry import Project
from aimem.system import locks

DEFAULT = "default"
_ELSEWHERE = 3


class Workstream(NamedTuple):
    id: str
    name: str
    closed: bool
    updated: str
    harness: str  # The last one linked, on any machine.
    # Each session, and the time before which it is told nothing: empty unless the user cleared the slate.
    links: dict[SessionKey, str]
    parent: str = ""  # If it is a side line: the id of the workstream that it came from, and when.
    parted: str = ""
    picked_up: dict[SessionKey, str] = {}  # The sessions that it was made to go on from, and when.
    left: dict[SessionKey, str] = {}  # Its sessions that another workstream has picked up, and when.
    aborted: bool = False  # Its first launch came to nothing.


class Link(NamedTuple):
    """The record that a session is part of a workstream."""

    workstream: str
    harness: str
    session: str
    since: str = ""  # See `Workstream.links`.
    picked_up: bool = False  # It leaves any other workstream.
    time: str = ""
    type: str = "link"


def all_workstreams(project: Project) -> list[Workstream]:
    """A project's workstreams, the most recently changed first, without those that went with a split."""
    found, owners = _fold(project)
    own = [one for one in found.values() if not one.aborted and owners.get(one.id, project.id) in project.ids]
    return sorted(own, key=lambda workstream: workstream.updated, reverse=True)


def _fold(project: Project) -> tuple[dict[str, Workstream], dict[str, str]]:
    found: dict[str, Workstream] = {}
    owners, links = {}, []
    for record in segments.read_records(project.ids, "workstreams"):
        match record:
            case {"type": "workstream", "id": str(id_), "name": str(name), "time": str(time)} if id_.isalnum():
                known = found.get(id_) or Workstream(id_, name, False, time, "", {})
                found[id_] = known._replace(name=name, closed=bool(record.get("closed")), updated=time)
                found[id_] = found[id_]._replace(aborted=bool(record.get("aborted")))
                if isinstance(parent := record.get("parent"), str):
                    found[id_] = found[id_]._replace(parent=parent, parted=time)
            case {"type": "owner", "id": str(id_), "project": str(owner)}:
                owners[id_] = owner
            case _ if (link := records.from_json(Link, record)) and link.workstream.isalnum():
                links.append(link)
                # Another machine's clock may put a link before its workstream.
                known = found.get(link.workstream) or Workstream(link.workstream, link.workstream, False, "", "", {})
                known.links.setdefault(SessionKey(link.harness, link.session), link.since)
                found[link.workstream] = known._replace(updated=link.time, harness=link.harness, aborted=False)
    if any(link.picked_up for link in links):
        _note_moves(found, links)
    return found, owners


def _note_moves(found: dict[str, Workstream], links: Iterable[Link]) -> None:
    """Fill in `picked_up` and `left`. A pick-up whose launch came to nothing moves no session."""
    holders: dict[SessionKey, set[str]] = {}
    for link in [link for link in links if not found[link.workstream].aborted]:
        key, own = SessionKey(link.harness, link.session), found[link.workstream]
        for other in holders.pop(key, ()) if link.picked_up else ():
            found[other] = found[other]._replace(left={**found[other].left, key: link.time})
        holders.setdefault(key, set()).add(own.id)
        picked_up = {**own.picked_up, key: link.time} if link.picked_up else own.picked_up
        found[own.id] = own._replace(picked_up=picked_up, left={k: time for k, time in own.left.items() if k != key})


def holding(listed: Iterable[Workstream], key: SessionKey) -> Workstream | None:
    """The first of these workstreams that a session is part of now."""
    return next((one for one in listed if key in one.links and key not in one.left), None)


def linked(project: Project) -> set[SessionKey]:
    """The sessions that are or were part of any workstream."""
    return {key for workstream in all_workstreams(project) for key in workstream.links}


def relatives(project: Project, workstream: Workstream) -> list[Workstream]:
    """The workstream that it is a side line of, and its own side lines."""
    return [one for one in all_workstreams(project) if one.id == workstream.parent or one.parent == workstream.id]


def by_id(project: Project, workstream_id: str) -> Workstream | None:
    return _fold(project)[0].get(workstream_id)


def find(project: Project, worktree: str, name: str, *, closed: bool = False) -> Workstream | None:
    """Find a workstream by name or id, the one nearest to this worktree. Another's `default` is never taken."""
    listed = [w for w in all_workstreams(project) if (closed or not w.closed) and name in (w.name, w.id)]
    near = [(w.closed, _distance(project, w, worktree), at) for at, w in enumerate(listed)]
    allowed = [one for one in near if name != DEFAULT or one[1] < _ELSEWHERE]
    return listed[min(allowed)[2]] if allowed else None


def _distance(project: Project, workstream: Workstream, worktree: str) -> int:
    """0 for the workstream's home, 1 where its session went, and 2 for what may be its home after a move or a sync."""
    local = bindings.load(workstream.id)
    for distance, path in enumerate((local.worktree, local.moved_to)):
        if path and worktree and same_path(path, worktree):
            return distance
    if os.path.isdir(local.worktree) or not os.path.isdir(worktree or "/"):
        return _ELSEWHERE
    mark = worktrees.mark_of(worktree)
    if not (local.worktree or local.mark):  # Another machine's. Each says which one its main worktree has.
        mains = {one.get("id") for one in segments.read_records(project.ids, "sync") if one.get("type") == "main"}
        fits = not mains or (workstream.id in mains and not mark)
    else:  # One from before marks were kept has none, but git keeps a moved worktree's first name.
        fits = local.mark == mark or (
            not local.mark and worktrees.name_of(worktree) == os.path.basename(local.worktree)
        )
    return 2 if fits else _ELSEWHERE


def require(project: Project, worktree: str, name: str) -> Workstream:
    if workstream := find(project, worktree, name, closed=True):
        return workstream
    from aimem.text import suggestion

    meant = suggestion(name, {workstream.name for workstream in all_workstreams(project)} - {name})
    raise AimemError(
        f"project {project.name!r} has no workstream {name!r}.\n"
        f"{meant}`aimem workstreams` lists them, and `aimem run --new NAME` starts one."
    )


def ensure_default(project: Project, worktree: str) -> Workstream:
    """The worktree's `default`. One whose path is not known yet is "", and always gets a new one."""
    if worktree and (workstream := find(project, worktree, DEFAULT)):
        return workstream
    with locks.held("projects"):  # Two first launches must meet at one lease.
        return (worktree and find(project, worktree, DEFAULT)) or _create(project, worktree, DEFAULT)


def create(project: Project, worktree: str, name: str, parent: str = "") -> Workstream:
    with locks.held("projects"):
        _check_name(project, worktree, name)
        return _create(project, worktree, name, parent)


def free_name(project: Project, wanted: str) -> str:
    """That name, or with the first number after it that no workstream has."""
    taken = {DEFAULT, *(workstream.name for workstream in all_workstreams(project))}
    return next(name for name in (wanted, *(f"{wanted}-{n}" for n in range(2, len(taken) + 2))) if name not in taken)


def abort(project: Project, workstream: Workstream) -> None:
    """Take back a workstream in which nothing happened. A session that is linked to it later brings it back."""
    _describe(project, workstream, aborted=True)


def rename(project: Project, workstream: Workstream, name: str) -> None:
    with locks.held("projects"):
        _check_name(project, bindings.load(workstream.id).worktree, name)
        _describe(project, workstream._replace(name=name))


def set_closed(project: Project, workstream: Workstream, *, closed: bool) -> None:
    _describe(project, workstream._replace(closed=closed))


def link(project_id: str, workstream_id: str, key: SessionKey, since: str = "", *, picked_up: bool = False) -> None:
    ledger.note(project_id, "workstreams", Link(workstream_id, *key, since, picked_up))


def check_name(name: str) -> None:
    from aimem.sanitizer.gate import clean

    if not 0 < len(name) <= 128 or not name.isprintable() or set(name) & set("/\\") or name != clean(name).strip():
        raise UsageError(
            "that cannot be a name.\n"
            "Use 1 to 128 characters, with no slash, control character, secret or space at either end."
        )


def _check_name(project: Project, worktree: str, name: str) -> None:
    check_name(name)
    if find(project, worktree, name):
        raise AimemError(f"workstream {name!r} exists already.\nContinue it with `aimem run --workstream {name}`.")


def _create(project: Project, worktree: str, name: str, parent: str = "") -> Workstream:
    """Its `updated` is empty, by which a launch knows that it made it."""
    workstream = Workstream(os.urandom(10).hex(), name, False, "", "", {}, parent)
    bindings.set_worktree(workstream.id, worktree)
    _describe(project, workstream, **({"parent": parent} if parent else {}))
    return workstream


def _describe(project: Project, workstream: Workstream, **more: object) -> None:
    record = {"type": "workstream", "id": workstream.id, "name": workstream.name, "closed": workstream.closed}
    ledger.note(project.id, "workstreams", record | more)
