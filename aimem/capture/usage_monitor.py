"""The usage of this machine's recent sessions, and the quotas that follow from it. It holds no conversation text."""

import os
import time
from contextlib import suppress
from heapq import nlargest
from typing import NamedTuple

from aimem import harness_profiles
from aimem.capture import discovery, usage_readings, usagebar
from aimem.capture.usage_readings import label
from aimem.events import SessionKey
from aimem.harness_profiles.base import Quota, Source, Unreadable, Usage
from aimem.system import files

RECENT_SECONDS = 7 * 86400
_SESSIONS_A_HARNESS = 5
_SCAN_SHARE = 0.003  # Of one core. The stores are scanned as often as this allows.


class SessionUsage(NamedTuple):
    source: Source
    usage: Usage


class Monitor:
    """Reads sessions' usage and caches it, so that asking four times a second costs next to nothing."""

    def __init__(self) -> None:
        self._sessions: dict[tuple[SessionKey, float], SessionUsage | None] = {}
        self._cached: list[Quota] = []
        self._stored: dict[str, Usage] = {}
        self._next_scan = self._stored_at = 0.0

    def sessions(self) -> list[SessionUsage]:
        """The recent sessions of each harness, newest first."""
        self._refresh()
        return sorted(filter(None, self._sessions.values()), key=lambda session: -session.source.updated)

    def quotas(self) -> list[Quota]:
        usages = [(session.source.harness, session.usage) for session in self.sessions()]
        usages += [(name.partition("-")[0], usage) for name, usage in self._stored.items()]
        return usage_readings.current(usages, self._cached)

    def saved(self, key: SessionKey) -> Usage:
        """What the session's supervisor last saved."""
        return self._stored.get(usage_readings.name_of(key), Usage())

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

    def _keep_recent(self, found: list[Source]) -> None:
        known, self._sessions = self._sessions, {}
        for harness in harness_profiles.HARNESSES:
            recent = (s for s in found if s.harness == harness and s.updated > time.time() - RECENT_SECONDS)
            room = _SESSIONS_A_HARNESS
            for source in nlargest(10 * room, recent, key=lambda source: source.updated):
                mark = (source.key, max(map(files.modified, source.paths)))
                self._sessions[mark] = known[mark] if mark in known else _read(source)
                if self._sessions[mark]:
                    room -= 1
                if not room:
                    break


def _read(found: Source) -> SessionUsage | None:
    with suppress(Unreadable, OSError):
        if source := discovery.describe(found, lambda _: None):
            usage = harness_profiles.get(source.harness).usage(source, "")
            return SessionUsage(
                source._replace(session=label(source.session), cwd=label(os.path.normpath(source.cwd))), usage
            )
    return None
