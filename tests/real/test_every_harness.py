"""What every real harness must do."""

import json
import time

import pytest

from tests.lab import claude, codex, crush, omp, opencode, pi
from tests.lab.driving import SIX, TEN, each, warnings
from tests.lab.terminal import Terminal
from tests.lab.turn import Turn
from tests.lab.world import eventually, snapshot

pytestmark = pytest.mark.real


def said(world, *args):
    return [event["text"] for event in world.log(*args) if event["kind"] == "message"]


def directly(world, model, harness, prompt, *turns, cwd=None):
    model.script(*turns or [Turn(say=f"done: {prompt}")])
    world.run(harness.NAME, *harness.headless(prompt), cwd=cwd)


def test_a_lap_through_all_ten_and_on_shows_each_the_work_before_it_and_stores_it_once(world, model):
    legs = [(f"{harness.NAME}-{lap}.", harness) for lap, some in ((1, TEN), (2, SIX)) for harness in some]
    for number, (name, harness) in enumerate(legs):
        model.script(harness.shell(f"echo output-{name}"), Turn(say=f"reply-{name}", think="musing"))
        world.run("aimem", "run", "--yolo", harness.NAME, *harness.headless(f"request {name}"))
        for earlier, _ in legs[max(0, number - 9) : number]:
            assert f"reply-{earlier}" in model.shown() and f"output-{earlier}" in model.shown()
    events = [event for event in world.log() if event["kind"] != "checkpoint"]
    assert [(e["harness"], e["kind"], e["text"].partition("\n")[0]) for e in events] == [
        (harness.NAME, kind, text + name)
        for name, harness in legs
        for kind, text in (
            ("message", "request "),
            ("tool_call", "echo output-"),
            ("tool_result", "output-"),
            ("message", "reply-"),
        )
    ]
    sessions = [session["harness"] for session in world.json("workstreams")[0]["sessions"]]
    assert sorted(sessions) == sorted([harness.NAME for harness in TEN] + ["crush"])  # This Crush cannot resume.
    assert b"musing" not in world.stored_bytes()
    assert world.json("import")["events"] == 0


@each
def test_a_turn_in_the_tui(world, model, harness):
    model.script(Turn(say="what came before"))
    world.run("aimem", "run", "--prompt", "earlier", "codex" if harness is claude else "claude")
    with Terminal(world) as terminal:
        model.script(harness.shell("echo from-the-tool"), Turn(say="finished it"))
        terminal.keys(f"aimem run {harness.NAME} --yolo; echo status=$?\r")
        terminal.wait(harness.READY)
        terminal.enter("carry on")
        terminal.wait("finished it")
        eventually(lambda: b"finished it" in b"".join(snapshot(world.data / "ledger").values()), seconds=2)
        terminal.quit(harness.QUIT)
        terminal.wait("status=0")
        assert not warnings(terminal.screen())
    assert "what came before" in model.shown()
    assert said(world) == ["earlier", "what came before", "carry on", "finished it"]
    assert [e["text"].split()[0] for e in world.log() if e["kind"] == "tool_result"] == ["from-the-tool"]


@pytest.mark.parametrize("harness", [opencode, pi, omp, crush], ids=lambda harness: harness.NAME)
def test_a_kill_during_a_tool_call_loses_nothing(world, model, harness):
    call = harness.shell("sleep 1; touch began; sleep 50")
    model.script(Turn(say="last words", tool=call.tool, arguments=call.arguments))
    world.start("aimem", "run", "--yolo", "--prompt", "migrate it", harness.NAME)
    eventually((world.project / "began").exists, seconds=60)
    world.kill_all()
    model.script(Turn(say="ok"))
    world.run("aimem", "run", "--prompt", "go on", "claude")
    assert "last words" in model.shown() and "sleep 50" in model.shown() and "UNANSWERED" in model.shown()


@pytest.mark.parametrize("harness", [opencode, pi, omp, crush], ids=lambda harness: harness.NAME)
def test_two_launches_in_one_folder_each_bind_their_own_session(world, model, harness):
    directly(world, model, harness, "make the store")
    names = ("one", "two")
    for process in [
        world.start("aimem", "run", "--new", name, "--prompt", f"for {name}", harness.NAME) for name in names
    ]:
        assert process.wait(120) == 0
    for name in names:
        assert said(world, "--workstream", name) == [f"for {name}", "ok"]


