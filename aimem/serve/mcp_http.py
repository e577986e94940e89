"""MCP over streamable HTTP. Each session is a real `aimem mcp` process, so the tools are those of stdio."""

import json
import os
import subprocess
import threading
import time
from collections.abc import Mapping

from starlette.requests import Request
from starlette.responses import Response

from aimem.errors import AimemError
from aimem.events import Json
from aimem.serve import mcp_protocol, mcp_reach, members
from aimem.serve.guard import Caller, Refusal
from aimem.store import registry
from aimem.system.files import parse_object
from aimem.system.own_commands import own_command

_MOST_SESSIONS = 32
_IDLE_SECONDS = 600


class _Server:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self.process = subprocess.Popen(
            own_command("mcp"), stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
        self.turn = threading.Lock()
        self.used = time.monotonic()

    def ask(self, message: object) -> bytes:
        """Send a message and return the reply, which is empty if the process has ended."""
        assert self.process.stdin and self.process.stdout
        with self.turn:
            try:
                self.process.stdin.write(json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\n")
                self.process.stdin.flush()
                return bytes(self.process.stdout.readline())
            except (OSError, ValueError):
                return b""

    def close(self) -> None:
        with self.turn, self.process:
            self.process.kill()


class Bridge:
    """Keeps a process for each MCP session. A retired one is replaced, and forgets only which pages it read."""

    def __init__(self) -> None:
        self._servers: dict[tuple[str, ...], _Server] = {}
        self._lock = threading.Lock()

    def handle(self, request: Request) -> Response:
        caller: Caller = request.scope["caller"]
        environment = _environment(caller, request.query_params.get("project", ""))
        session = request.headers.get("mcp-session-id", "")
        if request.method == "DELETE":
            return Response(status_code=204)
        data = request.scope["body"].read()
        if (message := parse_object(data)) is None:
            return _reply(mcp_protocol.fault(-32700, "the body is not one JSON-RPC message"), 400)
        if refusal := _refusal(request.headers, message):
            return _reply(refusal, 400)
        if message.get("method") != "tools/call" or "id" not in message:
            reply = mcp_protocol.respond(data)
            opened = {"mcp-session-id": os.urandom(16).hex()} if message.get("method") == "initialize" else {}
            is_unknown = mcp_protocol.version_of(message) and "error" in (parse_object(reply or b"") or {})
            return _reply(reply, 404 if is_unknown else 200, opened) if reply else Response(status_code=202)
        environment |= {mcp_reach.SHARED: "1"} if mcp_protocol.version_of(message) else {}
        reply = self._server((session, *environment.values()), environment).ask(message)
        return _reply(reply) if reply else _reply(mcp_protocol.fault(-32603, "the call was cut off; try it again"), 503)

    def _server(self, key: tuple[str, ...], environment: Mapping[str, str]) -> _Server:
        with self._lock:
            server = self._servers.pop(key, None)
            server = server if server and server.process.poll() is None else _Server(environment)
            self._servers[key] = server
            server.used = time.monotonic()
        self.retire()
        return server

    def retire(self, kept: int = _MOST_SESSIONS) -> None:
        with self._lock:
            old = [
                key
                for at, (key, one) in enumerate(reversed(self._servers.items()))
                if at >= kept or time.monotonic() - one.used > _IDLE_SECONDS
            ]
            retired = [self._servers.pop(key) for key in old]
        for server in retired:
            server.close()


def _refusal(headers: Mapping[str, str], message: Json) -> bytes | None:
    """The error for a version that is not spoken here, or for headers that contradict the message.

    A proxy may go by the headers, so a stateless request's must say what its body does.
    """
    named = headers.get("mcp-protocol-version")
    if version := mcp_protocol.version_of(message):
        said = {"mcp-protocol-version": version, "mcp-method": message.get("method")}
        said |= {"mcp-name": message["params"].get("name")} if message.get("method") == "tools/call" else {}
        if wrong := [name for name, value in said.items() if headers.get(name) != value]:
            return mcp_protocol.fault(-32020, f"the header {wrong[0]} is not what the body says", message.get("id"))
    return (
        None
        if named in (None, *mcp_protocol.PROTOCOLS)
        else json.dumps(mcp_protocol.unsupported(message, named)).encode()
    )


def _environment(caller: Caller, project: str) -> dict[str, str]:
    try:
        if caller.user:
            return members.environment(caller.user, project)
        named = {"AIMEM_PROJECT_ID": registry.by_name(project).id} if project else {}
        return {**os.environ, mcp_reach.HOLDS_TOKEN: "1", **named}
    except AimemError as error:
        raise Refusal(404, str(error)) from None


def _reply(body: bytes, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(body, status, headers, "application/json")
