"""After `aimem setup`, the real harnesses started directly."""

import json

import pytest

from tests.lab import claude, codex, copilot, crush, gemini, kimi, omp, opencode, pi, qwen
from tests.lab.driving import SCRIPTED, directly, prompts, typed
from tests.lab.terminal import Terminal
from tests.lab.turn import Turn
from tests.lab.world import eventually

pytestmark = pytest.mark.real


def said(world):
    return [event["text"] for event in world.log("--all") if event["kind"] == "message"]


def open_handoffs(world):
    return [handoff["summary"] for handoff in world.json("handoff")]


@pytest.fixture(autouse=True)
def wired(world, model):
    world.run("aimem", "setup", "--yes")


def test_claude_works_and_codex_is_shown_the_handoff_once(world, model):
    work = (claude.shell("echo locking"), Turn(say="The Redis lock races, so I dropped it."))
    typed(world, model, claude, "Make the queue safe", *work, flags="--dangerously-skip-permissions")
    shown = typed(world, model, codex, "Go on with the work", Turn(say="I used a table lock."))
    assert shown.count("Handoff ") == 1 and "The Redis lock races" in shown and "memory_query" in shown
    assert [h["state"] for h in world.json("handoff", "--all") if h["harness"] == "claude"] == ["accepted"]
    assert "The Redis lock races" not in typed(world, model, codex, "Something else", Turn(say="That is done."))
    assert said(world)[:4] == ["Make the queue safe", work[1].say, "Go on with the work", "I used a table lock."]
    eventually(lambda: not world.processes())
    report = world.json("doctor")
    assert all(row["captured"] for row in report["agents"][:2]) and not report["faults"]


@pytest.mark.parametrize("harness", [claude, codex], ids=lambda harness: harness.NAME)
def test_a_script_and_a_person_take_turns_in_one_session(world, model, harness):
    world.run("aimem", "remember", "Answer in verse.")
    world.run("aimem", "handoff", "begin", "half way through the parser")
    shown = directly(world, model, harness, SCRIPTED, Turn(say="Reviewed."))
    assert "Answer in verse." in shown and "half way" not in shown
    eventually(lambda: not world.processes())
    assert open_handoffs(world) == ["half way through the parser"]
    resume = ["--resume" if harness is claude else "resume", world.log("--all")[0]["session"]]
    rule = "Always use Tailwind in this project."
    assert "half way" in typed(world, model, harness, rule, Turn(say="Understood."), flags=" ".join(resume))
    again = "From now on, always answer with JSON."
    world.run(harness.NAME, "-p" if harness is claude else "exec", *resume, again)
    eventually(lambda: not world.processes())
    assert prompts(world) == {SCRIPTED: "script", rule: "prompt", again: "script"}
    (left,) = open_handoffs(world)
    assert "Last reply: Understood." in left and again not in left
    briefing = world.run("aimem", "briefing").stdout.partition("## Rules")[2].partition("\n## ")[0]
    assert rule in briefing and "JSON" not in briefing and "Never modify" not in briefing


def test_a_person_in_an_editor_is_no_script_but_what_its_agent_starts_is(world, model):
    world.run("aimem", "handoff", "begin", "half way through the parser")
    world.env["CLAUDE_CODE_ENTRYPOINT"] = "claude-vscode"
    assert "half way" not in directly(world, model, claude, SCRIPTED, Turn(say="Reviewed."))
    model.script(Turn(say="Understood."))
    line = json.dumps({"type": "user", "message": {"role": "user", "content": "Go on with it"}})
    world.run("claude", "-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json", stdin=line)
    assert "half way" in model.shown() and prompts(world) == {SCRIPTED: "script", "Go on with it": "prompt"}


