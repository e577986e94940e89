"""Committing every change to a wiki, by aimem or by hand."""

import glob
import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from aimem.sanitizer.gate import clean
from aimem.store import notices
from aimem.system import files, folders
from aimem.wiki import check_out, damage, paths
from aimem.wiki.git import Git, GitFailed, text_of

BY_HAND = "hand edit"
_STALE_LOCK_SECONDS = 5


class Repository(Git):
    @contextmanager
    def change(self, author: str, message: str, changed: Sequence[str]) -> Iterator[None]:
        """Commit these paths once the block has written them. After a kill, the next holder of the lock does."""
        os.pwrite(self.lock, json.dumps({"author": author, "message": message, "paths": changed[:50]}).encode(), 0)
        yield
        try:
            self._commit(author, message, changed)
        except GitFailed:
            if not damage.repair(self):
                raise
            self.commit_strays()
        os.ftruncate(self.lock, 0)

    def commit_strays(self) -> None:
        """Commit hand edits, and what a killed writer left."""
        pending = files.parse_object(os.pread(self.lock, 1 << 16, 0)) or {}
        self.clear_git_locks(ours=bool(pending) or os.path.exists(check_out.journal_path(self)))
        check_out.finish(self)
        listed = self.git(
            "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all"
        )
        changed = [os.fsdecode(entry[3:]) for entry in listed.split(b"\0") if entry]
        changed = [path for path in changed if path in pending.get("paths", []) or paths.is_page(path)]
        if changed and folders.ignores_case(f"{self.folder}/.git"):
            changed = self._without_twins(changed)
        if interrupted := [path for path in changed if path in pending.get("paths", [])]:
            self._commit(clean(str(pending.get("author"))), clean(str(pending.get("message"))), interrupted)
        os.ftruncate(self.lock, 0)
        if by_hand := [path for path in changed if path not in interrupted and path == clean(path)]:
            with self.change(BY_HAND, f"Edit {by_hand[0] if len(by_hand) == 1 else f'{len(by_hand)} pages'}", by_hand):
                pass

    def _without_twins(self, changed: list[str]) -> list[str]:
        """Sort out paths that differ only in case, where those are one file.

        A new spelling on the disk is a rename. Of two that came by sync only one is here, and git keeps the other.
        """
        tracked = self.tree(self.head()).keys()
        folded = {path.casefold() for path in changed}
        for path in [path for path in tracked if path.casefold() in folded]:
            if (on_disk := folders.in_stored_case(self.folder, path)) in tracked and on_disk != path:
                notices.mention(
                    f"this disk cannot hold {path} beside {on_disk}.\nRename one on the machine that has both."
                )
                changed = [other for other in changed if other != path]
            elif on_disk != path:
                self.git("update-index", "--force-remove", "--", path)
                changed = [other for other in changed if other != path]
        return changed

    def _commit(self, author: str, message: str, changed: Sequence[str]) -> None:
        """Commit these paths. If a hand edit holds a secret, history gets it sanitized and the file stays."""
        plain = []
        for path in changed:
            full = f"{self.folder}/{path}"
            if os.path.islink(full) or (os.path.isfile(full) and os.path.getsize(full) > paths.PAGE_BYTES):
                continue
            text = text_of(files.read_bytes(full))
            if (safe := clean(text)) == text:
                plain.append(path)
            else:
                blob = self.git("hash-object", "-w", "--stdin", stdin=safe.encode()).decode().strip()
                self.git("update-index", "--add", "--cacheinfo", "100644", blob, path)
        self.stage(plain)
        if self.git("diff", "--cached", "--name-only", "--no-renames", "--ignore-submodules=all"):
            self.git("commit", "--quiet", "--no-status", "-m", message, author=author)

    def clear_git_locks(self, *, ours: bool) -> None:
        """Remove the locks of a git that was killed. A young one may be the user's own git, and is waited for."""
        directory = glob.escape(f"{self.folder}/.git")
        for path in [*glob.glob(f"{directory}/*.lock"), *glob.glob(f"{directory}/refs/*/*.lock")]:
            while not ours and 0 <= time.time() - files.modified(path) < _STALE_LOCK_SECONDS:
                time.sleep(0.05)
            files.remove(path)
