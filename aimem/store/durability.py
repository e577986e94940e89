"""Writers who come together share one trip to the disk.

One at a time calls fsync, then notes in a lock file how far that reached. The others watch the note.
"""

import fcntl
import os
import time
from contextlib import suppress

from aimem.system import locks

_PAUSE_SECONDS = 0.004
_PAUSES = 12  # A writer that is suspended in its fsync holds up the others no longer.
_NOTE_BYTES = 100


def flush(descriptor: int) -> None:
    """Put a file on the disk. On macOS, fsync only hands it to the drive, and not every file system can do more."""
    with suppress(AttributeError, OSError):
        fcntl.fcntl(descriptor, getattr(fcntl, "F_FULLFSYNC"))  # noqa: B009
        return
    os.fsync(descriptor)


def ensure(stream: str, segment: str, descriptor: int, end: int) -> None:
    """Wait until the open segment is on the disk, up to `end`."""
    lock = locks.open_file(f"{stream}.synced")
    try:
        for _ in range(_PAUSES):
            if locks.try_take(lock):
                size = os.fstat(descriptor).st_size
                flush(descriptor)
                with suppress(OSError):  # On a full disk, each of the others syncs for itself.
                    os.pwrite(lock, f"{size} {segment} {size}".ljust(_NOTE_BYTES).encode(), 0)
                return
            time.sleep(_PAUSE_SECONDS)
            if end <= _reached(lock, segment) <= os.fstat(descriptor).st_size:
                return
        flush(descriptor)
    finally:
        os.close(lock)


def _reached(lock: int, segment: str) -> int:
    """How far the last fsync reached. The size stands twice, so that a half-written note counts for nothing."""
    match os.pread(lock, _NOTE_BYTES, 0).split():
        case [size, name, again] if name == segment.encode() and size == again and size.isdigit():
            return int(size)
    return 0
