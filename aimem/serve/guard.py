"""What stands before every route: the Host and Origin, the token, what that token may reach, and the body's size."""

import base64
import html
import re
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import IO, Literal, NamedTuple

import trio
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from aimem.serve import users
from aimem.serve.access import Access, same
from aimem.serve.users import User

BODY_BYTES = 4 << 20
PUSH_BYTES = 512 << 20
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
]
_REFUSAL_PAGE = """\
<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><title>aimem</title>
<main style="max-width: 32rem; margin: 20vh auto; padding: 1rem; font: 16px/1.5 system-ui, sans-serif">
<h1>This address does not open aimem</h1><p>{}</p></main></html>"""


class Caller(NamedTuple):
    """The owner reaches everything, the owner's agents only MCP, and a teammate only git and MCP of what is granted."""

    role: Literal["owner", "agent", "teammate"]
    user: User | None = None

    def may_reach(self, path: str) -> bool:
        return self.role == "owner" or path == "/mcp" or (self.role == "teammate" and path.startswith("/git/"))


class Refusal(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Guard:
    """Checks each request, and gives routes the `caller` and the whole `body`, as a file, in its scope."""

    def __init__(self, app: ASGIApp, access: Access, agent_token: str) -> None:
        self._app, self._access, self._agent_token = app, access, agent_token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})

        async def sending(message: Message) -> None:
            with suppress(trio.BusyResourceError):  # Hypercorn's own reply to a client that hung up mid-request.
                await send(
                    {**message, "headers": [*message["headers"], *_HEADERS]} if "headers" in message else message
                )

        request = Request(scope, receive)
        with SpooledTemporaryFile(BODY_BYTES) as body:
            try:
                caller = self._admit(request)
                await _read_body(request, body)
                await self._app({**scope, "caller": caller, "body": body}, receive, sending)
            except Refusal as refusal:
                scheme = "Basic" if scope["path"].startswith("/git/") else "Bearer"
                challenge = {"www-authenticate": f'{scheme} realm="aimem"'} if refusal.status == 401 else {}
                await _refusing(request, refusal, challenge)(scope, receive, sending)
            except ClientDisconnect:
                pass

    def _admit(self, request: Request) -> Caller:
        if self._access.is_foreign(request.headers.get("host", ""), request.headers.get("origin")):
            raise Refusal(403, "This Host or Origin is not the server's own. Name it with `aimem serve --allow-host`.")
        token = _token_of(request)
        if same(token, self._access.token):
            caller = Caller("owner")
        elif same(token, self._agent_token):
            caller = Caller("agent")
        elif user := users.by_token(token):
            caller = Caller("teammate", user)
        else:
            raise Refusal(401, "The token is missing, wrong or revoked. `aimem serve` prints the whole address.")
        if not caller.may_reach(request.scope["path"]):
            raise Refusal(403, "This token does not reach that.")
        return caller


def _refusing(request: Request, refusal: Refusal, headers: dict[str, str]) -> Response:
    """A page for a person who opened the address, and JSON for a program."""
    if request.scope["path"] != "/" or "text/html" not in request.headers.get("accept", ""):
        return JSONResponse({"error": str(refusal)}, refusal.status, headers)
    reason = re.sub("`(.*?)`", r"<code>\1</code>", html.escape(str(refusal)))
    policy = {"content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"}
    return HTMLResponse(_REFUSAL_PAGE.format(reason), refusal.status, headers | policy)


def _token_of(request: Request) -> str:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":  # Git's way. The token is the password, or stands alone as the name.
        try:
            name, _, password = base64.b64decode(value).decode().partition(":")
        except ValueError:
            return ""
        return password or name
    return value.strip() if scheme.lower() == "bearer" else request.query_params.get("token", "")


async def _read_body(request: Request, body: IO[bytes]) -> None:
    limit = PUSH_BYTES if request.scope["path"].endswith("/git-receive-pack") else BODY_BYTES
    too_large = Refusal(413, f"The body is larger than {limit >> 20} MiB.")
    if float(request.headers.get("content-length", 0)) > limit:
        raise too_large
    async for chunk in request.stream():
        body.write(chunk)
        if body.tell() > limit:
            raise too_large
    body.seek(0)
