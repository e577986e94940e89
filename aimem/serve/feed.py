"""The websocket feed: a snapshot on connect and at each change. Every client has its own queue and its own faults."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import trio
from trio_websocket import WebSocketConnection, wrap_server_stream

from aimem.errors import AimemError
from aimem.events import Json
from aimem.serve.access import Access
from aimem.serve.status import POLL_SECONDS
from aimem.system import screen

BACKLOG = 64  # Snapshots that a client may fall behind before it is dropped.
_HANDSHAKE_SECONDS = 5


class Feed:
    def __init__(self, snapshot: Callable[[], Json], access: Access) -> None:
        self._snapshot, self._access = snapshot, access
        self._latest = json.dumps(snapshot())
        self._clients: dict[trio.MemorySendChannel[str], trio.CancelScope] = {}

    async def serve(self, listeners: list[trio.SocketListener]) -> None:
        """Accept clients and publish each change, until cancelled."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(partial(trio.serve_listeners, self._connection, listeners))
            fault = ""
            while True:
                await trio.sleep(POLL_SECONDS)
                try:
                    self._publish(json.dumps(self._snapshot()))
                except (AimemError, OSError) as error:
                    if str(error) != fault:
                        fault = str(error)
                        screen.remark(fault)

    def _publish(self, message: str) -> None:
        if message != self._latest:
            self._latest = message
            for queue, scope in self._clients.items():
                try:
                    queue.send_nowait(message)
                except trio.WouldBlock:
                    scope.cancel()

    async def _connection(self, stream: trio.SocketStream) -> None:
        """Serve one client. Its faults end here, since one that escaped would take the server down."""
        async with stream:
            with suppress(Exception):
                async with trio.open_nursery() as nursery:
                    nursery.cancel_scope.relative_deadline = _HANDSHAKE_SECONDS
                    request = await wrap_server_stream(nursery, stream, max_message_size=1024)
                    host = request._event.host  # The library leaves it out of `headers`, and gives no other way.
                    if status := self._access.refusal(host, request.path, request.headers):
                        await request.reject(status)
                    else:
                        socket = await request.accept()
                        nursery.cancel_scope.relative_deadline = float("inf")
                        nursery.start_soon(self._send, socket, nursery.cancel_scope)
                        while True:  # Clients have nothing to say. The pause keeps a chatty one from using the core.
                            await socket.get_message()
                            await trio.sleep(0.05)
                    nursery.cancel_scope.cancel()

    async def _send(self, socket: WebSocketConnection, scope: trio.CancelScope) -> None:
        queue, messages = trio.open_memory_channel[str](BACKLOG)
        queue.send_nowait(self._latest)
        self._clients[queue] = scope
        try:
            async for message in messages:
                await socket.send_message(message)
        finally:
            del self._clients[queue]
