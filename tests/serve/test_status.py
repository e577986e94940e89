import json
import os
import socket
import time
from contextlib import AsyncExitStack
from urllib.parse import urlsplit

import pytest
import trio
from trio_websocket import ConnectionRejected, open_websocket_url

from aimem.capture import pacing
from aimem.capture.usage_monitor import Monitor
from aimem.launcher import failover
from aimem.serve import feed
from aimem.serve.access import Access
from tests.lab import stores
from tests.lab.feed import Watcher


@pytest.mark.parametrize(
    ("used", "left", "window", "expected"),
    [
        (40, 483840, 604800, (20, 20, "critical", "100% ahead")),
        (50, 9000, 18000, (50, 0, "mid", "on track")),
        (52, 9000, 18000, (50, 2, "high", "on track")),
        (53, 9000, 18000, (50, 3, "high", "6% ahead")),
        (60, 9000, 18000, (50, 10, "critical", "20% ahead")),
        (40, 9000, 18000, (50, -10, "mid", "20% under")),
        (39, 9000, 18000, (50, -11, "low", "22% under")),
        (30, 17900, 18000, (0, 30, "critical", "on track")),
        (50, 17820, 18000, (1, 49, "critical", "999% ahead")),
        (95, -60, 18000, (100, -5, "mid", "on track")),
    ],
)
def test_pacing_agrees_with_ai_usagebar(used, left, window, expected):
    assert pacing.pace(used, left, window) == expected


def codex_reading(world, used, left, age=0, limit="codex"):
    session = stores.Codex(
        world.home, world.project, start=stores.datetime.fromtimestamp(time.time() - age - 3, stores.UTC)
    )
    window = {"used_percent": used, "window_minutes": 300, "resets_at": int(time.time() + left)}
    session.record(
        "event_msg",
        type="token_count",
        info=None,
        rate_limits={"limit_id": limit, "primary": window, "secondary": None},
    )


def test_the_newest_reading_wins_and_stale_or_expired_ones_say_so(world):
    codex_reading(world, 10, 9000, age=3000)
    codex_reading(world, 76.4, 9000, age=1000)
    codex_reading(world, 95, -60, age=2000, limit="<b>spark")
    expired, stale = world.json("status")["quotas"]
    assert [expired[name] for name in ("expired", "used_percent", "level", "pace")] == [True, None, None, None]
    assert [stale[name] for name in ("expired", "stale", "used_percent", "level", "account")] == [
        False,
        True,
        76.4,
        "high",
        "default",
    ]
    bar = json.loads(world.run("aimem", "status", "--waybar").stdout)
    assert (bar["text"], bar["class"], bar["percentage"]) == (
        "codex 5h 76% ↑ (stale)",
        "high",
        76,
    ) and "&lt;b&gt;spark" in bar["tooltip"]
    drawn = world.run("aimem", "status").stdout
    assert "██████████│████░░░░░  76%" in drawn and "stale: read 16 minutes ago" in drawn and "expired" in drawn


def test_ai_usagebars_cache_is_read_without_its_account_details(world):
    soon = stores.stamp(stores.datetime.fromtimestamp(time.time() + 999, stores.UTC))
    scoped = {"kind": "weekly_scoped", "percent": 7, "resets_at": soon, "scope": {"model": {"display_name": "Opus"}}}
    stores.usagebar(
        world,
        "anthropic",
        {"five_hour": {"utilization": 12.5, "resets_at": soon}, "seven_day": {"utilization": 140}, "limits": [scoped]},
    )
    window = {"used_percent": 30, "limit_window_seconds": 604800, "reset_after_seconds": 500}
    stores.usagebar(
        world,
        "openai/work",
        {"email": "dev@example.com", "rate_limit": {"primary_window": window, "secondary_window": None}},
    )
    status = world.json("status")
    assert [(q["harness"], q["account"], q["limit"], q["used_percent"], q["source"]) for q in status["quotas"]] == [
        ("claude", "default", "all", 12.5, "ai-usagebar"), ("claude", "default", "opus", 7, "ai-usagebar"), ("codex", "work", "codex", 30, "ai-usagebar"),
    ]  # fmt: skip
    assert "example.com" not in json.dumps(status) and status["data_dir"] == str(world.data)


