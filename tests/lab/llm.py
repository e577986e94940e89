"""Setting up the optional language model, and scripting its answers."""

import json

from tests.lab import stores
from tests.lab.turn import Turn
from tests.lab.world import snapshot

SECRET = "ghp_" + "c3" * 18


def configure(world, text):
    (path := world.home / ".config/aimem/config.toml").parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def session(world, aimem, output="the lock expired"):
    """Gives the short ids of its request, its tool result and its reply."""
    made = (
        stores.Claude(world.home, world.project)
        .user(f"Make the queue safe, with {SECRET}")
        .shell("make", output)
        .say("Row locks work.")
    )
    aimem("import")
    ids = [event["id"][:10] for event in aimem("log", "--session", made.id, "--json")]
    return ids[0], ids[2], ids[3]


def claim(text, *evidence):
    return {"text": text, "evidence": evidence}


def answer(**fields):
    return Turn(say=f"Here it is:\n```json\n{json.dumps(fields)}\n```")


def wiki(world):
    return {path.name: data.decode() for path, data in snapshot(world.data / "wiki").items() if path.suffix == ".md"}
