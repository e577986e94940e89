"""A prompt or tool hook of a directly started session, run as `aimem setup` writes it."""

import json
import subprocess
import sys
import time
from statistics import median

from aimem.harness_profiles import HARNESSES
from scripts.benchmarks.launch import settle
from scripts.benchmarks.timing import python, report
from tests.lab.world import World


def sample(world, agent, event, payload):
    command = [sys.executable, "-E", "-P", "-m", "aimem", "hook", "--agent", agent, "--event", event]
    began = time.perf_counter()
    done = subprocess.run(command, input=payload, cwd=world.project, env=world.env, capture_output=True, check=True)
    assert not done.stderr, done.stderr
    return time.perf_counter() - began


def measure(world, agents=(*HARNESSES, "cursor")):
    for agent in agents:
        payload = json.dumps(
            {"session_id": "s", "prompt": "go on", "tool_name": "Bash", "tool_response": "line\n" * 800}
        )
        sample(world, agent, "UserPromptSubmit", payload.encode())
        settle(world)
        pairs = [
            (sample(world, agent, e, payload.encode()), python(world)) for e in ("UserPromptSubmit", "PostToolUse") * 15
        ]
        report(
            f"A prompt or tool hook of {agent}",
            *map(median, zip(*pairs, strict=True)),
            target=2 if agent in HARNESSES else None,
        )


def main():
    with World() as world:
        measure(world)
