"""A command's template is not the user's words. Only aimem's own plugin can tell, since the store does not."""

import pytest

from tests.lab import omp, opencode, pi
from tests.lab.driving import prompts
from tests.lab.terminal import Terminal
from tests.lab.turn import Turn

pytestmark = pytest.mark.real

FOLDERS = {pi: ".pi/agent/prompts", omp: ".omp/agent/commands", opencode: ".config/opencode/commands"}


@pytest.mark.parametrize("harness", FOLDERS, ids=lambda harness: harness.NAME)
def test_a_command_is_stored_as_it_was_typed(world, model, harness):
    (folder := world.home / FOLDERS[harness]).mkdir(parents=True)
    (folder / "greet.md").write_text("From now on always greet $ARGUMENTS warmly. 😀\n")
    with Terminal(world) as terminal:
        terminal.keys(f"aimem run {harness.NAME}; echo status=$?\r")
        terminal.wait(harness.READY)
        for number, line in enumerate(("/greet the team", "thanks a lot")):
            model.script(Turn(say=f"reply {number}"))
            terminal.enter(line)
            terminal.wait(f"reply {number}")
        assert "always greet the team" in model.shown()
        terminal.quit(harness.QUIT)
        terminal.wait("status=0")
    assert prompts(world) == {"/greet the team": "prompt", "thanks a lot": "prompt"}
