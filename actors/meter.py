"""Publishes what a usage bar shows of this run: working or idle, import lag, context and quotas."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import trio

from aimem import clock, harness_profiles
from aimem.actors.run_info import STORAGE_FAULTS, RunInfo
from aimem.capture import catch_up, usage_readings
from aimem.events import Event
from aimem.harness_profiles.base import Quota, Unreadable
from aimem.store import ledger, queries, runs
from aimem.store.bindings import Binding
from aimem.store.database import Index
from aimem.store.indexer import follow
from aimem.store.notes import Delivery

# A status line is drawn shortly after the reply that it describes. These are the waits before each further look.
_ECHOES = (0.5, 2.0, float("inf"))


async def keep_metering(info: RunInfo, imports: trio.MemoryReceiveChannel[float], recovered: trio.Event) -> None:
    """Publish the run's state after each import, until cancelled."""
    await recovered.wait()
    quiet, lag = 0, 0.0
    while True:
        await measure(info, lag)
        with trio.move_on_after(_ECHOES[quiet]) as waited:
            lag = await imports.receive()
        quiet = quiet + 1 if waited.cancelled_caught else 0


async def measure(info: RunInfo, lag: float = 0) -> list[Event]:
    """Publish the run's state. Returns the last events that it added to its session, without their text."""
    binding, events = info.binding(), []
    with suppress(Unreadable, *STORAGE_FAULTS):  # The importer reports these.
        if binding:
            newest = await info.index.ask(queries.headers([binding.key], 20))
            events = [event for event in newest if event.time >= info.run.started and not event.is_bookkeeping]
            if info.run.reads_file and any(event.is_reply for event in events):  # Its store never shows the text.
                for offer in await info.index.ask(queries.undelivered_handoffs(info.run.id)):
                    await info.in_thread(partial(_deliver, Delivery(offer.token, *binding.key)))
            await trio.to_thread.run_sync(_save_usage, info, binding, events)
    working = bool(events) and (events[-1].is_request or events[-1].kind in ("tool_call", "tool_result"))
    activity, lag_ms = ("working", round(1000 * lag)) if working else ("idle", 0)
    runs.update(info.run.id, session=binding.session if binding else "", activity=activity, import_lag_ms=lag_ms)
    return events


def _deliver(delivery: Delivery, index: Index) -> None:
    ledger.note(index.project.id, "events", delivery)
    follow(index)


def ended_on_quota(events: Sequence[Event]) -> bool:
    return bool(events) and events[-1].note == "quota"


def _save_usage(info: RunInfo, binding: Binding, events: Sequence[Event]) -> None:
    for source in catch_up.locate([binding], info.warn):
        usage = harness_profiles.get(source.harness).usage(source, info.run.folder)
        if replies := [clock.to_seconds(event.time) for event in events if event.is_reply]:
            usage = usage._replace(answered_at=max(*replies, usage.answered_at or 0))
        if ended_on_quota(events) and usage_readings.room(source.harness, usage.quotas) != 0:
            account = next((quota.account for quota in usage.quotas), "default")
            refusal = Quota(source.harness, account, "all", "error", clock.to_seconds(events[-1].time), 100)
            usage = usage._replace(quotas=(*usage.quotas, refusal))
        usage_readings.save(source.key, usage)
