"""Runs an aimem command, and dies by SIGKILL just before its Nth write, sync, rename, SQL statement or call of git.

A test calls `world.run("killed", N, *COMMAND)`.
"""

import os
import signal
import sys

from aimem import cli

STEPS = {
    "write",
    "pwrite",
    "fsync",
    "replace",
    "ftruncate",
    "mkdir",
    "unlink",
    "executemany",
    "executescript",
    "execute",
}
STEPS |= {"fork_exec", "waitpid"}
OWNERS = ("posix", "_posixsubprocess", "Connection")
EVERY_STEP = bool(os.environ.get("LAB_EVERY_STEP"))


def steps(stride):
    """A long command is killed at only some of its steps, unless LAB_EVERY_STEP is set."""
    return range(1, 2000, 1 if EVERY_STEP else stride)


def main():
    left = int(sys.argv.pop(1))

    def watch(_frame, event, function):
        nonlocal left
        if event == "c_call" and function.__name__ in STEPS:
            owner = function.__self__
            if getattr(owner, "__name__", type(owner).__name__) in OWNERS and (left := left - 1) == 0:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)
    return cli.main()
