"""What the actors of one run share. The supervisor owns it, so channels and state outlive an actor's restart."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

import structlog
import trio

from aimem.briefing import handoffs
from aimem.capture import checkpoint
from aimem.capture.pipeline import Chunk, Committed
from aimem.errors import AimemError
from aimem.events import Json, SessionKey
from aimem.store import bindings, workstreams
from aimem.store.database import Index
from aimem.store.registry import Project
from aimem.store.runs import Run
from aimem.store.workstreams import Workstream

T = TypeVar("T")

# The disk is full, or a lock is held too long. An actor reports these and tries again; anything else crashes it.
STORAGE_FAULTS = (AimemError, OSError, sqlite3.OperationalError)

log = structlog.get_logger()


class IndexConnection(Protocol):
    async def call(self, job: Callable[[Index], T]) -> T: ...


@dataclass(frozen=True, slots=True)
class Store:
    """To the sanitizer. The reply channel closes without a reply if the chunk was not committed."""

    chunk: Chunk
    reply: trio.MemorySendChannel[Committed]


@dataclass(frozen=True, slots=True)
class CatchUp:
    """To the tail importer: read every session of the workstream to its end."""

    reply: trio.MemorySendChannel[None]


@dataclass
class Context:
    run: Run
    project: Project
    index: IndexConnection
    memo: Json
    ended: trio.Event = field(default_factory=trio.Event)  # The harness is gone.
    recovered: trio.Event = field(default_factory=trio.Event)  # What earlier runs left has been imported.
    learned: trio.Event = field(default_factory=trio.Event)  # The consolidation that was owed has been done.
    scouted: trio.Event = field(default_factory=trio.Event)
    import_lag: float | None = None  # From the harness's last write to its commit.
    unstored_offer: str = ""  # The token of a text that the harness will never store. A completed turn proves it.
    remarks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.to_sanitizer, self.sanitizer_inbox = trio.open_memory_channel[Store](1)
        self.to_importer, self.importer_inbox = trio.open_memory_channel[CatchUp](4)
        self.to_consolidator, self.consolidator_inbox = trio.open_memory_channel[None](1)
        self.to_meter, self.meter_inbox = trio.open_memory_channel[None](1)

    def remark(self, text: str) -> None:
        """For the user, once the harness has left the screen."""
        if text not in self.remarks and len(self.remarks) < 10:
            self.remarks.append(text)
            log.warning(text, run=self.run.id)

    def announce_import(self) -> None:
        for channel in (self.to_meter, self.to_consolidator):
            with suppress(trio.WouldBlock):
                channel.send_nowait(None)

    def workstream(self) -> Workstream:
        found = workstreams.by_id(self.project, self.run.workstream)
        assert found is not None
        return found

    def current_session(self, harness: str = "") -> SessionKey | None:
        binding = bindings.load(self.run.workstream).current(harness or self.run.harness)
        return binding.key if binding else None

    async def catch_up(self) -> None:
        """Returns when the importer has been through every session. Asks again if it crashed on the way."""
        while True:
            reply, replies = trio.open_memory_channel[None](1)
            await self.to_importer.send(CatchUp(reply))
            async for _ in replies:
                return

    async def wrap_up(self, key: SessionKey, git_state: str) -> None:
        """A session has ended for now: store its automatic handoff and its checkpoint, each once."""

        def job(index: Index) -> None:
            handoffs.store_automatic(index, key, self.run.worktree, self.run.workstream)
            checkpoint.store(index, key, git_state)

        try:
            await self.index.call(job)
        except STORAGE_FAULTS as fault:
            self.remark(str(fault))