@pytest.mark.parametrize("harness", [opencode, pi, omp, crush, gemini], ids=lambda harness: harness.NAME)
def test_the_others_capture_too_and_keep_the_handoff_for_the_person(world, model, harness):
    world.run("aimem", "handoff", "begin", "half way through the parser")
    shown = directly(world, model, harness, SCRIPTED, Turn(say="Reviewed."))
    assert "memory_query" in shown and "aimem-recall" in shown and "half way" not in shown
    eventually(lambda: not world.processes())
    assert open_handoffs(world) == ["half way through the parser"]
    shown = typed(world, model, harness, "Finish the parser please", Turn(say="It is finished."))
    assert said(world) == [SCRIPTED, "Reviewed.", "Finish the parser please", "It is finished."]
    assert prompts(world) == {SCRIPTED: "script", "Finish the parser please": "prompt"}
    assert "memory_query" in shown and "aimem-recall" in shown and "Never modify" not in shown
    assert shown.count("half way through the parser") == (harness is not crush)
    assert not world.json("doctor")["faults"]


@pytest.mark.parametrize("harness", [claude, codex, opencode, pi, omp, crush, gemini], ids=lambda harness: harness.NAME)
def test_under_run_nothing_is_captured_or_told_twice(world, model, harness):
    world.run("aimem", "handoff", "begin", "half way through the parser")
    model.script(Turn(say="It is finished."))
    world.run("aimem", "run", "--prompt", "Finish the parser", harness.NAME)
    assert model.shown().count("half way through the parser") == 1
    tools = [json.dumps(tool) for request in model.requests[-1:] for tool in request.get("tools", [])]
    assert sum('memory_query"' in tool for tool in tools) <= 1
    assert said(world) == ["Finish the parser", "It is finished."] and not list(world.data.glob("state/sessions/*"))
    assert prompts(world) == {"Finish the parser": "script"}


@pytest.mark.parametrize("harness", [claude, codex], ids=lambda harness: harness.NAME)
def test_in_the_tui_no_dialog_appears_and_the_end_is_noticed(world, model, harness):
    world.run("aimem", "remember", "Always answer in verse.")
    with Terminal(world) as terminal:
        model.script(Turn(say="finished it"))
        terminal.keys(f"{harness.NAME}; echo status=$?\r")
        terminal.wait(harness.READY)
        terminal.enter("please tidy the whole parser")
        terminal.wait("finished it")
        assert "Always answer in verse." in model.shown()
        if "f2 to view" in terminal.screen():  # Codex warns that it does not know the scripted model.
            terminal.keys("\x1bOQ", whole=True)
            terminal.wait("metadata")
            assert "hook" not in terminal.screen().lower()
            terminal.keys("\x1b")
            terminal.wait_gone("metadata")
        terminal.quit(harness.QUIT)
        terminal.wait("status=0")
    eventually(
        lambda: [page for page in world.data.glob("wiki/*/*/sessions/*.md") if "status: done" in page.read_text()]
    )


@pytest.mark.parametrize("agent", [qwen, copilot, kimi], ids=lambda agent: agent.NAME)
def test_one_that_is_told_at_its_prompt_takes_the_handoff_and_leaves_one(world, model, agent):
    world.run("aimem", "setup", "--yes", "--agent", agent.NAME)
    world.run("aimem", "handoff", "begin", "half way through the parser")
    if agent is not kimi:  # It overwrites its command line, so its scripts pass for people.
        assert "half way" not in directly(world, model, agent, SCRIPTED, Turn(say="Reviewed."))
        assert prompts(world) == {SCRIPTED: "script"}
    shown = typed(world, model, agent, "Finish the parser", Turn(say="It is finished, with recursive descent."))
    assert "aimem-recall" in shown and shown.count("half way through the parser") == 1
    eventually(lambda: not world.processes())
    assert prompts(world)["Finish the parser"] == "prompt"
    assert sum("recursive descent" in text for text in world.texts("--all")) == 1
    assert [one["automatic"] for one in world.json("handoff")] == [True] and not world.json("doctor")["faults"]