def test_a_nested_opencode_takes_neither_the_link_nor_the_delta(world, model):
    model.script(opencode.shell("opencode run nested </dev/null"), Turn(say="inner reply"), Turn(say="outer reply"))
    world.run("aimem", "run", "--yolo", "--prompt", "outer", "opencode")
    assert said(world) == ["outer", "outer reply"]


def test_opencode_without_plugins_is_still_told(world, model):
    model.script(Turn(say="old news"))
    world.run("aimem", "run", "--prompt", "earlier", "claude")
    model.script(Turn(say="pure reply"))
    world.run("aimem", "run", "--prompt", "without plugins", "opencode", "--pure")
    assert "old news" in model.shown()
    assert said(world) == ["earlier", "old news", "without plugins", "pure reply"]


@each
def test_a_bare_run_adopts_the_newest_session_then_keeps_to_its_harness(world, model, harness):
    older = pi if harness is not pi else claude
    directly(world, model, older, "an older task")
    time.sleep(1.1)
    directly(world, model, harness, "the newest task")
    world.run("git", "worktree", "add", "-q", str(world.root / "sibling"))
    directly(world, model, older, "in a sibling worktree", cwd=world.root / "sibling")
    model.script(Turn(say="resumed"))
    done = world.run("aimem", "run", "--yolo", "--prompt", "go on")
    assert "adopted session" in done.stderr and "the newest task" in done.stderr
    assert "done: the newest task" in model.shown()
    time.sleep(1.1)
    directly(world, model, older, "newer, but not in the workstream")
    model.script(Turn(say="again"))
    done = world.run("aimem", "run", "--prompt", "once more")
    assert "`aimem run --adopt`" in done.stderr
    assert said(world) == ["the newest task", "done: the newest task", "go on", "resumed", "once more", "again"]
    assert {event["harness"] for event in world.log()} == {harness.NAME}


@pytest.mark.parametrize(
    ("harness", "spawn"),
    [
        (
            claude,
            Turn(
                tool="Agent",
                arguments={"description": "look", "prompt": "subagent task", "subagent_type": "general-purpose"},
            ),
        ),
        (codex, Turn(tool="multi_agent_v1.spawn_agent", arguments={"message": "subagent task"})),
        (
            opencode,
            Turn(tool="task", arguments={"description": "look", "prompt": "subagent task", "subagent_type": "general"}),
        ),
        (crush, Turn(tool="agent", arguments={"prompt": "subagent task"})),
    ],
    ids=["claude", "codex", "opencode", "crush"],
)
def test_a_subagents_session_is_never_adopted(world, model, harness, spawn):
    directly(world, model, harness, "the parent task", spawn, harness.shell("sleep 1"), harness.shell("sleep 1"))
    assert sum("subagent task" in (text := json.dumps(r)) and "the parent task" not in text for r in model.requests)
    model.script()
    assert "the parent task" in world.run("aimem", "run", "--prompt", "go on").stderr
    world.run("aimem", "import")
    assert "subagent task" not in said(world, "--all")


def test_an_import_changes_no_byte_of_any_store_and_adopting_doubles_nothing(world, model):
    for harness in SIX:
        directly(
            world,
            model,
            harness,
            f"with {harness.NAME}",
            harness.read(str(world.project / ".git/HEAD")),
            Turn(say="read"),
        )
    eventually(lambda: not world.processes())
    world.env["AIMEM_DATA_DIR"] = str(world.root / "data")
    before = snapshot(world.home, world.project)
    summary = world.json("import")
    assert snapshot(world.home, world.project) == before
    assert (summary["sessions"], summary["events"], summary["losses"], summary["problems"]) == (6, 24, 0, [])
    model.script(Turn(say="ok"))
    world.run("aimem", "run", "--adopt", "--prompt", "go on", "pi")
    assert said(world) == ["with pi", "read", "go on", "ok"]
    assert len([event for event in world.log("--all") if event["kind"] != "checkpoint"]) == 26
