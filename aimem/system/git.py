"""Asking git about the user's own checkout. It only reads, and without the lock that would fail their commit."""

import os
from subprocess import DEVNULL, TimeoutExpired, run

_SECONDS = 2  # A hook may be waiting.


def git(worktree: str, *args: str) -> str:
    """What a command that only reads prints. Empty if it fails or is slow."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false", *args]
    try:
        done = run(command, cwd=worktree, env=environment, stdin=DEVNULL, capture_output=True, timeout=_SECONDS)
    except (OSError, TimeoutExpired):
        return ""
    return done.stdout.decode("utf-8", "replace")


def first_commits(worktree: str) -> set[str]:
    return set(git(worktree, "rev-list", "--max-parents=0", "HEAD").split())
