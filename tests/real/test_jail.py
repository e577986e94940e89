"""Real harnesses under real bubblewrap, with ai-jail's view."""

import json
import os
import shlex
import signal

import pytest

from tests.lab import claude, codex, crush
from tests.lab.driving import TEN, mcp, warnings
from tests.lab.jail import install, jail
from tests.lab.terminal import Terminal
from tests.lab.turn import Turn
from tests.lab.world import eventually, repository

pytestmark = [pytest.mark.real, pytest.mark.needs("bwrap")]


@pytest.fixture(autouse=True)
def applied(world, model):
    offline = (
        "SCRIPTED_API_KEY CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC PI_OFFLINE OPENCODE_DISABLE_MODELS_FETCH".split()
    )
    (world.home / ".ai-jail").write_text(f"[commands.aimem]\nenv_pass = {offline}\n")
    world.run("aimem", "jail", "--apply", "--ai-memory")


@pytest.mark.parametrize(("inside", "outside"), [(claude, codex), (codex, claude)], ids=["claude", "codex"])
def test_memory_outlives_a_killed_jail_and_its_lease_holds_outside(world, model, inside, outside):
    with Terminal(world) as terminal:
        model.script(inside.shell("echo jailed-output"), Turn(say="said in the jail"))
        (world.root / "go").write_text(shlex.join([*jail(world), "aimem", "run", inside.NAME, "--yolo"]))
        terminal.keys(f"sh {world.root / 'go'}\r")
        terminal.wait(inside.READY)
        terminal.enter("work in the jail")
        terminal.wait("said in the jail")
        assert "inside a jail" in world.run("aimem", "run", outside.NAME, check=False).stderr
        assert world.json("status")["runs"][0]["jailed"]
        os.kill(min(pid for pid, command in world.processes().items() if command.startswith("bwrap")), signal.SIGKILL)
        eventually(lambda: not any("aimem" in command for command in world.processes().values()))
    model.script(Turn(say="said outside"))
    world.run("aimem", "run", "--prompt", "go on", outside.NAME)
    assert "said in the jail" in model.shown() and "jailed-output" in model.shown()
    model.script(Turn(say="back inside"))
    world.run(*jail(world), "aimem", "run", "--yolo", "--prompt", "again", inside.NAME)
    assert "said outside" in model.shown()
    said = [event["text"] for event in world.log() if event["kind"] == "message"]
    assert said == ["work in the jail", "said in the jail", "go on", "said outside", "again", "back inside"]
    assert len(world.json("workstreams")[0]["sessions"]) == 2


def test_every_harness_and_a_bare_run_work_with_the_printed_table(world, model):
    for name in ("opencode", "pi", "omp", "crush", None):
        model.script(Turn(say=f"from {name}"))
        world.run(*jail(world), "aimem", "run", "--yolo", "--prompt", "hello", *filter(None, [name]))
    assert "from opencode" in model.shown()
    assert [event["harness"] for event in world.log() if event["role"] == "assistant"] == [
        "opencode",
        "pi",
        "omp",
        "crush",
        "crush",
    ]


@pytest.mark.parametrize("harness", TEN, ids=lambda one: one.NAME)
def test_run_jail_needs_no_table_and_its_session_goes_on_outside_and_in_again(world, model, harness):
    (world.home / ".ai-jail").unlink()
    install(world)
    for flags, ask, say in (
        ([], "begin", "said first"),
        (["--jail"], "work", "said inside"),
        ([], "more", "said outside"),
    ):
        model.script(Turn(say=say))
        done = world.run("aimem", "run", *flags, "--yolo", "--prompt", ask, harness.NAME)
        assert [line for line in warnings(done.stderr) if "this Crush cannot resume" not in line] == []
    assert "said first" in model.shown() and "said inside" in model.shown()
    model.script(Turn(say="from another"))
    world.run("aimem", "run", "--prompt", "and you", "pi" if harness is codex else "codex")
    model.script(Turn(say="fresh inside"))
    world.run("aimem", "run", "--jail", "--fresh", "--yolo", "--prompt", "anew", harness.NAME)
    assert "from another" in model.shown()
    model.script(Turn(say="ok"))
    world.run("aimem", "run", "--prompt", "last", harness.NAME)
    assert "fresh inside" in model.shown()
    assert len(world.json("workstreams")[0]["sessions"]) == (6 if harness is crush else 3)
    assert {event["via"] for event in world.log() if event["role"] == "user"} == {"script"}


@pytest.mark.parametrize("harness", [claude, codex], ids=["claude", "codex"])
def test_a_tui_under_run_jail_uses_its_memory_and_cannot_change_its_settings(world, model, harness):
    install(world)
    settings = world.home / (".claude/settings.json" if harness is claude else ".codex/config.toml")
    before, rule = settings.read_bytes(), "From now on always run the linter first"
    with Terminal(world) as terminal:
        asks = mcp(harness, "memory_remember", quote=rule)
        model.script(harness.shell(f"echo x >> {settings}"), asks, Turn(say="said in the jail"))
        terminal.keys(f"aimem run --jail {harness.NAME} --yolo; echo status=$?\r")
        terminal.wait(harness.READY)
        terminal.enter(rule)
        terminal.wait("said in the jail")
        assert world.json("status")["runs"][0]["jailed"]
        terminal.quit(harness.QUIT)
        terminal.wait("status=0")
    assert settings.read_bytes() == before and "Read-only" in " ".join(world.texts())
    assert '"error' not in json.dumps(model.requests[-1]).rpartition("memory_remember")[2].replace("is_error", "")
    assert rule in world.run("aimem", "briefing").stdout


def test_a_jailed_codex_starts_in_a_folder_that_it_does_not_know(world, model):
    install(world)
    with Terminal(world) as terminal:
        terminal.keys(f"cd {repository(world, 'new')}; aimem run --jail codex\r")
        terminal.wait("Trust it for this launch")
        terminal.keys("y\r")
        terminal.wait(codex.READY)
