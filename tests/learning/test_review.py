"""Review on a terminal, and what becomes of an earlier version's pages."""

import pytest

from aimem.learning import rules, verdicts
from aimem.learning.page_batch import batch_for
from aimem.store import scope
from aimem.wiki import author
from tests.lab.asking import call
from tests.lab.terminal import Terminal
from tests.lab.wiki import folder, git


@pytest.mark.needs("tmux")
def test_one_key_decides_each_entry_and_one_undoes_it(world, session, learn, aimem):
    for text in ("keep our notes in the tracker", "keep our prose British", "keep each branch small"):
        session().user("go").say("I saved the notes in a file.").user(text)
    learn()
    call("memory_remember", text="Deploy on Fridays")
    with Terminal(world) as terminal:
        terminal.keys("aimem review; echo status=$?\r")
        terminal.wait("> Deploy on Fridays")
        for key, then in [
            ("k", "2 of 4"),
            ("u", "[s]kip  [q]uit"),
            ("x", "rejected: Deploy"),
            ("r", "Reword: keep each"),
        ]:
            terminal.settle()
            terminal.keys(key)
            terminal.wait(then)
        assert "I saved the notes in a file." in terminal.screen()
        terminal.keys("\x15Keep branches small\r")
        for key, then in [
            ("g", "4 of 4"),
            ("u", "3 of 4"),
            ("g", "4 of 4"),
            ("s", "the last"),
            ("q", "3 decided, 1 left"),
        ]:
            terminal.settle()
            terminal.keys(key)
            terminal.wait(then)
    expected = [
        ("waiting", "keep our notes in the tracker", False),
        ("kept", "Keep branches small", False),
        ("kept", "keep our prose British", True),
    ]
    session().user("keep each branch small").user("keep our prose British")
    learn()
    assert [(e["status"], e["text"], e["path"].startswith("_global")) for e in aimem("review", "--json")] == expected


def test_a_reworded_rule_is_the_users_and_outlives_its_session(session, learn, aimem):
    talk = session().user("keep our notes in the tracker")
    learn()
    verdicts.replace(
        [scope.current().project], aimem("review", "--json")[0]["id"], "Notes go in Linear", author.current()
    )
    aimem("forget", "--session", talk.id, "--confirm")
    assert learn() == ["Notes go in Linear"]


def test_the_user_hears_once_that_something_new_waits(session, aimem):
    session().user("keep our notes in the tracker")
    aimem("import")
    aimem("consolidate")
    assert "something new waits" in aimem.remarks.splitlines()[-1]
    session().user("keep our notes in the tracker")
    aimem("import")
    aimem("consolidate")
    assert "something new waits" not in aimem.remarks


def test_what_an_earlier_version_learned_is_judged_again_and_the_users_word_stands(world, session, aimem):
    junk = ["the dialog should always be centred", "always return a list", "always log the id", "always exit with 1"]
    talk = session()
    for text in ("Always use pnpm in this project.", *junk):
        talk.user(text).say("Done.")
    talk.shell("pytest", "AssertionError: 1 != 2", failed=True).call("Edit", file_path="a.py").result("ok").say(
        "Fixed."
    )
    aimem("import")
    events = {event["text"]: event for event in aimem("log", "--all", "--limit", "0", "--json")}
    mine = aimem("remember", "Never return a list", "--json")["path"]
    old_page = f"## Seen\n- once `{events['pytest']['id'][:10]}`"
    with batch_for(scope.current().project) as batch:  # As that version wrote them.
        for number, text in enumerate(["Always use pnpm in this project.", *junk]):
            fields = {"status": "kept", "origin": "typed in claude", "evidence": [events[text]["id"][:10]]}
            batch.generate(f"_rules/r{number}.md", fields, text, events[text]["time"])
        for path in ("gotchas/junk", "gotchas/edited", "procedures/junk", "decisions/junk"):
            batch.generate(f"{path}.md", {"title": "Old"}, old_page, "2026-01-05")
        batch.generate(f"sessions/old-{talk.id[-8:]}.md", {"title": "Old", "session_id": talk.id}, old_page, "2026")
        batch.amend(
            batch.get(mine), {"status": "superseded", "superseded_by": rules.reference(batch.project, "_rules/r2.md")}
        )
        batch.commit("Learn from sessions")
    aimem("review", "--keep", "_rules/r3")
    with (folder(world) / "gotchas/edited.md").open("a") as page:
        page.write("My own note.\n")
    for rule in ("pnpm", "Never return a list", "always log the id"):
        assert rule in aimem("briefing")
    assert {e["text"] for e in aimem("review", "--json") if e["status"] == "waiting"} == {*junk} - {junk[2]}
    aimem("consolidate")
    left = {page["path"]: page["title"] for page in aimem("read-page", "--json") if not page["path"].startswith("_")}
    assert left == {"gotchas/edited.md": "Old", f"sessions/old-{talk.id[-8:]}.md": "Always use pnpm in this project."}
    aimem("restore-page", "gotchas/junk", "--from", aimem("read-page", "gotchas/junk", "--history", "--json")[0]["rev"])
    head = git(world, "rev-parse", "HEAD")
    assert aimem("consolidate", "--json")["pages"] == [] and git(world, "rev-parse", "HEAD") == head
