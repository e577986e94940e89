"""What every actor of a run is given beside its own channels. Nothing in it changes."""

import os
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import trio

from aimem.actors.index_reader import IndexReader
from aimem.briefing.wrap_up import wrap_up
from aimem.capture import live
from aimem.errors import AimemError, Warn
from aimem.events import SessionKey
from aimem.store import bindings, runs, workstreams
from aimem.store.bindings import Binding
from aimem.store.database import Index
from aimem.store.indexer import with_index
from aimem.store.registry import Project
from aimem.store.runs import Run
from aimem.store.workstreams import Workstream

T = TypeVar("T")

# The disk is full, or a lock is held too long. An actor reports these and tries again; anything else crashes it.
STORAGE_FAULTS = (AimemError, OSError, sqlite3.OperationalError)


@dataclass(frozen=True, slots=True)
class RunInfo:
    run: Run
    project: Project
    index: IndexReader
    warn: Warn  # The user hears it once the harness has left the screen.

    def workstream(self) -> Workstream:
        found = workstreams.by_id(self.project, self.run.workstream)
        assert found is not None
        return found

    def worktree(self) -> str:
        """The one that the session is working in, which it may have made or moved to."""
        local, going = bindings.load(self.run.workstream), runs.published(self.run.id)
        known = [going.worktree] if going else [local.moved_to, self.run.worktree or local.worktree]
        return next(filter(os.path.isdir, known), self.run.cwd)

    def binding(self) -> Binding | None:
        """The session that the harness is in."""
        return bindings.load(self.run.workstream).current(self.run.harness)

    async def in_thread(self, job: Callable[[Index], T]) -> T:
        """Run a plain function that the commands call too. No cancellation leaves its transaction half done."""
        return await trio.to_thread.run_sync(with_index, self.project, job)

    async def wrap_up(self, key: SessionKey, git_state: str) -> None:
        session = live.of_run(self.project, self.run, key)._replace(root=self.worktree())
        try:
            await self.in_thread(lambda index: wrap_up(index, session, git_state))
        except STORAGE_FAULTS as fault:
            self.warn(str(fault))
