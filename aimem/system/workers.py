"""The short-lived processes that do what is too slow for a hook. A project has at most two of a kind: one waits."""

import os
from typing import TYPE_CHECKING

from aimem.system import locks, programs

if TYPE_CHECKING:
    from multiprocessing.context import SpawnContext


def start(project_id: str, command: str = "wrap-up") -> int:
    """Start a worker and return its pid. It is 0 if one is waiting already, which will see the same work."""
    if locks.is_held(f"{project_id}.{command}-queue"):
        return 0
    from aimem.system.own_commands import own_command

    return programs.start_detached(own_command(command, project_id))


def take_turn(project_id: str, command: str, seconds: float) -> bool:
    """Wait up to `seconds` for the worker's turn, which it then keeps until it exits."""
    if (queued := locks.acquire(f"{project_id}.{command}-queue", 0.05)) is None:
        return False
    turn = locks.acquire(f"{project_id}.{command}", seconds)
    os.close(queued)
    return turn is not None


def spawning() -> "SpawnContext":
    """The way to run a function of aimem's in a second process."""
    import multiprocessing

    os.environ["PYTHONSAFEPATH"] = "1"  # Or the child would import from the current folder, the user's checkout.
    return multiprocessing.get_context("spawn")
