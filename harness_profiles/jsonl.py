"""Reading transcripts that are JSON lines: in bounded memory, from a position that verifies itself."""

import io
import json
import os
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple, cast

from aimem import clock
from aimem.events import Draft, Json, Proof, digest
from aimem.harness_profiles.base import Reading, Source, Unreadable

LINE_BYTES = 16 << 20
READ_BYTES = 4 << 20
_CHECK_BYTES = 512

# Takes a record and the file's own state, which it may change and which is stored with the position.
Decoder = Callable[[Json, Json], Sequence[Draft | Proof]]

_decoder = json.JSONDecoder(strict=False)


class Line(NamedTuple):
    data: bytes  # Only the end of an oversized line.
    size: int


class Place(NamedTuple):
    session: str
    file: str
    offset: int


def read(
    source: Source, position: Json, decode: Decoder, *, final: bool, initial: Callable[[str], Json] = lambda _: {}
) -> Reading:
    """Go on through the source's files in order. One that no longer holds what was read is read again.

    `initial` gives the first state of a file, by its name.
    """
    items: list[Draft | Proof] = []
    position = dict(position)
    budget = READ_BYTES
    restarted = False
    settled = True
    for path in source.paths:
        name = os.path.basename(path).removesuffix(".zst")
        slot = digest(name, 8)
        with _open(path) as file:
            offset, tail, state = _resume(file, position.get(slot), initial(name))
            restarted |= slot in position and not offset
            for line in _lines(file):
                if not line.data.endswith(b"\n") and not (final and parse(line)[0]):
                    settled = False  # Still being written, or torn: whatever comes next decides.
                    break
                items += _decode_line(line, tail, decode, state, Place(source.session, name, offset))
                offset, tail = offset + line.size, (tail + line.data[-_CHECK_BYTES:])[-_CHECK_BYTES:]
                budget -= line.size
                if budget <= 0:
                    break
        if offset:
            position[slot] = [offset, zlib.crc32(tail), state]
        if budget <= 0:
            return Reading(items, position, more=True, restarted=restarted)
    return Reading(items, position, settled=settled, restarted=restarted)


def every(path: str) -> Iterator[Json]:
    """The records of a side file, such as a subagent's. None if it cannot be read."""
    with suppress(Unreadable):
        yield from head(path, sys.maxsize)


def head(path: str, lines: int) -> Iterator[Json]:
    """The records in the first lines of a file."""
    with _open(path) as file:
        for _, line in zip(range(lines), _lines(file), strict=False):
            yield from parse(line)[0]


def newest_first(path: str, marker: bytes, limit: int = 4 << 20) -> Iterator[Json]:
    """The records that hold `marker`, from the end of a file backwards."""
    with _open(path) as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - limit))
        data = file.read(limit)
    end = len(data)
    while (at := data.rfind(marker, 0, end)) >= 0:
        end = data.rfind(b"\n", 0, at) + 1
        line = data[end : data.find(b"\n", at) + 1]
        yield from parse(Line(line, len(line)))[0]


def parse(line: Line) -> tuple[list[Json], str]:
    """The records that a line holds, and what was wrong with the rest of it."""
    if line.size > len(line.data):
        return [], f"a line of {line.size:,} bytes, over the limit of {LINE_BYTES:,}"
    text = line.data.decode("utf-8", "replace").strip().removeprefix("\ufeff")
    try:
        record = _decoder.decode(text)
    except (ValueError, RecursionError):
        return _salvage(text), "a damaged line" if text else ""
    return ([record], "") if isinstance(record, dict) else ([], "a line that is no JSON object")


def _salvage(text: str) -> list[Json]:
    """Find the whole records in a line that a crash left with NUL bytes or half a record."""
    records = []
    for piece in [piece for piece in text.split("\0") if piece][:1000]:
        start, attempts, anchored = piece.find("{"), 0, True
        while start >= 0 and attempts < 2000:
            try:
                record, end = _decoder.raw_decode(piece, start)
            except (ValueError, RecursionError):
                record, end, anchored = None, start + 1, False
                attempts += 1 + len(piece) // 50_000
            # A block inside a torn record parses too, but has no time of its own.
            if record and (anchored or (end == len(piece) and "timestamp" in record)):
                records.append(record)
            start = piece.find('{"', end)
    return records


