"""The browser page's frame and its lists, in a real browser."""

import json
from datetime import UTC, date, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.lab import stores
from tests.lab.hooks import begin
from tests.lab.server import Server

pytestmark = pytest.mark.needs("chromium")
HOSTILE = '<script>alert(1)</script> <img src=x onerror=alert(2)> [a](javascript:alert(3)) <javascript:alert(4)> ![i](http://127.0.0.1:1/i.png) [[javascript:alert(5)|"><u>]]'


def other_checkout(world, path):
    (folder := world.root / path).mkdir(parents=True)
    world.run("git", "init", "-q", cwd=folder)
    return folder


def test_an_event_appears_live_and_its_hit_opens_by_a_click_anywhere(world, page):
    expect(page.get_by_text("Nothing has happened yet")).to_be_visible()
    numbers = " ".join(f"n{number}" for number in range(1500))
    begin(world).user("Why does the zeppelin leak?").shell("make", "boom", failed=True).say(numbers)
    expect(page.locator(".card.request")).to_contain_text("project · Claude Code")
    expect(page.locator(".card.failure")).to_contain_text("boom")
    page.locator(".card.reply").get_by_role("button", name="Show more").click()
    expect(page.locator(".card.reply .text")).to_have_text(numbers)

    page.keyboard.press("/")
    page.keyboard.type("zeppelins\n")
    expect(page.locator(".card.request mark")).to_have_text("zeppelin")
    page.locator(".card.request .text").click()
    expect(page.locator(".anchor")).to_contain_text("zeppelin leak")


def test_hostile_text_stays_text_in_every_view_and_fits_a_narrow_screen(world, page):
    session = stores.Claude(world.home, world.project, start=datetime.now(UTC)).user(HOSTILE + "x" * 200).say(HOSTILE)
    session.plan(HOSTILE).ask(HOSTILE, {HOSTILE: HOSTILE}, HOSTILE).shell(HOSTILE, HOSTILE)
    session.call("Edit", file_path=f"{world.project}/<u>.py", old_string="a", new_string=HOSTILE).result("ok")
    session.call("Bash", command=HOSTILE).refuse(HOSTILE).say(f"| a |\n|---|\n| {HOSTILE} |\n\n```html\n{HOSTILE}\n```")
    world.run("aimem", "import")
    world.run("aimem", "remember", HOSTILE)
    world.run("aimem", "write-page", "--path", "<img src=x>", "--title", HOSTILE, "--body", HOSTILE)
    page.set_viewport_size({"width": 360, "height": 700})

    def is_text():
        expect(page.locator("body")).to_contain_text("<script>alert(1)</script>")
        assert page.locator("body script, body img, body u").count() == 1  # The page's own script.
        links = page.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))")
        assert all(link.startswith(("#", "http://127.0.0.1:1/")) for link in links)
        assert page.locator("html").evaluate("root => root.scrollWidth") <= 360, page.url

    views = ("timeline", "live", "sessions", "search?q=alert", "wiki", "page?path=<img src=x>", "review", "preview")
    for view in (*views, f"why?q={HOSTILE}", f"session?id={session.id}"):
        page.visit(view)
        is_text()
    expect(page.locator(".diff ins")).to_have_text(f"+{HOSTILE}")
    expect(page.locator(".reply").first).to_contain_text("[a](javascript:alert(3))")
    page.get_by_role("button", name="Forget the session").click()
    expect(page.get_by_role("dialog")).to_contain_text("<script>")
    is_text()


def test_sessions_are_listed_to_the_last_filtered_and_reached_by_date(world, page):
    for day in range(60):
        store = stores.Codex if day == 7 else stores.Claude
        store(world.home, world.project, start=stores.START + timedelta(days=day, hours=10)).user(
            f"Mend part {day}."
        ).say("Done.")
    page.visit("sessions")
    titles = page.locator(".session .title")
    expect(titles.first).to_have_text("Mend part 59.")
    expect(page.locator(".session").first).to_contain_text("05:00")  # 20:00 UTC of the day before.
    stores.Claude(world.home, world.project, start=datetime.now(UTC)).user("Come late.").say("Done.")
    titles.last.scroll_into_view_if_needed()
    expect(titles).to_have_text([f"Mend part {day}." for day in reversed(range(60))])
    titles.last.click()
    expect(page.get_by_role("heading", name="Mend part 0.")).to_be_visible()
    page.go_back()
    expect(page.locator(".session:focus", has_text="Mend part 0.")).to_be_in_viewport()

    page.get_by_label("Jump to a date").fill("2026-01-08")
    expect(titles).to_have_text([f"Mend part {day}." for day in (2, 1, 0)])
    page.get_by_role("link", name="Clear the filters").click()
    expect(titles.first).to_have_text("Come late.")
    page.get_by_label("Filter by title").fill("part 42")
    page.keyboard.press("Enter")
    expect(titles).to_have_text(["Mend part 42."])
    page.visit("sessions")
    page.get_by_label("Harness").select_option("codex")
    expect(titles).to_have_text(["Mend part 7."])
    titles.click()  # It was never imported.
    expect(page.locator(".item.reply")).to_contain_text("Done.")


