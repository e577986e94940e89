"""Starting a harness on a new pseudo-terminal, with job control that works.

A session leader's process group is orphaned, and the kernel discards Ctrl-Z for such a group. So the leader is a
small `shim`, and the harness is its child, in a group of its own.
"""

import os
import resource
import signal
import sys
import termios
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from aimem.launcher import signals

# ptyprocess has a `which` of its own for when `shutil` is missing, and that module loads three compressors.
_shutil = sys.modules.setdefault("shutil", None)  # type: ignore[arg-type]
from ptyprocess import PtyProcess  # noqa: E402

if _shutil is None:
    del sys.modules["shutil"]


class Child(NamedTuple):
    shim: int
    harness: int  # Its pid, which is also its process group.
    master: int


def spawn(argv: Sequence[str], env: Mapping[str, str], attributes: list[Any]) -> Child:
    """Start a program on a new terminal with the user's `attributes`. Raises OSError if it cannot be run."""
    pid_reader, pid_writer = os.pipe()
    own_stderr = [] if os.isatty(2) else [os.dup(2)]  # As after `2>log`.
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)

    def before_exec() -> None:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        signal.set_wakeup_fd(-1)
        termios.tcsetattr(0, termios.TCSANOW, attributes)
        if harness := os.fork():
            _become_shim(harness)
        os.setpgid(0, 0)
        ignoring = signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        os.tcsetpgrp(0, os.getpid())
        signal.signal(signal.SIGTTOU, ignoring)
        for number in signals.IGNORED_BY_PYTHON:
            signal.signal(number, signal.SIG_DFL)
        for descriptor in own_stderr:
            os.dup2(descriptor, 2)
        os.write(pid_writer, b"%d" % os.getpid())

    # ptyprocess closes every descriptor up to the limit, one by one on some builds.
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(limits[0], 1024), limits[1]))
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            process = PtyProcess.spawn(
                list(argv), env=env, preexec_fn=before_exec, dimensions=termios.tcgetwinsize(1),
                pass_fds=[pid_writer, *own_stderr],
            )  # fmt: skip
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        for descriptor in (pid_writer, *own_stderr):
            os.close(descriptor)
    child = Child(process.pid, int(os.read(pid_reader, 20)), os.dup(process.fd))
    os.close(pid_reader)
    # From here on the descriptor and the child are ours: ptyprocess's own close() would sleep, then kill.
    process.fileobj.close()
    process.closed = True
    os.set_blocking(child.master, False)
    return child


def _become_shim(harness: int) -> NoReturn:
    """Replace this fork of the launcher by the shim, since macOS allows a fork little but an exec."""
    try:
        os.closerange(3, 1024)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        os.execv(sys.executable, [sys.executable, "-IS", f"{os.path.dirname(__file__)}/shim.py", str(harness)])
    finally:
        os._exit(1)
