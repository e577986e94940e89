"""One writer to a workstream: a kernel lock that the launcher holds. Its file names the holder's run."""

import os
import shlex
import signal
import time
from contextlib import suppress

from aimem import clock
from aimem.errors import AimemError
from aimem.store import runs
from aimem.store.runs import Run
from aimem.store.workstreams import Workstream
from aimem.system import files, folders, locks

_GRACE_SECONDS = 1.0


class WorkstreamBusy(AimemError):
    def __init__(self, name: str, holder: Run | None, harness: str) -> None:
        who = "another launch"
        if holder:
            place = "inside a jail" if holder.jailed else f"aimem pid {holder.launcher}"
            who = f"{holder.harness} ({place}, started {clock.short(holder.started)} in {holder.cwd})"
        self.problem = f"workstream {name!r} is in use by {who}"
        super().__init__(
            f"{self.problem}; nothing was started.\n"
            f"Quit that session (`fg` first, if it is suspended), or work beside it:\n"
            f"aimem run --new NAME --from {shlex.quote(name)} {harness}"
        )


def take(workstream: Workstream, run_id: str, harness: str) -> int:
    """Take a workstream's lease and return its descriptor. A short wait outlasts a holder that is just dying."""
    descriptor = locks.acquire(f"{workstream.id}.lease", 0.15)
    if descriptor is None:
        raise WorkstreamBusy(workstream.name, holder(workstream.id), harness)
    with suppress(OSError):  # On a full disk the lock still holds.
        os.pwrite(descriptor, run_id.encode(), 0)
    return descriptor


def holder(workstream_id: str) -> Run | None:
    name = f"{workstream_id}.lease"
    return runs.published(files.read_text(folders.data_path("run", f"{name}.lock"))) if locks.is_held(name) else None


def is_live(run: Run) -> bool:
    current = holder(run.workstream)
    return current is not None and current.id == run.id


def end_harness(run: Run) -> None:
    """End a harness that outlived its launcher. A pid proves nothing, so each process must carry the run's id."""

    from aimem.system import processes

    def survivors(pids: list[int]) -> list[int]:
        return [pid for pid in pids if processes.has_variable(pid, "AIMEM_RUN_ID", run.id)]

    left = survivors(processes.family(run.child)) if run.child else []
    for signals in ((signal.SIGHUP, signal.SIGCONT), (signal.SIGKILL,)):
        for pid in left:
            with suppress(OSError):
                for number in signals:
                    os.kill(pid, number)
        deadline = time.monotonic() + _GRACE_SECONDS
        while (left := survivors(left)) and time.monotonic() < deadline:
            time.sleep(0.01)
