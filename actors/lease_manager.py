"""Publishes who holds the lease, notices a dead launcher, and sees to a harness that outlived one."""

import os

import structlog
import trio

from aimem import clock
from aimem.actors.context import Context
from aimem.capture import lease
from aimem.store import runs

HEARTBEAT_SECONDS = 10
LAUNCHER_PIPE = 0

log = structlog.get_logger()


async def manage_lease(context: Context, pipe: int = LAUNCHER_PIPE) -> None:
    """Sets `context.ended` and returns, once the harness is gone. The lock itself is the launcher's."""
    while True:
        runs.update(context.run.id, heartbeat=clock.now())
        with trio.move_on_after(HEARTBEAT_SECONDS):
            await trio.lowlevel.wait_readable(pipe)
            break
    if not os.read(pipe, 64):
        log.warning("the launcher died", run=context.run.id)
        await trio.to_thread.run_sync(lease.end_harness, runs.published(context.run.id) or context.run)
    context.ended.set()
