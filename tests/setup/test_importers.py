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


def test_ai_memorys_results_find_their_calls_and_a_harnesss_words_are_not_the_users(world, aimem):
    def call(tool, **given):
        return "tool_call", "assistant", f"{tool}: {json.dumps(given)}", {"tool": tool}

    def result(text, failed=False):
        return "tool_result", "tool", text, {"is_error": failed}

    def user(text):
        return "message", "user", text, {}

    patch = "*** Begin Patch\n*** Add File: c.py\n+x\n*** End Patch"
    sessions = {
        "claude-code": [
            *(user("<command-name>/model</command-name>"), user("<local-command-stdout>Set</local-command-stdout>")),
            *(user("Make the queue safe for two workers"), call("Bash", command="sleep 99")),
            *(user("[Request interrupted by user]"), user("Edit them")),
            *(
                call("Edit", file_path="a.py"),
                call("Edit", file_path="b.py"),
                result("no match", True),
                result('"exit_code": 1'),
            ),
            user("This session is being continued from a previous conversation.\nThe summary"),
            user("<task-notification><summary>It ended</summary></task-notification>"),
        ],
        "codex": [
            *(user("<environment_context>x</environment_context>"), user("Add the worker"), user("<turn_aborted>")),
            *(
                call("web_search", query="q"),
                ("tool_call", "assistant", f"apply_patch: {patch}", {"tool": "apply_patch"}),
            ),
            *(result("Success."), call("exec_command", cmd="make"), result("Process exited with code 2\nboom")),
        ],
    }
    names = ("kind", "role", "content", "metadata")
    records = [
        {"agent": agent, "native_session_id": agent, "event_id": f"{agent}{at}", **dict(zip(names, one, strict=True))}
        for agent, own in sessions.items()
        for at, one in enumerate(own)
    ]
    write(world.root / "stream/segments/a.jsonl", "\n".join(map(json.dumps, records)))
    twice(world, world.root / "stream", "ai-memory", world.root / "stream")
    events = world.log("--all")
    assert {e["text"] for e in events if e["role"] == "user"} == {
        "Make the queue safe for two workers",
        "Edit them",
        "Add the worker",
    }
    calls = {e["call"]: e.get("files", e["text"]) for e in events if e["kind"] == "tool_call"}
    assert sorted((str(calls[e["call"]]), e.get("failed", False)) for e in events if e["kind"] == "tool_result") == [
        ("['a.py']", True), ("['b.py']", False), ("['c.py']", False), ("make", True),
    ]  # fmt: skip
    assert [e["text"] for e in events if e["kind"] == "compaction"] == ["The summary"]


def test_a_worktree_is_its_repositorys_in_claude_mem_and_in_auto_memory(world):
    world.run("git", "worktree", "add", "-q", str(tree := world.root / "feat"))
    db = stores.Database(
        world.home / ".claude-mem/claude-mem.db",
        "CREATE TABLE sdk_sessions (id, content_session_id, project); CREATE TABLE user_prompts (id, content_session_id, prompt_text)",
    )
    for number, project in enumerate(("project", "project/feat", "other/feat")):
        db.insert("sdk_sessions", number, f"s{number}", project)
        db.insert("user_prompts", number, f"s{number}", f"asked in {project}")
    assert "other projects were left: other." in world.run("aimem", "import", "--from", "claude-mem", cwd=tree).stderr
    assert sorted(world.texts("--all")) == ["asked in project", "asked in project/feat"]
    write(stores.Claude(world.home, world.project).path.parent / "memory/deploy.md", "Deploys go through the zeppelin.")
    assert world.json("import", "--from", "claude-memory", cwd=tree)["pages"] == ["notes/deploy.md"]
