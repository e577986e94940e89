"""A few made-up sessions, and every view that aimem gives of one."""

import json
import re

from tests.lab import stores
from tests.lab.asking import call, delta
from tests.lab.hooks import settle

GOAL = "Make the job queue safe with several workers"
LAST_REPLY = "The row lock is in, but the expiry test still fails."


def plain(world):
    session = stores.Codex(world.home, world.project).user("Why does the export time out on large tenants?")
    session.shell("rg timeout src", "src/export.py:12: timeout = 30").say("It loads every row at once, within 30 s.")
    return session.user("yes, fix it").shell("make test", "41 passed").say("The export now streams its rows.")


def eventful(world, turns=0):
    """A greeting, a rewind, a failure and a compaction. `turns` adds that many routine ones in the middle."""
    session = stores.Claude(world.home, world.project).user("hi").say("Hello. What shall we do?")
    greeted = session.leaf
    session.user("Rewrite the whole queue in Rust, from scratch").say("I have begun the rewrite.")
    session.leaf = greeted
    session.user(GOAL).say("I tried a Redis lock, but two workers race on expiry, so I am dropping it.")
    for number in range(turns):
        session.user(f"Tidy handler number {number}, and keep its tests as they are")
        session.call("Edit", file_path=f"{world.project}/src/handler{number % 5}.py", new_string="x" * 300).result("ok")
        session.say(f"Handler {number} is tidied.")
    session.user("Use a row lock in Postgres then").call("Edit", file_path=f"{world.project}/src/queue.py").result("ok")
    session.shell("make test", "AssertionError: the lock outlived its expiry", failed=True).say(LAST_REPLY)
    return session.user("So far: the queue takes row locks.", isCompactSummary=True)


def long(world):
    return eventful(world, turns=150)


def cut_off(world):
    session = stores.Claude(world.home, world.project).user("Release version 2 of the client library")
    todos = [{"content": "tag it", "status": "completed"}, {"content": "publish it", "status": "pending"}]
    session.call("TodoWrite", todos=todos).result("ok").say("It is tagged.").user("go on")
    session.shell("rm -r dist", "The user doesn't want to proceed with this tool use.", failed=True)
    return session.call("Bash", command="npm publish").say("You've hit your limit · resets 3pm", isApiErrorMessage=True)


def views(world, session):
    """By name. The session is adopted by a run, which wraps it up and learns from it."""
    found = {"delta": delta(world)}
    settle(world)
    (found["handoff"],) = world.json("handoff", "list")
    (page,) = world.data.glob("wiki/*/*/sessions/*.md")
    found["session page"] = page.read_text()
    (found["memory_recent"],) = call("memory_recent")["sessions"]
    found["log"] = world.run("aimem", "log", "--limit", "14").stdout
    found["search"] = world.run("aimem", "search", "--kind", "message", "-n", "3", "queue export release").stdout
    return found


def as_text(world, found):
    """Without what differs from run to run: the folder, the user, today's times and git's ids."""
    parts = (
        f"=== {name}\n{view if isinstance(view, str) else json.dumps(view, indent=2)}" for name, view in found.items()
    )
    text = "\n".join(parts).replace(str(world.root), "ROOT")
    text = re.sub(r"(?!2026-01-05)\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::[\d.]+Z)?", "NOW", text)
    return re.sub(r'(?<=, at )\w+|(?<="workstream": ")\w+|(?<="owner": ")[^"]+|(?<=generated: aimem-)\w+', "…", text)
