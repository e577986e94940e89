"""What the agent that takes over is told, what a session is told again, and the receipt."""

import json

import pytest

from aimem.briefing.shortening import Message
from aimem.harness_profiles import drafts
from aimem.store import sessions
from tests.lab import fake_claude, stores
from tests.lab.asking import delta

STEPS = [f"Step {n}: move job {n} behind the advisory lock, and keep its retries as they are." for n in range(101)]
PLAN = "\n".join(["# Lock it", *STEPS])


def busy(session, turns, asks=True):
    for turn in range(turns):
        if asks:
            session.user(f"Tidy handler number {turn}, and its tests with it")
        session.call("Read", file_path=f"{turn}.py").result("line\n" * 100)
        session.say(f"Handler {turn} is tidied. " + "It has not changed in any other way at all. " * 12)
    return session


def section(told, title):
    return told.partition(f"## {title}")[2].partition("\n## ")[0]


def test_a_plan_of_8_kb_is_told_whole_with_what_is_done_and_the_one_rejected_is_not(world):
    session = stores.Claude(world.home, world.project).user("Make the job queue safe for two workers")
    session.call("ExitPlanMode", plan="Delete the soursop cron.").refuse("Keep the legacy cron").plan(PLAN)
    for number, subject in enumerate(("Lock", "Backfill"), 1):
        session.call("TaskCreate", subject=subject).result(f"Task #{number} created successfully: {subject}")
    session.call("TaskUpdate", taskId="1", status="completed").result("ok").call("Edit", file_path="lock.py").result(
        "ok"
    )
    busy(session, 300, asks=False)
    plan = section(told := delta(world), "The plan that the user approved")
    assert len(PLAN) > 8_000 and all(step in plan for step in STEPS) and "soursop" not in plan
    assert "1 of 2 to-dos done, 1 changed file" in plan and "User, refusing the plan:\n> Keep the legacy cron" in told
    assert section(told, "Open to-dos").strip() == "- #2 Backfill" and 15_000 < len(told.encode()) <= 16_000


def test_the_task_is_the_latest_and_a_plan_of_long_ago_gives_way(world):
    session = stores.Claude(world.home, world.project).user("Make the job queue safe for two workers").plan(PLAN)
    busy(session, 40).user("Now write the release notes for version 2").say("Which format?").user("markdown")
    told = delta(world)
    assert "release notes" in section(told, "The task now") and "job queue" not in section(told, "The task now")
    assert "## The plan" not in told and STEPS[50] not in told


def test_an_old_choice_comes_with_its_proposal_and_gaps_are_marked(world):
    session = stores.Claude(world.home, world.project).user("How should we store the jobs of the queue?")
    options = [
        f"{n}. Use {name}. {'It has a long list of merits. ' * 20}"
        for n, name in enumerate(("Redis", "DuckDB", "files"), 1)
    ]
    session.say("\n".join(["I looked at it. " * 40, *options, "Which one?"])).user("option 2").say("Done.")
    busy(session, 60, asks=False).user("Never touch the legacy schema")
    busy(session, 100, asks=False)
    told = delta(world)
    assert told.index("2. Use DuckDB") < told.index("> option 2") < told.index("[…]") < told.rindex("Never touch")


def test_a_point_that_is_kept_keeps_its_heading():
    text = "\n".join(
        ["Two ways.", "## Redis", *["- quick and simple"] * 30, "## Files", "- fails because of NFS", "Bye then."]
    )
    assert "> ## Files\n> - fails because of NFS" in Message(text).quoted(150)


def test_a_story_longer_than_a_view_keeps_the_users_old_words_and_a_whole_history(world, aimem, monkeypatch):
    monkeypatch.setattr(sessions, "RECENT", 40)
    session = stores.Claude(world.home, world.project).user("Never touch the legacy schema").say("Understood.")
    kept = session.leaf
    session.user("Never mind the tests").say("Dropped.").leaf = kept
    busy(session.user("plan it").plan("# Lock\nTake a row lock."), 100, asks=False)
    delta(world)
    told = aimem("delta", "codex")
    assert "legacy schema" in told and "Take a row lock" in told and "Never mind" not in told
    assert aimem("show", session.id, "--json") == aimem("log", "--limit", "0", "--json")


@pytest.mark.parametrize(("setting", "flag", "most"), [("5000", [], 5000), ("5000", ["--max-bytes", "24000"], 24_000)])
def test_the_budget_is_used_and_kept(world, aimem, setting, flag, most):
    (world.project / ".aimem.toml").write_text(f"[delta]\nmax_bytes = {setting}\n")
    busy(stores.Claude(world.home, world.project), 100)
    delta(world)
    assert 0.85 * most < len(aimem("delta", "codex", *flag).encode()) <= most


def test_a_budget_out_of_range_is_named(world, aimem):
    aimem("delta", "codex", "--max-bytes", "10", status=2)
    assert "from 2,000 to 100,000" in aimem.remarks
    (world.project / ".aimem.toml").write_text("[delta]\nmax_bytes = 10\n")
    stores.Claude(world.home, world.project).user("go").say("gone")
    assert "gone" in delta(world) and "gone" in aimem("delta", "codex") and "max_bytes must be" in aimem.remarks


def test_a_text_in_parts_is_proved_only_by_all_of_them():
    token, state = "a" * 20, {}
    parts = [f'<aimem-context id="{token}">\nPart {n} of 2 of one.\n</aimem-context>' for n in (2, 2, 1)]
    assert [len(drafts.proofs(part, "", state)) for part in parts] == [0, 0, 1] and not state


def test_the_receipt_is_of_what_was_delivered_and_a_forget_reaches_it(world, aimem):
    stores.Codex(world.home, world.project).user("ask Hollis Vance about it").say("Asked.")
    delta(world)
    fake_claude.install(world, "start()")
    assert "was told" not in world.run("aimem", "run", "claude").stderr and aimem("delta", "--last") == ""
    fake_claude.install(world, "s = start(); print(s.told); s.turn('go on', 'ok')")
    done = world.run("aimem", "run", "claude")
    assert "Claude Code was told 0." in done.stderr and "of the work in Codex" in done.stderr
    assert aimem("delta", "--last") == done.stdout and aimem("delta", "--last", "codex") == ""
    aimem("forget", "--text", "Hollis Vance", "--confirm")
    assert aimem("delta", "--last") == "" and b"Hollis" not in world.stored_bytes()


@pytest.mark.parametrize(
    ("ending", "is_told"), [("", True), (".refuse()", False), (".result('approved').say('Done.')", False)]
)
def test_a_clear_brings_the_plan_only_if_it_was_made_to_carry_that_out(world, ending, is_told):
    script = f"start().turn('Never touch the legacy schema', 'ok').call('ExitPlanMode', plan='Take a row lock'){ending}"
    fake_claude.install(world, f"{script}\nprint(json.dumps(start('clear').told))")
    told = json.loads(world.run("aimem", "run", "claude").stdout)
    assert ("> Take a row lock" in told, "> Never touch" in told) == (is_told, is_told)


def test_a_session_that_only_carries_out_a_plan_has_its_title_and_leaves_a_handoff(world):
    session = stores.Claude(world.home, world.project).user(
        "Implement the following plan:\n\n# Plan: Lock it\nAt once."
    )
    session.call("Edit", file_path="lock.py").result("ok")
    busy(session, 60, asks=False)
    assert "To carry out the plan" in section(delta(world), "The task now")
    assert world.json("handoff", "list")[0]["summary"].startswith("Asked: Carry out the plan: Lock it\n")
