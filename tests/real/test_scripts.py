"""One-shot modes of the real harnesses with no hooks wired, so that only the store can tell."""

import pytest

from tests.lab import claude, codex, crush, opencode
from tests.lab.driving import SCRIPTED, directly, prompts, typed
from tests.lab.turn import Turn

pytestmark = pytest.mark.real


@pytest.mark.parametrize("harness", [claude, codex, opencode, crush], ids=lambda harness: harness.NAME)
def test_an_import_learns_the_persons_rule_and_not_the_scripts(world, model, harness):
    rule = "Always use Tailwind in this project."
    directly(world, model, harness, SCRIPTED, Turn(say="Reviewed."))
    typed(world, model, harness, rule, Turn(say="Understood."))
    world.run("aimem", "import")
    world.run("aimem", "consolidate")
    assert prompts(world) == {SCRIPTED: "script", rule: "prompt"}
    rules = world.run("aimem", "briefing").stdout.partition("## Rules")[2].partition("\n## ")[0]
    assert rule in rules and "Never modify" not in rules
