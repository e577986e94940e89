"""A workstream on this machine: its worktree, and where its native sessions are. Kept in `state/workstreams/`."""

from typing import NamedTuple

from aimem.events import SessionKey
from aimem.system import files, folders, locks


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
    return Local(str(stored.get("worktree", "")), bindings)


def set_worktree(workstream_id: str, worktree: str) -> None:
    with locks.held(f"{workstream_id}.bindings"):
        _save(workstream_id, load(workstream_id)._replace(worktree=worktree))


def make_current(workstream_id: str, binding: Binding) -> None:
    with locks.held(f"{workstream_id}.bindings"):
        local = load(workstream_id)
        known = next((other for other in local.bindings if other.key == binding.key), binding)
        others = tuple(other for other in local.bindings if other.key != binding.key)
        changed = local._replace(bindings=(*others, binding._replace(path=binding.path or known.path)))
        if changed != local:
            _save(workstream_id, changed)


def _save(workstream_id: str, local: Local) -> None:
    stored = {"worktree": local.worktree, "bindings": [binding._asdict() for binding in local.bindings]}
    files.write_json(path_of(workstream_id), stored)
