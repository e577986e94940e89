"""Kernel locks on files that are never deleted. They free at death, also across a sandbox wall."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from aimem.errors import AimemError
from aimem.system import folders

PATIENCE_SECONDS = 30.0


def open_file(name: str, folder: str = "") -> int:
    path = os.path.join(folders.make(folder or folders.data_path("run")), f"{name}.lock")
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)


def try_take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def acquire(name: str, seconds: float, folder: str = "") -> int | None:
    """The descriptor that holds the lock until it is closed, or None if the wait ran out."""
    descriptor = open_file(name, folder)
    deadline, pause = time.monotonic() + seconds, 0.0005
    while not try_take(descriptor):
        if time.monotonic() >= deadline:
            os.close(descriptor)
            return None
        time.sleep(pause)
        pause = min(pause * 2, 0.01)
    return descriptor


@contextmanager
def held(name: str, folder: str = "") -> Iterator[int]:
    """Hold a short lock. Yields its descriptor, since the file's content is the holder's to use."""
    descriptor = acquire(name, PATIENCE_SECONDS, folder)
    if descriptor is None:
        raise AimemError(
            f"another aimem process has held {folder or 'run'}/{name}.lock for {PATIENCE_SECONDS:.0f} s.\n"
            "It may be suspended: resume it with `fg` or end it, then try again."
        )
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def is_held(name: str) -> bool:
    """Does anyone hold the lock? The test is a shared lock, so two onlookers never see each other."""
    try:
        descriptor = os.open(folders.data_path("run", f"{name}.lock"), os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False
