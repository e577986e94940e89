"""The main job with the real harnesses, where aimem has none of what only Linux has."""

import os
import signal

import pytest

from tests.lab import claude, codex, crush, like_a_mac, opencode
from tests.lab.driving import SCRIPTED, directly, prompts, typed, warnings
from tests.lab.terminal import Terminal
from tests.lab.turn import Turn
from tests.lab.world import eventually

pytestmark = pytest.mark.real


@pytest.fixture(autouse=True)
def mac(world, model):
    like_a_mac.install(world)
    assert world.run(str(world.root / "mac/bin/python"), "-c", "open('/proc/self/stat')", check=False).returncode


def test_a_relay_through_two_tuis_and_back(world, model):
    for harness, said in ((claude, "Redis races."), (crush, "Row locks work.")):
        with Terminal(world) as terminal:
            model.script(Turn(say=said))
            terminal.keys(f"aimem run {harness.NAME} --yolo; echo status=$?\r")
            terminal.wait(harness.READY)
            terminal.enter("carry on")
            terminal.wait(said)
            terminal.quit(harness.QUIT)
            terminal.wait("status=0")
            assert not warnings(terminal.screen())
    assert "Redis races." in model.shown()
    model.script(Turn(say="ok"))
    world.run("aimem", "run", "--prompt", "and now?", "claude")
    assert [model.shown().count(text) for text in ("Redis races.", "Row locks work.")] == [1, 1]
    assert (world.home / "fully-synced").exists()


def test_a_killed_launchers_harness_is_ended_and_its_work_is_told(world, model):
    call = codex.shell("touch began; sleep 50")
    model.script(Turn(say="last words", tool=call.tool, arguments=call.arguments))
    launcher = world.start("aimem", "run", "--yolo", "--prompt", "migrate it", "codex")
    eventually((world.project / "began").exists, seconds=60)
    os.kill(launcher.pid, signal.SIGKILL)
    assert any("sleep 50" in command for command in world.processes().values())
    model.script(Turn(say="ok"))
    world.run("aimem", "run", "--prompt", "go on", "claude")
    assert "last words" in model.shown() and "sleep 50" in model.shown()
    assert not [command for command in world.processes().values() if "codex" in command or "sleep 50" in command]
    assert world.texts().count("last words") == 1


def test_a_direct_session_that_has_no_end_hook_leaves_its_handoff_at_once(world, model):
    world.run("aimem", "setup", "--yes", "--agent", "opencode", "--agent", "claude")
    typed(world, model, opencode, "Make the queue safe for two workers", Turn(say="Half way: Redis races."))
    assert "Redis races" not in directly(world, model, claude, SCRIPTED, Turn(say="Reviewed."))
    assert "Half way: Redis races." in typed(world, model, claude, "Go on", Turn(say="Going on."))
    assert prompts(world)[SCRIPTED] == "script"
