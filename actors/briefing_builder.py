"""Answers each session start with what that session should be told, and keeps the history file."""

import os
from contextlib import suppress

import trio

from aimem.actors.channels import call
from aimem.actors.run_info import STORAGE_FAULTS, RunInfo
from aimem.actors.tail_importer import CatchUp
from aimem.briefing import delta, offering, story
from aimem.briefing.story import Story
from aimem.capture import catch_up, live
from aimem.events import SessionKey
from aimem.store import queries, run_folder
from aimem.store.database import Index
from aimem.store.run_folder import Ask
from aimem.store.runs import Run
from aimem.sync import background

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
        if not run_folder.unanswered(run.folder):
            reader = SessionKey(run.harness, run.session) if run.session else None
            await info.in_thread(
                lambda i: _write_history(run, story.unseen(i, info.workstream(), run.worktree, reader))
            )
        while True:
            for question in run_folder.unanswered(run.folder):
                await call(importer, None)
                with trio.move_on_after(_LEARNING_SECONDS):  # A rule said just before the switch belongs in it.
                    await learned.wait()
                run_folder.answer(run.folder, question, await _answer(info, question))
            await trio.lowlevel.wait_readable(wake)
            os.read(wake, 4096)
    finally:
        os.close(wake)


async def _answer(info: RunInfo, question: Ask) -> str:
    def job(index: Index) -> str:
        if any(not seen for _, seen in queries.handoff_offers(index)):  # A killed run's store may hold the proof.
            catch_up.catch_up_linked(index, info.warn)
        catch_up.catch_up_direct(index, info.warn)
        session = live.of_run(info.project, info.run, SessionKey(info.run.harness, question.session))
        told, text = offering.offer(index, session, question.source, info.warn)
        if question.source != "compact":
            _write_history(info.run, told.story)
        return text

    try:
        return await info.in_thread(job)
    except STORAGE_FAULTS as fault:
        info.warn(str(fault))
        return run_folder.LATE.format(harness=info.run.harness)


def _write_history(run: Run, told: Story) -> None:
    run_folder.write(run_folder.history_path(run.folder), "\n\n".join(delta.history_lines(told)) + "\n")
