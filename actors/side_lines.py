"""Watches the lines of work beside a run, so that its prompt hook starts aimem only when there may be news."""

import os
from contextlib import suppress

import trio

from aimem.actors.run_info import STORAGE_FAULTS, RunInfo
from aimem.briefing import beside
from aimem.capture import catch_up, lease
from aimem.events import SessionKey
from aimem.harness_profiles.base import Source
from aimem.store import run_folder, segments
from aimem.store.database import Index

POLL_SECONDS = 0.3


class SideLines:
    def __init__(self, info: RunInfo) -> None:
        self._info = info
        self._sources: list[Source] | None = None  # Of the other lines' sessions. None while there is no such line.
        self.held: dict[str, dict[str, int]] = {}  # For each session, how far its opening goes.

    async def watch(self) -> None:
        """Keep the run's news flag true, until cancelled."""
        seen: object = None
        while True:
            with suppress(*STORAGE_FAULTS):
                if (marks := self._marks()) != seen:
                    await self._info.in_thread(self._look)
                    seen = marks
            await trio.sleep(POLL_SECONDS)

    def catch_up(self, index: Index) -> None:
        """Import the other lines' sessions. A killed run has left the last of its own unread."""
        for other in beside.lines_beside(index, self._info.workstream()):
            catch_up.catch_up_workstream(index, other, self._info.warn)

    def _marks(self) -> object:
        """What changes whenever the news may have."""
        ids = self._info.project.ids
        if self._sources is None:
            return segments.size_of(ids, "workstreams")
        sizes = segments.size_of(ids, "workstreams"), segments.size_of(ids, "events")
        hooked = run_folder.hooked(self._info.run.folder)
        return sizes, hooked, [source.stamp() or os.urandom(4) for source in self._sources]

    def _look(self, index: Index) -> None:
        """Raise the flag if there is news, or if another agent is at work and may have some by the next prompt."""
        run, workstream = self._info.run, self._info.workstream()
        others = beside.lines_beside(index, workstream)
        sources = [source for other in others for source in catch_up.linked_sources(other, self._info.warn)]
        self._sources = sources if others else None
        self.catch_up(index)
        session = str(run_folder.hooked(run.folder).get("session", ""))
        is_near = any((holder := lease.holder(other.id)) and holder.activity == "working" for other in others)
        gaps = session and beside.gaps(index, workstream, SessionKey(run.harness, session), self.held.get(session, {}))
        run_folder.flag_news(run.folder, bool(gaps or is_near))
