"""The sync that a session's start or end sets off."""

import os
import signal

from aimem.errors import AimemError
from aimem.store import registry
from aimem.sync import background, remotes, rounds
from aimem.system import workers

_DEADLINE_SECONDS = 600


def main(argv: list[str]) -> None:
    signal.signal(signal.SIGALRM, lambda *_: os.killpg(0, signal.SIGTERM))  # With the git that it waits for.
    signal.alarm(_DEADLINE_SECONDS)
    os.chdir("/")
    if (project := registry.by_id(argv[0])) and workers.take_turn(argv[0], "autosync", _DEADLINE_SECONDS):
        background.note("the last sync did not finish.\nRun `aimem sync` to see why.")
        outcomes = [outcome for _, outcome in rounds.everything(remotes.load(), project)]
        background.note(next((str(outcome) for outcome in outcomes if isinstance(outcome, AimemError)), ""))
