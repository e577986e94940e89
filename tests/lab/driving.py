"""Driving the real harnesses against the scripted model."""

import time

import pytest

from tests.lab import claude, codex, copilot, crush, gemini, kimi, omp, opencode, pi, qwen
from tests.lab.terminal import Terminal
from tests.lab.turn import Turn
from tests.lab.world import eventually


def mcp(harness, tool, **arguments):
    if harness is qwen:  # It lists no MCP tool up front.
        return use("tool_call", name=f"mcp__aimem__{tool}", arguments=arguments)
    prefix = {codex: "mcp__aimem.", copilot: "aimem-", kimi: "mcp__plugin-aimem-run_aimem__"}.get(
        harness, "mcp__aimem__"
    )
    return Turn(tool=prefix + tool, arguments=arguments)


def use(tool, say="", **arguments):
    return Turn(say=say, tool=tool, arguments=arguments)


def warnings(printed):
    """What a run said at its exit, besides the receipt."""
    return [line for line in printed.splitlines() if line.lstrip().startswith("aimem:") and "delta --last" not in line]


SIX = (claude, codex, opencode, pi, omp, crush)
TEN = (*SIX, gemini, copilot, kimi, qwen)
each = pytest.mark.parametrize("harness", SIX, ids=lambda harness: harness.NAME)

SCRIPTED = "Review the diff. Never modify any files."


def directly(world, model, harness, prompt, *turns, flags=()):
    model.script(*turns)
    world.run(harness.NAME, *harness.headless(prompt), *flags)
    return model.shown()


def typed(world, model, harness, prompt, *turns, flags=""):
    """One turn in the TUI, which the person then leaves."""
    model.script(*turns)
    with Terminal(world) as terminal:
        terminal.keys(f"{harness.NAME} {flags}; echo status=$?\r")
        terminal.wait(harness.READY)
        terminal.enter(prompt)
        if (
            harness is gemini
        ):  # On a busy machine it can miss the first Enter, and takes each of several quick ones as a turn.
            eventually(lambda: model.requests or time.sleep(3) or model.requests or terminal.keys("\r"))
        terminal.wait(turns[-1].say)
        terminal.quit(harness.QUIT)
        terminal.wait("status=0")
    return model.shown()


def prompts(world):
    return {e["text"]: e["via"] for e in world.log("--all") if (e["kind"], e["role"]) == ("message", "user")}
