"""The worker that a hook starts."""

import os
import signal

from aimem.launcher import after_session
from aimem.store import log, registry
from aimem.system import workers

_DEADLINE_SECONDS = 900


def main(argv: list[str]) -> None:
    signal.alarm(_DEADLINE_SECONDS)  # A kill is a normal exit: what is left stays owed.
    os.chdir("/")
    os.nice(5)
    try:
        if (project := registry.by_id(argv[0])) and workers.take_turn(argv[0], "wrap-up", _DEADLINE_SECONDS):
            after_session.finish_direct(project, lambda problem: log.fault("aimem", problem))
    except Exception as error:
        log.fault("aimem", f"the work after a session failed: {error}")