def test_projects_of_one_name_are_told_apart_and_a_link_shows_a_session_under_its_own(world, page):
    folders = [other_checkout(world, path) for path in ("work/shop", "home/shop")]
    sessions = [stores.Claude(world.home, folder).user(f"Tidy {folder.parent.name}.").say("ok") for folder in folders]
    ids = []
    for folder in folders:
        world.run("aimem", "import", cwd=folder)
        ids += {one["id"] for one in world.json("project")} - set(ids)
    world.run("aimem", "write-page", "--global", "--path", "notes/editor", "--body", "# Editor\nVim.")

    page.visit(f"session?project={ids[0]}&id={sessions[1].id}")
    expect(page.locator(".item.request")).to_contain_text("Tidy home.")
    expect(page.get_by_label("Project")).to_have_value(ids[1])
    names = page.locator("#project option").all_text_contents()
    assert len(set(names)) == len(names) and sum("work/shop" in name for name in names) == 1

    page.get_by_role("link", name="Wiki").click()
    page.get_by_role("link", name="Editor", exact=True).click()
    expect(page.locator("main .meta")).to_contain_text("for all projects")
    expect(page.get_by_label("Project")).to_have_value(ids[1])


def test_only_the_id_of_an_event_becomes_a_source_and_times_are_local(world, page):
    stores.Claude(world.home, world.project).user("Call the vendor.").say("Done.")
    world.run("aimem", "import")
    (hit,) = world.json("search", "vendor", "--kind", "message")
    body = f"Ring `4155550123` about `abcdef0123`, by 2026-01-05 20:30 UTC. `{hit['id'][:10]}`"
    world.run("aimem", "write-page", "--path", "notes/call", "--body", body)
    page.visit("page?path=notes/call")
    expect(page.locator(".prose")).to_have_text("Ring 4155550123 about abcdef0123, by 6 Jan 2026, 05:30. source")
    page.get_by_role("link", name="source").click()
    expect(page.locator(".anchor")).to_contain_text("Call the vendor.")


def test_quota_and_spend_bars_are_told_apart_and_stand_at_the_top_of_a_narrow_window(world, page):
    for _ in range(20):
        stores.Claude(world.home, world.project).user("Fill the page.").say("Done.")
    weekly = {"utilization": 91, "resets_at": stores.stamp(datetime.now(UTC) + timedelta(hours=36, minutes=10))}
    stores.usagebar(world, "anthropic", {"five_hour": {"utilization": 42}, "seven_day": weekly})
    stores.usagebar(world, "anthropic/work", {"five_hour": {"utilization": 7}})
    settings = world.home / ".config/aimem/config.toml"
    settings.write_text('[llm]\nprovider = "openai"\nurl = "http://127.0.0.1:1"\nmodel = "m"\ndaily_tokens = 2000\n')
    (world.data / "state").mkdir(parents=True, exist_ok=True)
    (world.data / "state/spend.json").write_text(json.dumps({"day": date.today().isoformat(), "llm": 500}))

    page.set_viewport_size({"width": 950, "height": 600})
    page.visit("sessions")
    gauges = page.locator(".gauge")
    expect(gauges).to_have_count(4)
    assert sorted(gauges.locator(".row").all_text_contents()) == [
        "Claude Code · 5 h42%", "Claude Code · 7 d91%", "Claude Code · work · 5 h7%", "Language model25%",
    ]  # fmt: skip
    expect(gauges.filter(has_text="91%")).to_contain_text("resets in 1 d 12 h")
    assert gauges.last.locator(".fill").evaluate("fill => fill.style.width") == "25%"
    assert all(gauge.bounding_box()["y"] < 250 for gauge in gauges.all())


def test_an_error_view_goes_once_the_server_is_back(world, page):
    expect(page.get_by_role("heading", name="Live")).to_be_visible()
    page.server.process.terminate()
    page.server.process.communicate()
    page.get_by_role("link", name="Wiki").click()
    expect(page.get_by_role("heading", name="The server does not answer")).to_be_visible()
    Server(world, port=page.server.port)
    expect(page.get_by_role("heading", name="Wiki")).to_be_visible()
    expect(page.locator("#offline")).to_be_hidden()
