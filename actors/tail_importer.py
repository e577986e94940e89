"""Follows the harness's native store while it runs, so that a kill at any moment leaves little to recover."""

import time
from contextlib import suppress
from functools import partial

import trio

from aimem import clock, harness_profiles
from aimem.actors.context import STORAGE_FAULTS, Context, Store
from aimem.capture import catch_up, checkpoint, lease, pipeline
from aimem.capture.pipeline import Committed
from aimem.harness_profiles.base import Process, Source, Unreadable
from aimem.store import bindings, queries, run_folder, runs, scope
from aimem.store.bindings import Binding
from aimem.system import files

POLL_SECONDS = 0.3
_RELOCATE_SECONDS = 4.0


async def import_tails(context: Context) -> None:
    """Runs until cancelled. It keeps nothing that matters: after a restart it goes on from the stored cursors."""
    tail = _Tail(context)
    if not context.recovered.is_set():
        await tail.probe()
        await tail.read_all()
        await _clear_dead_runs(context)
        context.recovered.set()
    while True:
        message = None
        with trio.move_on_after(POLL_SECONDS):
            message = await context.importer_inbox.receive()
        if message is None:
            await tail.probe()
            await tail.read_current()
            continue
        with message.reply, suppress(trio.BrokenResourceError):
            await tail.probe()
            await tail.read_all()
            message.reply.send_nowait(None)


async def _clear_dead_runs(context: Context) -> None:
    """Sweep what killed runs left. Work that ended killed, or was adopted, is wrapped up now."""
    for run in runs.all_published():
        if run.id != context.run.id and not lease.is_live(run):
            run_folder.remove(run)
            if run.workstream == context.run.workstream:
                runs.withdraw(run)
    links = [binding.key for binding in bindings.load(context.run.workstream).bindings]  # Not another machine's.
    for newest in await context.index.call(lambda index: queries.events(index, queries.select(index, links), 1)):
        if newest.kind != "checkpoint" and newest.time < context.run.started:
            text = await trio.to_thread.run_sync(checkpoint.describe, context.run.worktree)
            await context.wrap_up(newest.source, text)


class _Tail:
    def __init__(self, context: Context) -> None:
        self.context, self.run = context, context.run
        self.profile = harness_profiles.get(self.run.harness)
        self.binding: Binding | None = None
        self.source: Source | None = None
        self.stamp, self.located = "", 0.0
        self.hooked, self.child, self.probed = False, 0, self.run.session

    async def probe(self) -> None:
        """While no hook has reported, ask the profile which session the process is in."""
        self.hooked = self.hooked or bool(run_folder.hooked(self.run.folder))
        if self.hooked:
            return
        self.child = self.child or (runs.published(self.run.id) or self.run).child
        if not self.child:
            return
        try:
            found = self.profile.probe(
                Process(self.child, self.run.cwd, self.context.memo, self.context.ended.is_set())
            )
            if isinstance(found, str):
                self.context.remark(found)
            elif found and found.session != self.probed:
                binding = Binding(*found.key, found.paths[0])
                since = clock.now() if self.probed and not self.run.reads_file else ""  # As after /clear.
                await trio.to_thread.run_sync(scope.bind, self.context.project, self.run.workstream, binding, since)
                self.probed = found.session
        except (Unreadable, *STORAGE_FAULTS) as fault:
            self.context.remark(str(fault))

    async def read_current(self) -> None:
        binding = bindings.load(self.run.workstream).current(self.run.harness)
        if self.binding and binding and binding.key != self.binding.key:
            await self.read_all()  # The session that was just left may have a last few lines.
        if binding != self.binding or not self.source or trio.current_time() > self.located + _RELOCATE_SECONDS:
            self.binding = binding
            self.located = trio.current_time()
            self.source = next(catch_up.locate([binding] if binding else [], self.context.remark), None)
        if self.source and ((stamp := self.source.stamp()) != self.stamp or not stamp):
            self.stamp = stamp if await self._read(self.source, final=False) else ""

    async def read_all(self) -> None:
        workstream = self.context.workstream()
        ended = self.context.ended.is_set()
        # Our own harness is writing unless it has ended. Another's is not, if its run died.
        dead = {
            run.harness for run in runs.all_published() if run.workstream == workstream.id and run.id != self.run.id
        }
        sources = await trio.to_thread.run_sync(lambda: list(catch_up.linked_sources(workstream, self.context.remark)))
        for source in sources:
            await self._read(source, final=ended if source.harness == self.run.harness else source.harness in dead)

    async def _read(self, source: Source, *, final: bool) -> bool:
        """To the end. False if something is left for a later try."""
        while True:
            try:
                cursor = await self.context.index.call(partial(queries.cursor, key=pipeline.stored_key(source)))
                chunk = await trio.to_thread.run_sync(partial(pipeline.read, source, cursor, final=final))
            except (Unreadable, *STORAGE_FAULTS) as fault:
                self.context.remark(str(fault))
                return False
            if not chunk.reading.items and chunk.reading.position == cursor.get("position", {}):
                return True
            reply, replies = trio.open_memory_channel[Committed](1)
            await self.context.to_sanitizer.send(Store(chunk, reply))
            try:
                done = await replies.receive()
            except trio.EndOfChannel:
                return False
            if self.context.recovered.is_set():
                self.context.import_lag = max(0, time.time() - max(map(files.modified, source.paths)))
            self.context.announce_import()
            if not chunk.reading.more and not done.outrun:
                return True
