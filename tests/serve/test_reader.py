"""Reading a session whole, in a real browser."""

import html
import json
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from aimem.events import Event
from aimem.serve import items, markdown
from tests.lab import stores
from tests.lab.hooks import begin
from tests.lab.server import Server
from tests.lab.world import eventually

in_browser = pytest.mark.needs("chromium")


def long_session(world, turns):
    session = stores.Claude(world.home, world.project)
    for turn in range(1, turns + 1):
        session.user(f"Request {turn}.").shell(f"make {turn}", f"made {turn}").say(f"Reply {turn}.")
    world.run("aimem", "import")
    return session


@in_browser
def test_each_part_of_a_session_is_shown_as_what_it_is(world, page):
    world.run("aimem", "remember", "Always run the linter.")
    session = begin(world)
    session.record("attachment", attachment={"type": "hook_additional_context", "content": [session.told]})
    session.user("Make the queue safe.").ask("Which lock?", {"Row": "In SQL", "Redis": "Faster"}, "Row")
    session.plan("# Row locks\n1. Claim a job.").shell("ls", "queue.py").shell("pytest", "1 failed", failed=True)
    path = f"{world.project}/shop/queue.py"
    session.call("Edit", file_path=path, old_string="def claim():\n    pass", new_string="def claim():\n    lock()")
    session.result("ok").call("Bash", command="git push").refuse("Not yet.").say("It is **safe**:\n\n- `lock()` holds")
    before = session.leaf
    session.user("Drop it all.").say("Dropped.").leaf = before
    session.user("Look for races.").call("Task", description="Find races", prompt="Read it all.")
    session.result("None found.", toolUseResult={"agentId": "a1", "status": "completed"}).say("No races.")

    page.visit(f"session?id={session.id}")
    expect(page.locator(".question li")).to_have_text(["Row: In SQL", "Redis: Faster"])
    expect(page.locator(".answer .markdown > p")).to_have_text("Row")
    expect(page.locator(".plan .chip")).to_have_text("Plan, approved")
    expect(page.locator(".plan").get_by_role("heading")).to_have_text("Row locks")
    expect(page.locator(".edit summary")).to_have_text("Edit shop/queue.py+1−1")
    expect(page.locator(".diff pre > *")).to_have_text(["def claim():", "- pass", "+ lock()"])
    expect(page.locator(".refusal")).to_contain_text("You refusedgit push")
    expect(page.locator(".reply strong")).to_have_text("safe")
    expect(page.locator(".item.undone")).to_contain_text(["Drop it all.", "Dropped."])
    expect(page.locator(".outline a.undone")).to_contain_text("Drop it all.")
    expect(page.locator(".request").first).to_contain_text("Turn 1")
    for folded, opened_by in (("1 failed", ["2 tool calls", "pytest"]), ("None found.", ["Subagent's report"])):
        text = page.locator("pre, p").filter(has_text=folded)
        for summary in opened_by:
            expect(text).to_be_hidden()
            page.locator("summary", has_text=summary).click()
        expect(text).to_be_visible()

    page.get_by_text("What it was told").click()
    expect(page.locator(".about pre")).to_have_text(session.told)
    page.get_by_text("Continue it").click()
    command = page.locator(".about li", has_text="codex").locator("code").text_content().split()
    assert command[:3] == ["aimem", "run", "--session"] and session.id.startswith(command[3]) and command[4] == "codex"
    session.user("One more thing.").call("Bash", command="make docs")
    expect(page.locator(".item").last).to_contain_text("make docs")
    session.result("No such target.", failed=True)
    expect(page.locator(".item summary").last).to_have_text("make docsfailed")


@in_browser
def test_a_long_session_loads_as_one_scrolls_and_every_turn_has_a_link(world, page):
    session = long_session(world, 130)
    page.visit(f"session?id={session.id}")
    requests = page.locator(".request .markdown")
    assert requests.count() < 50
    page.keyboard.press("j")
    page.keyboard.press("j")
    expect(page.locator(".item:focus")).to_contain_text("Request 2.")

    page.keyboard.press("End")
    expect(page.get_by_text("Reply 130.")).to_be_in_viewport()
    eventually(lambda: page.mouse.wheel(0, -3000) or requests.first.inner_text() == "Request 1.")
    expect(requests).to_have_text([f"Request {turn}." for turn in range(1, 131)])

    page.keyboard.press("t")
    expect(page.locator(".outline :focus")).to_be_visible()
    page.get_by_role("navigation", name="Turns").get_by_role("link", name="Request 77.").press("Enter")
    expect(page.locator(".anchor")).to_contain_text("Turn 77")
    for again in (page.get_by_role("link", name="Request 77.").click, page.reload):
        page.mouse.wheel(0, 1500)
        expect(page.locator(".anchor")).not_to_be_in_viewport()
        again()
        expect(page.locator(".anchor", has_text="Request 77.")).to_be_in_viewport()
        page.mouse.move(640, 400)


