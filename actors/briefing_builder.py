"""Answers each session start with what it should be told, and each prompt with any news. Keeps the history file."""

import os
from contextlib import suppress

import trio

from aimem import harness_profiles
from aimem.actors.channels import call
from aimem.actors.run_info import STORAGE_FAULTS, RunInfo
from aimem.actors.side_lines import SideLines
from aimem.actors.tail_importer import CatchUp
from aimem.briefing import delta, fencing, offering, story
from aimem.briefing.opening import Opening
from aimem.briefing.story import Story
from aimem.capture import catch_up, live
from aimem.events import SessionKey
from aimem.session import fold
from aimem.store import queries, run_folder
from aimem.store.database import Index
from aimem.store.run_folder import Ask
from aimem.sync import background
from aimem.system import files

_LEARNING_SECONDS = 1.5
_SYNC_SECONDS = 2.0


async def build_briefings(
    info: RunInfo, importer: trio.MemorySendChannel[CatchUp], recovered: trio.Event, learned: trio.Event
) -> None:
    """Answer session starts until cancelled. Questions are files, so a restart finds any that are open."""
    run = info.run
    if not os.path.isdir(run.folder):  # The launcher has cleaned up already.
        await trio.sleep_forever()
    wake = os.open(run_folder.wake_path(run.folder), os.O_RDWR | os.O_NONBLOCK)
    try:
        with suppress(*STORAGE_FAULTS):
            await trio.to_thread.run_sync(background.start, info.project.id, _SYNC_SECONDS, abandon_on_cancel=True)
        await recovered.wait()
        async with trio.open_nursery() as nursery:
            history, side_lines = _History(info, nursery), SideLines(info)
            nursery.start_soon(side_lines.watch)
            if not run_folder.unanswered(run.folder):
                reader = SessionKey(run.harness, run.session) if run.session else None
                told = await info.in_thread(lambda index: story.unseen(index, info.workstream(), run.worktree, reader))
                await history.write(told)
            while True:
                for question in run_folder.unanswered(run.folder):
                    if question.source == "prompt":
                        await call(importer, None)
                        run_folder.answer(run.folder, question, [await _news(info, question, side_lines)], 1)
                        continue
                    history.hold()
                    await call(importer, None)
                    with trio.move_on_after(_LEARNING_SECONDS):  # A rule said just before the switch belongs in it.
                        await learned.wait()
                    hooks = fencing.hooks_needed(run.max_bytes, harness_profiles.get(run.harness).hook_bytes)
                    run_folder.answer(run.folder, question, await _answer(info, question, history, side_lines), hooks)
                await trio.lowlevel.wait_readable(wake)
                os.read(wake, 4096)
    finally:
        os.close(wake)


class _History:
    """Keeps the history file. A very long story takes seconds to write, which no session's start waits for."""

    def __init__(self, info: RunInfo, nursery: trio.Nursery) -> None:
        self._info, self._nursery, self._path = info, nursery, run_folder.history_path(info.run.folder)
        self._writing, self._unwritten = trio.CancelScope(), Story("", fold([]))

    def hold(self) -> None:
        """Stop writing, so that the delta has the process to itself. The next `write` goes on."""
        self._writing.cancel()

    async def write(self, told: Story | None) -> None:
        """Write this story, or with None the one that was held."""
        if told and told.is_whole:
            await self._write(told)
        elif not (told := told or self._unwritten).is_whole:
            run_folder.write(self._path, "This history is very long, and will be here in a few seconds.\n")
            self._writing, self._unwritten = trio.CancelScope(), told
            self._nursery.start_soon(self._write_within, self._writing, told)

    async def _write_within(self, scope: trio.CancelScope, told: Story) -> None:
        with scope:
            await self._write(told)

    async def _write(self, told: Story) -> None:
        def job(index: Index) -> None:
            files.remove(draft := f"{self._path}.new")  # A jailed agent may have left a link there.
            with open(draft, "x", encoding="utf-8") as file:
                for paragraph in delta.history_lines(index, told):
                    trio.from_thread.check_cancelled()
                    file.write(f"{paragraph}\n\n")
            os.replace(draft, self._path)

        with suppress(*STORAGE_FAULTS):  # Also once the run's folder is gone.
            await self._info.in_thread(job)
        self._unwritten = Story("", fold([]))


async def _news(info: RunInfo, question: Ask, side_lines: SideLines) -> str:
    def job(index: Index) -> str:
        side_lines.catch_up(index)
        session = live.of_run(info.project, info.run, SessionKey(info.run.harness, question.session))
        return offering.offer_news(index, session, side_lines.held.get(question.session, {}))

    try:
        return await info.in_thread(job)
    except STORAGE_FAULTS as fault:
        info.warn(str(fault))
        return ""


async def _answer(info: RunInfo, question: Ask, history: _History, side_lines: SideLines) -> list[str]:
    def job(index: Index) -> tuple[Opening, list[str]]:
        side_lines.catch_up(index)
        if any(not seen for _, seen in queries.handoff_offers(index)):  # A killed run's store may hold the proof.
            catch_up.catch_up_linked(index, info.warn)
        catch_up.catch_up_direct(index, info.warn)
        session = live.of_run(info.project, info.run, SessionKey(info.run.harness, question.session))
        left = SessionKey(info.run.harness, question.left) if question.left else None
        return offering.offer(index, session._replace(left=left), question.source, info.warn)

    try:
        told, parts = await info.in_thread(job)
    except STORAGE_FAULTS as fault:
        info.warn(str(fault))
        return [run_folder.late(info.run, question.source)]
    side_lines.held[question.session] = side_lines.held.get(question.session, {}) | told.positions
    await history.write(None if question.source == "compact" else told.story)
    return parts
