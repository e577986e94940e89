"""The end of a run: the last import, the git checkpoint, and what the launcher should tell the user."""

import os
from collections.abc import Callable, Sequence
from functools import partial

import structlog
import trio

from aimem import clock, harness_profiles
from aimem.actors import meter
from aimem.actors.channels import call
from aimem.actors.run_info import RunInfo
from aimem.actors.tail_importer import CatchUp
from aimem.briefing import story
from aimem.capture import checkpoint, discovery, usage_readings
from aimem.events import SessionKey
from aimem.harness_profiles import HARNESSES
from aimem.harness_profiles.base import Source
from aimem.launcher import selection
from aimem.store import queries, receipts, run_folder, sessions, workstreams
from aimem.store.runs import Report
from aimem.system.folders import is_within
from aimem.text import count, size

_SCOUT_SECONDS = 0.1
_MOST_REMARKS = 10


class Remarks(list[str]):
    """What the user is to hear once the harness has left the screen."""

    newer: Sequence[tuple[Source, str]] = ()  # The sessions that the scout has found, each with its goal.

    def warn(self, text: str) -> None:
        if text not in self and len(self) < _MOST_REMARKS:
            self.append(text)
            structlog.get_logger().warning(text)


async def conclude(info: RunInfo, importer: trio.MemorySendChannel[CatchUp], scouted: trio.Event) -> Report:
    """Import the last of the run, and wrap up its session. The caller adds the remarks."""
    async with trio.open_nursery() as nursery:
        nursery.start_soon(call, importer, None)
        git_state = await trio.to_thread.run_sync(checkpoint.describe, before := info.worktree())
    if (worktree := info.worktree()) != before:  # The last import has shown a move.
        git_state = await trio.to_thread.run_sync(checkpoint.describe, worktree)
    if not is_within(info.run.cwd, worktree) and os.path.isfile(f"{worktree}/.git"):
        naming = "" if (name := info.workstream().name) == workstreams.DEFAULT else selection.naming(name)
        info.warn(f"the work is in the worktree {worktree}. `aimem run {naming}HARNESS` goes on with it there.")
    with trio.move_on_after(_SCOUT_SECONDS):
        await scouted.wait()
    events = await meter.measure(info)
    if (binding := info.binding()) is None:
        return Report()
    if events:
        await info.wrap_up(binding.key, git_state)
    await _give_receipt(info)
    if any(event.is_reply for event in events) and not info.run.reads_file:
        await _check_delivery(info, binding.key)
    if meter.ended_on_quota(events):
        turn = (await info.in_thread(partial(sessions.outline, key=binding.key, root=""))).unanswered
        return Report(exhausted=True, refused=True, request=turn.asked_for if turn else "")
    return Report(exhausted=usage_readings.room(binding.harness, usage_readings.stored_quotas()) == 0)


async def _give_receipt(info: RunInfo) -> None:
    """Say what the session was told of the others' work, if anything."""
    job = partial(receipts.last, wanted=lambda receipt: receipt.sources, run=info.run.id)
    if receipt := await info.in_thread(job):
        sources = " and ".join(harness_profiles.get(name).title for name in receipt.sources if name in HARNESSES)
        info.warn(
            f"{harness_profiles.get(receipt.harness).title} was told {size(receipt.text) / 1000:.1f} KB of the work in "
            f"{sources}. `aimem delta --last` prints it."
        )


async def _check_delivery(info: RunInfo, key: SessionKey) -> None:
    """Warn if the model has answered, and its session does not hold all that was known at the start."""
    _, first = await info.in_thread(lambda index: queries.extent(index, *story.gap_of(index, info.workstream(), key)))
    if first and first < info.run.started:
        cause = (
            "its store does not show the text: it came too late, or this version no longer takes it that way"
            if run_folder.hooked(info.run.folder)
            else "aimem's hook never ran: hooks are off, or this version no longer runs it"
        )
        info.warn(
            f"{harness_profiles.get(key.harness).title} was not told what it missed, because {cause}.\n"
            f"The delta stays pending, and `aimem delta {key.harness}` prints it."
        )


async def scout(info: RunInfo, remarks: Remarks, ended: trio.Event, recovered: trio.Event, scouted: trio.Event) -> None:
    """Find the sessions that were started without aimem since this workstream was last used, and set `scouted`."""

    def too_late() -> bool:  # The exit has stopped waiting, and a search that went on would only slow it.
        return ended.is_set() and scouted.is_set()

    try:
        await recovered.wait()
        newest = await info.index.ask(queries.headers(info.workstream().links, 50))
        times = [event.time for event in newest if event.time < info.run.started and event.kind != "checkpoint"]
        if times and not (info.workstream().picked_up or info.workstream().parent):  # Those are about given work.
            job = partial(_find_newer, info, remarks, clock.to_seconds(max(times)), too_late)
            with trio.move_on_after(_SCOUT_SECONDS):  # The thread goes on, but the exit no longer waits for it.
                await trio.to_thread.run_sync(job, abandon_on_cancel=True)
    finally:
        scouted.set()


def _find_newer(info: RunInfo, remarks: Remarks, since: float, too_late: Callable[[], bool]) -> None:
    found = discovery.adoptable(
        harness_profiles.every(), info.worktree(), workstreams.linked(info.project), lambda _: None, since, too_late
    )
    remarks.newer = [(source, goal) for source, goal in found if source.updated < clock.to_seconds(info.run.started)]


def mention_newer(info: RunInfo, remarks: Remarks) -> None:
    """Offer what the scout has found, but no session that the user has since resumed in this run or another."""
    taken = workstreams.linked(info.project) if remarks.newer else set()
    if newer := [(source, goal) for source, goal in remarks.newer if source.key not in taken]:
        source, goal = newer[0]
        remarks.append(  # It quotes the user, so it stays out of the log, which no forget reaches.
            f"this checkout has {count(len(newer), 'newer session')} started without aimem. The newest is "
            f'{harness_profiles.get(source.harness).title}\'s, {clock.age(source.updated)}: "{goal[:60]}".\n'
            "`aimem run --adopt` takes it into the workstream."
        )
