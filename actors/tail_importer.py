"""Follows the harness's native store while it runs, so that a kill at any moment leaves little to recover."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import trio

from aimem import clock, harness_profiles
from aimem.actors.channels import Request, call, notify
from aimem.actors.run_info import STORAGE_FAULTS, RunInfo
from aimem.capture import catch_up, checkpoint, lease, pipeline, whereabouts
from aimem.capture.pipeline import Batch, Chunk
from aimem.events import SessionKey
from aimem.harness_profiles import scripted
from aimem.harness_profiles.base import Process, Source, Unreadable
from aimem.shapes import string
from aimem.store import bindings, queries, run_folder, runs, scope
from aimem.store.bindings import Binding
from aimem.system import files

POLL_SECONDS = 0.3
_RELOCATE_SECONDS = 4.0

CatchUp = Request[None, None]  # Read every session of the workstream to its end.


@dataclass(frozen=True, slots=True)
class Channels:
    inbox: trio.MemoryReceiveChannel[CatchUp]
    sanitizer: trio.MemorySendChannel[Request[Chunk, Batch]]
    listeners: Sequence[trio.MemorySendChannel[float]]  # Each hears how far an import lagged behind the harness.
    ended: trio.Event  # The harness is gone.
    recovered: trio.Event  # Set here, once what earlier runs left has been imported.


async def import_tails(info: RunInfo, channels: Channels) -> None:
    """Import the run's sessions as they grow, until cancelled. A restart goes on from the stored cursors."""
    tail = _Tail(info, channels)
    if not channels.recovered.is_set():
        await tail.probe()
        await tail.read_all()
        await _clear_dead_runs(info)
        channels.recovered.set()
    while True:
        request = None
        with trio.move_on_after(POLL_SECONDS):
            request = await channels.inbox.receive()
        if request is None:
            await tail.probe()
            await tail.read_current()
            continue
        with request.reply:
            await tail.probe()
            await tail.read_all()
            request.reply.send_nowait(None)


async def _clear_dead_runs(info: RunInfo) -> None:
    """Sweep what killed runs left. Work that ended killed, or was adopted, is wrapped up now."""
    for run in runs.all_published():
        if run.id != info.run.id and not lease.is_live(run):
            run_folder.remove(run)
            if run.workstream == info.run.workstream:
                runs.withdraw(run)
    links = [binding.key for binding in bindings.load(info.run.workstream).bindings]  # Not another machine's.
    for newest in await info.index.ask(queries.headers(links, 1)):
        is_old = newest.time < info.workstream().picked_up.get(newest.source, "")  # Today's git state is not its own.
        if newest.kind != "checkpoint" and newest.time < info.run.started and not is_old:
            await info.wrap_up(newest.source, await trio.to_thread.run_sync(_git_state, info, newest.source))


def _git_state(info: RunInfo, key: SessionKey) -> str:
    """The state of the worktree that a session last worked in."""
    moves = (whereabouts.worktree_of(source, info.run.cwd) for source in catch_up.locate([Binding(*key)], info.warn))
    return checkpoint.describe(next(moves, "") or info.worktree())


class _Tail:
    def __init__(self, info: RunInfo, channels: Channels) -> None:
        self.info, self.run, self.channels = info, info.run, channels
        self.profile, self.memo = harness_profiles.get(self.run.harness), run_folder.memo(self.run.folder)
        self.binding: Binding | None = None
        self.source: Source | None = None
        self.stamp, self.located = "", 0.0
        self.hooked, self.child, self.probed = False, 0, self.run.session
        self.reported = ""

    async def probe(self) -> None:
        """While no hook has reported, ask the profile which session the process is in."""
        if self.run.walled:
            await self._bind_for_hook()
        self.hooked = self.hooked or bool(run_folder.hooked(self.run.folder))
        if self.hooked:
            return
        self.child = self.child or (runs.published(self.run.id) or self.run).child
        if not self.child:
            return
        try:
            found = self.profile.probe(Process(self.child, self.run.cwd, self.memo, self.channels.ended.is_set()))
            if isinstance(found, str):
                self.info.warn(found)
            elif found and found.session != self.probed:
                binding = Binding(*found.key, found.paths[0])
                since = clock.now() if self.probed and not self.run.reads_file else ""  # As after /clear.
                await trio.to_thread.run_sync(scope.bind, self.info.project, self.run.workstream, binding, since)
                self.probed = found.session
        except (Unreadable, *STORAGE_FAULTS) as fault:
            self.info.warn(str(fault))

    async def _bind_for_hook(self) -> None:
        """Do what a hook inside the jail cannot. No path that it reports is trusted."""
        session = string(run_folder.hooked(self.run.folder).get("session"))
        if session != self.reported and re.fullmatch(r"\w[\w.-]{0,199}", session):
            with suppress(*STORAGE_FAULTS):  # The next look tries again.
                scripted.note(self.run.harness, session, clock.to_seconds(self.run.started), script=self.run.script)
                binding = Binding(self.run.harness, session)
                await trio.to_thread.run_sync(scope.bind, self.info.project, self.run.workstream, binding)
                self.reported = session

    def _follow(self, source: Source) -> None:
        """Note the worktree that the run's own session is working in, once it has written anything."""
        is_own = (binding := self.info.binding()) and binding.key == source.key
        is_recent = max(map(files.modified, source.paths)) > clock.to_seconds(self.run.started)
        if (
            is_own
            and is_recent
            and os.path.isdir(root := whereabouts.worktree_of(source, self.run.cwd) or self.run.worktree)
        ):
            bindings.follow(self.run.workstream, root)
            runs.update(self.run.id, worktree=root)

    async def read_current(self) -> None:
        binding = self.info.binding()
        if self.binding and binding and binding.key != self.binding.key:
            await self.read_all()  # The session that was just left may have a last few lines.
        if binding != self.binding or not self.source or trio.current_time() > self.located + _RELOCATE_SECONDS:
            self.binding, self.located = binding, trio.current_time()
            self.source = next(catch_up.locate([binding] if binding else [], self.info.warn), None)
        if self.source and ((stamp := self.source.stamp()) != self.stamp or not stamp):
            self.stamp = stamp if await self._read(self.source, final=False) else ""

    async def read_all(self) -> None:
        workstream, ended = self.info.workstream(), self.channels.ended.is_set()
        # Our own harness is writing unless it has ended. Another's is not, if its run died.
        dead = {
            run.harness for run in runs.all_published() if run.workstream == workstream.id and run.id != self.run.id
        }
        for source in await trio.to_thread.run_sync(lambda: list(catch_up.linked_sources(workstream, self.info.warn))):
            await self._read(source, final=ended if source.harness == self.run.harness else source.harness in dead)

    async def _read(self, source: Source, *, final: bool) -> bool:
        """Import a session to its end. Returns False if something is left for a later try."""

        def sanitizer(chunk: Chunk) -> Batch:
            return trio.from_thread.run(partial(call, self.channels.sanitizer, chunk))

        try:
            self._follow(source)
            if catch_up.has_changed(source, await self.info.index.ask(queries.cursor(source.key))):
                job = partial(pipeline.import_source, source=source, sanitizer=sanitizer, final=final)
                if await self.info.in_thread(job):
                    lag = (
                        time.time() - max(map(files.modified, source.paths)) if self.channels.recovered.is_set() else 0
                    )
                    for listener in self.channels.listeners:
                        notify(listener, max(0, lag))
        except (Unreadable, *STORAGE_FAULTS) as fault:
            self.info.warn(str(fault))
            return False
        return True
