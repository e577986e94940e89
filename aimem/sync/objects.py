"""Reading trees and writing commits straight in a repository's objects. No file and no ref changes."""

import os
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aimem.wiki.git import Git, identities

# A path's new content: bytes, or a "mode id" that the repository has already. None deletes it.
Content = bytes | str | None


class Commit(NamedTuple):
    people: bytes  # The author's and committer's lines.
    message: bytes
    parents: Sequence[str]  # Ids, or `:N` for the Nth commit of the same call of `write`.
    changes: Mapping[str, Content]  # Against the first parent.


def fresh(message: str, parents: Sequence[str], changes: Mapping[str, Content], committer: str = "aimem") -> Commit:
    people = "".join(
        f"{role} {name} <{email}> {int(time.time())} +0000\n"
        for role, (name, email) in identities("aimem", committer).items()
    )
    return Commit(people.encode(), f"{message}\n".encode(), parents, changes)


def write(repository: Git, commits: Sequence[Commit]) -> list[str]:
    stream = []
    for number, commit in enumerate(commits, 1):
        start = b"reset refs/aimem/work\ncommit refs/aimem/work\nmark :%d\n" % number
        stream += [start, commit.people, _data(commit.message)]
        stream += [f"{'merge' if at else 'from'} {parent}\n".encode() for at, parent in enumerate(commit.parents)]
        for path, content in sorted(commit.changes.items(), key=lambda pair: pair[1] is not None):
            quoted = b'"%s"\n' % os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
            if isinstance(content, bytes):
                stream += [b"M 100644 inline ", quoted, _data(content)]
            else:
                stream += [b"D " if content is None else f"M {content} ".encode(), quoted]
        stream.append(b"\nget-mark :%d\n" % number)
    stream.append(b"reset refs/aimem/work\n\ndone\n")
    return (
        repository.git("fast-import", "--quiet", "--done", stdin=b"".join(stream)).decode().split() if commits else []
    )


def _data(data: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(data), data)


def is_ancestor(repository: Git, older: str, newer: str) -> bool:
    return bool(older) and (older == newer or base_of(repository, older, newer) == older)


def base_of(repository: Git, one: str, other: str) -> str:
    return repository.git("merge-base", one, other, check=False).decode().strip()
