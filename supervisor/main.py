"""The supervisor process: wires the actors of one run together, and ends once its launcher is done or dead."""

import json
import os
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import trio

from aimem.actors import briefing_builder, consolidator, dreamer, lease_manager, meter, sanitizer, tail_importer
from aimem.actors.channels import Request
from aimem.actors.index_reader import open_index
from aimem.actors.run_info import RunInfo
from aimem.actors.tail_importer import CatchUp
from aimem.capture.pipeline import Batch, Chunk
from aimem.launcher import after_session
from aimem.search import vector_upkeep
from aimem.store import log, registry, run_folder, runs
from aimem.store.runs import Run
from aimem.supervisor import report
from aimem.supervisor.report import Remarks
from aimem.supervisor.restart import Child, Restart, supervising
from aimem.sync import background

_LAST_IMPORT_SECONDS = 120


class Wiring(NamedTuple):
    """The actors, and the ends of their channels that the supervisor uses. Channels outlive a restart."""

    children: list[Child]  # Each depends only on those before it.
    importer: trio.MemorySendChannel[CatchUp]
    ended: trio.Event
    scouted: trio.Event


def main(folder: str) -> int:
    run = run_folder.load(folder)
    if run is None:  # The launcher has come and gone. The next reader imports what there is.
        return 1
    os.umask(0o077)
    os.environ.update(AIMEM_DATA_DIR=run.data_dir, AIMEM_RUN_ID=run.id)
    logger = log.configure(run.id)
    logger.info("supervisor started")
    try:
        trio.run(supervise, run)
    except Exception:
        logger.exception("supervisor failed")
        return 1
    logger.info("supervisor ended")
    return 0


def wire(info: RunInfo, remarks: Remarks) -> Wiring:
    """Give each actor the channels and events that it uses, and no others."""
    ended, recovered, learned, scouted = (trio.Event() for _ in range(4))
    to_sanitizer, chunks = trio.open_memory_channel[Request[Chunk, Batch]](1)
    to_importer, catch_ups = trio.open_memory_channel[CatchUp](4)
    to_consolidator, to_learn_from = trio.open_memory_channel[float](1)
    to_meter, to_measure = trio.open_memory_channel[float](1)
    importing = tail_importer.Channels(catch_ups, to_sanitizer, (to_meter, to_consolidator), ended, recovered)
    children = [
        Child("lease manager", partial(lease_manager.manage_lease, info.run, ended), Restart.TRANSIENT),
        Child("sanitizer", partial(sanitizer.sanitize, info, chunks)),
        Child("tail importer", partial(tail_importer.import_tails, info, importing)),
        Child("consolidator", partial(consolidator.keep_learning, info, to_learn_from, recovered, learned)),
        Child("briefing builder", partial(briefing_builder.build_briefings, info, to_importer, recovered, learned)),
        Child("meter", partial(meter.keep_metering, info, to_measure, recovered)),
        Child("dreamer", dreamer.watch_for_idleness),
        Child("scout", partial(report.scout, info, remarks, ended, recovered, scouted), Restart.TEMPORARY),
    ]
    return Wiring(children, to_importer, ended, scouted)


async def supervise(run: Run) -> None:
    project, remarks = registry.by_id(run.project), Remarks()
    assert project is not None
    async with open_index(project) as index:
        info = RunInfo(run, project, index, remarks.warn)
        wiring = wire(info, remarks)
        async with supervising(wiring.children):
            await wiring.ended.wait()
            with trio.move_on_after(_LAST_IMPORT_SECONDS):
                outcome = await report.conclude(info, wiring.importer, wiring.scouted)
                report.mention_newer(info, remarks)
                runs.withdraw(run)
                with suppress(OSError):  # The launcher waits only briefly.
                    os.write(1, json.dumps({**outcome._asdict(), "remarks": remarks}).encode() + b"\n")
        run_folder.remove(run)
        await consolidator.learn(info, ended=True)  # The user has their prompt back by now.
        background.start(project.id)
        vector_upkeep.start(project)
        if binding := info.binding():
            await trio.to_thread.run_sync(after_session.ask_model, project, info.worktree(), [binding.key])
