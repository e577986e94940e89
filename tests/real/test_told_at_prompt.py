"""The real Copilot CLI, Kimi Code and Qwen Code, which keep only what a prompt's hook tells them."""

import json
import re

import pytest

from tests.lab import copilot, fake_claude, kimi, qwen
from tests.lab.driving import mcp, use, warnings
from tests.lab.terminal import Terminal
from tests.lab.turn import Turn
from tests.lab.world import eventually, snapshot

pytestmark = pytest.mark.real
each = pytest.mark.parametrize("harness", [copilot, kimi, qwen], ids=lambda harness: harness.NAME)

QUESTION = {"question": "Which db?", "header": "db", "multiSelect": False}
QUESTION["options"] = [{"label": "postgres", "description": "a"}, {"label": "sqlite", "description": "b"}]
DOWN = "\x1b[B"


def leg(world, model, harness, prompt, *turns, flags=("--yolo",), check=True):
    model.script(*turns)
    return world.run("aimem", "run", *flags, "--prompt", prompt, harness.NAME, check=check)


def earlier(world, text):
    """Work of another harness's, for this one to be told of."""
    fake_claude.install(world, f"start().turn('go on', {text!r})")
    world.run("aimem", "run", "claude")


def events(world, *fields, **wanted):
    found = [e for e in world.log() if e["harness"] != "claude" and all(e.get(k, "") == v for k, v in wanted.items())]
    return [tuple(event.get(field, "") for field in fields) for event in found]


@each
def test_one_session_is_resumed_told_once_and_recalls_without_asking(world, model, harness):
    earlier(world, "Redis races on expiry, if a < b.")
    before = snapshot(world.home, world.project)
    shell = harness.shell('echo "ran$((1 + 1))[$NODE_OPTIONS]"; exit 3')
    done = leg(world, model, harness, "-first ask", shell, harness.shell("seq 30000"), Turn(say="one", think="musing"))
    assert model.shown().count("Redis races") == 1 and not warnings(done.stderr)
    earlier(world, "Use row locks.")
    refused = Turn(status=402, say="You exceeded your current quota", repeats=True)
    assert "to go on elsewhere" in leg(world, model, harness, "second", refused, check=False).stderr
    recall = mcp(harness, "memory_query", query="Redis expiry")
    leg(world, model, harness, "third", recall, Turn(say="three", input_tokens=5000), flags=())
    assert [model.shown().count(text) for text in ("Redis races", "Use row locks.", "-first ask")] == [1, 1, 1]
    assert json.dumps(model.requests[-1]).count("Redis races") == 2
    said = [("-first ask", "script"), ("one", ""), ("second", "script"), ("third", "script"), ("three", "")]
    assert events(world, "text", "via", kind="message") == said
    failed, long, recalled = events(world, "text", "failed", kind="tool_result")
    assert failed[0].startswith("ran2[]\n") and failed[1] and "not kept" in recalled[0]
    assert harness is copilot or long[0].strip().endswith("29999\n30000")  # Copilot deletes that file as it exits.
    assert events(world, "note", kind="annotation") == [("quota",)]
    assert len(world.json("workstreams")[0]["sessions"]) == 2 and world.json("import")["events"] == 0
    (usage,) = [one for one in world.json("status")["sessions"] if one["harness"] == harness.NAME]
    assert (usage["model"], usage["context"]["tokens"]) == ("scripted", 5020)
    after = {path: data for path, data in snapshot(world.home, world.project).items() if world.data not in path.parents}
    assert not [
        path for path in after.keys() & before.keys() if b"aimem-run" in after[path] and ".claude" not in str(path)
    ]
    assert b"musing" not in world.stored_bytes()


