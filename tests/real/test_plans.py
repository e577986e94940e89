"""Plan in one harness and build in the other, in the real TUIs."""

import json
import os
import re

import pytest

from tests.lab import claude, codex, omp
from tests.lab.driving import prompts, use, warnings
from tests.lab.terminal import Terminal
from tests.lab.turn import Turn

pytestmark = pytest.mark.real

ASKED, QUESTION = "Make the job queue safe for two workers", "Which store should hold the jobs?"
NOTE, REASON, REPORT = "only the lychee cluster", "Keep the legacy cron", "The salak lock is written and tested."
OPTIONS = [{"label": "Postgres", "description": "rows"}, {"label": "Redis", "description": "keys"}]
STEPS = [f"Step {n}: move job {n} behind the advisory lock, and keep its retries as they are." for n in range(1, 81)]
FIRST_PLAN, PLAN = "# Drop it\nDelete the soursop cron.", "\n".join(["# Lock it", *STEPS, "That is all."])


def at_length(harness):
    remark = "I checked shard {}, whose workers take the lock in the same order. " * 12
    calls = [harness.shell(f"seq {n}000 {n}300") for n in range(1, 16)]
    return [Turn(remark.format(*[n] * 12), tool=call.tool, arguments=call.arguments) for n, call in enumerate(calls)]


def told(model):
    """What the model was shown inside aimem's elements."""
    return "\n".join(re.findall(r"(?s)<aimem-context id=.*?</aimem-context>", model.shown().replace("\\n", "\n")))


def assert_taken_over(world, model, terminal, harness, source):
    model.script(Turn(say="Taking over."))
    terminal.keys(f"clear; aimem run {harness.NAME}; echo second=$?\r")
    terminal.wait(harness.READY)
    terminal.enter("go on with step 1")
    terminal.wait("Taking over.")
    heard = told(model)
    terminal.quit(harness.QUIT)
    terminal.wait("second=0")
    assert "The plan that the user approved" in heard and "Part 2 of 2" in heard
    assert [words for words in (QUESTION, NOTE, REASON, REPORT, "lock.py", *STEPS) if words not in heard] == []
    assert re.search(rf"was told 1\d\.\d KB of the work in {source}\. `aimem delta --last`", terminal.screen())
    assert STEPS[-1] in world.run("aimem", "delta", "--last").stdout
    assert world.run("aimem", "delta", harness.NAME).stdout == ""
    assert [event for event in world.log() if event.get("note") == "loss" or event.get("failed")] == []


def propose_in_claude(model, terminal, *after):
    """Up to the dialog of the second plan."""
    model.script(
        use("AskUserQuestion", questions=[{"question": QUESTION, "header": "Store", "options": OPTIONS}]),
        Turn(say="Noted."),
    )
    terminal.wait("plan mode")
    terminal.enter(ASKED)
    terminal.wait("Type something")
    terminal.settle()
    terminal.keys("3")
    terminal.enter(NOTE)
    terminal.wait("Noted.")
    path = re.search(r"/\S*/plans/\S*\.md", model.shown())[0]
    drafts = [
        turn
        for plan in (FIRST_PLAN, PLAN)
        for turn in (use("Write", file_path=path, content=plan), use("ExitPlanMode"))
    ]
    model.script(*drafts, *after)
    terminal.enter("write the plan")
    terminal.wait("Tell Claude what to change")
    terminal.keys(re.search(r"(\d)\. Tell Claude", terminal.settle())[1])
    terminal.enter(REASON)
    terminal.wait("Step 1:")
    terminal.settle()


def propose_in_codex(model, terminal, *after):
    """Up to the dialog of the second plan."""
    question = {"id": "store", "question": QUESTION, "header": "Store", "options": OPTIONS}
    plans = [Turn(say=f"<proposed_plan>\n{plan}\n</proposed_plan>") for plan in (FIRST_PLAN, PLAN)]
    model.script(use("message_user.request_user_input", questions=[question]), *plans, *after)
    terminal.wait(codex.READY)
    terminal.enter("/plan")
    terminal.wait("Plan mode")
    terminal.enter(ASKED)
    terminal.wait("add notes")
    terminal.settle()
    terminal.keys("\t")
    terminal.enter(NOTE)
    terminal.wait("stay in Plan mode")
    terminal.settle()
    terminal.keys("3")
    terminal.wait_gone("stay in Plan mode")
    terminal.enter(REASON)
    terminal.wait("stay in Plan mode")
    terminal.settle()


