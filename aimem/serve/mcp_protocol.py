"""MCP's JSON-RPC, apart from any transport. Written by hand, since the official SDK takes seconds to start."""

import json
from typing import Any

from aimem import VERSION, mcp_catalog
from aimem.errors import AimemError
from aimem.events import Json
from aimem.shapes import mapping

STATELESS = "2026-07-28"  # It has no handshake: each request names its version.
HANDSHAKES = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
PROTOCOLS = (STATELESS, *HANDSHAKES)

_SERVER = {"name": "aimem", "version": VERSION}
_ABOUT = {"capabilities": {"tools": {}}, "instructions": mcp_catalog.INSTRUCTIONS}
_CACHING = {"ttlMs": 3_600_000, "cacheScope": "private"}


def respond(data: bytes) -> bytes | None:
    """The reply to one message. None for a notification."""
    try:
        message = json.loads(data)
    except (ValueError, RecursionError):
        return fault(-32700, "the message is not JSON")
    replies = [reply for one in (message if isinstance(message, list) else [message]) if (reply := _reply(one))]
    return json.dumps(replies if isinstance(message, list) else replies[0]).encode() if replies else None


def fault(code: int, text: str, id_: object = None) -> bytes:
    return json.dumps(_error(id_, code, text)).encode()


def failure(request: Json, text: str) -> bytes:
    """A tool call's reply, for one that could not be made."""
    return json.dumps(_success(request, _content({"error": text}, failed=True))).encode()


def version_of(request: Json) -> object:
    """The version that a request names. None for one that goes by a handshake."""
    return mapping(mapping(request.get("params")).get("_meta")).get("io.modelcontextprotocol/protocolVersion")


def unsupported(request: Json, version: object) -> Json:
    refusal = _error(request.get("id"), -32022, f"the protocol versions here are {', '.join(PROTOCOLS)}")
    refusal["error"]["data"] = {"supported": PROTOCOLS, "requested": str(version)}
    return refusal


def _success(request: Json, result: Json) -> Json:
    if version_of(request) or request.get("method") == "server/discover":
        result = {**result, "resultType": "complete", "_meta": {"io.modelcontextprotocol/serverInfo": _SERVER}}
        result |= {} if request.get("method") == "tools/call" else _CACHING
    return {"jsonrpc": "2.0", "id": request.get("id"), "result": result}


def _error(id_: object, code: int, text: str) -> Json:
    return {"jsonrpc": "2.0", "id": id_, "error": {"code": code, "message": text}}


def _reply(message: Any) -> Json | None:
    if not isinstance(message, dict):
        return _error(None, -32600, "the message is not a request")
    if "id" not in message or "method" not in message:
        return None
    if (version := version_of(message)) not in (None, *PROTOCOLS):
        return unsupported(message, version)
    params = mapping(message.get("params"))
    result: Json
    match message["method"]:
        case "initialize":
            wanted = params.get("protocolVersion")
            agreed = wanted if wanted in HANDSHAKES else HANDSHAKES[0]
            result = {"protocolVersion": agreed, "serverInfo": _SERVER, **_ABOUT}
        case "server/discover":
            result = {"supportedVersions": PROTOCOLS, **_ABOUT}
        case "ping":
            result = {}
        case "tools/list":
            result = {"tools": [tool.to_json() for tool in mcp_catalog.TOOLS]}
        case "tools/call":
            tool = next((tool for tool in mcp_catalog.TOOLS if tool.name == params.get("name")), None)
            if tool is None:
                return _error(
                    message["id"], -32602, f"no such tool; there are {', '.join(t.name for t in mcp_catalog.TOOLS)}"
                )
            result = _call(tool, params.get("arguments"))
        case _:
            return _error(message["id"], -32601, "no such method")
    return _success(message, result)


def _call(tool: mcp_catalog.Tool, given: object) -> Json:
    from aimem.serve import mcp_arguments, mcp_tools, mcp_wiki_tools  # The first reply does not wait for these.

    try:
        function = getattr(mcp_tools, tool.name, None) or getattr(mcp_wiki_tools, tool.name)
        result = function(mcp_arguments.check(tool, given))
        failed = False
    except (AimemError, OSError) as error:
        result = {"error": str(error)} | ({"reason": error.reason} if hasattr(error, "reason") else {})
        failed = True
    except Exception:  # A bug in one call must not cost the session its memory.
        import traceback

        traceback.print_exc()
        result, failed = {"error": "aimem failed; its server's stderr has the traceback."}, True
    return _content(result, failed=failed)


def _content(result: Json, *, failed: bool) -> Json:
    text = json.dumps(result, ensure_ascii=False, separators=(",", ":"))
    return {"content": [{"type": "text", "text": text}], "isError": failed}
