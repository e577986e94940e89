"""The end of a run: the last import, the git checkpoint, and what the launcher should tell the user."""

import trio

from aimem import clock, harness_profiles, shell
from aimem.actors import meter
from aimem.actors.context import Context
from aimem.briefing import story
from aimem.capture import checkpoint, discovery, usage_readings
from aimem.events import Json, SessionKey
from aimem.store import queries, run_folder, workstreams
from aimem.store.database import Index
from aimem.store.workstreams import Workstream
from aimem.text import count

_SCOUT_SECONDS = 0.1


async def conclude(context: Context) -> Json:
    async with trio.open_nursery() as nursery:
        nursery.start_soon(context.catch_up)
        git_state = await trio.to_thread.run_sync(checkpoint.describe, context.run.worktree)
    with trio.move_on_after(_SCOUT_SECONDS):
        await context.scouted.wait()
    key, events = await meter.measure(context)
    if key is None:
        return {"remarks": context.remarks}
    if events:
        await context.wrap_up(key, git_state)
    if any(event.is_reply for event in events) and not context.run.reads_file:
        await _check_delivery(context, key)
    report: Json = {
        "remarks": context.remarks,
        "exhausted": usage_readings.room(key.harness, usage_readings.stored_quotas()) == 0,
    }
    if meter.ended_on_quota(events):
        whole = await context.index.call(lambda index: queries.events(index, queries.select(index, [key])))
        report |= {
            "exhausted": True,
            "refusal": events[-1].text,
            "request": next((e.text for e in shell.unanswered(whole)), ""),
        }
    return report


async def _check_delivery(context: Context, key: SessionKey) -> None:
    """The model has answered, so its session should hold all that was known at the start."""
    workstream = context.workstream()
    left = await context.index.call(lambda index: story.unseen(index, workstream, context.run.worktree, key))
    if any(event.kind == "message" and event.time < context.run.started for event in left.events):
        title = harness_profiles.get(key.harness).title
        cause = (
            "its store does not show the text: it came too late, or this version no longer takes it that way"
            if run_folder.hooked(context.run.folder)
            else "aimem's hook never ran: hooks are off, or this version no longer runs it"
        )
        context.remark(
            f"{title} was not told what it missed, because {cause}.\n"
            f"The delta stays pending, and `aimem delta {key.harness}` prints it."
        )


async def scout(context: Context) -> None:
    """Look for sessions that were started without aimem since this workstream was last used."""
    try:
        await context.recovered.wait()
        workstream = context.workstream()
        if since := await context.index.call(lambda index: _last_used(index, workstream, context.run.started)):
            with trio.move_on_after(_SCOUT_SECONDS):  # The thread goes on, but the exit no longer waits for it.
                await trio.to_thread.run_sync(_mention_newer, context, clock.to_seconds(since), abandon_on_cancel=True)
    finally:
        context.scouted.set()


def _last_used(index: Index, workstream: Workstream, before: str) -> str:
    newest = queries.events(index, queries.select(index, workstream.links), 50)
    return max((event.time for event in newest if event.time < before and event.kind != "checkpoint"), default="")


def _mention_newer(context: Context, since: float) -> None:
    def too_late() -> bool:
        """The exit has stopped waiting, and a search that went on would only slow it."""
        return context.ended.is_set() and context.scouted.is_set()

    taken = {key for workstream in workstreams.all_workstreams(context.project) for key in workstream.links}
    found = discovery.adoptable(harness_profiles.every(), context.run.worktree, taken, lambda _: None, since, too_late)
    newer = [(source, request) for source, request in found if source.updated < clock.to_seconds(context.run.started)]
    if newer:
        source, request = newer[0]
        context.remark(
            f"this checkout has {count(len(newer), 'newer session')} started without aimem. The newest is "
            f'{harness_profiles.get(source.harness).title}\'s, {clock.age(source.updated)}: "{request[:60]}".\n'
            "`aimem run --adopt` takes it into the workstream."
        )
