"""Watches the lines of work beside a run, so that its prompt hook asks the supervisor only when there may be news."""

import os
from contextlib import suppress

import trio

from aimem.actors.run_info import STORAGE_FAULTS, RunInfo
from aimem.briefing import beside
from aimem.capture import catch_up, lease
from aimem.events import SessionKey
from aimem.harness_profiles.base import Source
from aimem.store import bindings, run_folder, segments
from aimem.store.database import Index
from aimem.store.workstreams import Workstream
from aimem.system import files

POLL_SECONDS = 0.3


class SideLines:
    def __init__(self, info: RunInfo) -> None:
        self._info = info
        self._sources: list[Source] | None = None  # Of the other lines' sessions. None while there is no such line.
        self.held: dict[str, dict[str, int]] = {}  # For each session, how far its opening goes.

    async def watch(self) -> None:
        """Keep the run's news file true, until cancelled."""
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
        """Tell the hook to ask if there is news, or else which files would show that there has been some since."""
        run, workstream = self._info.run, self._info.workstream()
        streams = map(segments.segment_path, segments.segment_names(index.project.ids, "workstreams"))
        marks = run_folder.marks_of(streams)
        if not (others := beside.lines_beside(index, workstream)):
            self._sources = None
            files.remove(run_folder.news_path(run.folder))
            return
        self._sources = [source for other in others for source in catch_up.linked_sources(other, self._info.warn)]
        marks += run_folder.marks_of(path for source in self._sources for path in source.paths)
        self.catch_up(index)
        session = str(run_folder.hooked(run.folder).get("session", ""))
        gaps = session and beside.gaps(index, workstream, SessionKey(run.harness, session), self.held.get(session, {}))
        is_news = gaps or any(map(self._is_unsaved, others))
        run_folder.write(run_folder.news_path(run.folder), "" if is_news else marks)

    def _is_unsaved(self, other: Workstream) -> bool:
        """Is its run in a session that has no file to watch yet?"""
        binding = (holder := lease.holder(other.id)) and bindings.load(other.id).current(holder.harness)
        return bool(binding and all(source.key != binding.key for source in self._sources or ()))
