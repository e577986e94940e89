"""The users of `aimem serve`. Only a hash of each token is stored, and the file is read anew for every request."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from aimem import records
from aimem.errors import UsageError
from aimem.serve.access import same
from aimem.shapes import mapping
from aimem.system import files, folders, locks


class User(NamedTuple):
    name: str
    token_hash: str  # Empty once revoked.
    access: dict[str, str]  # For each team repository, `read` or `write`.

    def right(self, repository: str) -> str:
        return "write" if repository == f"~{self.name}" else self.access.get(repository, "")


def _path() -> str:
    return os.path.join(folders.config_dir(), "users.json")


def every() -> dict[str, User]:
    stored = (
        {"token_hash": "", "access": {}, **mapping(one), "name": name} for name, one in files.read_json(_path()).items()
    )
    return {user.name: user for one in stored if (user := records.structure(User, one))}


@contextmanager
def editing() -> Iterator[dict[str, User]]:
    with locks.held("users"):
        yield (users := every())
        files.write_json(
            _path(), {user.name: {"token_hash": user.token_hash, "access": user.access} for user in users.values()}
        )


def new_token() -> tuple[str, str]:
    """A token and its hash. It is random enough to need no salt."""
    token = os.urandom(24).hex()
    return token, _hash(token)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def by_token(token: str) -> User | None:
    offered = _hash(token)
    return next((user for user in every().values() if same(offered, user.token_hash)), None)


def check_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,63}", name) or name.endswith(".git") or name == "owner":
        raise UsageError(f"{name[:70]!r} cannot be a name here.\nUse up to 64 small letters, digits, dots and dashes.")
    return name
