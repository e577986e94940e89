"""A scripted model on loopback, so that real harnesses run with no account and no network.

Each request that offers tools takes the next scripted Turn. Side requests (titles, token
counts) and requests past the end of the script get a plain "ok". Every request is kept, so a
test can assert on exactly what the model was shown.
"""

from __future__ import annotations

import json
import threading
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from tests.lab import wire_chat, wire_gemini, wire_messages, wire_ollama, wire_responses
from tests.lab.turn import Turn

WIRES = {
    "/messages": wire_messages,
    "/api/chat": wire_ollama,
    "/responses": wire_responses,
    "/chat/completions": wire_chat,
    ":generateContent": wire_gemini,
    ":streamGenerateContent": wire_gemini,
}


class Model:
    def __init__(self) -> None:
        self.turns: deque[Turn] = deque()
        self.by_wire: dict[str, deque[Turn]] = {}  # a script of its own for "messages", "chat" and so on
        self.requests: list[dict[str, Any]] = []
        self.all_requests = False  # whether a request with no tools takes a turn too
        self.subagent = ("", deque())
        self.headers: dict[str, str] = {}  # added to every answer, e.g. rate limits
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self  # type: ignore[attr-defined]
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Model:
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def script(self, *turns: Turn, **by_wire: list[Turn]) -> None:
        """Replace the script and forget earlier requests."""
        self.turns = deque(turns)
        self.by_wire = {wire: deque(script) for wire, script in by_wire.items()}
        self.requests = []
        self.subagent = ("", deque())

    def script_subagent(self, parents_words: str, *turns: Turn) -> None:
        """After `script`: the turns for requests that lack these words, which only the parent has heard."""
        self.subagent = (parents_words, deque(turns))

    def shown(self) -> str:
        """The first request of the main agent since script(), as JSON text."""
        return next((json.dumps(r, ensure_ascii=False) for r in self.requests if _offers_tools(r)), "")


def _offers_tools(request: dict[str, Any]) -> bool:
    """With its own models, Codex lists the tools inside the input instead of under "tools"."""
    items = request.get("input", [])
    return bool(request.get("tools")) or any(isinstance(i, dict) and i.get("tools") for i in items)


class _Handler(BaseHTTPRequestHandler):
    extra_headers: Mapping[str, str] = {}

    def do_GET(self) -> None:
        self._send(404, "application/json", "{}")

    def do_POST(self) -> None:
        model: Model = self.server.model  # type: ignore[attr-defined]
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.split("?")[0]
        wire = next((w for suffix, w in WIRES.items() if path.endswith(suffix)), None)
        if wire is None:
            self._send(200, "application/json", '{"input_tokens": 1}')
            return
        request = json.loads(body)
        if wire is wire_gemini:  # Its path says what the others say in the body.
            request["stream"] = path.endswith(":streamGenerateContent")
        model.requests.append(request)
        script = model.by_wire.get(wire.__name__.rpartition("_")[2], model.turns)
        if model.subagent[0].encode() not in body:
            script = model.subagent[1]
        turn = Turn(say="ok")
        if script and (script[0].repeats or model.all_requests or _offers_tools(request)):
            turn = script[0] if script[0].repeats else script.popleft()
        time.sleep(turn.delay)
        self.extra_headers = turn.headers
        if turn.status != 200:
            error = {"type": "error", "error": {"type": "invalid_request_error", "message": turn.say, **turn.error}}
            self._send(turn.status, "application/json", json.dumps(error))
            return
        self._send(200, *wire.reply(request, turn))

    def _send(self, status: int, content_type: str, text: str) -> None:
        data = text.encode()
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(data)))
        for name, value in {**self.server.model.headers, **self.extra_headers}.items():  # type: ignore[attr-defined]
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):  # The user has interrupted the turn.
            self.wfile.write(data)

    def log_message(self, *_: object) -> None:
        pass
