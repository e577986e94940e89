"""Store what this checkout's aimem writes and accepts, for `tests/test_released.py` to hold later versions to.

At a release: `.venv/bin/python -m scripts.write_release_sample tests/samples/release-COMMIT`. All content is made up.
`tests/lab/release_sample.py` lists the files.
"""

import argparse
import json
import os
import re
import sys
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from unittest import mock

from tests.lab import fake_claude, stores
from tests.lab.interface import busy, command_lines, configure, fields, json_lines, mcp_replies, mcp_tools
from tests.lab.machines import every_byte
from tests.lab.release_sample import DATA, MACHINE, PERSONAL, TEAM, make_checkout, neutral, pack, team_pages, unpack
from tests.lab.world import World, eventually

ROOT = Path(__file__).resolve().parents[1]

_PLATFORM = {".aimem.toml": 'project = "platform"\nworkspace = "work"\n'}
_STARTER = {"README.md": "# Starter\n"}
CHECKOUTS = {
    "shop": {"remote": "git@example.com:acme/shop.git", "committed": {"README.md": "# Shop\n", "src/queue.py": "\n"}},
    "garden": {"untracked": {".aimem.toml": 'project = "garden"\nworkspace = "hobby"\n'}},
    "platform-api": {"remote": "git@example.com:acme/platform-api.git", "committed": _PLATFORM | {"api.py": "\n"}},
    "platform-web": {"remote": "git@example.com:acme/platform-web.git", "committed": _PLATFORM | {"web.js": "\n"}},
    "bakery": {"remote": "git@example.com:alice/bakery.git", "committed": _STARTER},
    "library": {"remote": "git@example.com:alice/library.git", "committed": _STARTER},
    "billing": {"remote": "https://example.com/acme/billing.git", "committed": {"billing.py": "\n"}},
    "invoices": {"remote": "https://example.com/acme/invoices.git", "committed": {"invoices.py": "\n"}},
    "scratch": {"committed": {"ideas.txt": "\n"}},
    "shop-fork": {"remote": "git@example.com:alice/shop-fork.git", "committed": {"fork.txt": "\n"}, "relinked": True},
}
FORGOTTEN = {"text": "Quillfeather", "page": "marzipanvault", "session": "zeppelinfarm", "date": "obsidiankite"}
DELETED = ("notes/scrap.md", "notes/bobs-scrap.md")


class User:
    """Runs aimem in a world's checkouts, and in `shop` unless told otherwise."""

    def __init__(self, world, name):
        self.world, self.day = world, stores.START
        world.env["USER"] = name

    def __call__(self, *args, at="shop"):
        return self.world.run("aimem", *map(str, args), cwd=self.world.root / at).stdout

    def json(self, *args, at="shop"):
        return json.loads(self(*args, "--json", at=at))

    def write(self, path, body, *flags, at="shop"):
        self("write-page", path, "--body", body, *flags, at=at)

    def session(self, store, at="shop", **more):
        """On a day of its own."""
        self.day += timedelta(days=1)
        return store(self.world.home, self.world.root / at, start=self.day, **more)

    def rule(self, words):
        return next(entry["id"] for entry in self.json("review") if entry["type"] == "rule" and words in entry["text"])

    def run(self, script, *flags, at="shop"):
        fake_claude.install(self.world, f"session = start()\n{script}")
        self("run", *flags, "claude", at=at)
        eventually(lambda: not self.world.processes())


def _make_projects(alice):
    world = alice.world

    def set_remote(name, url):
        world.run("git", "remote", "set-url", "origin", url, cwd=world.root / name)

    for name, about in CHECKOUTS.items():
        make_checkout(world, name, about)
    for name in ("bakery", "library"):
        set_remote(name, "git@example.com:acme/starter.git")
    for name in [name for name in CHECKOUTS if name not in ("shop", "shop-fork")]:
        store = stores.Codex if name in ("garden", "platform-web", "invoices") else stores.Claude
        alice.session(store, name).user(f"Tidy the {name} checkout").shell("ls", "README.md").say(
            f"The {name} checkout is tidy."
        )
        alice("import", at=name)
        alice.write(f"notes/{name}", f"# About {name}\n\nIts queue of chores is short.", at=name)
    for name in ("bakery", "library"):
        set_remote(name, CHECKOUTS[name]["remote"])
        alice.write(f"notes/{name}", "It has a remote of its own now.", "--append", at=name)
    alice("project", "merge", "invoices", at="billing")
    alice("project", "rename", "hobby/sketches", at="scratch")


