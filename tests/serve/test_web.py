"""`aimem serve`: its guards, and MCP over HTTP."""

import json
import plistlib
import socket

import httpx2
import pytest
import trio
from mcp.client.streamable_http import streamable_http_client

from aimem import mcp_catalog
from aimem.serve.app import application
from aimem.serve.mcp_http import Bridge
from tests.lab import stores
from tests.lab.sdk import VERSIONS, pinned
from tests.lab.server import Server
from tests.lab.world import snapshot

ROUTES = [
    (method, route.path.replace("{repository}/{service:path}", f"shop/{service}"))
    for route in application(Bridge()).routes
    for method in sorted(route.methods - {"HEAD"})
    for service in (("git-upload-pack", "git-receive-pack") if "git" in route.path else ("",))
] + [("GET", "/nothing")]


def test_every_route_refuses_a_wrong_token_a_foreign_host_or_origin_and_an_oversized_body(world):
    server = Server(world, "--allow-host", "memory.example")
    for method, path in ROUTES:
        wrong = [
            {"token": ""},
            {"token": "wrong"},
            {"token": "é"},
            {"Host": "evil.example"},
            {"Origin": "http://evil.example"},
            {"Origin": "null"},
            {"Content_Length": str(1 << 30)},
        ]
        assert [server.request(method, path, **one)[0] for one in wrong] == [401] * 3 + [403] * 3 + [413], path
    with socket.create_connection(("127.0.0.1", server.port)) as chunked:
        chunked.sendall(
            f"POST /mcp?token={server.token} HTTP/1.1\r\nHost: localhost:{server.port}\r\nTransfer-Encoding: chunked\r\n\r\n400001\r\n".encode()
            + b"x" * 0x400001
        )
        assert b" 413 " in chunked.recv(100)
    assert server.request("GET", "/", Host="memory.example", Origin="https://memory.example")[0] == 200
    assert server.url.startswith("http://127.0.0.1:") and len(ROUTES) > 25
    server.process.terminate()
    said = server.process.communicate()[1]
    assert "Traceback" not in said and server.process.returncode == 0, said


def test_agents_get_a_token_that_reaches_only_mcp_and_the_root_token_is_in_no_config(world):
    server = Server(world)
    world.run("aimem", "setup", "--yes", "--agent", "claude", "--agent", "codex")
    agent = (world.home / ".config/aimem/agent-token").read_text().strip()
    assert server.tool("memory_status", agent)["project"] == "project"
    assert {server.request(method, path, agent)[0] for method, path in ROUTES if path != "/mcp"} == {403}
    assert [path.name for path, data in snapshot(world.home).items() if server.token.encode() in data] == ["root-token"]


@pytest.mark.parametrize("version", VERSIONS)
def test_the_official_client_works_over_http(world, version):
    stores.Claude(world.home, world.project).user("try a lock").say("Redis races.")
    world.run("aimem", "import")
    world.project, own = world.root, world.project
    server = Server(world)

    async def scenario():
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {server.token}"}, timeout=30)
        url = f"http://127.0.0.1:{server.port}/mcp?project=project"
        async with (
            http,
            pinned(streamable_http_client(url, http_client=http), version) as client,
        ):

            async def ask(tool, **arguments):
                return json.loads((await client.call_tool(tool, arguments)).content[0].text)

            assert [tool.name for tool in (await client.list_tools()).tools] == [
                tool.name for tool in mcp_catalog.TOOLS
            ]
            assert (await ask("memory_query", query="why not Redis?"))["hits"][0]["snippet"] == "Redis races."
            first = await ask("memory_write_page", path="a", body="one")
            world.run("aimem", "write-page", "--path", "a", "--body", "two", cwd=own)
            assert "error" in await ask("memory_write_page", path="a", body="three")
            stale = await ask("memory_write_page", path="a", body="three", expected_page_id=first["page_id"])
            assert stale["reason"] == "precondition_failed"
            read = await ask("memory_read_page", path="a")
            assert "replaced" in await ask("memory_write_page", path="a", body="4", expected_page_id=read["page_id"])

    trio.run(scenario)
    assert [
        server.request("POST", "/mcp", body=body)[0] for body in ("{", '{"method": "notifications/initialized"}')
    ] == [400, 202]


def test_a_stateless_request_must_agree_with_its_headers_and_name_a_known_version(world):
    server = Server(world)

    def post(version, method, header):
        body = {"id": 1, "method": method, "params": {"_meta": {"io.modelcontextprotocol/protocolVersion": version}}}
        status, reply = server.request(
            "POST", "/mcp", body=json.dumps(body), Mcp_Protocol_Version=version, Mcp_Method=header
        )
        return status, json.loads(reply)["error"]["code"]

    assert post("2026-07-28", "tools/call", "tools/list") == (400, -32020)
    assert post("2099-01-01", "tools/list", "tools/list") == (400, -32022)
    assert post("2026-07-28", "prompts/list", "prompts/list") == (404, -32601)


def test_a_service_file_holds_no_token(world, aimem):
    token = aimem("serve", "--service", "systemd", "--port", "4000").partition("token=")[2].strip()
    unit = (world.home / ".config/systemd/user/aimem.service").read_text()
    aimem("serve", "--service", "launchd")
    job = plistlib.loads((world.home / "Library/LaunchAgents/aimem.serve.plist").read_bytes())
    assert '"serve" "--port=4000"' in unit and "StandardOutput=null" in unit and token not in unit + str(job)
    assert token in world.start(*job["ProgramArguments"], "--port=0").stdout.readline()


def test_the_address_without_its_token_shows_a_page_that_says_what_to_do(world):
    status, body = Server(world).request("GET", "/", "", Accept="text/html")
    assert status == 401 and body.startswith("<!doctype html>") and "<code>aimem serve</code>" in body
