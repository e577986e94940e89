"""Memory over MCP, attached by `aimem run` to the real harnesses."""

import json

import pytest

from tests.lab import claude, codex, crush, omp, opencode, pi
from tests.lab.driving import mcp, use
from tests.lab.turn import Turn

pytestmark = pytest.mark.real


@pytest.mark.parametrize(("asker", "other"), [(claude, codex), (codex, claude)], ids=["claude", "codex"])
def test_a_fact_from_another_harness_is_recalled_without_approval_and_not_stored_again(world, model, asker, other):
    model.script(Turn(say="We dropped Redis because two workers race on expiry."))
    world.run("aimem", "run", "--prompt", "try a lock", other.NAME)
    model.script(mcp(asker, "memory_query", query="why did we give up on Redis?"), Turn(say="recalled"))
    world.run("aimem", "run", "--new", "later", "--prompt", "what happened?", asker.NAME)
    assert "race on expiry" not in model.shown() and "race on expiry" in json.dumps(model.requests[-1])
    assert sum("race on expiry" in text for text in world.texts("--all")) == 1
    assert "[not kept: recalled from memory]" in world.texts("--workstream", "later")


def test_codex_is_told_why_claude_wrote_a_line_that_was_committed_and_rebased(world, model):
    git = ("git", "-c", "user.name=dev", "-c", "user.email=dev@example.com")
    (file := world.project / "retry.py").write_text("import time\n\nDELAY_SECONDS = 1\n")
    world.run("git", "add", "-A")
    world.run(*git, "commit", "-qm", "start")
    world.run("git", "checkout", "-qb", "slower")
    reason = "I'm raising the delay to 61 because the gateway bans a client that retries within a minute."
    change = {"file_path": str(file), "old_string": "DELAY_SECONDS = 1", "new_string": "DELAY_SECONDS = 61"}
    model.script(use("Read", file_path=str(file)), use("Edit", reason, **change), Turn(say="Done."))
    world.run("aimem", "run", "--prompt", "stop the retries from getting us banned", "claude", "--allowedTools", "Edit")
    world.run(*git, "commit", "-qam", "tweak")
    before = world.run("git", "rev-parse", "HEAD").stdout
    world.run("git", "checkout", "-q", "-")
    file.write_text(f'"""Retrying."""\n\n{file.read_text()}')
    world.run(*git, "commit", "-qam", "say what it is")
    world.run(*git, "rebase", "-q", "HEAD", "slower")
    assert world.run("git", "rev-parse", "HEAD").stdout != before and file.read_text().splitlines()[4].endswith("61")
    model.script(mcp(codex, "memory_why", target="retry.py:5"), Turn(say="recalled"))
    world.run("aimem", "run", "--new", "later", "--prompt", "what is this number for?", "codex")
    assert "gateway bans" not in model.shown()
    assert all(text in json.dumps(model.requests[-1]) for text in (reason, "getting us banned", "wrote this line"))


@pytest.mark.parametrize("harness", [opencode, pi, omp, crush], ids=lambda harness: harness.NAME)
def test_the_other_four_list_the_tool(world, model, harness):
    model.script(Turn(say="ok"))
    world.run("aimem", "run", "--prompt", "hello", harness.NAME)
    assert "aimem_memory_query" in model.shown().replace("__", "_")


def test_claudes_own_servers_and_allowed_tools_are_kept(world, model):
    servers = json.dumps({"mcpServers": {"theirs": {"command": "aimem", "args": ["mcp"]}}})
    model.script(Turn(tool="mcp__theirs__memory_status"), mcp(claude, "memory_status"), Turn(say="ok"))
    flags = ["--permission-mode", "default", "--mcp-config", servers, "--allowedTools", "mcp__theirs"]
    world.run("aimem", "run", "--prompt", "hello", "claude", *flags)
    assert [event.get("failed") for event in world.log() if event["kind"] == "tool_result"] == [None, None]
