"""`aimem sessions`, the ids that it and others print, and the delta of any session."""

import json
import os
from datetime import timedelta

import pytest

from tests.lab import stores
from tests.lab.world import repository


def titles(aimem, *args):
    return [one["title"] for one in aimem("sessions", *args, "--json")]


def test_it_lists_the_imported_the_deleted_and_the_never_imported_and_stores_nothing(world, aimem, session):
    gone = session().user("Port the lexer to Rust", gitBranch="lexer").say("Ported.")
    grown = session().user("Tune the cache for reads").say("Tuned.")
    aimem("import")
    gone.path.unlink()
    new = stores.Codex(world.home, world.project, start=stores.START + timedelta(5)).user("Shard the job queue")
    grown.now += timedelta(9)
    grown.user("And for writes").say("Tuned too.")
    listed = aimem("sessions", "--json")
    fields = ("session", "harness", "status", "branch", "events", "imported", "has_transcript")
    assert [tuple(one[name] for name in fields) for one in listed] == [
        (grown.id, "claude", "done", None, 4, False, True),
        (new.id, "codex", "paused", None, 1, False, True),
        (gone.id, "claude", "done", "lexer", 2, True, False),
    ]
    assert len(aimem("log", "--all", "--json")) == 4 and aimem("sessions", "--json") == listed
    aimem("import")
    assert [one | {"imported": True} for one in listed] == aimem("sessions", "--json")


@pytest.mark.parametrize("is_imported", [False, True])
def test_filters_and_limits(world, aimem, session, is_imported):
    session().user("First piece of work").call("Edit", file_path=f"{world.project}/src/a.py").result("ok")
    session().user("Second piece of work").say("ok")
    stores.Codex(world.home, world.project, start=stores.START + timedelta(2)).user("Third piece of work")
    stores.Claude(world.home, repository(world, "other"), start=stores.START - timedelta(1)).user("Another project's")
    if is_imported:
        aimem("import", "--all")
    first, second, third = (f"{word} piece of work" for word in ("First", "Second", "Third"))
    assert titles(aimem) == titles(aimem, "--limit", 0) == [third, second, first]
    assert titles(aimem, "--limit", 2) == [third, second]
    assert titles(aimem, "--harness", "codex") == [third]
    assert titles(aimem, "--since", "2026-01-06", "--until", "2026-01-06") == [second]
    assert titles(aimem, "--file", "src/a.py") == titles(aimem, "--file", "./src") == [first]
    assert titles(aimem, "--global") == [third, second, first, "Another project's"]
    assert len(aimem("project", "--json")) == 2 * is_imported


def test_a_listing_shows_no_secret_nothing_forgotten_and_no_project_that_opted_out(world, aimem, session):
    token = "ghp_" + "aB3dE5" * 6
    session().user(f"Use {token} to push\x1b[2J the release").say("ok")
    session().user("Write to Hollis Vance today").say("ok")
    (private := repository(world, "private") / ".aimem.toml").write_text("[capture]\nenabled = false\n")
    stores.Claude(world.home, private.parent).user("Nobody's business")
    printed = aimem("sessions", "--global")
    assert "Hollis" in printed and token not in printed and "\x1b" not in printed and "business" not in printed
    aimem("forget", "--text", "Hollis Vance", "--confirm")
    assert b"Hollis" not in world.stored_bytes() and "Hollis" not in aimem("sessions")
    assert token.encode() not in world.stored_bytes()


def test_every_printed_id_leads_to_its_session_in_every_command(world, aimem):
    twins = [stores.Claude(world.home, world.project, f"0123abcd-4567-8{n}00-8000-000000000000") for n in (1, 2)]
    for one, fruit in zip(twins, ("quince", "medlar"), strict=True):
        one.user(f"Preserve the {fruit} harvest in jars").shell("make jam").say(f"The {fruit} is preserved.")
    short = [line.split()[0] for line in aimem("sessions").splitlines() if "quince" in line]
    assert "quince" in aimem("show", *short) and len(aimem("log", "--all", "--json")) == 4
    aimem("import")
    aimem("consolidate")
    hit = aimem("search", "--kind", "message", "quince").split()
    (page,) = aimem("search", "--kind", "page", "quince", "--limit", 1, "--json")
    for id_ in (*short, hit[0], hit[hit.index("claude") + 1], f"claude:{twins[0].id}", page["id"][:10], page["path"]):
        assert {event["session"] for event in aimem("log", "--session", id_, "--json")} == {twins[0].id}
        assert "quince is preserved" in aimem("delta", "--session", id_)
        assert len(aimem("forget", "--session", id_, "--json")["records"]) == 4
        aimem("consolidate", "--session", id_)
    aimem("show", "0123abcd", status=1)
    assert twins[0].id in aimem.remarks and twins[1].id in aimem.remarks


def test_the_last_work_here_is_not_the_callers_a_greeting_or_another_worktrees(world, aimem, session, monkeypatch):
    session().user("Port the lexer to Rust").shell("cargo test", "lifetime error", failed=True).say("Arenas failed.")
    session().user("hi").say("Hello.")
    world.run("git", "worktree", "add", "-q", str(side := world.root / "side"))
    stores.Claude(world.home, side, start=stores.START + timedelta(9)).user("Tune the cache for reads").say("Tuned.")
    caller = stores.Claude(world.home, world.project, start=stores.START + timedelta(10))
    caller.user("Go on with the last work").say("Arenas are out, so I use Rc.")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", caller.id)
    told = aimem("delta", "--session")
    assert "Arenas failed." in told and "lifetime error" in told and "cache" not in told and "Rc" not in told
    monkeypatch.delenv("CLAUDE_CODE_SESSION_ID")
    told = aimem("delta", "--session")
    assert told.index("Arenas failed.") < told.index("I use Rc")
    world.fake("claude", "")
    world.run("aimem", "run", "--adopt", "claude")
    assert "Arenas failed." in aimem("delta", "codex")


def test_an_agent_resumes_no_other_projects_session(world, aimem, session):
    session().user("Port the lexer to Rust").say("Ported.")
    other = stores.Claude(world.home, repository(world, "other")).user("Another project's work").say("Done.")
    calls = [{"name": "memory_resume", "arguments": given} for given in ({}, {"session": other.id})]
    lines = (json.dumps({"id": 1, "method": "tools/call", "params": call}) + "\n" for call in calls)
    own, refused = world.run("aimem", "mcp", stdin="".join(lines)).stdout.splitlines()
    assert "Ported." in own and "nothing in this project" in refused and len(os.listdir(world.data / "ledger")) == 1
