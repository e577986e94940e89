"""Learns from linked sessions: what a crash left owed, then after each turn. The user's exit never waits on it."""

import time
from functools import partial

import structlog
import trio

from aimem.actors.context import STORAGE_FAULTS, Context
from aimem.capture import direct_sessions
from aimem.capture.catch_up import read_project
from aimem.learning.consolidate import consolidate
from aimem.store import workstreams

_QUIET_SECONDS = 1.0
_SHARE = 0.05  # Of one core, at most, however long the session grows.

log = structlog.get_logger()


async def keep_learning(context: Context) -> None:
    """Runs until cancelled. A pass that is abandoned stays owed, and is safe to repeat."""
    await context.recovered.wait()
    # A killed run of another workstream has left a tail that this run's importer does not follow.
    await trio.to_thread.run_sync(read_project, context.project, lambda _: None, context.remark)
    while True:
        began = time.monotonic()
        await learn(context)
        context.learned.set()
        await trio.sleep((time.monotonic() - began) / _SHARE)
        await context.consolidator_inbox.receive()
        await trio.sleep(_QUIET_SECONDS)


async def learn(context: Context) -> None:
    run = context.run
    linked = [key for workstream in workstreams.all_workstreams(context.project) for key in workstream.links]
    linked += [direct.key for direct in direct_sessions.of_project(context.project.ids) if direct.root == run.worktree]
    ended = run.id if context.ended.is_set() else ""
    job = partial(consolidate, context.project, run.worktree, list(dict.fromkeys(linked)), ended=ended)
    try:
        await trio.to_thread.run_sync(job)
    except STORAGE_FAULTS as fault:
        log.warning("consolidation is owed", run=run.id, reason=str(fault))
