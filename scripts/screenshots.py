"""Pictures of every view, on a made-up project: `.venv/bin/python -m scripts.screenshots FOLDER`.

`session-light.png` is the README's `docs/serve.png`.
"""

import sys
import time
from datetime import UTC, datetime, timedelta

from tests.lab import stores
from tests.lab.browser import browser_page
from tests.lab.server import Server
from tests.lab.world import World

VIEWS = (
    "live",
    "sessions",
    "session?id={session}",
    "timeline",
    "why",
    "search?q=why did we give up on Redis",
    "wiki",
    "page?path=decisions/queue",
    "review",
    "preview",
)


def work(world):
    began = datetime.now(UTC) - timedelta(minutes=95)
    first = stores.Claude(world.home, world.project, start=began)
    first.user(
        "Two workers sometimes run the same job. Make the queue safe. From now on, always run the tests before you commit."
    )
    old = "def claim(job):\n    return run(job)"
    new = "def claim(job):\n    with redis.lock(job.id, timeout=30):\n        return run(job)"
    first.call("Edit", file_path=f"{world.project}/shop/queue.py", old_string=old, new_string=new).result("ok")
    first.shell("pytest tests/test_queue.py", "AssertionError: job 41 ran twice", failed=True)
    first.say(
        "I tried a Redis lock and gave up on it, because the lock **expires during long jobs** and a second worker takes over. The database already knows who holds a row."
    )
    first.user("Use row locks then. Plan it first.")
    first.plan("# Claim jobs with row locks\n1. Add `claimed_by` to `jobs`.\n2. Claim with `FOR UPDATE SKIP LOCKED`.")
    first.user("Start with the migration.").say("The migration is written. It has not been run yet.")
    second = stores.Codex(world.home, world.project, start=began + timedelta(minutes=88))
    second.user("Carry on with the queue.").shell("alembic upgrade head", "ok").shell(
        "pytest tests/test_queue.py", "14 passed"
    )
    second.say(
        "Since the Redis lock expired mid-job, I went with SELECT … FOR UPDATE SKIP LOCKED. All 14 queue tests pass, and 10,000 jobs across 8 workers each ran once."
    )
    windows = {"primary": (38, 300, 9000), "secondary": (81, 10080, 200_000)}
    limits = {
        name: {"used_percent": u, "window_minutes": m, "resets_at": time.time() + left}
        for name, (u, m, left) in windows.items()
    }
    second.record("event_msg", type="token_count", rate_limits=limits)
    world.fake("claude", "")
    world.fake("codex", "")
    for harness in ("claude", "codex"):
        world.run("aimem", "run", "--adopt", harness)
    for body in (
        "# Row locks, not Redis\nTo do.",
        "# Row locks, not Redis\n\nWorkers claim jobs with `FOR UPDATE SKIP LOCKED`.\n\n## Why\n- A Redis lock **expires** during long jobs. See [[gotchas/expiry]].\n- One service fewer to run.",
    ):
        world.run("aimem", "write-page", "--path", "decisions/queue", "--tag", "queue", "--pinned", "--body", body)
    world.run(
        "aimem",
        "write-page",
        "--path",
        "gotchas/expiry",
        "--body",
        "# Locks that expire\nA job can outlast any time limit.",
    )
    world.run("env", "CLAUDECODE=1", "aimem", "remember", "Never run migrations against the shared database.")
    world.run("aimem", "consolidate")
    return first.id


with World(project="shop") as world:
    session = work(world)
    server = Server(world)
    for name, scheme, width, height in (
        ("light", "light", 1200, 800),
        ("dark", "dark", 1200, 640),
        ("narrow", "light", 380, 760),
    ):
        with browser_page(color_scheme=scheme, viewport={"width": width, "height": height}) as page:
            for view in VIEWS:
                page.goto(f"{server.url}#{view.format(session=session)}")
                page.wait_for_timeout(1200)
                page.screenshot(path=f"{sys.argv[1]}/{view.partition('?')[0]}-{name}.png")
