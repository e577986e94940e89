"""Calling the real hook command, as a directly started agent does."""

import json
from datetime import UTC, datetime

from tests.lab import stores
from tests.lab.world import eventually


def hook(world, agent, event, **payload):
    done = world.run(
        "aimem", "hook", "--agent", agent, "--event", event, stdin=json.dumps({"cwd": str(world.project), **payload})
    )
    return json.loads(done.stdout or "{}")


def claude(world, event, session, **more):
    reply = hook(world, "claude", event, session_id=session.id, transcript_path=str(session.path), **more)
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def begin(world, source="startup"):
    session = stores.Claude(world.home, world.project, start=datetime.now(UTC))
    session.told = claude(world, "SessionStart", session, source=source)
    return session


def settle(world):
    eventually(lambda: not world.processes())
