"""Signals as one more input to a `select` loop."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

ENDING = (signal.SIGTERM, signal.SIGHUP)
KEYS = (signal.SIGINT, signal.SIGQUIT)
IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)

# How long a harness has to end by itself, once the launcher was told to.
GRACE_SECONDS = 3.0


@contextmanager
def as_pipe() -> Iterator[int]:
    """Yields a descriptor that gives one byte for each signal. One that we inherited as ignored stays so."""
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    os.set_blocking(writer, False)
    wanted = [number for number in (*ENDING, *KEYS) if signal.getsignal(number) != signal.SIG_IGN]
    wanted += [signal.SIGCHLD, signal.SIGWINCH, signal.SIGCONT]
    previous = {number: signal.signal(number, lambda *_: None) for number in wanted}
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    try:
        yield reader
    finally:
        signal.set_wakeup_fd(-1)
        for number, handler in previous.items():
            signal.signal(number, handler)
        os.close(reader)
        os.close(writer)


def received(reader: int) -> bytes:
    with suppress(BlockingIOError):
        return os.read(reader, 256)
    return b""


def shell_status(wait_status: int) -> int:
    code = os.waitstatus_to_exitcode(wait_status)
    return code if code >= 0 else 128 - code
