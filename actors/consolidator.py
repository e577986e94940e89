"""Learns from linked sessions: what a crash left owed, then after each turn. The user's exit never waits on it."""

import time
from collections.abc import Callable
from functools import partial

import structlog
import trio

from aimem.actors.run_info import STORAGE_FAULTS, RunInfo
from aimem.capture import direct_sessions
from aimem.capture.catch_up import read_project
from aimem.errors import AimemError
from aimem.learning.consolidate import consolidate, has_long_one_owed, renew
from aimem.store import workstreams
from aimem.system import workers

_QUIET_SECONDS = 1.0
_SHARE = 0.05  # Of one core, at most, however long the session grows.


async def keep_learning(
    info: RunInfo, imports: trio.MemoryReceiveChannel[float], recovered: trio.Event, learned: trio.Event
) -> None:
    """Consolidate after imports until cancelled, and set `learned` once what was owed is done."""
    await recovered.wait()
    # A killed run of another workstream has left a tail that this run's importer does not follow.
    await trio.to_thread.run_sync(read_project, info.project, lambda _: None, info.warn)
    while True:
        began = time.monotonic()
        await learn(info)
        learned.set()
        await trio.sleep((time.monotonic() - began) / _SHARE)
        await imports.receive()
        await trio.sleep(_QUIET_SECONDS)


async def learn(info: RunInfo, *, ended: bool = False) -> None:
    run, project, root = info.run, info.project, info.worktree()
    keys = [key for workstream in workstreams.all_workstreams(project) for key in workstream.links]
    keys += [direct.key for direct in direct_sessions.of_project(project.ids) if direct.root == root]
    job = partial(consolidate, project, root, list(dict.fromkeys(keys)), ended=run.id if ended else "")
    try:
        is_long = await info.in_thread(partial(has_long_one_owed, only=keys))
        await trio.to_thread.run_sync(partial(_in_a_process, job) if is_long else job)
        if ended:  # After an upgrade this takes a while, and now nobody waits.
            await trio.to_thread.run_sync(renew, project, root)
    except STORAGE_FAULTS as fault:
        structlog.get_logger().warning("consolidation is owed", reason=str(fault))


def _in_a_process(job: Callable[[], object]) -> None:
    """Seconds of work in a thread would starve the one that builds a delta. The process ends when its job does."""
    process = workers.spawning().Process(target=job)
    process.start()
    process.join()
    if process.exitcode:
        raise AimemError(f"the process that learns from a long session ended with status {process.exitcode}.")
