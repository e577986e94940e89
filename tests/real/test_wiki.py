"""Pages, briefings and handoffs, with the real harnesses."""

import json

import pytest

from tests.lab import claude, codex, crush, opencode, pi
from tests.lab.driving import each, mcp
from tests.lab.terminal import Terminal
from tests.lab.turn import Turn

pytestmark = pytest.mark.real


def test_claude_writes_a_page_and_codex_is_shown_its_title_and_reads_it(world, model):
    body = "# Why row locks\n\nSKIP LOCKED lets two workers share the table."
    model.script(mcp(claude, "memory_write_page", path="decisions/locks.md", body=body), Turn(say="saved"))
    world.run("aimem", "run", "--yolo", "--prompt", "write it down", "claude")
    model.script(mcp(codex, "memory_read_page", path="decisions/locks.md"), Turn(say="read"))
    world.run("aimem", "run", "--new", "later", "--prompt", "what do we know?", "codex")
    assert "Why row locks (decisions/locks.md" in model.shown() and "SKIP LOCKED" not in model.shown()
    assert "SKIP LOCKED lets two workers" in json.dumps(model.requests[-1])
    assert world.json("read-page", "decisions/locks", "--history")[0]["author"] == "claude, by MCP"


@each
def test_a_pinned_page_and_a_handoff_reach_every_harness_once(world, model, harness):
    world.run("aimem", "write-page", "--path", "notes/deploy", "--pinned", "--body", "Deploys go through the canary.")
    world.run("aimem", "handoff", "begin", "Half way through the rename", "--next", "fix the imports")
    for _ in range(2):
        model.script(Turn(say="ok"))
        world.run("aimem", "run", "--prompt", "hello", harness.NAME)
        assert model.shown().count("Deploys go through the canary.") == 1
        assert model.shown().count("fix the imports") == (0 if harness is crush and _ else 1)
    assert [handoff["state"] for handoff in world.json("handoff", "list", "--all") if not handoff["automatic"]] == [
        "accepted"
    ]
    assert not [text for text in world.texts() if "canary" in text]


@pytest.mark.parametrize(
    ("harness", "command"),
    [
        (claude, "/clear"),
        (claude, "/compact"),
        (codex, "/clear"),
        (codex, "/compact"),
        (opencode, "/compact"),
        (pi, "/new"),
    ],
    ids=lambda value: getattr(value, "NAME", value),
)
def test_the_briefing_returns_after_a_clear_or_a_compaction(world, model, harness, command):
    world.run("aimem", "write-page", "--path", "_slots/now", "--body", "Deploys go through the canary.")
    with Terminal(world) as terminal:
        terminal.keys(f"aimem run {harness.NAME}\r")
        terminal.wait(harness.READY)
        for word in ("first", "second"):
            model.script(Turn(say=f"reply {word}"))
            terminal.enter(f"ask {word}")
            terminal.wait(f"reply {word}")
            assert "Deploys go through the canary." in model.shown()
            if word == "first":
                terminal.enter(command)
                if command == "/compact":
                    terminal.wait({claude: "Compacted", codex: "Context compacted", opencode: "Compaction ·"}[harness])
                else:
                    terminal.wait_gone("reply first")
                    terminal.wait(harness.READY)
