"""The short-lived processes that do what is too slow for a hook. A project has at most two of a kind: one waits."""

import os

from aimem.system import locks, processes


def start(project_id: str, command: str = "wrap-up") -> int:
    """Start a worker and return its pid. It is 0 if one is waiting already, which will see the same work."""
    if locks.is_held(f"{project_id}.{command}-queue"):
        return 0
    from aimem.system.own_commands import own_command

    return processes.start_detached(own_command(command, project_id))


def take_turn(project_id: str, command: str, seconds: float) -> bool:
    """Wait up to `seconds` for the worker's turn, which it then keeps until it exits."""
    if (queued := locks.acquire(f"{project_id}.{command}-queue", 0.05)) is None:
        return False
    turn = locks.acquire(f"{project_id}.{command}", seconds)
    os.close(queued)
    return turn is not None
