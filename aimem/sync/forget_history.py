"""Rewriting a wiki's git history, by exporting it and importing it filtered."""

import io
import os
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from aimem.sync.forget_plan import FORGOTTEN
from aimem.wiki import lineage, paths
from aimem.wiki.committing import Repository
from aimem.wiki.git import PUSHERS

EPOCH_MESSAGE = "Start a new epoch, to forget"
_ALL = (f"--exclude={PUSHERS}", "--all")


class Command(NamedTuple):
    """One line of git's fast-export stream. A `data` line has its payload."""

    line: bytes
    data: bytes | None = None

    @property
    def path(self) -> str | None:
        if not self.line.startswith((b"M ", b"D ")):
            return None
        name = self.line.rstrip(b"\n").split(b" ", 3 if self.line[:1] == b"M" else 1)[-1]
        return os.fsdecode(name[1:-1].decode("unicode_escape").encode("latin-1") if name[:1] == b'"' else name)


def versions(wiki: Repository) -> Iterator[tuple[str, bytes]]:
    """Every content that any path has had. A page that a merge renamed comes under its new path."""
    blobs, mark = {}, b""
    for command, name in _named(wiki):
        if command.line.startswith(b"mark "):
            mark = command.line[5:].strip()
        elif command.data is not None:
            blobs[mark] = command.data
        elif command.line.startswith(b"M ") and name:
            yield name, blobs.get(command.line.split(b" ")[2], b"")


def _named(wiki: Repository) -> Iterator[tuple[Command, str]]:
    """The whole history, each command with the name that its page goes by."""
    names, commit = lineage.read(wiki), ""
    for command in export(wiki, "--show-original-ids", *_ALL):
        if command.line.startswith(b"original-oid "):
            commit = command.line[13:].strip().decode()
        else:
            yield command, names.name(commit, command.path or "")


def rewrite(
    wiki: Repository, removed: Container[str], renamed: Callable[[str], str], scrubbed: Callable[[bytes], bytes]
) -> None:
    """Rewrite the history without what is forgotten. A commit whose path goes also loses its message."""
    commands = list(_named(wiki))
    manifests = {
        b"mark %s\n" % c.line.split(b" ")[2] for c, _ in commands if c.path == paths.MANIFEST and c.line[:1] == b"M"
    }
    kept: list[Command] = []
    message = 0
    for command, name in commands:
        if command.data is not None:
            message = len(kept)
            command = command if kept[-1].line in manifests else command._replace(data=scrubbed(command.data))
        elif command.path is not None and (path := None if name in removed else renamed(command.path)) != command.path:
            kept[message] = Command(b"data", without_path(kept[message].data or b""))
            # Deleting the old name must not delete the page under its new one.
            if path is None or (command.line[:1] == b"D" and os.path.exists(f"{wiki.folder}/{path}")):
                continue
            quoted = os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"')
            command = Command(
                b'%s "%s"\n' % (b" ".join(command.line.split(b" ")[: 3 if command.line[:1] == b"M" else 1]), quoted)
            )
        kept.append(command)
    stream = b"".join(line if data is None else b"data %d\n%s\n" % (len(data), data) for line, data in kept)
    wiki.git("fast-import", "--force", "--quiet", "--done", stdin=stream + b"done\n")


def without_path(message: bytes) -> bytes:
    """The message for a commit whose path is forgotten. A forget's own stays, since other machines act on it."""
    return message if message.startswith(EPOCH_MESSAGE.encode()) else f"{FORGOTTEN}\n".encode()


def export(wiki: Repository, *selection: str) -> list[Command]:
    stream = io.BytesIO(wiki.git("fast-export", "--signed-tags=strip", "--reencode=yes", *selection))
    commands = []
    while line := stream.readline():
        commands.append(Command(line, stream.read(int(line[5:])) if line.startswith(b"data ") else None))
        if commands[-1].data is not None and stream.read(1) not in (b"\n", b""):
            stream.seek(-1, os.SEEK_CUR)
    return commands
