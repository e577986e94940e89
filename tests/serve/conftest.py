import pytest
from playwright.sync_api import expect

from tests.lab.browser import chromium
from tests.lab.server import Server
from tests.lab.world import World


@pytest.fixture(scope="module")
def browser():
    """One for a file's tests, each of which has a context of its own."""
    with World() as own, chromium(own.env) as made:
        yield made


@pytest.fixture
def page(world, browser):
    """The page, in a zone far from the server's. `page.visit` opens a view. A script error or outside request fails."""
    server, trouble = Server(world), []

    def visit(view):
        made.goto("about:blank")
        made.goto(f"{server.url}#{view}")
        expect(made.locator("main")).to_have_attribute("aria-busy", "false")

    def heard(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            trouble.append(message.text)

    with browser.new_context(timezone_id="Asia/Tokyo", locale="en-GB") as context:
        made = context.new_page()
        expect.set_options(timeout=20_000)
        made.on("dialog", lambda dialog: (dialog.type == "alert" and trouble.append(dialog.message), dialog.dismiss()))
        made.on("pageerror", lambda error: trouble.append(str(error)))
        made.on("console", heard)
        made.on("request", lambda request: f":{server.port}/" in request.url or trouble.append(request.url))
        made.on("response", lambda response: response.status > 400 and trouble.append(response.url))
        made.server, made.visit = server, visit
        made.goto(server.url)
        yield made
    assert not trouble
