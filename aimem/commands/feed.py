import signal
from collections.abc import Sequence
from functools import partial

import trio

from aimem.capture.usage_monitor import Monitor
from aimem.commands import parsing
from aimem.errors import AimemError
from aimem.serve import status
from aimem.serve.access import Access, lasting_token
from aimem.serve.feed import Feed

DEFAULT_PORT = 47331


def main(argv: list[str]) -> None:
    parser = parsing.parser("feed", "It listens on loopback only, and prints its URL first.")
    parser.add_port(DEFAULT_PORT)
    parser.add_repeated("--origin", "URL", "also let this web origin connect")
    args = parser.read(argv)
    trio.run(_serve, args.port, args.origin)


async def _serve(port: int, origins: Sequence[str]) -> None:
    try:
        listeners = await trio.open_tcp_listeners(port, host="127.0.0.1")
    except OSError as error:
        raise AimemError(
            f"cannot listen on port {port}: {error.strerror}.\nChoose another with --port N, or any with --port 0."
        ) from None
    access = Access(lasting_token("feed"), listeners[0].socket.getsockname()[1], origins)
    feed = Feed(partial(status.as_json, Monitor()), access)
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        print(f"ws://127.0.0.1:{access.port}/?token={access.token}", flush=True)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(feed.serve, listeners)
            await anext(signals)
            nursery.cancel_scope.cancel()