@each
def test_a_subagents_edits_and_report_are_kept_and_a_kill_loses_nothing(world, model, harness):
    path = str(world.project / "made.py")
    spawn, write, todos = {
        copilot: (
            use("task", description="d", prompt="subtask", agent_type="general-purpose", name="n"),
            use("create", path=path, file_text="x = 1\n"),
            use("sql", description="d", query="INSERT INTO todos (id, title) VALUES ('a', 'Wire it up')"),
        ),
        kimi: (
            use("Agent", description="d", prompt="subtask"),
            use("Write", path=path, content="x = 1\n"),
            use("TodoList", todos=[{"title": "Wire it up", "status": "pending"}]),
        ),
        qwen: (
            use("agent", description="d", prompt="subtask", run_in_background=False),
            use("write_file", file_path=path, content="x = 1\n"),
            Turn(say="- [ ] Wire it up", tool="glob", arguments={"pattern": "*"}),
        ),
    }[harness]
    model.script(spawn, todos, harness.shell("perl -e 'sleep 1'; touch began; perl -e 'sleep 50'"))
    model.script_subagent("the parent task", write, Turn(say="The subagent made it. " * 12))
    world.start("aimem", "run", "--yolo", "--prompt", "the parent task", harness.NAME)
    eventually((world.project / "began").exists, seconds=60)
    world.kill_all()
    delta = world.run("aimem", "delta", "codex").stdout
    assert all(text in delta for text in ("The subagent made it.", "made.py", "Wire it up", "sleep 50", "UNANSWERED"))
    assert events(world, "text", role="user") == [("the parent task",)]
    assert sum("The subagent made it." in text for text in world.texts()) == 1
    assert ("subagent", "edit") in events(world, "role", "action")


@each
def test_the_tui_after_yolo_asks_again_and_each_of_the_users_acts_is_stored(world, model, harness):
    world.run("aimem", "remember", "Always run the linter first")
    leg(world, model, harness, "begin", Turn(say="begun"))
    earlier(world, "what came before")
    with Terminal(world) as terminal:

        def turn(prompt, *turns, asks="", keys=()):
            model.script(*turns)
            terminal.enter(prompt)
            terminal.wait(asks)
            for key in keys:
                terminal.keys(key, whole=True)
            terminal.wait(turns[-1].say)

        terminal.keys(f"aimem run {harness.NAME} {'--approval-mode default' * (harness is qwen)}; echo status=$?\r")
        terminal.wait(harness.READY)
        asks, keys = {
            copilot: ("1. Yes", [DOWN, DOWN, "use y instead", "\r"]),
            kimi: ("1. Approve", ["4", "use y instead", "\r"]),
            qwen: ("1. Yes", ["\x1b"]),
        }[harness]
        turn(
            "make x", harness.shell("touch x"), Turn(say="" if harness is qwen else "as you wish"), asks=asks, keys=keys
        )
        assert model.shown().count("what came before") == 1 and "begun" in model.shown()
        schema = {"properties": {"db": {"type": "string", "enum": ["postgres", "sqlite"]}}}
        question = {
            copilot: use("ask_user", message="Which db?", requestedSchema=schema),
            kimi: use("AskUserQuestion", questions=[{k: v for k, v in QUESTION.items() if k != "multiSelect"}]),
            qwen: use("ask_user_question", questions=[QUESTION]),
        }[harness]
        turn("ask me", question, Turn(say="noted that"), asks="sqlite", keys=["\r"] * (1 + (harness is kimi)))
        turn("a slip", Turn(say="slipped up"))
        terminal.quit({copilot: "/rewind\r", kimi: "/undo 1\r", qwen: "\x1b\x1b"}[harness])
        for sign in {
            copilot: ("Rewind to a previous", "Conversation only"),
            kimi: (),
            qwen: ("Rewind Conv", "Restore conv"),
        }[harness]:
            terminal.wait(sign)
            terminal.settle()
            terminal.keys("\r")
        terminal.wait_gone("slipped up")
        terminal.keys("\x15")
        model.script(Turn(say="<state_snapshot>in short</state_snapshot>", repeats=True))
        terminal.enter("/compress" if harness is qwen else "/compact")
        eventually(lambda: events(world, "text", kind="compaction"))
        turn("after that", Turn(say="still here"))
        assert "run the linter" in model.shown()
        terminal.enter("/new" if harness is kimi else "/clear")
        terminal.wait_gone("still here")
        turn("anew", Turn(say="clean slate"))
        assert "what came before" not in model.shown()
        terminal.quit(harness.QUIT)
        terminal.wait("status=0")
        assert all("Kimi Code would resume" in line for line in warnings(terminal.screen()))
    assert not (world.project / "x").exists()
    refusal = [("use y instead", "refusal", "")] * (harness is not qwen)
    assert events(world, "text", "via", "undone", role="user")[1:] == [
        *(("make x", "prompt", ""), *refusal, ("ask me", "prompt", ""), ("> Which db?\npostgres", "answer", "")),
        *(("a slip", "prompt", True), ("after that", "prompt", ""), ("anew", "prompt", "")),
    ]
    assert ("refused",) in events(world, "note", kind="tool_result") and not events(world, "text", note="loss")
    assert [re.sub("<.*?>", "", text) for (text,) in events(world, "text", kind="compaction")] == ["in short"]


