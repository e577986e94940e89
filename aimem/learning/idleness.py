"""When the user last worked with any agent, as far as aimem can see that."""

import time

from aimem.store import runs, segments
from aimem.system import files, folders, settings, workers

CHECK_SECONDS = 5


def mark() -> tuple[float, frozenset[str]]:
    """A value that changes whenever the user works: the last hook or stored event, and the live runs."""
    hooked = folders.data_path("state", "sessions")
    names = segments.segment_names(segments.project_ids(), "events")
    paths = [*(f"{hooked}/{name}" for name in folders.names(hooked)), *map(segments.segment_path, names)]
    return max(map(files.modified, paths), default=0), frozenset(run.id for run in runs.all_published())


class Idleness:
    """Starts one dream in each idle stretch, for a process that lives on."""

    def __init__(self) -> None:
        self._began, self._dreamt = time.time(), -1.0

    def dream_if_due(self) -> None:
        chosen = settings.dream()
        last = max(mark()[0], self._began) if chosen.auto else self._dreamt
        if last != self._dreamt and time.time() - last >= 60 * chosen.idle_minutes:
            self._dreamt = last
            workers.start("all", "autodream")