def _work_in_shop(alice):
    """Gives the session and the day that are to be forgotten."""
    claude = alice.session(stores.Claude).user(
        "Make the job queue safe for two workers. Always use pnpm in this project."
    )
    claude.shell("pytest tests/test_queue.py", "ConnectionRefusedError: port 5432 is closed", failed=True)
    claude.shell("docker compose up -d db", "Started").shell("pytest tests/test_queue.py", "3 passed")
    claude.call("Edit", file_path="src/queue.py", old_string="redis", new_string="postgres").result("Edited")
    fork = claude.say("We chose row locks instead of Redis because the workers race when a lock expires.").leaf
    claude.user("Rewrite the queue in Rust").say("I began the rewrite.")
    claude.leaf = fork
    claude.user("Add a retry limit to the queue").say("Jobs are now tried three times. Ação concluída, 完成。")
    claude.record("system", subtype="compact_boundary").user("The queue uses row locks.", isCompactSummary=True)
    claude.raw(b"{damaged\n").user("Is the queue done?").say("Yes.")
    alice.session(stores.Claude).user(f"The client {FORGOTTEN['text']} wants a report").say("The report is ready.")
    codex = alice.session(stores.Codex, legacy=True).user("Never commit generated files. Speed up the checkout page.")
    codex.shell("pnpm build", "error TS2304: Cannot find name 'Cart'", code=1).shell("pnpm install", "Done")
    codex.shell("pnpm build", "Built in 2 s").say("The checkout page loads in half the time.")
    codex.user("Drop the cart table").say("Dropped.").record("event_msg", type="thread_rolled_back", num_turns=1)
    codex.user("Always write commit messages in French.").say("Noted.")
    alice.session(stores.Pi).user("Count the jars in stock").shell("wc -l stock.csv", "40").say("There are forty.")
    doomed = alice.session(stores.Claude).user(f"Look into {FORGOTTEN['session']}").shell("ls", "src").say("Done.")
    alice.session(stores.Codex).user(f"Look into {FORGOTTEN['date']}").shell("ls", "src").say("Done.")
    alice("import")
    alice("consolidate")
    alice("project", "relink", "shop", at="shop-fork")

    alice("handoff", "begin", "The retry limit needs a test", "--next", "write the test")
    alice.run('session.turn("Test the retry limit", "I tried a sleep and gave up on it, because it was flaky.")')
    alice.run('session.turn("Use a fake clock", "Done.").shell("pytest", "4 passed").say("All pass.")')
    alice.run('session.turn("Add coupons", "Coupons are half done.").user("Now the expiry dates")', "--new", "coupons")
    alice.run('session.turn("Try a dark theme", "It is not worth it.")', "--new", "theme")
    alice("workstreams", "rename", "theme", "dark-theme")
    alice("workstreams", "close", "dark-theme")
    alice("handoff", "cancel", alice("handoff", "begin", "Ask about the logo").strip())
    alice(
        "handoff",
        "begin",
        "Half way through the rename",
        "--failed",
        "sed misses aliases",
        "--open",
        "keep the old name?",
        "--next",
        "fix the imports",
        "--file",
        "src/queue.py",
    )
    alice("handoff", "begin", "The changelog is behind")
    return doomed.id, f"{alice.day:%Y-%m-%d}"


