"""Publishes who holds the lease, notices a dead launcher, and sees to a harness that outlived one."""

import os

import structlog
import trio

from aimem import clock
from aimem.capture import lease
from aimem.store import runs
from aimem.store.runs import Run

HEARTBEAT_SECONDS = 10
LAUNCHER_PIPE = 0


async def manage_lease(run: Run, ended: trio.Event) -> None:
    """Send heartbeats until the harness is gone, then set `ended`. The lock itself is the launcher's."""
    while True:
        runs.update(run.id, heartbeat=clock.now())
        with trio.move_on_after(HEARTBEAT_SECONDS):
            await trio.lowlevel.wait_readable(LAUNCHER_PIPE)
            break
    if not os.read(LAUNCHER_PIPE, 64):
        structlog.get_logger().warning("the launcher died")
        await trio.to_thread.run_sync(lease.end_harness, runs.published(run.id) or run)
    ended.set()
