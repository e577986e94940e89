"""Reading the ledger: append-only JSONL segments, in batches. docs/ledger.md gives the format."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple

from aimem.events import Json
from aimem.system import folders
from aimem.system.files import parse_object

FORMAT = 1

# All but the events are small and read whole, so that a launch never waits on the index.
Stream = Literal["project", "workstreams", "events", "forgotten", "sync", "team"]


class Entry(NamedTuple):
    record: Json
    offset: int
    length: int


class Batch(NamedTuple):
    entries: list[Entry]
    closing: Json
    end: int  # Where the next batch starts.
    damaged: int  # Lines that the closing line counts and that cannot be read.


def project_folder(project_id: str) -> str:
    return folders.data_path("ledger", project_id)


def names_in(folder: str, stream: Stream) -> list[str]:
    """A link is no segment. A jailed agent could point one at another project's."""
    names = (name for name in folders.names(folder) if name.endswith(f".{stream}.jsonl") and not name.startswith("."))
    return [name for name in names if not os.path.islink(f"{folder}/{name}")]


def size_of(project_ids: Sequence[str], stream: Stream) -> int:
    """A number that grows with every record of the stream."""
    return sum(os.path.getsize(segment_path(name)) for name in segment_names(project_ids, stream))


def segment_names(project_ids: Sequence[str], stream: Stream) -> list[str]:
    """A stream's segments as `<project id>/<file>`, oldest first."""
    found = [(name, id_) for id_ in project_ids for name in names_in(project_folder(id_), stream)]
    return [f"{project_id}/{name}" for name, project_id in sorted(found)]


def segment_path(name: str) -> str:
    return folders.data_path("ledger", name)


@cache
def format_of(path: str) -> int:
    with open(path, "rb") as file:
        version = (parse_object(file.readline(4096)) or {}).get("format")
    return version if isinstance(version, int) else FORMAT


def read_batches(name: str, start: int = 0) -> Iterator[Batch]:
    with open(segment_path(name), "rb") as file:
        file.seek(start)
        yield from batches_in(file, start)


def batches_in(lines: Iterable[bytes], offset: int = 0) -> Iterator[Batch]:
    """The closed batches. Lines that no closing line counts were never committed."""
    pending: list[Entry | None] = []
    for line in lines:
        if not line.endswith(b"\n"):
            return
        record = parse_object(line)
        end = offset + len(line)
        if record is not None and record.get("type") == "commit" and isinstance(record.get("lines"), int):
            entries = [entry for entry in pending[max(0, len(pending) - record["lines"]) :] if entry]
            yield Batch(entries, record, end, record["lines"] - len(entries))
            pending = []
        else:
            pending.append(None if record is None else Entry(record, offset, len(line)))
        offset = end


def read_records(project_ids: Sequence[str], stream: Stream) -> list[Json]:
    """A whole small stream, by time. Within a segment the order of writing stands, whatever the clock did."""
    placed = []
    for name in segment_names(project_ids, stream):
        place = ""
        for record in (entry.record for batch in read_batches(name) for entry in batch.entries):
            place = max(place, str(record.get("time")))
            placed.append((place, record))
    return [record for _, record in sorted(placed, key=lambda pair: pair[0])]


def project_ids() -> list[str]:
    root = folders.data_path("ledger")
    return [name for name in folders.names(root) if name.isalnum() and os.path.isdir(os.path.join(root, name))]