def _write_shop_wiki(alice):
    alice.write(
        "decisions/queue",
        "# Row locks, not Redis\n\nThe queue claims a job with a row lock.",
        "--tag",
        "queue",
        "--entity",
        "Postgres",
    )
    alice.write("decisions/queue", "See [[notes/layout]].", "--append")
    alice.write(
        "notes/layout", "# Layout\n\nThe queue is in src/queue.py.", "--pinned", "--abstract", "Where things are"
    )
    alice.write("notes/clients", f"# Clients\n\nThe largest is {FORGOTTEN['text']}, who pays late.")
    alice.write("notes/vault", f"# Vault\n\n{FORGOTTEN['page']}")
    alice.write("notes/old-importer", "# The old importer\n\nIt is in `src/importer.py`.")
    alice.write("notes/long", "# Stock list\n\n" + "One more shelf of jam.\n" * 1100)
    alice.write(DELETED[0], "# Scrap\n\nNot needed for long.")
    alice("delete-page", DELETED[0])
    alice.write("procedures/release", "# Release\n\nTag, then push.")
    alice.write("procedures/release", "# Release\n\nJust push.")
    alice(
        "restore-page",
        "procedures/release",
        "--from",
        alice.json("read-page", "procedures/release", "--history")[-1]["rev"],
    )
    by_hand = Path(alice.json("status")["wiki_dir"], "notes/by-hand.md")
    by_hand.write_text("---\ntitle: Café hours\nmood: calm # A key of the user's own.\n---\nOpen from nine.\n")
    alice.write("notes/editor", "# Editor\n\nAlice uses a light theme.", "--global", "--pinned")
    alice("remember", "--global", "--category", "preferences", "Answer in British English")
    alice("remember", "Migrations are never edited once merged")
    alice("remember", "Always indent with tabs")
    assert alice.json("remember", "Never indent with tabs")["superseded"]
    pages = {
        "_slots/focus": "# Focus\n\nCoupons, then refunds.",
        "_rules/lint": "Run the linter before each commit.",
        "_rules/prices": "Store prices as whole cents.",
        "_rules/friday": "Deploy on Fridays.",
    }
    mcp_replies(
        alice.world, "shop", [("memory_write_page", {"path": path, "body": body}) for path, body in pages.items()]
    )
    alice("review", "--keep", alice.rule("whole cents"), "--reject", alice.rule("Fridays"), alice.rule("French"))


def _share_and_forget(alice, bob, session, day):
    team = alice.world.root / TEAM
    alice("sync", alice.world.root / PERSONAL)
    alice("sync", "--team", team)
    make_checkout(bob.world, "shop", CHECKOUTS["shop"])
    bob("sync", "--team", team)
    bob.session(stores.Codex).user("Add refunds to the till").shell("pytest", "9 passed").say("Refunds work.")
    bob("import")
    bob("consolidate")
    bob.write("gotchas/refunds", "# Refunds round down\n\nThe queue of refunds loses half a cent.")
    bob.write(DELETED[1], "# Bob's scrap\n\nSoon gone.")
    bob.write("procedures/release", "# Release\n\nTag, sign, then push.")
    for rule in ("Review each migration in a pair", "Name branches after their ticket", "Squash before merging"):
        bob("remember", rule)
    bob("handoff", "begin", "--shared", "The backfill is half done", "--next", "backfill the old rows")
    taken = bob("handoff", "begin", "--shared", "The receipts need a footer").strip()
    bob("sync")
    alice.write("procedures/release", "# Release\n\nTag, wait for the build, then push.")
    alice("sync")
    bob("delete-page", DELETED[1])
    bob("sync")
    alice("handoff", "accept", taken)
    alice("review", "--keep", alice.rule("in a pair"), "--reject", alice.rule("Squash"))
    for how, what in {"text": FORGOTTEN["text"], "page": "notes/vault", "session": session, "date": day}.items():
        assert FORGOTTEN[how].encode() in alice.world.stored_bytes()
        alice("forget", f"--{how}", what, "--confirm")
    alice("sync")
    alice.write("notes/after", "# After the forgetting\n\nWork goes on.")
    alice("sync")


def _shown(alice, project_of):
    def show(at, *args):
        printed = alice.json(*args, at=at)
        for flag in [entry for entry in printed if args == ("review",) and entry["type"] == "flag"]:
            del flag["text"]  # It is for people.
        shown.append({"in": at, "args": args, "printed": neutral(printed, alice.world)})
        return printed

    shown, seen = [], set()
    show("shop", "project")
    show("shop", "project", "workspaces")
    for at in {project: name for name, project in reversed(project_of.items())}.values():
        show(at, "log", "--all", "--limit", "0")
        show(at, "review")
        show(at, "handoff", "list", "--all")
        for workstream in show(at, "workstreams", "--all"):
            if not workstream["closed"]:
                show(at, "log", "--workstream", workstream["name"], "--limit", "0")
        for path in [page["path"] for page in show(at, "read-page") if page["path"] not in seen]:
            seen |= {path} if path.startswith("_global:") else set()
            show(at, "read-page", path)
            if not path.startswith("conflicts/"):  # Only a merge has touched it, so it has no history.
                show(at, "read-page", path, "--history")
    for path in DELETED:
        show("shop", "read-page", path, "--history")
    return shown


def _ids(alice):
    """What the calls below name in the sample."""
    handoffs = [one["id"] for one in alice.json("handoff") if not (one["automatic"] or one["shared"])]
    event = next(event for event in alice.json("log", "--all", "--limit", "0") if event.get("files"))
    rev = alice.json("read-page", "decisions/queue", "--history")[-1]["rev"]
    return handoffs, event, rev, alice.json("read-page", "notes/after")["page_id"]


