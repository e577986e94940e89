"""Answers each session start with what that session should be told, and keeps the history file."""

import os
from contextlib import suppress
from functools import partial

import trio

from aimem.actors.context import STORAGE_FAULTS, Context
from aimem.briefing import delta, opening, story
from aimem.briefing.story import Story
from aimem.capture import catch_up
from aimem.events import SessionKey
from aimem.launcher import after_session
from aimem.store import ledger, queries, run_folder, scope, workstreams
from aimem.store.database import Index
from aimem.store.indexer import follow
from aimem.store.run_folder import Ask
from aimem.sync import background
from aimem.system import locks
from aimem.system.own_commands import typed_command

_LEARNING_SECONDS = 1.5
_SYNC_SECONDS = 2.0


async def build_briefings(context: Context) -> None:
    """Runs until cancelled. Questions are files, so a restart finds those that a crash left open."""
    run = context.run
    if not os.path.isdir(run.folder):  # The launcher has cleaned up already.
        await trio.sleep_forever()
    wake = os.open(run_folder.wake_path(run.folder), os.O_RDWR | os.O_NONBLOCK)
    try:
        with suppress(*STORAGE_FAULTS):
            await trio.to_thread.run_sync(background.start, context.project.id, _SYNC_SECONDS, abandon_on_cancel=True)
        await context.recovered.wait()
        if not run_folder.unanswered(run.folder):
            unseen = partial(
                story.unseen, workstream=context.workstream(), root=run.worktree, reader=_reader(context, run.session)
            )
            await _write_history(context, await context.index.call(unseen))
        while True:
            for question in run_folder.unanswered(run.folder):
                run_folder.answer(run.folder, question, await _answer(context, question))
            await trio.lowlevel.wait_readable(wake)
            os.read(wake, 4096)
    finally:
        os.close(wake)


async def _answer(context: Context, question: Ask) -> str:
    try:
        await context.catch_up()
        with trio.move_on_after(_LEARNING_SECONDS):  # A rule said just before the switch belongs in this briefing.
            await context.learned.wait()
        told, text = await context.index.call(partial(_offer, context, question))
        if question.source != "compact":
            await _write_history(context, told)
    except STORAGE_FAULTS as fault:
        context.remark(str(fault))
        return run_folder.LATE.format(harness=context.run.harness)
    return text


def _offer(context: Context, question: Ask, index: Index) -> tuple[Story, str]:
    """The offer is durable before the text can be seen. It counts only once the harness's store shows the token."""
    run, token = context.run, opening.new_token()
    if any(not seen for _, seen in queries.handoff_offers(index)):  # A killed run's store may hold the proof.
        for workstream in workstreams.all_workstreams(index.project):
            catch_up.catch_up(index, workstream, context.remark)
    catch_up.catch_up_direct(index, context.remark)
    after_session.wrap_up(index)
    with locks.held(f"{index.project.id}.handoffs"):
        follow(index)
        reader = _reader(context, question.session)
        here = scope.checkout_of(run.cwd)._replace(root=run.worktree)
        prepared = opening.prepare(index, context.workstream(), here, reader, question.source, context.remark)
        if text := prepared.text(token, run_folder.history_path(run.folder), typed_command()):
            try:
                ledger.note(index.project.id, "events", prepared.offer(token, run.id, stored=not run.reads_file))
            except STORAGE_FAULTS as fault:  # Better told twice than not at all.
                context.remark(str(fault))
            context.unstored_offer = token if run.reads_file and prepared.handoff else ""
    return prepared.story, text


def _reader(context: Context, session: str) -> SessionKey | None:
    return SessionKey(context.run.harness, session) if session else None


async def _write_history(context: Context, told: Story) -> None:
    path = run_folder.history_path(context.run.folder)
    await trio.to_thread.run_sync(lambda: run_folder.write(path, "\n\n".join(delta.history_lines(told)) + "\n"))
