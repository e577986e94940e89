"""The real Gemini CLI."""

import json

import pytest

from tests.lab import gemini
from tests.lab.driving import warnings
from tests.lab.terminal import Terminal
from tests.lab.turn import Turn
from tests.lab.world import snapshot

pytestmark = pytest.mark.real


def said(world, *args):
    return [event["text"] for event in world.log(*args) if event["kind"] == "message"]


def leg(world, model, harness, prompt, *turns, check=True):
    model.script(*turns)
    return world.run("aimem", "run", "--yolo", "--prompt", prompt, harness, check=check)


def test_a_relay_tells_each_once_and_resumes_one_session(world, model):
    theirs = world.home / ".gemini/extensions/theirs"
    theirs.mkdir(parents=True)
    (theirs / "gemini-extension.json").write_text(json.dumps({"name": "theirs", "version": "1.0.0"}))
    (theirs / "GEMINI.md").write_text("their extension")
    before = snapshot(world.home / ".gemini", world.project)
    leg(world, model, "claude", "first", Turn(say="claude-said"))
    shell = gemini.shell('echo "gemini-ran$((1 + 1))[$NODE_OPTIONS]"; exit 3')
    leg(world, model, "gemini-cli", "-second ask", shell, Turn(say="gemini-said", think="musing"))
    assert model.shown().count("claude-said") == 1 and "their extension" in model.shown()
    leg(world, model, "codex", "third", Turn(say="codex-said"))
    assert model.shown().count("gemini-said") == 1
    refused = Turn(status=400, say="refused", repeats=True)
    assert leg(world, model, "gemini", "fourth", refused, check=False).returncode
    leg(world, model, "gemini", "fifth", Turn(say="done"))
    for text in ("claude-said", "-second ask", "gemini-said", "codex-said"):
        assert model.shown().count(text) == 1, text
    assert said(world) == [
        *("first", "claude-said", "-second ask", "gemini-said", "third", "codex-said", "fourth", "fifth", "done")
    ]
    (result,) = [event for event in world.log() if event["kind"] == "tool_result"]
    assert (result["text"], result["failed"]) == ("gemini-ran2[]\nExit Code: 3", True)
    assert [event["note"] for event in world.log() if event["kind"] == "annotation"] == ["error"]
    assert len(world.json("workstreams")[0]["sessions"]) == 3
    assert before.items() <= snapshot(world.home / ".gemini", world.project).items()
    assert list(theirs.parent.iterdir()) == [theirs] and b"musing" not in world.stored_bytes()
    assert world.json("import")["events"] == 0


def test_a_direct_session_is_imported_once_and_recalled_under_the_users_own_policy(world, model):
    model.script(gemini.read("missing.txt"), Turn(say="We dropped Redis because two workers race on expiry."))
    world.run("gemini", *gemini.headless("try a lock"))
    assert [world.json("import")["events"] for _ in range(2)] == [4, 0]
    (world.home / ".gemini/policies").mkdir()
    (world.home / ".gemini/policies/own.toml").write_text(
        '[[rule]]\ntoolName = "glob"\ndecision = "deny"\npriority = 9'
    )
    model.script(Turn(tool="mcp_aimem_memory_query", arguments={"query": "why no Redis?"}), Turn(say="recalled"))
    world.run("aimem", "run", "--new", "later", "--prompt", "what happened?", "gemini")
    offered = [tool["name"] for tool in json.loads(model.shown())["tools"][0]["functionDeclarations"]]
    assert "read_file" in offered and "glob" not in offered and "mcp_aimem_memory_write_page" not in offered
    assert "race on expiry" not in model.shown() and "race on expiry" in json.dumps(model.requests[-1])
    assert sum("race on expiry" in text for text in world.texts("--all")) == 1


def test_turns_a_compaction_and_a_clear_in_the_tui(world, model):
    leg(world, model, "claude", "earlier", Turn(say="what came before"))
    with Terminal(world) as terminal:

        def turn(prompt, *turns):
            model.script(*turns)
            terminal.enter(prompt)
            terminal.wait(turns[-1].say)

        terminal.keys("aimem run gemini --yolo; echo status=$?\r")
        terminal.wait(gemini.READY)
        turn("carry on", gemini.shell("seq 2000"), Turn(say="finished it"))
        turn("and more", Turn(say="more is done"))
        assert model.shown().count("what came before") == 1
        model.script(Turn(say="<state_snapshot>in short</state_snapshot>", repeats=True))
        terminal.enter("/compress")
        terminal.wait("compressed")
        turn("after that", Turn(say="still here"))
        terminal.enter("/clear")
        terminal.wait_gone("still here")
        turn("anew", Turn(say="clean slate"))
        assert "what came before" not in model.shown()
        terminal.quit(gemini.QUIT)
        terminal.wait("status=0")
        assert not warnings(terminal.screen())
    assert said(world)[2:] == [
        *("carry on", "finished it", "and more", "more is done", "after that", "still here", "anew", "clean slate")
    ]
    assert [event["text"] for event in world.log() if event["kind"] in ("compaction", "annotation")] == ["in short"]