def _json_commands(handoffs, event, rev, version):
    in_shop = [
        "status", "doctor", "workstreams --all", "project", "project list", "project workspaces", "handoff list --all",
        "search queue --limit 0", "search refunds --kind page --limit 0", "workstream-search clock --limit 0",
        f"show {event['session']} decisions/queue.md gotchas/refunds.md", f"show {event['id']} --around 2",
        "log --all --limit 0", "briefing", "review", "audit --limit 0", "read-page", "read-page gotchas/refunds",
        "read-page decisions/queue --history", "write-page notes/new --body New",
        f"restore-page decisions/queue --from {rev}", f"delete-page notes/after --if-version {version}",
        "remember Keep functions short", "handoff begin Paused", f"handoff accept {handoffs[0]}",
        f"handoff cancel {handoffs[1]}", "forget --text retry", "sync --team",
        "user add bob shop", "user grant bob billing", "user list", "user revoke bob",
    ]  # fmt: skip
    in_scratch = [
        "dream --plan", "finalize-session --all", "import", "import --from memory .memory", "consolidate --no-model",
        "bootstrap", "forget --page notes/kiln-one --confirm",
    ]  # fmt: skip
    return [*(("shop", line.split()) for line in in_shop), *(("scratch", line.split()) for line in in_scratch)]


def _mcp_calls(handoffs, event, rev, version):
    page = {"path": "notes/by-agent", "body": "Written over MCP."}
    lists = {name: ["one"] for name in ("failed", "open_questions", "next_steps", "files_touched")}
    filters = {
        "harness": "claude",
        "kind": "tool_call",
        "since": "2026-01-01",
        "until": "2026-03-01",
        "file": "src/queue.py",
    }
    return {
        "project": [("memory_status", {}), ("memory_query", {"query": "chores", "global": True})],
        "shop": [
            ("memory_status", {}),
            ("memory_query", {"query": "queue", "limit": 100, "global": False}),
            ("memory_query", {"query": "queue", **filters}),
            ("memory_query", {"query": "chores", "global": True}),
            ("memory_query", {"query": "chores", "project": "garden"}),
            ("memory_query", {"q": "chores", "project": "platform", "workspace": "work"}),
            ("memory_query", {"query": "chores", "project": "platform", "workspace": "hobby"}),
            ("memory_query", {"search": "queue", "n": "100"}),
            ("memory_query", {"query": "queue", "n": "many"}),
            ("memory_query", {"query": "queue", "top_k": "many"}),
            ("memory_timeline", {"id": event["id"], "around": 2}),
            ("memory_get", {"ids": ["notes/long.md"], "offset": 1}),
            ("memory_get", {"id": event["session"]}),
            ("memory_recent", {"limit": 100}),
            ("memory_recent", {"project": "garden"}),
            ("memory_read_page", {"path": "notes/long", "offset": 1}),
            ("memory_read_page", {"path": "gotchas/refunds"}),
            ("memory_read_page", {"path": "_rules/prices"}),
            ("memory_read_page", {"path": "decisions/queue", "history": True}),
            ("memory_read_page", {"path": "notes/editor", "scope": "global"}),
            ("memory_read_page", {"path": "notes/garden", "project": "garden"}),
            ("memory_write_page", {**page, "create_only": True, "title": "T", "abstract": "A", "tags": ["t"], "entities": ["E"], "pinned": True}),
            ("memory_write_page", {**page, "create_only": True}),
            ("memory_write_page", {**page, "body": "Replaced."}),
            ("memory_write_page", {**page, "append": True}),
            ("memory_write_page", {**page, "expected_page_id": version}),
            ("memory_write_page", {**page, "scope": "global"}),
            ("memory_write_page", {"path": "_rules/short", "body": "Keep functions short."}),
            ("memory_restore_page", {"path": "decisions/queue"}),
            ("memory_restore_page", {"path": "decisions/queue", "rev": rev}),
            ("memory_restore_page", {"path": "notes/editor", "scope": "global"}),
            ("memory_delete_page", {"path": "notes/after", "expected_page_id": version}),
            ("memory_delete_page", {"path": page["path"], "scope": "global"}),
            ("memory_handoff_list", {"limit": 5}),
            ("memory_handoff_accept", {"handoff_id": handoffs[0]}),
            ("memory_handoff_cancel", {"handoff_id": handoffs[1]}),
            ("memory_handoff_begin", {"summary": "Paused", **lists}),
            ("memory_handoff_begin", {"summary": "For the team", "shared": True}),
        ],
    }  # fmt: skip


