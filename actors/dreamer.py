"""Sets off a dream while the user is idle, if they have turned that on."""

from contextlib import suppress

import trio

from aimem.errors import AimemError
from aimem.learning.idleness import CHECK_SECONDS, Idleness


async def watch_for_idleness() -> None:
    """Start a dream in each idle stretch, until cancelled. The dream's own process ends when the user returns."""
    idleness = Idleness()
    while True:
        await trio.sleep(CHECK_SECONDS)
        with suppress(AimemError, OSError):  # `aimem doctor` reports bad settings.
            await trio.to_thread.run_sync(idleness.dream_if_due)
