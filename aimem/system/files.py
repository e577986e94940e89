"""Reading and writing small files, and turning bytes into text."""

import codecs
import json
import os
from contextlib import suppress
from itertools import islice

from aimem.errors import AimemError
from aimem.events import Json
from aimem.system import folders

_READ_BYTES = 16 << 20
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le", codecs.BOM_UTF32_BE: "utf-32-be", codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be", b"": "utf-8",
}  # fmt: skip


class NotText(AimemError):
    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"{name} cannot be read: {cause}.\nSave it as UTF-8.")
        self.cause = cause


def write_all(descriptor: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(descriptor, view) :]


def replace(path: str, data: bytes, *, durable: bool = True, mode: int = 0o600) -> None:
    """Write a private file atomically: a reader sees the old content or the new, whenever the writer dies."""
    folder = folders.make(os.path.dirname(path))
    draft = os.path.join(folder, f".{os.urandom(6).hex()}.tmp")
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        write_all(descriptor, data)
        if durable:
            os.fsync(descriptor)
        os.replace(draft, path)
    except BaseException:
        remove(draft)
        raise
    finally:
        os.close(descriptor)
    if durable:
        folders.sync(folder)


def replace_users_file(path: str, data: bytes) -> None:
    """Replace a user's file through any symlink, as into a dotfiles repository, and keep its mode."""
    target = os.path.realpath(path)
    mode = os.stat(target).st_mode & 0o7777 if os.path.exists(target) else 0o600
    replace(target, data, mode=mode)
    os.chmod(target, mode)


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def append(path: str, data: bytes) -> int:
    """Add to a private log file, not durably. Returns its new size."""
    folders.make(os.path.dirname(path))
    with open(
        path, "ab", opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
    ) as file:
        file.write(data)
        return file.tell()


def read_bytes(path: str) -> bytes:
    """Up to 16 MiB of a file. Empty if it is missing or unreadable, and a pipe in its place does not block."""
    try:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            return b"".join(islice(iter(lambda: file.read(1 << 16) or b"", b""), _READ_BYTES >> 16))
    except (OSError, ValueError):
        return b""


def read_text(path: str) -> str:
    """A file that a program wrote, as git's and the kernel's are. Its bytes survive as those of a path do."""
    return read_bytes(path).decode("utf-8", "surrogateescape")


def modified(path: str) -> float:
    """A file's modification time, or 0 if it is missing."""
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0.0


def read_json(path: str) -> Json:
    """The JSON object in a file. Empty if it is missing or holds none."""
    return parse_object(decode(read_bytes(path), errors="replace")) or {}


def parse_object(text: str | bytes) -> Json | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def write_json(path: str, value: Json, *, durable: bool = True) -> None:
    replace(path, json.dumps(value).encode(), durable=durable)


def decode(data: bytes, name: str = "", *, errors: str = "strict", keep_line_ends: bool = False) -> str:
    """The text of a file that a person saved: UTF-8, or what its byte-order mark says. Else NotText, naming it.

    To search or compare bytes that may be no text at all, pass `errors="replace"`.
    """
    mark = mark_of(data)
    try:
        text = data[len(mark) :].decode(_MARKS[mark], errors)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, len(mark) + error.start) + 1
        raise NotText(name, f"line {line} is not {_MARKS[mark].upper()} text") from None
    return text if keep_line_ends else text.replace("\r\n", "\n").replace("\r", "\n")


def encode_like(original: bytes, text: str) -> bytes:
    """The text, in the encoding that `original` has."""
    return (mark := mark_of(original)) + text.encode(_MARKS[mark], "surrogateescape")


def mark_of(data: bytes) -> bytes:
    """The byte-order mark that the data starts with, if any."""
    return next(filter(data.startswith, _MARKS))
