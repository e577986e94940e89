"""The supervisor process: wires the actors of one run together, and ends once its launcher is done or dead."""

import json
import os
from contextlib import suppress
from functools import partial

import structlog
import trio

from aimem.actors import briefing_builder, consolidator, dreamer, lease_manager, meter, sanitizer, tail_importer
from aimem.actors.context import Context
from aimem.launcher import after_session
from aimem.store import registry, run_folder, runs
from aimem.store.runs import Run
from aimem.supervisor import logs, report
from aimem.supervisor.index_bridge import open_index
from aimem.supervisor.restart import Child, Restart, supervising
from aimem.sync import background

_LAST_IMPORT_SECONDS = 120

log = structlog.get_logger()


def main(folder: str) -> int:
    run = run_folder.load(folder)
    if run is None:  # The launcher has come and gone. The next reader imports what there is.
        return 1
    os.umask(0o077)
    os.environ["AIMEM_DATA_DIR"] = run.data_dir
    logs.configure(run.id)
    try:
        trio.run(supervise, run)
    except Exception:
        log.exception("supervisor failed", run=run.id)
        return 1
    return 0


def children(context: Context) -> list[Child]:
    """Each depends only on those before it."""
    return [
        Child("lease manager", partial(lease_manager.manage_lease, context), Restart.TRANSIENT),
        Child("sanitizer", partial(sanitizer.sanitize, context)),
        Child("tail importer", partial(tail_importer.import_tails, context)),
        Child("consolidator", partial(consolidator.keep_learning, context)),
        Child("briefing builder", partial(briefing_builder.build_briefings, context)),
        Child("meter", partial(meter.keep_metering, context)),
        Child("dreamer", dreamer.watch_for_idleness),
        Child("scout", partial(report.scout, context), Restart.TEMPORARY),
    ]


async def supervise(run: Run) -> None:
    project = registry.by_id(run.project)
    assert project is not None
    async with open_index(project) as index:
        context = Context(run, project, index, run_folder.memo(run.folder))
        async with supervising(children(context)):
            await context.ended.wait()
            with trio.move_on_after(_LAST_IMPORT_SECONDS):
                summary = await report.conclude(context)
                runs.withdraw(run)
                with suppress(OSError):  # The launcher waits only briefly.
                    os.write(1, json.dumps(summary).encode() + b"\n")
        run_folder.remove(run)
        await consolidator.learn(context)  # The user has their prompt back by now.
        background.start(project.id)
        if key := context.current_session():
            await trio.to_thread.run_sync(after_session.ask_model, project, run.worktree, [key])
    log.info("supervisor ended", run=run.id)
