"""`aimem import --from`, on stores made from each tool's published layout."""

import json
import uuid

from tests.lab import stores
from tests.lab.world import snapshot

SECRET = "ghp_" + "b2" * 18


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def twice(world, store, *args):
    before = snapshot(store)
    first = world.json("import", "--from", *map(str, args))
    assert world.json("import", "--from", *map(str, args)) == {"pages": [], "events": 0}
    assert snapshot(store) == before and SECRET.encode() not in world.stored_bytes()
    return first


def test_claude_mem(world, aimem):
    native = stores.Claude(world.home, world.project).user("the native words")
    db = stores.Database(
        world.home / ".claude-mem/claude-mem.db",
        """CREATE TABLE sdk_sessions (id, content_session_id, memory_session_id, project);
        CREATE TABLE user_prompts (id, content_session_id, prompt_text, created_at_epoch);
        CREATE TABLE tool_uses (id, content_session_id, tool_name, tool_input, tool_response, cwd, created_at_epoch);
        CREATE TABLE observations (id, memory_session_id, project, type, title, narrative, text, facts, created_at_epoch);
        CREATE TABLE session_summaries (id, memory_session_id, project, request, learned, created_at_epoch)""",
    )
    for number, (session, project) in enumerate([("gone", "project"), (native.id, "project"), ("else", "other")]):
        db.insert("sdk_sessions", number, session, f"m{number}", project)
        db.insert(
            "user_prompts", number, session, f"prompt {number}<claude-mem-context>echo</claude-mem-context>", 1.7e12
        )
    db.insert("tool_uses", 1, "gone", "Bash", {"command": "make"}, {"stdout": SECRET}, None, 1.7e12 + 5)
    db.insert(
        "observations",
        1,
        "m0",
        "project",
        "bugfix",
        "Lock fixed",
        f"The zeppelin lock raced. {SECRET}",
        None,
        ["one fact"],
        1.7e12,
    )
    db.insert("session_summaries", 1, "m0", "project", "Fix the lock", "Locks race", 1.7e12)
    assert twice(world, db.path.parent, "claude-mem")["events"] == 4
    assert world.texts("--all") == ["prompt 0", "make", "stdout: [redacted:github-token]", "the native words"]
    assert aimem("search", "zeppelin", "--json")[0]["title"] == "Fix the lock"
    aimem("import", "--from", "claude-mem", "--project", "nothing", status=1)
    assert "other, project" in aimem.remarks
    aimem("import", "--from", "claude-mem", native.path, status=1)


def test_ai_memory(world, aimem):
    root, other = world.root / "store", world.root / "other"
    other.mkdir()
    db = stores.Database(root / "db/memory.sqlite", "CREATE TABLE workstreams (id, project_id)")
    for name, place in (("shop", world.project), ("other", other), ("_global", "")):
        project, workstream = uuid.uuid4(), uuid.uuid4()
        db.insert("workstreams", workstream.bytes, project.bytes)
        write((wiki := root / f"wiki/w/{project}") / "_meta.md", f"---\nproject: {name}\nrepo_path: {place}\n---\n")
        write(
            wiki / "decisions/queue.md",
            f"---\npinned: true\nmine: kept\n---\n# Queue of {name}\n\nPostgres. {SECRET}\n",
        )
        write(wiki / "log.md", "noise")
        write(wiki / "_rules/tabs.md", f"Always indent {name} with tabs.")
        base = {
            "agent": "claude-code",
            "native_session_id": name,
            "occurred_at": "2026-01-01T10:00:00Z",
            "metadata": {},
        }
        records = [("message", "user", f"asked in {name}"), ("message", "system", "a prompt"), ("novel", "", "x")]
        lines = [
            json.dumps({**base, "event_id": f"{name}{at}", "kind": k, "role": r, "content": c})
            for at, (k, r, c) in enumerate(records)
        ]
        write(root / f"raw/workstreams/{workstream}/segments/a.jsonl", "\n".join(lines) + "\n{torn")
    aimem("write-page", "--path", "decisions/queue", "--body", "Mine.")
    twice(world, root, "ai-memory", root)
    assert [(e["harness"], e.get("note") or e["text"]) for e in world.log("--all")] == [
        ("claude", "asked in shop"),
        ("claude", "loss"),
    ]
    page = aimem("read-page", "decisions/queue-ai-memory")
    assert "mine: kept" in page and "Queue of shop" in page and aimem("read-page", "decisions/queue") == "Mine.\n"
    assert "Queue of _global" in (briefing := aimem("briefing")) and "tabs" not in briefing
    assert [entry["status"] for entry in aimem("review", "--json")] == ["waiting", "waiting"]
    aimem("import", "--all", "--from", "ai-memory", root)
    assert world.json("search", "asked", cwd=other)[0]["text"] == "asked in other"


def test_claude_codes_auto_memory(world, aimem):
    folder = stores.Claude(world.home, world.project).path.parent / "memory"
    write(folder / "MEMORY.md", "# Memory\n- [Tests](feedback_tests.md) - no mocks\n")
    write(
        folder / "feedback_tests.md",
        "---\nname: Tests\nmetadata:\n  type: feedback\n---\nNever mock the database.\n\n**Why:** it hid a bug.\n",
    )
    write(folder / "deploy.md", f"Deploys go through the zeppelin. {SECRET}")
    assert len(twice(world, folder, "claude-memory")["pages"]) == 3
    assert [(e["status"], e["text"]) for e in aimem("review", "--json")] == [("waiting", "Never mock the database.")]
    assert aimem("search", "zeppelin", "--json")[0]["path"] == "notes/deploy.md"
