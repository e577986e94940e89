"""Who may connect: a client on this machine that has the token, and no web page that was not named."""

import hmac
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import parse_qs

from aimem.system import files, folders


class Access(NamedTuple):
    token: str
    port: int
    origins: Sequence[str] = ()
    hosts: Sequence[str] = ()  # Other names that this machine is reached by.

    def refusal(self, host: str, target: str, headers: Iterable[tuple[bytes, bytes]]) -> int | None:
        """The HTTP status to refuse with, if any. The Host check stops DNS rebinding."""
        given = {name.lower(): value.decode("latin-1") for name, value in headers}
        if self.is_foreign(host, given.get(b"origin")):
            return 403
        offered = [
            *parse_qs(target.partition("?")[2]).get("token", []),
            given.get(b"authorization", "").removeprefix("Bearer "),
        ]
        return None if any(same(token, self.token) for token in offered) else 401

    def is_foreign(self, host: str, origin: str | None) -> bool:
        hosts = [f"{name}:{self.port}" for name in ("127.0.0.1", "localhost", "[::1]", *self.hosts)] + list(self.hosts)
        origins = [None, *(f"{scheme}://{one}" for one in hosts for scheme in ("http", "https")), *self.origins]
        return host.lower() not in hosts or origin not in origins


def same(offered: str, token: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), token.encode())


def lasting_token(name: str) -> str:
    """Read or create a token that lasts. It is kept with the settings, which a jailed agent cannot see."""
    path = os.path.join(folders.config_dir(), f"{name}-token")
    if not (token := files.read_text(path).strip()).isalnum():
        files.replace(path, (token := os.urandom(24).hex()).encode() + b"\n")
    return token