@contextmanager
def _copy(sample, checkouts):
    with World() as world:
        world.env["USER"] = "alice"
        unpack(sample, world, *MACHINE, PERSONAL, TEAM)
        for name, about in checkouts.items():
            make_checkout(world, name, about)
        yield world


def _json_fields(world, commands, lines):
    with_json = {command for command, own in lines["argparse"].items() if any("--json" in line for line in own)}
    assert not (untried := with_json - {args[0] for _, args in commands}), f"add {untried} to _json_commands"
    with busy(world):
        for at, args in commands:
            done = world.run("aimem", *args, "--json", cwd=world.root / at, check=args[0] != "doctor")
            found = fields(json.loads(done.stdout))
            assert found, f"`aimem {' '.join(args)}` printed no field"
            yield {"in": at, "args": args, "fields": sorted(found)}


def _mcp_fields(world, calls, tools):
    tried = {(name, argument) for some in calls.values() for name, given in some for argument in (None, *given)}
    offered = {(name, argument) for name, tool in tools.items() for argument in (None, *tool["arguments"])}
    assert offered <= tried, f"add {offered - tried} to _mcp_calls"
    configure(world)
    for at, some in calls.items():
        for (name, given), reply in zip(some, mcp_replies(world, at, some), strict=True):
            yield {"in": at, "tool": name, "arguments": given, "reply": reply}


def _check_neutral(world):
    """Neither ledgers nor git objects are relocated, so they may hold no path of this machine, and nothing forgotten."""
    held = b"".join(
        every_byte(world.root / part) for part in (f"{DATA}/ledger", f"{DATA}/wiki", f"{DATA}/state", PERSONAL, TEAM)
    )
    held = held.replace(world.root.name.encode(), b"")
    unwanted = "|".join([r"\blab-\w{8}\b", re.escape(str(ROOT)), re.escape(sys.prefix), *FORGOTTEN.values()])
    assert not (found := re.findall(f".{{0,80}}(?:{unwanted}).{{0,80}}".encode(), held)), found[:5]


def write(sample):
    def save(name, value):
        text = json_lines(value) if name.endswith(".jsonl") else json.dumps(value, indent=1) + "\n"
        (sample / name).write_text(text, encoding="utf-8")

    sample.mkdir(parents=True, exist_ok=True)
    with World() as hers, World() as his:
        alice, bob = User(hers, "alice"), User(his, "bob")
        _make_projects(alice)
        session, day = _work_in_shop(alice)
        _write_shop_wiki(alice)
        _share_and_forget(alice, bob, session, day)
        pack(hers, sample)
        project_of = {
            name: next(one["id"] for one in alice.json("project", at=name) if one["current"]) for name in CHECKOUTS
        }
        checkouts = {
            name: {
                **about,
                "born": (hers.root / name / ".git/description").stat().st_mtime_ns,
                "project": project_of[name],
            }
            for name, about in CHECKOUTS.items()
        }
        gone = {"forgotten": list(FORGOTTEN.values()), "deleted": DELETED}
        save("about.json", {"checkouts": checkouts, "team pages": team_pages(hers), **gone})
        save("shown.jsonl", _shown(alice, project_of))
        ids = _ids(alice)
        with mock.patch.dict(os.environ, hers.env, clear=True):
            save("command-lines.json", lines := command_lines())
    with _copy(sample, checkouts) as world:
        _check_neutral(world)
        save("json-fields.jsonl", _json_fields(world, _json_commands(*ids), lines))
    with _copy(sample, checkouts) as world:
        save("mcp-tools.json", tools := mcp_tools(world))
        save("mcp-calls.jsonl", _mcp_fields(world, _mcp_calls(*ids), tools))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path, help="such as tests/samples/release-COMMIT")
    sample = parser.parse_args().folder.resolve()
    if sample.exists() and any(sample.iterdir()):
        parser.error(f"{sample} is not empty, and a release's sample is never written again")
    if Path(sys.prefix).resolve() != (ROOT / ".venv").resolve():
        parser.error("run this with the checkout's .venv/bin/python, whose aimem is the checkout's")
    write(sample)
    print(f"Wrote {sum(path.stat().st_size for path in sample.iterdir()):,} bytes in {sample}.")


if __name__ == "__main__":
    main()