def test_codex_is_shown_the_answer_the_reason_the_plan_and_the_report_from_claude(world, model):
    with Terminal(world) as terminal:
        terminal.keys("aimem run claude --permission-mode plan --allowedTools=Bash,Write,Agent; echo first=$?\r")
        delegate = use("Agent", description="write the lock", prompt="Write the lock module")
        propose_in_claude(model, terminal, delegate, *at_length(claude), Turn(say="Paused here.", repeats=True))
        model.script_subagent(
            ASKED, use("Write", file_path=f"{world.project}/lock.py", content="x = 1\n"), Turn(REPORT)
        )
        terminal.keys("2")
        terminal.wait("Paused here.")
        terminal.quit(claude.QUIT)
        terminal.wait("first=0")
        assert_taken_over(world, model, terminal, codex, "Claude Code")
    asked = {ASKED: "prompt", f"> {QUESTION}\n{NOTE}": "answer", "write the plan": "prompt", REASON: "refusal"}
    assert prompts(world) == asked | {"go on with step 1": "prompt"}


def test_claude_is_shown_the_answer_the_reason_the_plan_and_the_report_from_codex(world, model):
    patch = codex.shell("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: lock.py\n+x = 1\n*** End Patch\nEOF")
    with Terminal(world) as terminal:
        terminal.keys("aimem run codex --yolo; echo first=$?\r")
        delegate = use("multi_agent_v1.spawn_agent", message="Write the lock module")
        waiting = codex.shell("until test -e lock.py; do sleep 0.1; done; sleep 1")
        propose_in_codex(model, terminal, delegate, waiting, *at_length(codex), Turn(say="Paused here."))
        model.script_subagent(ASKED, patch, Turn(REPORT))
        terminal.keys("1")
        terminal.wait("Paused here.")
        terminal.quit(codex.QUIT)
        terminal.wait("first=0")
        assert_taken_over(world, model, terminal, claude, "Codex")
    asked = {ASKED: "prompt", f"> {QUESTION}\nPostgres\n{NOTE}": "answer", REASON: "prompt"}
    assert prompts(world) == asked | {"go on with step 1": "prompt"}


@pytest.mark.parametrize("harness", [claude, codex], ids=["claude", "codex"])
def test_a_context_cleared_for_the_plan_or_compacted_is_told_it_and_the_users_words_again(world, model, harness):
    settings = world.home / ".claude/settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"showClearContextOnPlanAccept": True}))
    with Terminal(world) as terminal:
        terminal.keys(f"aimem run {harness.NAME} {'--permission-mode plan' * (harness is claude)}; echo status=$?\r")
        (propose_in_claude if harness is claude else propose_in_codex)(model, terminal)
        model.script(Turn(say="Begun."))
        terminal.keys("1" if harness is claude else "2")
        terminal.wait("Begun.")
        cleared = told(model)
        model.script()
        terminal.enter("/compact")
        terminal.wait("ompacted")
        terminal.settle()
        model.script(Turn(say="Going on."))
        terminal.enter("what is next")
        terminal.wait("Going on.")
        compacted = told(model)
        terminal.quit(harness.QUIT)
        terminal.wait("status=0")
    for heard in (cleared, compacted):
        assert [words for words in ("plan that the user approved", STEPS[0], NOTE, REASON) if words not in heard] == []
        assert len(heard) < 7_000
    assert not any("plan" in text and text != "write the plan" for text in prompts(world))
    assert all(step in world.run("aimem", "delta", "pi").stdout for step in STEPS[::40])


def test_the_fresh_session_in_which_omp_carries_out_a_plan_is_told_the_users_words(world, model):
    with Terminal(world) as terminal:
        terminal.keys("aimem run omp\r")
        terminal.wait(omp.READY)
        plan = use("write", path="local://lock-plan.md", content="# Lock it\n\nTake a row lock.")
        model.script(plan, use("write", path="xd://propose", content="lock"))
        terminal.enter(f"/plan {ASKED}")
        terminal.wait("Approve and execute")
        terminal.settle()
        model.script(Turn(say="Begun."))
        terminal.keys("\r")
        terminal.wait("Begun.")
    assert ASKED in told(model) and "Take a row lock" in told(model)
    assert prompts(world) == {ASKED: "prompt"}


@pytest.mark.parametrize("version", ["claude", "codex", "old-codex"])
def test_a_larger_setting_arrives_whole_and_is_proved(world, model, version):
    (world.project / ".aimem.toml").write_text("[delta]\nmax_bytes = 30000\n")
    harness, other = (claude, codex) if version == "claude" else (codex, claude)
    lines = [f"Línea {n} of a long reply, 数据 and all." for n in range(600)]
    model.script(Turn(say="\n".join(lines)))
    world.run("aimem", "run", "--prompt", "explain at length", other.NAME)
    old = os.environ["LAB_PATH"].partition("/pi/node_modules")[0] + "/old-codex/node_modules/.bin/codex"
    model.script(Turn(say="ok"))
    done = world.run("aimem", "run", *["--executable", old] * (version == "old-codex"), "--prompt", "go", harness.NAME)
    assert [line for line in lines if line not in told(model)] == [] and not warnings(done.stderr)
    assert world.run("aimem", "delta", harness.NAME).stdout == ""
