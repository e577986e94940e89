"""Git over HTTP, by git's own backend. This only decides who may reach which repository."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import nullcontext
from email.parser import BytesHeaderParser
from tempfile import TemporaryFile
from typing import IO

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from aimem.errors import AimemError
from aimem.serve import hosting
from aimem.serve.guard import Caller, Refusal

_SERVICES = ("git-upload-pack", "git-receive-pack")


def handle(request: Request) -> Response:
    caller: Caller = request.scope["caller"]
    name = request.path_params["repository"].removesuffix(".git")
    path = request.path_params["service"]
    service = request.query_params.get("service") if (request.method, path) == ("GET", "info/refs") else path
    if caller.user:
        right = caller.user.right(name)
    else:
        right = "write" if name in hosting.team_repositories() else ""
    if not right or service not in _SERVICES or (path in _SERVICES and request.method != "POST"):
        raise Refusal(404, "There is no such repository, or you have no access to it.")
    if service == "git-receive-pack" and right != "write":
        raise Refusal(403, "You may only read this repository.")
    return _run_backend(request, hosting.folder("hosted", name), service, caller.user.name if caller.user else "owner")


def _run_backend(request: Request, folder: str, service: str, who: str) -> Response:
    path = request.path_params["service"]
    environment = {
        "PATH": os.environ.get("PATH", os.defpath),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROJECT_ROOT": folder,
        "PATH_INFO": f"/{path}",
        "QUERY_STRING": f"service={service}",
        "REQUEST_METHOD": request.method,
        "CONTENT_TYPE": request.headers.get("content-type", ""),
        "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
        "REMOTE_USER": who,
    }
    output = TemporaryFile()  # noqa: SIM115  It outlives this function. No reply leaves before a push is durable.
    try:
        # Refs are listed under the lock too, so that no client sees a commit before its pusher is noted.
        pusher = who if path == "git-receive-pack" else ""
        with nullcontext() if path == "git-upload-pack" else hosting.opened(folder, pusher) as held:
            subprocess.run(
                ["git", "http-backend"], stdin=request.scope["body"], stdout=output, stderr=subprocess.DEVNULL,
                env=environment, pass_fds=[held.lock] if held else [], umask=0o077, check=False,
            )  # fmt: skip
    except AimemError as error:
        output.close()
        raise Refusal(503, str(error)) from None
    return _response(output)


def _response(output: IO[bytes]) -> Response:
    """Turn CGI output into a response. It states its length, or an HTTP/1.0 proxy would wait for more."""
    size = output.seek(0, os.SEEK_END)
    output.seek(0)
    head = b""
    while (line := output.readline()).strip():
        head += line
    headers = BytesHeaderParser().parsebytes(head)
    status = int(headers.get("status", "200" if headers else "500")[:3])
    length = {"content-length": str(size - output.tell())}
    return StreamingResponse(_chunks(output), status, length, headers.get("content-type"))


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(1 << 20), b"")
