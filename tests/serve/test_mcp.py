import json
import sys

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st
from mcp import StdioServerParameters
from mcp.client.stdio import stdio_client

from aimem import mcp_catalog
from aimem.serve import mcp_protocol
from tests.lab import stores
from tests.lab.asking import call
from tests.lab.sdk import VERSIONS, pinned
from tests.lab.world import repository


@pytest.mark.parametrize("version", VERSIONS)
def test_the_official_client_takes_the_three_steps(world, version):
    session = (
        stores.Claude(world.home, world.project)
        .user("try a lock")
        .shell("make", "boom")
        .say("Redis races. " + "Details. " * 99)
    )
    world.run("aimem", "import")

    async def scenario():
        server = StdioServerParameters(command="aimem", args=["mcp"], env=world.env, cwd=world.project)
        async with pinned(stdio_client(server), version) as client:

            async def ask(tool, **arguments):
                return json.loads((await client.call_tool(tool, arguments)).content[0].text)

            assert {"memory_query", "memory_recent", "memory_status"} < {
                tool.name for tool in (await client.list_tools()).tools
            }
            (hit,) = (await ask("memory_query", query="why not Redis?"))["hits"]
            assert len(hit["snippet"]) < 370 and hit["tokens"] > 200
            assert [
                line["snippet"][:4] for line in (await ask("memory_timeline", id=hit["id"], around=2))["events"]
            ] == ["make", "boom", "Redi"]
            assert (await ask("memory_get", ids=[hit["id"]]))["text"].count("Details.") == 99
            (recent,) = (await ask("memory_recent"))["sessions"]
            assert (recent["session"], recent["first_request"]) == (session.id, "try a lock")
            assert (await ask("memory_status"))["events"] == 4

    trio.run(scenario)


def test_the_list_is_small_and_flat():
    listed = mcp_protocol.respond(b'{"id": 1, "method": "tools/list"}')
    assert len(listed) < 8000 and not [word for word in (b"anyOf", b"oneOf", b"allOf", b"$ref") if word in listed]


def test_each_caller_gets_its_own_project_and_is_told_which(world, monkeypatch):
    other = repository(world, "other")
    for folder in (world.project, other):
        stores.Claude(world.home, folder).user(f"needle in {folder.name}")
    world.run("aimem", "import", "--all")
    for folder in (world.project, other):
        monkeypatch.chdir(folder)
        found = call("memory_query", q="needle", limit="5", kind=None)
        assert (found["project"], [hit["snippet"] for hit in found["hits"]]) == (
            folder.name,
            [f"needle in {folder.name}"],
        )
    (other / ".aimem.toml").write_text("[recall]\nallow_global = true\n")
    assert len(call("memory_query", query="needle", **{"global": "true"})["hits"]) == 2
    assert call("memory_query", query="needle", workspace="default", project="project")["project"] == "project"


def test_a_long_session_comes_in_pages(world):
    session = stores.Claude(world.home, world.project).user("word " * 6000).say("the end")
    world.run("aimem", "import")
    first = call("memory_get", id=session.id)
    assert (
        "the end" not in first["text"]
        and "the end" in call("memory_get", ids=[session.id], offset=first["next_offset"])["text"]
    )


def test_bad_messages_get_errors_and_the_server_goes_on_until_stdin_closes(world):
    lines = [
        "not json",
        "7",
        '{"method": "notifications/initialized"}',
        "x" * (5 << 20),
        '{"id": 1, "method": "nope"}',
        '{"id": "p", "method": "ping"}',
    ]
    replies = [json.loads(line) for line in world.run("aimem", "mcp", stdin="\n".join(lines)).stdout.splitlines()]
    assert [reply.get("error", {}).get("code") for reply in replies] == [-32700, -32600, -32600, -32601, None]
    assert "needs query" in call("memory_query", failing=True)["error"]
    assert "integer" in call("memory_query", failing=True, query="x", limit="many")["error"]


@pytest.mark.linux
def test_a_terminated_server_leaves_its_process_group_empty_before_it_is_reaped(world):
    as_codex_does = """
import os, signal, subprocess
server = subprocess.Popen(["aimem", "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, process_group=0)
server.stdin.write(b'{"id": 1, "method": "ping"}\\n')
server.stdout.readline()
os.killpg(server.pid, signal.SIGTERM)
os.waitid(os.P_PID, server.pid, os.WEXITED | os.WNOWAIT)
try:
    os.killpg(server.pid, 0)
except ProcessLookupError:
    print("empty", server.wait())
"""
    assert world.run(sys.executable, "-c", as_codex_does).stdout == "empty -15\n"


VALUES = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()) | st.lists(st.text(), max_size=2)
)


@given(st.data())
def test_no_arguments_make_a_tool_crash(world, data):
    if not world.data.exists():
        stores.Claude(world.home, world.project).user("something")
        world.run("aimem", "import")
    tool = data.draw(st.sampled_from(mcp_catalog.TOOLS))
    arguments = data.draw(st.fixed_dictionaries({}, optional=dict.fromkeys(tool.arguments, VALUES)))
    request = {"id": 1, "method": "tools/call", "params": {"name": tool.name, "arguments": arguments}}
    assert b"traceback" not in mcp_protocol.respond(json.dumps(request).encode())
