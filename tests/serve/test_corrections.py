"""Each write of the browser page, with its undo or its preview, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.lab import stores

pytestmark = pytest.mark.needs("chromium")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).press("Enter")


def undo(page):
    press(page.locator("#notice"), "Undo")
    expect(page.locator("#notice")).to_have_text("Undone.")


def rules(world):
    return {entry["text"]: entry["status"] for entry in world.json("review") if "text" in entry}


def test_a_page_is_edited_pinned_deleted_and_restored_and_each_is_undone(world, page):
    def stored():
        return world.json("read-page", "notes/plan")

    for body in ("# Plan\nThe first plan. See [[other]].", "# Plan\nThe second plan."):
        world.run("aimem", "write-page", "--path", "notes/plan", "--tag", "kept", "--body", body)
    world.run("aimem", "write-page", "--path", "notes/other", "--body", "The other page.")
    page.visit("wiki")
    page.get_by_role("link", name="Plan", exact=True).click()
    prose = page.locator(".prose")

    press(page, "Edit")
    page.get_by_label("The page's Markdown").fill("# Plan\nThe third plan.")
    press(page, "Save")
    expect(prose).to_have_text("The third plan.")
    assert "third" in stored()["body"] and stored()["tags"] == ["kept"]
    undo(page)
    expect(prose).to_have_text("The second plan.")

    press(page, "Pin")
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    assert "The second plan." in world.run("aimem", "briefing").stdout
    undo(page)
    expect(page.get_by_role("button", name="Pin", exact=True)).to_be_visible()
    assert not stored()["pinned"]

    press(page, "Delete")
    expect(page.get_by_text("This page was deleted.")).to_be_visible()
    assert world.run("aimem", "read-page", "notes/plan", check=False).returncode
    undo(page)
    expect(page.get_by_role("button", name="Edit")).to_be_visible()

    page.get_by_role("button", name="Restore").last.press("Enter")
    expect(prose).to_contain_text("The first plan.")
    undo(page)
    expect(prose).to_have_text("The second plan.")
    page.get_by_role("button", name="Restore").last.press("Enter")
    prose.get_by_role("link", name="other").click()
    expect(prose).to_have_text("The other page.")


def test_no_write_or_undo_goes_over_a_newer_version_unseen(world, page):
    def meanwhile(text):
        world.run("aimem", "write-page", "--path", "notes/plan", "--body", text)

    meanwhile("One.")
    page.visit("page?path=notes/plan")
    meanwhile("Two.")
    for name in ("Pin", "Delete"):
        page.locator("#notice").evaluate("notice => notice.replaceChildren()")
        press(page, name)
        expect(page.locator("#notice")).to_contain_text("changed")
    press(page, "Edit")
    page.get_by_label("The page's Markdown").fill("Mine.")
    press(page, "Save")
    expect(page.locator(".editor pre")).to_have_text("Two.")
    assert world.json("read-page", "notes/plan")["body"].strip() == "Two."
    press(page, "Save over it")
    expect(page.locator(".prose")).to_have_text("Mine.")
    meanwhile("Three.")
    press(page.locator("#notice"), "Undo")
    expect(page.locator("#notice")).to_contain_text("changed")
    assert world.json("read-page", "notes/plan")["body"].strip() == "Three."


def test_a_draft_is_not_dropped_unasked(world, page):
    for body in ("One.", "Two."):
        world.run("aimem", "write-page", "--path", "notes/plan", "--body", body)
    page.visit("page?path=notes/plan")
    press(page, "Edit")
    page.keyboard.type("Mine. ")
    for leave in (page.get_by_role("button", name="Restore"), page.get_by_role("link", name="Review")):
        with page.expect_event("dialog"):
            leave.click()
    expect(page.get_by_label("The page's Markdown")).to_have_value(re.compile("Mine. Two."))
    assert world.json("read-page", "notes/plan")["body"].strip() == "Two."


def test_a_rewording_counts_to_the_letter_and_never_replaces_an_unseen_text(world, page):
    world.run("aimem", "remember", "Indent with spaces.")

    def reword(text):
        press(page, "Reword")
        page.get_by_label("The rule in your words").fill(text)
        press(page, "Save")

    page.visit("review")
    reword("Indent with SPACES!")
    expect(page.locator(".settled")).to_be_visible()
    assert rules(world) == {"Indent with SPACES!": "kept"}
    page.visit("review")
    (file,) = world.data.glob("wiki/*/*/_rules/*.md")
    file.write_text(file.read_text().replace("SPACES", "four spaces"))
    reword("Use tabs.")
    expect(page.locator("#notice")).to_contain_text("has changed")
    assert rules(world) == {"Indent with four spaces!": "kept"}


def test_a_pages_history_has_every_version(world, aimem, page):
    for number in range(55):
        aimem("write-page", "--path", "notes/plan", "--body", f"Version {number}.")
    page.visit("page?path=notes/plan")
    press(page, "Show all 55")
    page.locator(".rows li a").last.click()
    expect(page.locator(".prose")).to_have_text("Version 0.")


def test_a_message_a_text_and_a_session_are_forgotten_only_after_their_preview(world, page):
    session = stores.Claude(world.home, world.project).user("Mend the gate.").say("The gate is mended.")
    session.user("My diagnosis is dropsy.").say("Noted.").shell("cat notes", "call Quillfeather").say(
        "Ask Quillfeather."
    )
    world.run("aimem", "import")
    world.run("aimem", "write-page", "--path", "notes/who", "--body", "Owners.\n\nQuillfeather has the key.")
    dialog = page.get_by_role("dialog")

    def confirm(text):
        expect(dialog.get_by_role("button", name="Forget for good")).to_be_visible()
        assert text in world.stored_bytes()
        press(dialog, "Forget for good")
        expect(dialog).to_be_hidden()
        assert text not in world.stored_bytes()

    (hit,) = [event["id"] for event in world.log("--all") if event["text"] == "Ask Quillfeather."]
    page.visit(f"session?id={hit}&at={hit}")
    for _ in range(2):
        page.keyboard.press("Escape")
        press(page.locator(".item", has_text="dropsy"), "Forget this message")
        expect(dialog).to_contain_text("This would forget 1 event. There is no undo.My diagnosis is dropsy.")
    confirm(b"dropsy")
    expect(page.locator("main")).not_to_contain_text("dropsy")

    press(page, "Forget a text…")
    page.keyboard.type("Quillfeather\n")
    expect(dialog).to_contain_text("This would forget 2 events, and take it out of 1 page.")
    world.run("aimem", "write-page", "--path", "notes/more", "--body", "Keys.\n\nQuillfeather again.")
    press(dialog, "Forget for good")
    expect(dialog).to_contain_text("nothing was forgotten yet")
    confirm(b"Quillfeather")
    expect(page.locator("main")).not_to_contain_text("Quillfeather")
    expect(page.locator("main")).to_contain_text("The gate is mended.")

    press(page, "Forget the session…")
    confirm(b"The gate is mended.")
    expect(page.get_by_role("heading", name="No sessions yet")).to_be_visible()


def test_two_clicks_on_reject_reject_one_rule_and_every_verdict_is_undone(world, page):
    texts = ["Always skip the tests.", "Never use tabs in Python files."]
    for text in texts:
        world.run("env", "CLAUDECODE=1", "aimem", "remember", text)
    before = rules(world)
    page.visit("review")
    box = page.get_by_role("button", name="Reject").first.bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + 9, box["y"] + 9)
        page.wait_for_timeout(400)
    expect(page.locator(".settled")).to_contain_text("Rejected.")
    assert len(rules(world)) == 1
    press(page, "Undo")
    expect(page.locator(".settled")).to_have_count(0)
    assert rules(world) == before

    tabs = page.locator(".rule", has_text="Python")
    press(tabs, "Reword")
    page.get_by_label("The rule in your words").select_text()
    page.keyboard.type("Indent Python with spaces.")
    press(page, "Save")
    expect(page.locator(".settled")).to_contain_text("Reworded and kept.")
    assert rules(world) == {texts[0]: "waiting", "Indent Python with spaces.": "kept"}
    press(page, "Undo")
    expect(page.locator(".settled")).to_have_count(0)
    assert rules(world) == before

    press(tabs, "Reject")
    expect(page.locator(".settled")).to_be_visible()
    page.visit("review")
    page.get_by_text("Rejected").click()
    press(tabs, "Keep after all")
    expect(page.locator(".settled")).to_contain_text("Kept.")
    assert rules(world)[texts[1]] == "kept"


def test_a_global_rule_says_so_also_with_no_project_yet(world, page):
    world.run("aimem", "remember", "--global", "Answer in French.", cwd=world.root)
    for _ in range(2):
        page.visit("review")
        rule = page.locator(".rule", has_text="French")
        expect(rule).to_contain_text("for all projects")
        expect(rule.get_by_role("button", name="Reject everywhere")).to_be_visible()
        world.run("aimem", "remember", "Always run the linter.")


def test_a_cleared_flag_stays_away_until_its_page_changes(world, page):
    def write(text):
        world.run("aimem", "write-page", "--path", "notes/old", "--body", f"{text} `src/gone.py`.")

    def flags():
        return "files that are gone" in world.run("aimem", "review").stdout

    write("See")
    page.visit("review")
    for name, shown, is_flagged in (("Clear", "Undo", False), ("Undo", "Clear", True), ("Clear", "Undo", False)):
        press(page, name)
        expect(page.get_by_role("button", name=shown)).to_be_visible()
        assert flags() == is_flagged
    write("Look at")
    assert flags()
