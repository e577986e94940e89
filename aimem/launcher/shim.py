"""The leader of a harness's terminal session: it stops and exits as the harness does. See `spawn`.

It runs as a program of its own, with the harness's pid as its argument, and imports only what is built in.
"""

import _signal  # type: ignore[import-not-found]
import posix
import sys


def follow(harness: int) -> int:
    """Wait for the harness, and return its status as a shell does. A hang-up ends this, and the kernel passes it on."""
    while posix.WIFSTOPPED(waited := posix.waitpid(harness, posix.WUNTRACED)[1]):
        posix.kill(posix.getpid(), _signal.SIGSTOP)
        try:  # noqa: SIM105
            posix.killpg(harness, _signal.SIGCONT)
        except OSError:
            pass
    status = posix.waitstatus_to_exitcode(waited)
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    posix._exit(follow(int(sys.argv[1])))
