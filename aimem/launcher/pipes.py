"""Running a harness without a terminal of its own: it inherits our descriptors and our process group."""

import os
import select
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from aimem.launcher import signals
from aimem.system import processes


def run(argv: Sequence[str], env: Mapping[str, str], signal_pipe: int, watch: Callable[[int], None]) -> int:
    """Run the harness and return its status. `watch` gets its pid at the start, and when any child ends."""
    pid = os.posix_spawn(argv[0], list(argv), env, setsigdef=signals.IGNORED_BY_PYTHON)
    watch(pid)
    deadline = None
    while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
        select.select([signal_pipe], [], [], None if deadline is None else 0.05)
        for number in signals.received(signal_pipe):
            if number in signals.ENDING or (number in signals.KEYS and not _in_foreground()):
                os.kill(pid, number)
            if number in signals.ENDING:
                deadline = deadline or time.monotonic() + signals.GRACE_SECONDS
            elif number == signal.SIGCHLD:
                watch(pid)
        if deadline and time.monotonic() > deadline:
            for member in processes.family(pid):
                with suppress(OSError):
                    os.kill(member, signal.SIGKILL)
    return signals.shell_status(ended[1])


def _in_foreground() -> bool:
    """Are we the terminal's foreground group? If so, Ctrl-C has reached the harness already."""
    try:
        terminal = os.open("/dev/tty", os.O_RDONLY | os.O_NOCTTY)
    except OSError:
        return False
    try:
        return os.tcgetpgrp(terminal) == os.getpgrp()
    except OSError:
        return False
    finally:
        os.close(terminal)
