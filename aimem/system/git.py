"""Asking git about the user's own checkout. It only reads, and without the lock that would fail their commit."""

import os
from subprocess import DEVNULL, CompletedProcess, TimeoutExpired, run

from aimem.errors import AimemError

_SECONDS = 2  # A hook may be waiting.
_ASKED_SECONDS = 60


def git(worktree: str, *args: str) -> str:
    """What a command that only reads prints. Empty if it fails or is slow."""
    try:
        return _run(worktree, args, _SECONDS).stdout.decode("utf-8", "replace")
    except (OSError, TimeoutExpired):
        return ""


def ask(worktree: str, *args: str, may_fail: bool = False) -> str:
    """`git`, where the user waits for the answer: it is given time, and a failure is an error in git's own words."""
    try:
        done = _run(worktree, ("--literal-pathspecs", *args), _ASKED_SECONDS)
    except (OSError, TimeoutExpired) as error:
        raise AimemError(f"cannot run `git {args[0]}`: {error}.\nCheck that git works in {worktree}.") from None
    if done.returncode and not may_fail:
        said = done.stderr.decode("utf-8", "replace").strip()[-500:]
        raise AimemError(f"`git {args[0]}` failed: {said}\nCheck that git works in {worktree}.")
    return "" if done.returncode else done.stdout.decode("utf-8", "replace")


def _run(worktree: str, args: tuple[str, ...], seconds: float) -> CompletedProcess[bytes]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false", *args]
    return run(command, cwd=worktree, env=environment, stdin=DEVNULL, capture_output=True, timeout=seconds)


def first_commits(worktree: str) -> set[str]:
    return set(git(worktree, "rev-list", "--max-parents=0", "HEAD").split())
