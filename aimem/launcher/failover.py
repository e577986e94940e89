"""Going on in another harness when a quota has run out. Only ever on the user's word: `--failover`, or an answer."""

import os
import time
from collections.abc import Sequence

from aimem import clock, harness_profiles
from aimem.capture import pacing, usage_readings
from aimem.capture.usage_monitor import Monitor
from aimem.harness_profiles.base import Quota
from aimem.launcher import launch, selection
from aimem.launcher.launch import Leg
from aimem.launcher.options import Options
from aimem.launcher.selection import Place
from aimem.store import bindings, checkout, scope, workstreams
from aimem.system import screen


def continue_elsewhere(place: Place, options: Options, leg: Leg) -> int:
    """Run further legs in other harnesses for as long as quotas run out. Returns the last exit status."""
    tried, request = [], options.prompt
    while leg.report.exhausted:
        tried.append(leg.harness)
        monitor, refused = Monitor(), leg.report.refused
        screen.remark(
            f"{harness_profiles.get(leg.harness).title}'s quota is used up{_reset(leg.harness, monitor.quotas())}."
        )
        request = request or leg.report.request
        if leg.headless and not (refused and request):  # The turn was answered, so there is nothing to hand over.
            break
        others = ranked([name for name in harness_profiles.installed() if name not in tried], monitor)
        chosen = _listed(options.failover, tried) if options.failover else _asked(place, leg, others, monitor.quotas())
        if chosen is None:
            break
        screen.remark(f"going on in {harness_profiles.get(chosen).title}.")
        following = Options(
            chosen,
            prompt=request if leg.headless else None,
            failover=options.failover,
            yolo=options.yolo,
            jail=options.jail,
        )
        leg = launch.run_leg(_where_it_ended(place), following)
    return leg.status or int(leg.headless and leg.report.refused)


def _where_it_ended(place: Place) -> Place:
    """The place as the last leg left it. Its harness may have made a worktree, or moved to one."""
    local = bindings.load(place.workstream.id)
    workstream = workstreams.by_id(place.project, place.workstream.id) or place.workstream
    worktree = next(filter(os.path.isdir, (local.moved_to, place.worktree or local.worktree)), place.worktree)
    if worktree and not checkout.same_path(scope.checkout_of(checkout.current_folder()).root, worktree):
        os.chdir(worktree)
    return place._replace(workstream=workstream, worktree=worktree, is_visit=True)


def ranked(names: Sequence[str], monitor: Monitor) -> list[str]:
    """The harnesses with quota left: known room first, then unknown, and the most recently used first."""
    quotas = monitor.quotas()
    used = {session.source.harness: session.source.updated for session in reversed(monitor.sessions())}
    open_ = [name for name in names if usage_readings.room(name, quotas) != 0]
    return sorted(open_, key=lambda name: (usage_readings.room(name, quotas) is None, -used.get(name, 0)))


def _reset(harness: str, quotas: Sequence[Quota]) -> str:
    resets = [
        q.resets_at for q in usage_readings.in_force(harness, quotas) if q.resets_at and (q.used_percent or 0) >= 100
    ]
    if not resets:
        return ", and it did not say when it resets"
    moment = max(resets)
    return f"; it resets in {pacing.countdown(moment - time.time())}, at {clock.short(clock.from_seconds(moment))}"


def _listed(failover: Sequence[str], tried: list[str]) -> str | None:
    for name in (harness_profiles.get(alias).name for alias in failover):
        if name not in tried:
            if name in harness_profiles.installed():
                return name
            tried.append(name)
            screen.remark(f"{name} is not installed, so it is passed over.")
    screen.remark("no harness of --failover is left. The request stays in the workstream, marked as unanswered.")
    return None


def _asked(place: Place, leg: Leg, others: Sequence[str], quotas: Sequence[Quota]) -> str | None:
    if not others:
        return None
    if leg.headless or not screen.can_ask():
        screen.remark(f"to go on elsewhere: aimem run {selection.selector(place)}{others[0]}")
        return None
    rooms = [usage_readings.room(name, quotas) for name in others]
    listed = [
        f"{number}. {harness_profiles.get(name).title} ({'room unknown' if room is None else f'{room:.0f}% left'})"
        for number, (name, room) in enumerate(zip(others, rooms, strict=True), 1)
    ]
    screen.remark("\n".join(["the work can go on in:", *listed]))
    choices = {key: name for number, name in enumerate(others, 1) for key in (str(number), name)} | {"y": others[0]}
    while True:
        answer = (screen.ask("Continue in which? [Enter stops here]") or "n").lower()
        if answer in choices or answer in ("n", "no", "0"):
            return choices.get(answer)
        screen.remark(f"type a number from 1 to {len(others)}, or just Enter.")
