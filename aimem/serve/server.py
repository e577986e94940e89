"""Running the server until a signal ends it."""

import signal
import socket
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import trio
from hypercorn.config import Config
from hypercorn.trio import serve

from aimem.errors import AimemError
from aimem.serve.access import Access, lasting_token
from aimem.serve.app import application
from aimem.serve.guard import Guard
from aimem.serve.mcp_http import Bridge
from aimem.system import folders, screen

_EVERYWHERE = ("0.0.0.0", "::")


def address(host: str, port: int) -> str:
    return f"http://{'127.0.0.1' if host in _EVERYWHERE else _bracketed(host)}:{port}"


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


async def run(host: str, port: int, other_names: Sequence[str], beside: Callable[[], Awaitable[None]]) -> None:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=256
        )
    except OSError as error:
        raise AimemError(
            f"cannot listen on {host} port {port}: {error.strerror}.\nChoose another with --port N; 0 picks any."
        ) from None
    names = [name.lower() for name in other_names]
    if host not in ("127.0.0.1", *_EVERYWHERE):
        names.append(_bracketed(host).lower())
    access = Access(lasting_token("root"), listener.getsockname()[1], (), names)
    bridge = Bridge()
    config = Config()
    config.bind = [f"fd://{listener.detach()}"]
    config.loglevel = "WARNING"
    config.graceful_timeout = 1
    config.include_server_header = False
    guarded = Guard(application(bridge), access, lasting_token("agent"))
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        print(f"{address(host, access.port)}/?token={access.token}", flush=True)
        screen.remark(
            f"open that in a browser. For MCP at /mcp, give agents the token in {folders.config_dir()}/agent-token."
        )
        if host not in ("127.0.0.1", "localhost", "::1"):
            screen.remark("this is plain HTTP, so tokens cross the network in the clear. Put it behind a TLS proxy.")

        async def stopped() -> None:
            await anext(signals)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(_housekeeping, bridge)
            nursery.start_soon(beside)
            await serve(guarded, config, shutdown_trigger=stopped)  # type: ignore[arg-type]
            nursery.cancel_scope.cancel()
    await trio.to_thread.run_sync(partial(bridge.retire, 0))


async def _housekeeping(bridge: Bridge) -> None:
    while True:
        await trio.sleep(60)
        await trio.to_thread.run_sync(bridge.retire)
