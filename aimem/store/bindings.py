"""A workstream on this machine: its worktree, and where its native sessions are. Kept in `state/workstreams/`."""

import os
from typing import NamedTuple

from aimem.events import SessionKey
from aimem.store import worktrees
from aimem.system import files, folders, locks

PENDING = "pending"


class Binding(NamedTuple):
    harness: str
    session: str
    path: str = ""  # Where the session was last seen: a hint, since stores move their files.

    @property
    def key(self) -> SessionKey:
        return SessionKey(self.harness, self.session)


class Local(NamedTuple):
    worktree: str
    bindings: tuple[Binding, ...]  # In order of last use, so each harness's last is its current session.
    mark: str = ""  # The worktree's; see `worktrees.mark_of`. It is `PENDING` while a harness has yet to make that.
    moved_to: str = ""  # Another worktree, that its last session went on in.

    def current(self, harness: str) -> Binding | None:
        return next((binding for binding in reversed(self.bindings) if binding.harness == harness), None)


def path_of(workstream_id: str) -> str:
    return folders.data_path("state", "workstreams", f"{workstream_id}.json")


def load(workstream_id: str) -> Local:
    stored = files.read_json(path_of(workstream_id))
    listed = stored.get("bindings")
    bindings = tuple(
        Binding(str(item.get("harness")), str(item.get("session")), str(item.get("path", "")))
        for item in (listed if isinstance(listed, list) else [])
        if isinstance(item, dict) and not str(item.get("session")).startswith("-")  # An id goes on a command line.
    )
    worktree, mark, moved_to = (str(stored.get(name, "")) for name in ("worktree", "mark", "moved_to"))
    return Local(worktree, bindings, mark, moved_to)


def set_worktree(workstream_id: str, worktree: str) -> None:
    """Give the workstream its home. That may be a worktree that is yet to be made, and "" if its path is unknown."""
    mark = worktrees.mark_of(worktree) if os.path.isdir(worktree) else PENDING
    if ((local := load(workstream_id)).worktree, local.mark) != (worktree, mark):
        with locks.held(f"{workstream_id}.bindings"):
            _save(workstream_id, load(workstream_id)._replace(worktree=worktree, mark=mark, moved_to=""))


def follow(workstream_id: str, worktree: str) -> None:
    """Note the worktree that the workstream's session is working in."""
    if (local := load(workstream_id)).mark == PENDING:
        set_worktree(workstream_id, worktree)
    elif local.moved_to != (moved_to := "" if worktree == local.worktree else worktree):
        with locks.held(f"{workstream_id}.bindings"):
            _save(workstream_id, load(workstream_id)._replace(moved_to=moved_to))


def make_current(workstream_id: str, binding: Binding) -> None:
    with locks.held(f"{workstream_id}.bindings"):
        local = load(workstream_id)
        known = next((other for other in local.bindings if other.key == binding.key), binding)
        others = tuple(other for other in local.bindings if other.key != binding.key)
        changed = local._replace(bindings=(*others, binding._replace(path=binding.path or known.path)))
        if changed != local:
            _save(workstream_id, changed)


def _save(workstream_id: str, local: Local) -> None:
    stored = {**local._asdict(), "bindings": [binding._asdict() for binding in local.bindings]}
    files.write_json(path_of(workstream_id), stored)