def test_the_timeline_has_no_cap_and_no_gap_either_way(world):
    session, server = long_session(world, 1300), Server(world)
    source = {"project": world.json("project")[0]["id"], "harness": "claude", "session": session.id}

    def stretch(**where):
        return json.loads(server.request("GET", f"/api/timeline?{urlencode(source | where)}")[1])

    onwards, backwards = [stretch(at="start")], [stretch(at="end")]
    while onwards[-1]["more"]:
        onwards.append(stretch(after=onwards[-1]["last"]))
    while backwards[0]["first"]:
        backwards.insert(0, stretch(before=backwards[0]["first"]))
    found, again = ([item for part in parts for item in part["events"]] for parts in (onwards, backwards))
    assert found == again and len({id_ for item in found for id_ in item["ids"]}) == 5200
    assert [item["output"] for item in found if item["type"] == "step"] == [f"made {n}" for n in range(1, 1301)]


@in_browser
@pytest.mark.parametrize("is_bare", [False, True])
def test_why_lands_on_the_edit_behind_a_path_a_line_and_a_commit(world, page, is_bare):
    root = world.project
    if is_bare:
        world.run("git", "clone", "-q", "--bare", ".", str(bare := world.root / "shop.git"))
        world.run("git", "worktree", "add", "-q", str(root := world.root / "feature"), cwd=bare)
    line = "RETRY_SECONDS = backoff(attempts, ceiling=300)\n"
    (root / "queue.py").write_text(line)
    session = stores.Claude(world.home, root).user("Hello.").say("Hello.").user("Jobs retry too fast.")
    session.call("Write", file_path=f"{root}/queue.py", content=line).result("ok").say("They back off now.")
    world.run("git", "add", ".", cwd=root)
    world.run("git", "-c", "user.name=dev", "-c", "user.email=dev@example.com", "commit", "-qm", "Back off", cwd=root)
    world.run("aimem", "import", cwd=root)
    (project,) = [one["id"] for one in world.json("project", cwd=root)]
    for asked in ("queue.py", "queue.py:1", world.run("git", "rev-parse", "--short", "HEAD", cwd=root).stdout.strip()):
        page.visit(f"why?project={project}")
        page.keyboard.type(f"{asked}\n")
        expect(page.locator(".why")).to_contain_text("Jobs retry too fast.")
        expect(page.locator(".anchor summary")).to_contain_text("Edit queue.py")
    page.visit(f"why?project={project}&q=nothing.py")
    expect(page.locator(".empty")).to_contain_text("is no file and no commit")


def test_what_a_person_typed_keeps_every_sign():
    typed = "# a comment\n> shop@1 test\nrm *.o *.a in __init__\n- old\n+ new\n1. yes\n4. no\n| a |\n|---|\n| 1 | 2 |\n    deep"
    assert markdown.typed(typed) == f"<p>{html.escape(typed)}</p>\n"
    assert "sh and these words" in markdown.typed("```sh and these words\nls\n```")
    assert '<li value="4">no' in markdown.talk("1. yes\n4. no")


def event(number, kind, text, **fields):
    return Event(str(number), kind, "assistant", "codex", "s", "2026-01-05T10:00:00.000Z", number, text, **fields)


def test_each_look_at_a_running_command_has_its_own_output():
    kinds = ["tool_call", "tool_result"] * 2 + ["tool_result"]
    found = items.of([event(n, kind, f"text {n}", call="c", action="shell") for n, kind in enumerate(kinds)], [], ())
    assert [(one["ids"], one["output"]) for one in found] == [
        (["0", "1"], "text 1"),
        (["2", "3"], "text 3"),
        (["4"], "text 4"),
    ]
    assert found[-1]["about"] == "`text 0`"


def test_a_patch_shows_each_file_and_keeps_its_hunks_apart():
    patch = "*** Begin Patch\n*** Update File: a.py\n@@\n-one\n+1\n@@\n-two\n+2\n*** Delete File: b.py\n*** End Patch"
    (edit,) = items.of([event(0, "tool_call", patch, action="edit", files=("a.py", "b.py"))], [], ())
    assert edit["diffs"] == [
        {"path": "a.py", "lines": ["-one", "+1", " ⋯", "-two", "+2"]},
        {"path": "b.py", "lines": []},
    ]
