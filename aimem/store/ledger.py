"""Appending to the ledger. The commit point is the fsync after a batch's closing line."""

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from aimem import clock
from aimem.errors import AimemError
from aimem.events import Json
from aimem.records import to_json
from aimem.store import durability, segments
from aimem.store.segments import FORMAT, Stream
from aimem.system import files, folders, locks

if TYPE_CHECKING:  # Every launch loads this module, and few write.
    from aimem.sanitizer.gate import Sealed

SEGMENT_BYTES = 32 << 20


def note(project_id: str, stream: Stream, *notes: Json | tuple[object, ...]) -> None:
    """Sanitize, date and append a few records. They follow every forget, also if the clock has been set back."""
    from aimem.sanitizer.gate import seal
    from aimem.store import tombstones

    forgotten = tombstones.load([project_id]).spans if stream in ("events", "workstreams") else ()
    after = max((span.end for span in forgotten), default="")
    untyped = (one if isinstance(one, dict) else to_json(one) for one in notes)
    dated = [{**record, "time": record.get("time") or clock.now()} for record in untyped]
    for record in dated:
        if after > max(record["time"], record.get("after", "")):
            record["after"] = after
    append(project_id, stream, [seal(record) for record in dated])


def append(project_id: str, stream: Stream, records: Sequence["Sealed"], cursors: Sequence["Sealed"] = ()) -> None:
    """Store the records and their cursors, all or none. They are durable when this returns."""
    closing = b'{"type":"commit","lines":%d' % len(records)
    if cursors:
        closing += b',"cursors":[%s]' % b",".join(cursor.line for cursor in cursors)
    data = b"\n".join([*(record.line for record in records), closing + b"}\n"])
    folder = segments.project_folder(project_id)
    try:
        _refuse_newer_format(folders.make(folder), stream)
        with ExitStack() as stack:
            with locks.held(f"{project_id}.{stream}") as lock:
                name, descriptor = _open_segment(folder, stream, lock)
                stack.callback(os.close, descriptor)
                end = _write(descriptor, data)
            durability.ensure(f"{project_id}.{stream}", name, descriptor, end)
    except OSError as error:
        raise AimemError(
            f"cannot write the ledger in {folder}: {error.strerror}.\n"
            "Free some space or mend the folder's permissions. What is not stored yet is imported by the next command."
        ) from error


def new_name(stream: str) -> str:
    return f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{os.urandom(6).hex()}.{stream}.jsonl"


def close_segment(project_id: str, stream: Stream, least_bytes: int) -> None:
    """Have the next append start a new segment, if this machine's open one is at least that large."""
    with locks.held(f"{project_id}.{stream}") as lock, suppress(OSError, ValueError):
        name = os.pread(lock, 200, 0).decode("ascii", "ignore").partition(" ")[0]
        if name and os.path.getsize(segments.segment_path(f"{project_id}/{name}")) >= least_bytes:
            os.ftruncate(lock, 0)


def _refuse_newer_format(folder: str, stream: Stream) -> None:
    for name in segments.names_in(folder, stream):
        if (version := segments.format_of(path := f"{folder}/{name}")) > FORMAT:
            raise AimemError(
                f"{path} is in ledger format {version}, and this aimem writes format {FORMAT}; "
                "nothing was written.\nUpgrade aimem on this machine."
            )


def _open_segment(folder: str, stream: Stream, lock: int) -> tuple[str, int]:
    """Open this machine's segment, which the lock file names with its inode, or start one.

    A copy of the data folder has other inodes, so it starts a segment of its own and never continues ours.
    """
    name, _, inode = os.pread(lock, 200, 0).decode("ascii", "ignore").partition(" ")
    with suppress(FileNotFoundError, IsADirectoryError, ValueError):
        descriptor = os.open(f"{folder}/{os.path.basename(name)}", os.O_RDWR | os.O_APPEND | os.O_NOFOLLOW)
        status = os.fstat(descriptor)
        if str(status.st_ino) == inode and status.st_size < SEGMENT_BYTES:
            return name, descriptor
        os.close(descriptor)
    name = new_name(stream)
    path = os.path.join(folder, name)
    files.replace(path, b'{"type":"segment","format":%d}\n' % FORMAT)
    os.ftruncate(lock, 0)
    os.pwrite(lock, f"{name} {os.stat(path).st_ino}".encode(), 0)
    return name, os.open(path, os.O_RDWR | os.O_APPEND)


def _write(descriptor: int, data: bytes) -> int:
    """Append the data, and return the offset at which it ends."""
    size = os.fstat(descriptor).st_size
    if size and os.pread(descriptor, 1, size - 1) != b"\n":
        data = b" torn\n" + data  # Spoil the line that a killed writer left, so that its batch stays unclosed.
    files.write_all(descriptor, data)
    return size + len(data)