def test_with_nothing_known_nothing_is_made_up_and_planted_files_do_no_harm(world):
    assert json.loads(world.run("aimem", "status", "--waybar").stdout)["text"] == "quota ?"
    for folder in ("state/usage", "run/live"):
        (world.data / folder).mkdir(parents=True)
        os.mkfifo(world.data / folder / "pipe.json")
        (world.data / folder / "ab.json").write_text(
            '{"quotas": [7, {"used_percent": NaN, "resets_at": 1e300}], "id": 4, "cost_usd": "x"}'
        )
    status = world.json("status")
    assert (status["runs"], status["quotas"], status["sessions"]) == ([], [], [])


def test_follow_prints_each_change_and_ends_with_its_reader(world):
    process = world.start("aimem", "status", "--waybar", "--follow")
    assert json.loads(process.stdout.readline())["class"] == "low"
    codex_reading(world, 91, 9000)
    assert json.loads(process.stdout.readline())["class"] == "critical"
    process.stdout.close()
    process.stdout = None
    assert process.wait(10) == 0


def test_known_room_comes_first_then_the_most_recently_used(world):
    stores.usagebar(world, "anthropic", {"five_hour": {"utilization": 100}})
    codex_reading(world, 80, 9000, age=500)
    stores.Pi(world.home, world.project).user("hi")
    assert failover.ranked(["claude", "opencode", "pi", "codex"], Monitor()) == ["codex", "pi", "opencode"]


def handshake(url, **changes):
    parts = urlsplit(url)
    headers = {"Host": parts.netloc, "Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
    headers |= {"Sec-WebSocket-Key": "A" * 22 + "==", **changes}
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
    connection.settimeout(10)
    connection.connect(("127.0.0.1", parts.port))
    connection.sendall(
        f"GET /?{parts.query} HTTP/1.1\r\n{''.join(f'{k}: {v}{chr(13)}{chr(10)}' for k, v in headers.items())}\r\n".encode()
    )
    return connection


def test_the_feed_refuses_foreign_origins_hosts_and_tokens_and_survives_rudeness(world):
    watcher = Watcher(world)
    url, bare = watcher.url, watcher.url.partition("?")[0]
    for target, changes, status in [
        (bare, {}, 401), (f"{bare}?token=wrong%C3%A9", {}, 401), (url, {"Origin": "https://evil.example"}, 403), (url, {"Origin": "null"}, 403),
        (url, {"Host": "evil.example"}, 403), (url, {"Upgrade": "no"}, 400), (bare, {"Authorization": f"Bearer {url.rpartition('=')[2]}"}, 101),
    ]:  # fmt: skip
        with handshake(target, **changes) as connection:
            assert connection.recv(12) == b"HTTP/1.1 %d" % status
            connection.send(b"\xff" * 5000)
    with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as connection:
        connection.send(b"\0garbage\r\n\r\n")
    codex_reading(world, 40, 9000)
    assert watcher.first(lambda message: message["quotas"])[1]["version"] == 1
    assert "--port" in world.run("aimem", "feed", "--port", str(urlsplit(url).port), check=False).stderr
    watcher.process.terminate()
    assert watcher.process.wait(10) == 0 and watcher.process.stderr.read() == ""


def test_with_200_clients_and_one_that_never_reads_the_rest_miss_nothing(monkeypatch):
    monkeypatch.setattr(feed, "POLL_SECONDS", 0.001)
    state, count = {"number": 0, "padding": "x" * 8000}, feed.BACKLOG + 30

    async def scenario():
        (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
        listener.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 16384)
        access = Access("t", listener.socket.getsockname()[1], [])
        url = f"ws://127.0.0.1:{access.port}/?token=t"
        async with trio.open_nursery() as nursery:
            nursery.start_soon(feed.Feed(lambda: state, access).serve, [listener])
            async with AsyncExitStack() as stack:
                deaf = stack.enter_context(handshake(url))
                clients = [await stack.enter_async_context(open_websocket_url(url)) for _ in range(200)]
                for number in range(count):
                    state["number"] = number
                    assert [json.loads(await client.get_message())["number"] for client in clients] == [number] * 200
                heard = await trio.to_thread.run_sync(lambda: b"".join(iter(lambda: deaf.recv(65536), b"")))
                assert 0 < heard.count(b'"number"') < count  # It was dropped, not waited for.
            with pytest.raises(ConnectionRejected):
                async with open_websocket_url(url + "x"):
                    pass
            nursery.cancel_scope.cancel()

    trio.run(scenario)
