"""Small private files that are replaced whole."""

import json
import os
from contextlib import suppress
from itertools import islice

from aimem.events import Json
from aimem.system import folders

_READ_BYTES = 16 << 20
_decode = json.JSONDecoder().decode


def write_all(descriptor: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(descriptor, view) :]


def replace(path: str, data: bytes, *, durable: bool = True, mode: int = 0o600) -> None:
    """A reader sees the old content or the new, whenever the writer dies."""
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
    """Through a symlink, as into a dotfiles repository, and with the mode that the file had."""
    target = os.path.realpath(path)
    mode = os.stat(target).st_mode & 0o7777 if os.path.exists(target) else 0o600
    replace(target, data, mode=mode)
    os.chmod(target, mode)


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def read_bytes(path: str) -> bytes:
    """Empty for a file that is missing or cannot be read. A pipe in its place does not block."""
    try:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            return b"".join(islice(iter(lambda: file.read(1 << 16) or b"", b""), _READ_BYTES >> 16))
    except (OSError, ValueError):
        return b""


def read_text(path: str) -> str:
    return read_bytes(path).decode("utf-8", "surrogateescape")


def modified(path: str) -> float:
    """0 for a file that is missing."""
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0.0


def read_json(path: str) -> Json:
    """Empty for a file that is missing or holds no JSON object."""
    return parse_object(read_text(path).removeprefix("\ufeff")) or {}


def parse_object(text: str | bytes) -> Json | None:
    try:
        value = _decode(text if isinstance(text, str) else text.decode().removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def write_json(path: str, value: Json, *, durable: bool = True) -> None:
    replace(path, json.dumps(value).encode(), durable=durable)


def decode(data: bytes) -> str:
    """The text of a file that a person saved, with plain line ends."""
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")
