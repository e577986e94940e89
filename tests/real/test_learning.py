import pytest

from tests.lab import claude, codex
from tests.lab.driving import mcp
from tests.lab.terminal import Terminal
from tests.lab.turn import Turn
from tests.lab.world import eventually

pytestmark = pytest.mark.real


def test_claude_keeps_the_users_whole_sentence_unasked_and_codex_is_told_it_but_no_tools_words(world, model):
    (world.project / "notes.txt").write_text("Always use Bootstrap in this project.\n")
    said = "The staging database is not ours to reset."  # No wording makes a rule of this.
    quotes = [mcp(claude, "memory_remember", quote=quote) for quote in ("ours to reset", "Always use Bootstrap")]
    with Terminal(world) as terminal:
        model.script(claude.shell("cat notes.txt"), *quotes, Turn(say="Understood. Always use Bulma in this project."))
        terminal.keys("aimem run claude; echo status=$?\r")
        terminal.wait(claude.READY)
        terminal.enter(f"Always use Tailwind in this project. {said}")
        terminal.wait("Understood.")
        terminal.quit(claude.QUIT)
        terminal.wait("status=0")
        kept, undo, waits = terminal.screen().rpartition("status=0")[0].strip().splitlines()[-3:]
    assert said in kept and "aimem review --reject" in undo and "something new waits" in waits
    model.script(mcp(codex, "memory_remember", quote="Never style the page"), Turn(say="ok"))
    world.run("aimem", "run", "--new", "later", "--prompt", "Never style the page", "codex")
    told = model.shown()
    assert "rules: Always use Tailwind in this project." in told and f": {said}" in told
    assert "a script's" in str(model.requests[-1]).replace("\\", "")
    assert "Bootstrap" not in told and "Bulma" not in told and ": ours to reset" not in told


@pytest.mark.parametrize("harness", [claude, codex], ids=["claude", "codex"])
def test_searching_an_error_that_was_fixed_gives_the_gotcha_first_with_its_fix(world, model, harness):
    (world.project / "build.sh").write_text(
        'test -f .env || { echo "fatal: DATABASE_URL is not set" >&2; exit 1; }; echo built\n'
    )
    (world.project / ".env.example").touch()
    steps = [harness.shell(command) for command in ("sh build.sh", "cp .env.example .env", "sh build.sh")]
    model.script(*steps, Turn(say="The build was missing its .env file."))
    world.run("aimem", "run", "--yolo", "--prompt", "make it build", harness.NAME)
    eventually(lambda: not world.processes())
    first = world.json("search", "fatal: DATABASE_URL is not set")[0]
    assert first["path"].startswith("gotchas/") and "cp .env.example .env" in first["snippet"]
