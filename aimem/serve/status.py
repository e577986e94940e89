"""The status of this machine, as `aimem status`, the feed and the page give it. docs/status.md has the format."""

import time
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from aimem import clock, records
from aimem.capture import lease, pacing, usage_readings
from aimem.capture.usage_monitor import RECENT_SECONDS, Monitor
from aimem.capture.usage_readings import label
from aimem.errors import AimemError
from aimem.events import Json, SessionKey
from aimem.harness_profiles.base import Quota, Source, Usage
from aimem.learning import llm_settings
from aimem.store import registry, runs, spend, workstreams
from aimem.store.runs import Run
from aimem.system import files, settings
from aimem.system.settings_files import user_file
from aimem.text import strip_controls

VERSION = 1
POLL_SECONDS = 0.25
_STALE_SECONDS = 15 * 60
_SILENT_SUPERVISOR_SECONDS = 35


class ContextUse(NamedTuple):
    tokens: int | None
    window: int | None
    used_percent: int | None


class RunStatus(NamedTuple):
    id: str
    project: str
    workstream: str
    worktree: str
    harness: str
    session: str | None
    started_at: str | None
    lease: str
    jailed: bool
    state: str | None
    import_lag_seconds: float | None
    model: str | None
    context: ContextUse
    cost_usd: float | None


class SessionStatus(NamedTuple):
    harness: str
    session: str
    folder: str
    updated_at: str
    model: str | None
    context: ContextUse
    cost_usd: float | None


class QuotaStatus(NamedTuple):
    harness: str
    account: str
    limit: str
    source: str
    used_percent: float | None
    window_seconds: int | None
    resets_at: str | None
    observed_at: str
    level: str | None
    pace: str | None
    pace_label: str | None
    elapsed_percent: int | None
    stale: bool
    expired: bool


class Spend(NamedTuple):
    tokens: int
    daily_tokens: int | None


class Snapshot(NamedTuple):
    version: int
    runs: list[RunStatus]
    quotas: list[QuotaStatus]
    sessions: list[SessionStatus]
    spend: dict[str, Spend] | None  # Of aimem's own models today. None while none is set or was used.


def snapshot(monitor: Monitor) -> Snapshot:
    now, quotas = time.time(), monitor.quotas()
    held = sorted(filter(lease.is_live, runs.all_published()), key=lambda run: run.started)
    spent, caps = spend.today(), _caps(user_file(), files.modified(user_file()))
    return Snapshot(
        VERSION,
        runs=[_run(run, monitor.saved(SessionKey(run.harness, run.session)), now) for run in held],
        quotas=[_quota(quota, now) for quota in quotas if now - quota.observed_at < RECENT_SECONDS],
        sessions=[_session(source, usage, monitor.saved(source.key)) for source, usage in monitor.sessions()],
        spend={name: Spend(tokens, caps.get(name)) for name, tokens in spent.items() if tokens or name in caps} or None,
    )


def as_json(monitor: Monitor) -> Json:
    return dict(records.unstructure(snapshot(monitor)))


def _context(tokens: int | None, window: int | None) -> ContextUse:
    return ContextUse(tokens, window, 100 * tokens // window if tokens and window else None)


def _session(source: Source, usage: Usage, saved: Usage) -> SessionStatus:
    """A session's status. Its supervisor may have `saved` what the store lacks, such as the window's size."""
    context = _context(usage.context_tokens, usage.context_window or saved.context_window)
    cost = max((cost for cost in (usage.cost_usd, saved.cost_usd) if cost is not None), default=None)
    updated = clock.from_seconds(source.updated)
    return SessionStatus(source.harness, source.session, source.cwd, updated, label(usage.model) or None, context, cost)


def _run(run: Run, usage: Usage, now: float) -> RunStatus:
    supervised = now - (clock.moment(run.heartbeat) or 0) < _SILENT_SUPERVISOR_SECONDS
    project, workstream = _names(run.project, run.workstream, now // 2)
    return RunStatus(
        run.id, project, workstream, strip_controls(run.worktree or run.cwd), label(run.harness),
        label(run.session) or None, clock.normalise(run.started),
        lease="held",
        jailed=run.jailed,
        state=run.activity if supervised and run.activity in ("working", "idle") else None,
        import_lag_seconds=run.import_lag_ms / 1000 if supervised and 0 <= run.import_lag_ms < 1e12 else None,
        model=usage.model,
        context=_context(usage.context_tokens, usage.context_window),
        cost_usd=usage.cost_usd,
    )  # fmt: skip


def _quota(quota: Quota, now: float) -> QuotaStatus:
    expired = usage_readings.is_expired(quota, now)
    used, pace = None if expired else quota.used_percent, None
    if used is not None and quota.resets_at and quota.window_seconds:
        pace = pacing.pace(used, quota.resets_at - now, quota.window_seconds)
    return QuotaStatus(
        label(quota.harness), label(quota.account), label(quota.limit), label(quota.source), used, quota.window_seconds,
        resets_at=clock.from_seconds(quota.resets_at) if quota.resets_at else None,
        observed_at=clock.from_seconds(quota.observed_at),
        level=None if used is None else pacing.level(used),
        pace=pace.level if pace else None,
        pace_label=pace.label if pace else None,
        elapsed_percent=pace.elapsed_percent if pace else None,
        stale=now - quota.observed_at > _STALE_SECONDS,
        expired=expired,
    )  # fmt: skip


@lru_cache(maxsize=64)
def _names(project_id: str, workstream_id: str, _period: float) -> tuple[str, str]:
    project = registry.by_id(project_id)
    workstream = project and workstreams.by_id(project, workstream_id)
    return label(project and project.name), label(workstream and workstream.name)


@lru_cache(maxsize=1)
def _caps(_path: str, _modified: float) -> dict[str, int]:
    with suppress(AimemError):
        llm, embeddings = llm_settings.llm(), settings.embeddings()
        caps = {"llm": llm.daily_tokens} if llm.provider else {}
        return caps | ({"embeddings": embeddings.daily_tokens} if embeddings.url else {})
    return {}