@each
def test_a_plan_is_rejected_then_approved_and_a_side_lines_news_comes_once(world, model, harness):
    earlier(world, "The queue uses row locks.")
    with Terminal(world) as terminal:
        mode = "--approval-mode plan" if harness is qwen else "--plan"
        terminal.keys(f"aimem run --new review --from default {harness.NAME} {mode}\r")
        terminal.wait(harness.READY)
        model.script(Turn(say="I see the queue."))
        terminal.enter("look at it")
        terminal.wait("I see the queue.")
        named = re.findall(r'/[^ `"\\]*(?:plans/[^ "\\]*|/plan)\.md', model.shown())
        earlier(world, "The locks leak.")
        writing = {
            copilot: lambda: [use("create", path=named[0], file_text="# Mend the leak\nFree them.")],
            kimi: lambda: [use("Write", path=named[0], content="# Mend the leak\nFree them.")],
            qwen: list,
        }[harness]()
        proposal, asks, rejecting, approving = {
            copilot: (use("exit_plan_mode", summary="In short"), "Suggest changes", [*[DOWN] * 3, "shorter"], [DOWN]),
            kimi: (use("ExitPlanMode"), "1. Approve", ["3", "shorter"], []),
            qwen: (use("exit_plan_mode", plan="# Mend the leak\nFree them."), "1. Yes", [DOWN] * 3, []),
        }[harness]
        for prompt, turns, keys, state in (
            ("plan it", [*writing, proposal], rejecting, "rejected"),
            ("once more", [proposal], approving, "approved"),
        ):
            model.script(*turns)
            terminal.enter(prompt)
            terminal.wait(asks)
            for key in (*keys, "\r"):
                terminal.keys(key, whole=True)
            terminal.wait_gone(asks)
            assert json.dumps(model.requests[-1]).count("The locks leak.") == 1
            note = ("refused" if state == "rejected" else state,)
            eventually(lambda note=note: note in [(e.get("note"),) for e in world.log("--workstream", "review")])
    delta = world.run("aimem", "delta", "--workstream", "review", "codex").stdout
    assert "Plan:\n> # Mend the leak\n> Free them.\nTool result (approved)" in delta
    assert harness is qwen or "shorter" in delta


def test_qwen_keeps_a_command_as_typed_a_background_report_and_no_nested_session(world, model):
    (world.home / ".qwen/commands").mkdir()
    (world.home / ".qwen/commands/tidy.md").write_text("Always tidy up, as the template says.")
    spawn = use("agent", description="d", prompt="subtask", run_in_background=True)
    model.script(
        spawn,
        qwen.shell("until [ -e made.py ]; do sleep 0.1; done; qwen -p nested </dev/null"),
        Turn(say="outer reply"),
    )
    write = use("write_file", file_path=str(world.project / "made.py"), content="x = 1")
    model.script_subagent("as the template says", write, Turn(say="I made it, with a < b."))
    with Terminal(world) as terminal:
        terminal.keys("aimem run qwen --yolo\r")
        terminal.wait(qwen.READY)
        terminal.enter("/tidy now")
        terminal.wait("outer reply")
        eventually(lambda: events(world, "text", role="subagent", kind="message"))
    assert events(world, "text", role="user") == [("/tidy now",)]
    assert ("I made it, with a < b.",) in events(world, "text", role="subagent")
    assert ("edit",) in events(world, "action", role="subagent")
    assert len(world.json("workstreams")[0]["sessions"]) == 1
