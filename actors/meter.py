"""Publishes what a usage bar shows of this run: working or idle, import lag, context and quotas."""

from collections.abc import Sequence
from contextlib import suppress

import trio

from aimem import clock, harness_profiles
from aimem.actors.context import STORAGE_FAULTS, Context
from aimem.capture import catch_up, usage_readings
from aimem.events import Event, SessionKey
from aimem.harness_profiles.base import Quota, Unreadable
from aimem.store import bindings, ledger, queries, runs

# A status line is drawn shortly after the reply that it describes. These are the waits before each further look.
_ECHOES = (0.5, 2.0, float("inf"))


async def keep_metering(context: Context) -> None:
    """Runs until cancelled, and sleeps while the importer finds nothing."""
    await context.recovered.wait()
    quiet = 0
    while True:
        await measure(context)
        with trio.move_on_after(_ECHOES[quiet]) as waited:
            await context.meter_inbox.receive()
        quiet = quiet + 1 if waited.cancelled_caught else 0


async def measure(context: Context) -> tuple[SessionKey | None, list[Event]]:
    """Gives the run's session, and the last of the events that this run added to it."""
    key, events = context.current_session(), []
    with suppress(Unreadable, *STORAGE_FAULTS):  # The importer reports these.
        if key:
            newest = await context.index.call(lambda index: queries.events(index, queries.select(index, [key]), 20))
            events = [
                e for e in newest if e.time >= context.run.started and e.kind != "checkpoint" and e.note != "loss"
            ]
            if context.unstored_offer and any(event.is_reply for event in events):
                delivery = {"type": "delivery", "token": context.unstored_offer, **key._asdict()}
                await trio.to_thread.run_sync(ledger.note, context.project.id, "events", delivery)
                context.unstored_offer = ""
            await trio.to_thread.run_sync(_save_usage, context, events)
    working = bool(events) and (events[-1].is_request or events[-1].kind in ("tool_call", "tool_result"))
    lag = round(1000 * context.import_lag) if context.import_lag is not None and working else 0
    runs.update(
        context.run.id, session=key.session if key else "", activity="working" if working else "idle", import_lag_ms=lag
    )
    return key, events


def ended_on_quota(events: Sequence[Event]) -> bool:
    return bool(events) and events[-1].note == "quota"


def _save_usage(context: Context, events: Sequence[Event]) -> None:
    binding = bindings.load(context.run.workstream).current(context.run.harness)
    for source in catch_up.locate([binding] if binding else [], context.remark):
        usage = harness_profiles.get(source.harness).usage(source, context.run.folder)
        if replies := [clock.to_seconds(event.time) for event in events if event.is_reply]:
            usage = usage._replace(answered_at=max(*replies, usage.answered_at or 0))
        if ended_on_quota(events) and usage_readings.room(source.harness, usage.quotas) != 0:
            account = next((quota.account for quota in usage.quotas), "default")
            refusal = Quota(source.harness, account, "all", "error", clock.to_seconds(events[-1].time), 100)
            usage = usage._replace(quotas=(*usage.quotas, refusal))
        usage_readings.save(source.key, usage)