def _decode_line(line: Line, before: bytes, decode: Decoder, state: Json, place: Place) -> list[Draft | Proof]:
    records, problem = parse(line)
    found: list[Draft | Proof] = [_loss(problem)] if problem else []
    for record in records:
        try:
            decoded = decode(record, state)
        except (TypeError, ValueError, KeyError, AttributeError, RecursionError):
            decoded = [_loss("a record of an unexpected shape, type", record.get("type"))]
        time = clock.normalise(record.get("timestamp")) if decoded else None
        found += [item._replace(time=time or item.time) if isinstance(item, Draft) else item for item in decoded]
    for number, item in enumerate(found):
        if isinstance(item, Draft) and item.note == "loss":
            found[number] = item._replace(text=f"Not imported: {item.text} ({place.file}, byte {place.offset}).")
    for number, item in enumerate(found):
        if isinstance(item, Draft) and not item.key:  # With no id of its own, a record is known by its surroundings.
            content = f"{zlib.crc32(before.rstrip())}:{zlib.crc32(line.data.rstrip())}"
            found[number] = item._replace(key=f"{place.session}:{content}:{number}")
    return found


def _loss(reason: str, kind: object = None) -> Draft:
    from aimem.harness_profiles import drafts  # A launch only looks into a transcript.

    return drafts.loss(reason, kind)


def _resume(file: IO[bytes], saved: object, initial: Json) -> tuple[int, bytes, Json]:
    """Leave the file at the saved offset if the bytes before it are the ones that were read, else at its start."""
    match saved:
        case [int(offset), int(check), dict(state)] if offset > 0:
            start = max(0, offset - _CHECK_BYTES)
            file.seek(start)
            tail = file.read(offset - start)
            if len(tail) == offset - start and zlib.crc32(tail) == check:
                return offset, tail, dict(state)
            file.seek(0)
    return 0, b"", dict(initial)


def _lines(file: IO[bytes]) -> Iterator[Line]:
    while data := file.readline(LINE_BYTES):
        size = len(data)
        if size == LINE_BYTES:
            while not data.endswith(b"\n") and (rest := file.readline(1 << 20)):
                data = data[-_CHECK_BYTES:] + rest
                size = size + len(rest)
        yield Line(data, size)


@contextmanager
def _open(path: str) -> Iterator[IO[bytes]]:
    try:
        if not os.path.isfile(path):  # Opening a pipe would block.
            raise Unreadable(path, "it is not a regular file")
        if not path.endswith(".zst"):
            with open(path, "rb", buffering=1 << 16) as file:
                yield file
            return
        import zstandard

        try:
            with open(path, "rb") as packed:
                yield io.BufferedReader(_Unpacked(packed))
        except zstandard.ZstdError:
            raise Unreadable(path, "its compression is damaged") from None
    except OSError as error:
        raise Unreadable(path, error.strerror or "it cannot be opened") from None


class _Unpacked(io.RawIOBase):
    """A zstd file that can seek, by unpacking from the start again."""

    def __init__(self, packed: IO[bytes]) -> None:
        self._packed = packed
        self._rewind()

    def _rewind(self) -> None:
        import zstandard

        self._packed.seek(0)
        self._reader = zstandard.ZstdDecompressor().stream_reader(self._packed, read_across_frames=True, closefd=False)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: object) -> int:
        return self._reader.readinto(cast(bytearray, buffer))

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            while self._reader.read(1 << 20):
                pass
        if whence != os.SEEK_SET:
            offset += self._reader.tell()
        if offset < self._reader.tell():
            self._rewind()
        return self._reader.seek(offset)


def listing(folder: str) -> list[os.DirEntry[str]]:
    """A folder's entries, or none if it does not exist. One that cannot be listed is Unreadable."""
    return list(_entries(folder))


def _entries(folder: str) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            yield from entries
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        raise Unreadable(folder, error.strerror or "it cannot be listed") from None


def changed(folder: str, times: Mapping[str, float]) -> list[str]:
    """The folder's `ID.jsonl` that have changed since their time. There may be 10,000, so this wastes no call."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise Unreadable(folder, error.strerror or "it cannot be listed") from None
    found = []
    for name in os.listdir(descriptor):
        try:
            if name.endswith(".jsonl") and os.stat(name, dir_fd=descriptor).st_mtime > times.get(name[:-6], -1):
                found.append(f"{folder}/{name}")
        except OSError:  # It has just been moved or deleted.
            continue
    os.close(descriptor)
    return found


def walk(folder: str, depth: int) -> Iterator[str | Unreadable]:
    """The transcripts down to `depth` folders below this one, found as they are asked for. Symlinked folders count."""
    try:
        for entry in _entries(folder):
            if entry.name.endswith((".jsonl", ".jsonl.zst")):
                yield entry.path
            elif depth and entry.is_dir():
                yield from walk(entry.path, depth - 1)
    except Unreadable as fault:
        yield fault
