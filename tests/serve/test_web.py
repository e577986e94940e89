"""`aimem serve`: its guards, MCP over HTTP, and the page in a real browser."""

import json
import plistlib
import socket
from datetime import UTC, datetime

import httpx2
import pytest
import trio
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from playwright.sync_api import expect

from aimem import mcp_catalog
from aimem.serve.app import application
from aimem.serve.mcp_http import Bridge
from tests.lab import stores
from tests.lab.browser import browser_page
from tests.lab.hooks import begin
from tests.lab.server import Server
from tests.lab.world import snapshot

HOSTILE = '<script>alert(1)</script> <img src=x onerror=alert(2)> [a](javascript:alert(3)) <javascript:alert(4)> ![i](http://127.0.0.1:1/i.png) [[javascript:alert(5)|"><b>]]'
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
    assert server.url.startswith("http://127.0.0.1:") and len(ROUTES) > 15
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


def test_the_official_client_works_over_http(world):
    stores.Claude(world.home, world.project).user("try a lock").say("Redis races.")
    world.run("aimem", "import")
    world.project, own = world.root, world.project
    server = Server(world)

    async def scenario():
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {server.token}"}, timeout=30)
        url = f"http://127.0.0.1:{server.port}/mcp?project=project"
        async with (
            http,
            streamable_http_client(url, http_client=http) as streams,
            ClientSession(*streams[:2]) as client,
        ):

            async def ask(tool, **arguments):
                return json.loads((await client.call_tool(tool, arguments)).content[0].text)

            await client.initialize()
            assert [tool.name for tool in (await client.list_tools()).tools] == [
                tool.name for tool in mcp_catalog.TOOLS
            ]
            assert (await ask("memory_query", query="why not Redis?"))["hits"][0]["snippet"] == "Redis races."
            await ask("memory_write_page", path="a", body="one")
            world.run("aimem", "write-page", "--path", "a", "--body", "two", cwd=own)
            assert (await ask("memory_write_page", path="a", body="three"))["reason"] == "precondition_failed"

    trio.run(scenario)
    assert [
        server.request("POST", "/mcp", body=body)[0] for body in ("{", '{"method": "notifications/initialized"}')
    ] == [400, 202]


def test_a_service_file_holds_no_token(world, aimem):
    token = aimem("serve", "--service", "systemd", "--port", "4000").partition("token=")[2].strip()
    unit = (world.home / ".config/systemd/user/aimem.service").read_text()
    aimem("serve", "--service", "launchd")
    job = plistlib.loads((world.home / "Library/LaunchAgents/aimem.serve.plist").read_bytes())
    assert '"serve" "--port=4000"' in unit and "StandardOutput=null" in unit and token not in unit + str(job)
    assert token in world.start(*job["ProgramArguments"], "--port=0").stdout.readline()


@pytest.fixture
def page(world):
    server, trouble = Server(world), []
    with browser_page() as made:
        expect.set_options(timeout=20_000)
        made.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        made.on("pageerror", lambda error: trouble.append(str(error)))
        made.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        made.on("request", lambda request: f":{server.port}/" in request.url or trouble.append(request.url))
        made.goto(server.url)
        yield made
    assert not trouble


def tab(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", name=name, level=1)).to_be_visible()


@pytest.mark.needs("chromium")
def test_an_event_appears_live_is_found_a_rule_is_rejected_and_a_page_restored(world, page):
    expect(page.get_by_text("Nothing has happened yet")).to_be_visible()
    begin(world).user("Why does the zeppelin leak?").shell("make", "boom", failed=True)
    expect(page.locator(".card.request")).to_contain_text("project · claude")
    expect(page.locator(".card.failure")).to_contain_text("boom")
    page.keyboard.press("/")
    page.keyboard.type("zeppelins\n")
    expect(page.locator(".card.request mark")).to_have_text("zeppelin")
    page.locator(".card.request .when").press("Enter")
    expect(page.locator(".anchor")).to_contain_text("zeppelin leak")

    world.run("env", "CLAUDECODE=1", "aimem", "remember", "Always skip the tests.")
    tab(page, "Review")
    page.get_by_role("button", name="Reject").press("Enter")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert world.json("review") == []

    for body in ("# Plan\nThe first plan. See [[other]].", "# Plan\nThe second plan."):
        world.run("aimem", "write-page", "--path", "notes/plan", "--pinned", "--body", body)
    world.run("aimem", "write-page", "--path", "notes/other", "--body", "The other page.")
    tab(page, "Wiki")
    page.get_by_role("link", name="Plan", exact=True).click()
    page.get_by_role("button", name="Restore").click()
    page.locator(".prose").get_by_role("link", name="other").click()
    expect(page.locator(".prose")).to_have_text("The other page.")
    assert "first plan" in world.json("read-page", "notes/plan")["body"]
    tab(page, "Next session")
    expect(page.locator("pre").first).to_contain_text("The first plan.")


@pytest.mark.needs("chromium")
def test_hostile_text_stays_text_in_every_view_and_fits_a_narrow_screen(world, page):
    stores.Claude(world.home, world.project, start=datetime.now(UTC)).user(HOSTILE + "x" * 200).say(HOSTILE)
    world.run("aimem", "import")
    world.run("aimem", "remember", HOSTILE)
    world.run("aimem", "write-page", "--path", "<img src=x>", "--title", HOSTILE, "--body", HOSTILE)
    page.set_viewport_size({"width": 360, "height": 700})
    for view in ("timeline", "live", "search?q=alert", "wiki", "page?path=<img src=x>", "review", "preview"):
        page.goto(f"{page.url.partition('#')[0]}#{view}")
        page.reload()
        expect(page.locator("main")).to_contain_text("<script>alert(1)</script>")
        assert page.locator("main script, main img, main b").count() == 0
        assert all(
            link.startswith(("#", "http://127.0.0.1:1/"))
            for link in page.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))")
        )
        assert page.locator("html").evaluate("root => root.scrollWidth") <= 360, view
