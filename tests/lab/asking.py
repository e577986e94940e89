"""Asking aimem things, as an agent or a user does."""

import json

from aimem import harness_profiles
from aimem.serve import mcp_protocol


def call(tool, failing=False, **arguments):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    result = json.loads(mcp_protocol.respond(json.dumps(request).encode()))["result"]
    assert result["isError"] == failing, result
    return json.loads(result["content"][0]["text"])


def delta(world):
    """Adopt the newest session, and give what another harness would be told."""
    for name in harness_profiles.HARNESSES:
        world.fake(name, "")
    world.run("aimem", "run")
    return world.run("aimem", "delta", "--fresh", "claude").stdout
