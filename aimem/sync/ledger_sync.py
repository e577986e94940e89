"""Syncing one id's ledger with its ref. Only one machine appends to a segment, so of two copies the longer is right."""

import os
import re
import shutil
from collections.abc import Callable

from aimem.events import Json
from aimem.store import durability, ledger, segments, tombstones
from aimem.sync import objects
from aimem.sync.forget_ledger import without_forgotten
from aimem.sync.transport import Remote, clear_git_locks
from aimem.system import files, folders, locks
from aimem.wiki import damage
from aimem.wiki.git import Git, prepare_git_folder

_SEGMENT = r"\w[\w-]{0,80}\.([a-z]+)\.jsonl"
_CLOSE_AT_BYTES = 2 << 20  # Git stores a changed file whole, so the one that still grows is kept small.


def drop_damaged(lock: int) -> bool:
    """Delete damaged caches, which the next sync fetches again. Returns True if there were any."""
    caches = (folders.data_path("index", "sync", name) for name in folders.names(folders.data_path("index", "sync")))
    damaged = [cache for cache in caches if damage.fails_check(Git(cache, lock))]
    for cache in damaged:
        shutil.rmtree(cache)
    return bool(damaged)


class Ledger:
    """Syncs one id's segments. Its git objects are a cache in `index/`."""

    def __init__(self, project_id: str, remote: Remote, tip: str, lock: int) -> None:
        self.id, self._remote, self._tip = project_id, remote, tip
        self._folder = segments.project_folder(project_id)
        self._cache = Git(folders.data_path("index", "sync", project_id), lock)
        self._state: Json = files.read_json(f"{self._cache.folder}/state.json")
        self._last_sent = {name: stamp for name, (stamp, _) in self._state.get("files", {}).items()}
        self._theirs: dict[str, str] | None = None

    def is_level(self, forgotten: int) -> bool:
        """Has neither side changed since the last sync?"""
        is_as_noted = (self._state.get("tip"), self._state.get("forgotten")) == (self._tip, forgotten)
        return is_as_noted and self._last_sent == self._stamps()

    def take(self, project_ids: tuple[str, ...], wanted: Callable[[str], bool]) -> int:
        """Take in the remote's segments of the `wanted` streams. Returns how many had news."""
        theirs, ours = self._their_files(), self._our_files()
        streams = {name: found[1] for name in theirs if (found := re.fullmatch(_SEGMENT, name)) and wanted(found[1])}
        differing = [name for name in streams if theirs[name] != ours.get(name)]
        return sum(self._take(project_ids, name, streams[name], self._cache.blob(theirs[name])) for name in differing)

    def send(self, forgotten: int) -> bool:
        """Push our segments if they differ. After a forget the commit has no parent, so no history keeps what went."""
        ledger.close_segment(self.id, "events", _CLOSE_AT_BYTES)
        ours = self._our_files()
        theirs = self._their_files()
        tip = self._tip
        message = f"Ledger, with {forgotten} bytes of tombstones"
        forgets = bool(tip) and self._cache.git("log", "-1", "--format=%s", tip).decode().strip() != message
        if sent := (ours != theirs or forgets):
            parents = [tip] if tip and not forgets else []
            (tip,) = objects.write(self._cache, [objects.fresh(message, parents, {**dict.fromkeys(theirs), **ours})])
            self._remote.push(
                f"{self._cache.folder}/.git/objects", f"refs/heads/ledger/{self.id}", tip, self._tip, forgets=forgets
            )
        if tip:
            self._cache.git("update-ref", "refs/heads/main", tip)
            self._cache.git(
                "gc", "--quiet", "--prune=now" if forgotten != self._state.get("forgotten", 0) else "--auto"
            )
        files.write_json(f"{self._cache.folder}/state.json", {**self._state, "tip": tip, "forgotten": forgotten})
        return sent

    def _stamps(self) -> dict[str, str]:
        names = [name for name in folders.names(self._folder) if re.fullmatch(_SEGMENT, name)]
        statuses = {name: os.stat(f"{self._folder}/{name}") for name in names}
        return {name: f"{status.st_ino} {status.st_size} {status.st_mtime_ns}" for name, status in statuses.items()}

    def _their_files(self) -> dict[str, str]:
        if self._theirs is None:
            prepare_git_folder(f"{self._cache.folder}/.git")
            clear_git_locks(f"{self._cache.folder}/.git")
            if self._tip and self._tip != (have := self._cache.head()):
                self._remote.fetch(f"{self._cache.folder}/.git/objects", [self._tip], [have])
            self._theirs = self._cache.tree(self._tip) if self._tip else {}
            # A prune may have taken any object that the last commit does not hold.
            known = self._state.get("files", {})
            self._state["files"] = {name: pair for name, pair in known.items() if pair[1] == self._theirs.get(name)}
        return self._theirs

    def _our_files(self) -> dict[str, str]:
        stamps, known = self._stamps(), self._state["files"]
        if changed := [name for name, stamp in stamps.items() if name not in known or known[name][0] != stamp]:
            ids = self._cache.git("hash-object", "-w", "--no-filters", *(f"{self._folder}/{name}" for name in changed))
            known |= {
                name: [stamps[name], f"100644 {id_}"] for name, id_ in zip(changed, ids.decode().split(), strict=True)
            }
        self._state["files"] = {name: known[name] for name in stamps}
        return {name: known[name][1] for name in stamps}

    def _take(self, project_ids: tuple[str, ...], name: str, stream: str, theirs: bytes) -> bool:
        path = f"{self._folder}/{name}"
        with locks.held(f"{self.id}.{stream}"):
            stored = ours = b""
            if os.path.exists(path):
                with open(path, "rb") as file:
                    stored = ours = file.read()
            if stream in ("events", "workstreams") and tombstones.mark(project_ids):
                forgotten = tombstones.load(project_ids).in_ledger(self.id)
                ours = ours and without_forgotten(ours, forgotten)
                theirs = without_forgotten(theirs, forgotten)
            if ours.startswith(theirs):
                theirs = ours
            elif not theirs.startswith(ours):  # A cloned disk went on with the same segment. Ids remove the repeats.
                files.replace(f"{self._folder}/{ledger.new_name(stream)}", ours)
            if stored and theirs.startswith(stored):  # In place, so that the index reads only what is new.
                with open(path, "ab") as file:
                    file.write(theirs[len(stored) :])
                    file.flush()
                    durability.flush(file.fileno())
            else:
                files.replace(path, theirs)
        return theirs != stored
