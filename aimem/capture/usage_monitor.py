"""The status of this machine: live runs, quotas and recent sessions. It holds no conversation text."""

import os
import time
from contextlib import suppress
from heapq import nlargest
from typing import NamedTuple

from aimem import clock, harness_profiles
from aimem.capture import discovery, lease, usage_readings, usagebar
from aimem.capture.usage_readings import label
from aimem.errors import AimemError
from aimem.events import Json, SessionKey
from aimem.harness_profiles.base import Quota, Source, Unreadable, Usage
from aimem.learning import llm_settings
from aimem.store import registry, runs, spend, workstreams
from aimem.store.runs import Run
from aimem.system import files, settings
from aimem.system.settings_files import user_file

VERSION = 1
POLL_SECONDS = 0.25

_RECENT_SECONDS = 7 * 86400
_SESSIONS_A_HARNESS = 5
_SILENT_SUPERVISOR_SECONDS = 35
_SCAN_SHARE = 0.003  # Of one core. The stores are scanned as often as this allows.


class SessionUsage(NamedTuple):
    source: Source
    usage: Usage


class Monitor:
    """Keeps what it has read, so that asking four times a second costs next to nothing."""

    def __init__(self) -> None:
        self._sessions: dict[tuple[SessionKey, float], SessionUsage | None] = {}
        self._cached: list[Quota] = []
        self._stored: dict[str, Usage] = {}
        self._names: dict[str, tuple[str, str]] = {}
        self._caps: tuple[float, dict[str, int]] = (0.0, {})
        self._next_scan = self._stored_at = 0.0

    def sessions(self) -> list[SessionUsage]:
        """The newest first."""
        self._refresh()
        return sorted(filter(None, self._sessions.values()), key=lambda session: -session.source.updated)

    def quotas(self) -> list[Quota]:
        usages = [(session.source.harness, session.usage) for session in self.sessions()]
        usages += [(name.partition("-")[0], usage) for name, usage in self._stored.items()]
        return usage_readings.current(usages, self._cached)

    def snapshot(self) -> Json:
        now, quotas = time.time(), self.quotas()
        live = sorted((run for run in runs.all_published() if lease.is_live(run)), key=lambda run: run.started)
        return {
            "version": VERSION,
            "runs": [self._run(run, now) for run in live],
            "quotas": [
                usage_readings.to_json(quota, now) for quota in quotas if now - quota.observed_at < _RECENT_SECONDS
            ],
            "sessions": [self._session(session) for session in self.sessions()],
            "spend": self._spend(),
        }

    def _spend(self) -> Json | None:
        """What aimem's own models have used today. None while none is set or was used."""
        if (changed := files.modified(user_file())) != self._caps[0]:
            self._caps = (changed, _caps())
        spent, caps = spend.today(), self._caps[1]
        if not caps and not any(spent.values()):
            return None
        return {
            name: {"tokens": spent[name], "daily_tokens": caps.get(name)}
            for name in spent
            if spent[name] or name in caps
        }

    def _refresh(self) -> None:
        changed = files.modified(usage_readings.folder())
        if changed != self._stored_at:
            self._stored = usage_readings.stored()
            self._stored_at = changed if time.time() - changed > 0.05 else -1  # Another write may share this tick.
        if time.monotonic() >= self._next_scan:
            began = time.thread_time()
            found = discovery.candidates(harness_profiles.every(), None, lambda _: None)
            self._cached = list(usagebar.quotas())
            self._next_scan = time.monotonic() + min(60, max(0.5, (time.thread_time() - began) / _SCAN_SHARE))
            self._keep_recent(found)
            self._names.clear()

    def _keep_recent(self, found: list[Source]) -> None:
        known, self._sessions = self._sessions, {}
        for harness in harness_profiles.HARNESSES:
            recent = (s for s in found if s.harness == harness and s.updated > time.time() - _RECENT_SECONDS)
            room = _SESSIONS_A_HARNESS
            for source in nlargest(10 * room, recent, key=lambda source: source.updated):
                mark = (source.key, max(map(files.modified, source.paths)))
                self._sessions[mark] = known[mark] if mark in known else _read(source)
                if self._sessions[mark]:
                    room -= 1
                if not room:
                    break

    def _context(self, key: SessionKey, usage: Usage | None) -> Json:
        """A supervisor may know what the store does not, such as the size of the window."""
        saved = self._stored.get(usage_readings.name_of(key), Usage())
        usage = usage or saved
        tokens, window = usage.context_tokens, usage.context_window or saved.context_window
        percent = 100 * tokens // window if tokens and window else None
        return {
            "model": label(usage.model) or None,
            "context": {"tokens": tokens, "window": window, "used_percent": percent},
            "cost_usd": max((cost for cost in (usage.cost_usd, saved.cost_usd) if cost is not None), default=None),
        }

    def _session(self, session: SessionUsage) -> Json:
        source = session.source
        return {
            "harness": source.harness,
            "session": source.session,
            "folder": source.cwd,
            "updated_at": clock.from_seconds(source.updated),
            **self._context(source.key, session.usage),
        }

    def _run(self, run: Run, now: float) -> Json:
        if run.id not in self._names:
            project = registry.by_id(run.project)
            workstream = project and workstreams.by_id(project, run.workstream)
            self._names[run.id] = (label(project and project.name), label(workstream and workstream.name))
        supervised = now - (clock.moment(run.heartbeat) or 0) < _SILENT_SUPERVISOR_SECONDS
        return {
            "id": run.id,
            "project": self._names[run.id][0],
            "workstream": self._names[run.id][1],
            "harness": label(run.harness),
            "session": label(run.session) or None,
            "started_at": clock.normalise(run.started),
            "lease": "held",
            "jailed": run.jailed,
            "state": run.activity if supervised and run.activity in ("working", "idle") else None,
            "import_lag_seconds": run.import_lag_ms / 1000 if supervised and 0 <= run.import_lag_ms < 1e12 else None,
            **self._context(SessionKey(run.harness, run.session), None),
        }


def _caps() -> dict[str, int]:
    with suppress(AimemError):
        llm, embeddings = llm_settings.llm(), settings.embeddings()
        caps = {"llm": llm.daily_tokens} if llm.provider else {}
        return caps | ({"embeddings": embeddings.daily_tokens} if embeddings.url else {})
    return {}


def _read(found: Source) -> SessionUsage | None:
    with suppress(Unreadable, OSError):
        if source := discovery.describe(found, lambda _: None):
            usage = harness_profiles.get(source.harness).usage(source, "")
            return SessionUsage(
                source._replace(session=label(source.session), cwd=label(os.path.normpath(source.cwd))), usage
            )
    return None
