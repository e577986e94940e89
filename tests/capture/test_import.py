"""Native stores that are damaged, huge, moved, rewritten or forked."""

import json
import os
import shutil
import sys
from datetime import UTC, datetime, timedelta

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from aimem import harness_profiles
from aimem.capture import discovery, pipeline
from aimem.capture.direct_sessions import DirectSession
from aimem.harness_profiles.base import Source
from aimem.launcher import hook_events
from aimem.sanitizer.paths import IgnoredPaths
from aimem.store import project_lookup, scope
from aimem.store.notes import Cursor
from tests.lab import fake_claude, stores
from tests.lab.asking import delta
from tests.lab.world import snapshot

LATER = stores.START + timedelta(hours=1)


@pytest.fixture(params=[stores.Claude, stores.Codex, stores.Pi])
def session(request, world):
    return request.param(world.home, world.project)


def messages(events):
    return [event["text"] for event in events if event["kind"] == "message"]


def test_surrogates_and_nul_bytes_are_cleaned_and_the_record_kept(session, imported):
    session.user("a\ud83d b\udc88 c\0").shell("cat \0bin", "\0\x01\ud83d out")
    session.raw(b"")
    texts = imported()
    assert texts[:2] == ["a\ufffd b\ufffd c", "cat bin"] and texts[2].endswith("\ufffd out")


@pytest.mark.parametrize(
    "damage",
    [
        b"\0" * 500 + b"\n",
        b"\0" * 500,
        b'{"type":"user","message":{"content":[{"type":"text"},',
        b"\xff\xfe{\n",
        b"[1]\n",
        b"[" * 9000 + b"\n",
    ],
)
def test_a_damaged_line_costs_only_itself(session, imported, damage):
    session.user("before").raw(damage).say("after").say("last")
    events = imported(None)
    assert messages(events) == ["before", "after", "last"]
    (loss,) = [event["text"] for event in events if event["kind"] == "annotation"]
    assert session.path.name in loss and "byte" in loss and imported.summary["losses"] == 1


@pytest.mark.linux
def test_a_50_mb_line_is_skipped_in_bounded_memory(world, session):
    session.user("before").raw(b'{"type":"compacted","x":"')
    for _ in range(150):
        session.raw(b"A" * 1_000_000)
    session.raw(b'"}\n').say("after")
    measure = (
        "from aimem.cli import main; main(); print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    assert int(world.run(sys.executable, "-c", measure, "import").stdout.split()[-1]) < 90_000
    texts = world.texts("--all")
    assert (texts[0], texts[2]) == ("before", "after") and "over the limit" in texts[1]


def test_an_unknown_record_is_a_loss_that_does_not_echo_its_payload(world, session, imported):
    session.user("before").write({"type": "hologram", "payload": {"text": "confidential"}})
    assert "'hologram'" in imported()[1]
    assert b"confidential" not in world.stored_bytes()


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5) | st.sampled_from(
        "user assistant message text tool_use tool_result attachment event_msg response_item session_meta item_completed "
        "function_call CommandExecution FileChange toolCall toolResult compacted queued_command bash edit "
        "user.message assistant.message tool.execution_complete context.append_message context.append_loop_event tool.call".split()
    ),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(
        st.sampled_from("type message content role payload item text uuid id parentId timestamp name input command changes data event parts origin".split()), inner
    ),
)  # fmt: skip


@given(records=st.lists(JSON, max_size=6))
def test_any_json_is_read_and_sealed_without_an_error(world, records):
    path = world.root / "any.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    for name in ("claude", "codex", "pi", "gemini", "copilot", "kimi", "qwen"):
        chunk = pipeline.read(Source(name, "s", (str(path),)), Cursor(), final=True)
        batch = pipeline.sanitize(chunk, IgnoredPaths(), "/")
        assert all(json.loads(event.record.line)["time"].endswith("Z") for event in batch.events)


def test_missing_ids_and_times_lose_nothing_and_keep_the_order(world, imported):
    session = stores.Claude(world.home, world.project).user("one", uuid=None, parentUuid=7)
    session.user("again", uuid=None, timestamp=None).user("again", uuid=None, timestamp="soon")
    session.say("from the future", timestamp="2999-01-01T00:00:00Z").say(
        "from the past", timestamp="2001-01-01T00:00:00+02:00"
    )
    assert imported() == ["one", "again", "again", "from the future", "from the past"]


def test_one_bad_file_or_store_blocks_nothing_and_is_named(world, imported):
    good = stores.Claude(world.home, world.project).user("fine")
    good.path.with_name("bad.jsonl").write_bytes(b"\x89PNG" * 100)
    os.mkfifo(good.path.with_name("pipe.jsonl"))
    store = stores.OpenCode(world.home, world.project)
    store.db.execute("ALTER TABLE session RENAME TO conversation")
    assert imported() == ["fine"]
    assert sorted(p.split(": ")[0].rpartition("/")[2] for p in imported.summary["problems"]) == [
        "bad.jsonl",
        "opencode.db",
        "pipe.jsonl",
    ]


def test_a_vanished_source_deletes_no_memory(world, session, imported):
    session.user("kept")
    imported()
    session.path.unlink()
    shutil.rmtree(world.data / "index")
    assert imported() == ["kept"]


def test_stores_are_found_through_variables_and_symlinks(world, imported, monkeypatch):
    stores.Claude(world.root / "a", world.project).user("claude")
    stores.Codex(world.root / "a", world.project, start=LATER).user("codex")
    stores.OpenCode(world.root / "a", world.project, LATER + timedelta(1), name="opencode-dev.db").user("opencode")
    (folder,) = (world.root / "a/.claude/projects").iterdir()
    folder.symlink_to(folder.rename(world.root / "real"))
    for name, place in {
        "CLAUDE_CONFIG_DIR": ".claude",
        "CODEX_HOME": ".codex",
        "XDG_DATA_HOME": ".local/share",
    }.items():
        monkeypatch.setenv(name, str(world.root / "a" / place))
    assert imported() == ["claude", "codex", "opencode"]


def test_claude_rows_that_no_user_typed_are_no_requests(world, imported):
    session = stores.Claude(world.home, world.project).user("CLAUDE.md says", isMeta=True)
    session.user("<command-name>/model</command-name>").user("<local-command-stdout>set</local-command-stdout>")
    session.user("<task-notification>done</task-notification>", origin={"kind": "task-notification"})
    session.user(
        "<command-message>x</command-message><command-name>/review</command-name><command-args>pr 7</command-args>"
    )
    session.user(
        [
            {"type": "text", "text": "<system-reminder>be good</system-reminder>"},
            {"type": "text", "text": "look"},
            {"type": "image", "source": {"data": "QUJD"}},
        ]
    )
    session.user("<bash-input>ls</bash-input>").user("<bash-stdout>a.py</bash-stdout><bash-stderr></bash-stderr>")
    session.user("so far", isCompactSummary=True).user("[Request interrupted by user]")
    assert [(event["kind"], event["text"]) for event in imported(None)] == [
        ("message", "/review pr 7"), ("message", "look\n[image]"), ("tool_call", "ls"), ("tool_result", "a.py"),
        ("compaction", "so far"), ("annotation", "The turn was interrupted."),
    ]  # fmt: skip


def test_claude_repeats_count_once_and_real_repeats_twice(world, imported):
    session = stores.Claude(world.home, world.project).user("continue").user("continue")
    for text in ("first block", "second block"):
        session.record(
            "assistant",
            timestamp="2026-01-05T10:00:09.000Z",
            message={"id": "m", "content": [{"type": "text", "text": text}]},
        )
    session.raw(session.path.read_bytes())
    assert imported() == ["continue", "continue", "first block", "second block"]


@pytest.mark.parametrize("rows", ["attachment", "queue", "queue attachment", "queue user", "queue attachment again"])
def test_a_prompt_typed_mid_turn_is_imported_once(world, imported, rows):
    session = stores.Claude(world.home, world.project).user("go").call("Bash", command="sleep 9")
    if "queue" in rows:
        session.write({"type": "queue-operation", "operation": "enqueue", "content": "also lint"})
    imported()
    session.result("")
    if "attachment" in rows:
        session.record("attachment", attachment={"type": "queued_command", "prompt": "also lint"})
    if "again" in rows:
        session.raw(session.path.read_bytes().splitlines(keepends=True)[-1])
    if "user" in rows:
        session.say("slept").user("also lint")
    assert imported().count("also lint") == 1


def test_a_claude_fork_doubles_nothing_and_carries_its_prefix(world, imported):
    parent = stores.Claude(world.home, world.project).user("the shared goal").say("agreed")
    fork = stores.Claude(world.home, world.project, start=LATER).raw(parent.path.read_bytes()).user("only in the fork")
    parent.user("only in the parent")
    os.utime(parent.path, (1e9, 1e9))
    assert imported() == ["the shared goal", "agreed", "only in the parent", "only in the fork"]
    told = delta(world)
    assert "the shared goal" in told and "only in the fork" in told and "only in the parent" not in told
    assert world.texts("--session", fork.id[:8])[:3] == ["the shared goal", "agreed", "only in the fork"]


@pytest.mark.parametrize("legacy", [False, True])
def test_codex_gives_one_event_a_message_through_packing_and_archiving(world, imported, legacy):
    session = (
        stores.Codex(world.home, world.project, legacy=legacy)
        .shown("user", "<environment_context>")
        .shown("developer", "rules")
    )
    session.user("go").shell("make", "boom", code=2).say("broken")
    expected = imported(None)
    assert [(e["kind"], e.get("failed")) for e in expected] == [
        ("message", None),
        ("tool_call", None),
        ("tool_result", True),
        ("message", None),
    ]
    session.user("more")
    packed = session.path.with_suffix(".jsonl.zst")
    packed.write_bytes(zstandard.compress(plain := session.path.read_bytes()))
    session.path.unlink()
    assert messages(imported(None)) == ["go", "broken", "more"]
    session.raw(plain).say("resumed")
    assert messages(imported(None)) == ["go", "broken", "more", "resumed"]
    packed.unlink()
    (world.home / ".codex/archived_sessions").mkdir()
    session.say("last").path.rename(world.home / ".codex/archived_sessions" / session.path.name)
    assert messages(imported(None)) == ["go", "broken", "more", "resumed", "last"]


@pytest.mark.parametrize("times", ["kept", "rewritten"])
@pytest.mark.parametrize("legacy", [False, True])
def test_a_codex_forks_copied_prefix_is_not_imported_again(world, imported, times, legacy):
    parent = stores.Codex(world.home, world.project, legacy=legacy).user("goal").say("agreed")
    fork = stores.Codex(world.home, world.project, start=LATER, legacy=legacy, forked_from_id=parent.id)
    for record in map(json.loads, parent.path.read_text().splitlines()):
        fork.write(record | ({"timestamp": stores.stamp(fork.now)} if times == "rewritten" else {}))
    fork.user("onward")
    assert [(e["text"], e["session"]) for e in imported(None)] == [
        ("goal", parent.id),
        ("agreed", parent.id),
        ("onward", fork.id),
    ]


def test_pi_migrating_a_file_in_place_doubles_nothing(world, imported):
    session = stores.Pi(world.home, world.project, ids=False).user("go").shell("ls", "a").user("go")
    before = imported(None)
    records = [json.loads(line) for line in session.path.read_text().splitlines()]
    session.path.write_text(json.dumps(records[0] | {"version": 3}) + "\n")
    for number, record in enumerate(records[1:]):
        session.write(record | {"id": f"{number:08}", "parentId": f"{number - 1:08}" if number else None})
    session.say("new")
    after = imported(None)
    assert after[:-1] == before and after[-1]["text"] == "new"


def test_omp_rewrites_and_forks_double_nothing(world, imported):
    session = stores.Pi(world.home, world.project, program="omp").user("go").shell("cat a", "the first read")
    imported()
    data = session.path.read_bytes()
    session.path.unlink()
    session.raw(
        data.replace(b'"title": ""}   ', b'"title": "new"}').replace(b"the first read", b"[Superseded by a newer read]")
    ).say("done")
    fork = stores.Pi(world.home, world.project, start=LATER, program="omp", parentSession=session.id)
    fork.raw(b"".join(session.path.read_bytes().splitlines(keepends=True)[2:])).user("forked")
    assert imported() == ["go", "cat a", "the first read", "done", "forked"]


def test_pi_keeps_out_what_the_user_hid_from_the_model(world, imported):
    session = stores.Pi(world.home, world.project).entry(
        "message", message={"role": "system", "sections": {"a": "prompt"}}
    )
    for command, hidden in (("cat diary", True), ("ls", False)):
        session.entry(
            "message",
            message={"role": "bashExecution", "command": command, "output": "out", "excludeFromContext": hidden},
        )
    assert imported() == ["ls", "out"]


@pytest.mark.parametrize("kind", ["claude", "codex", "pi", "pi and back", "opencode"])
def test_undone_work_is_left_out_of_the_delta(world, kind):
    store = {"claude": stores.Claude, "pi": stores.Pi, "opencode": stores.OpenCode}.get(kind.split()[0])
    session = store(world.home, world.project) if store else stores.Codex(world.home, world.project, legacy=True)
    session.user("the goal").say("kept reply")
    fork_point = getattr(session, "leaf", None)
    if kind == "pi and back":
        session.user("kept too").say("fine")
    tip, session.leaf = getattr(session, "leaf", None), fork_point
    session.user("regretted request")
    undone = getattr(session, "last", None)
    session.say("regretted reply")
    if kind == "codex":
        session.record("event_msg", type="thread_rolled_back", num_turns=1)
    if kind == "opencode":
        session.db.execute("UPDATE session SET revert = ?", [json.dumps({"messageID": undone})])
    else:
        session.leaf = tip
        session.user("onward").say("kept too")
    told = delta(world)
    assert "kept reply" in told and "regretted" not in told and "undid" in told
    assert kind == "opencode" or told.count("kept too") == 1 + (kind == "pi and back")


@pytest.mark.parametrize("state", ["open", "closed", "crashed", "crashed without shm"])
def test_a_database_is_read_to_its_newest_row_and_left_untouched(world, state):
    store = stores.Crush(world.root / "live" if "crashed" in state else world.project)
    for number in range(5):
        store.user(f"same second {number}")
    if state == "closed":
        store.close()
    if "crashed" in state:
        shutil.copytree(
            store.path.parent,
            world.project / ".crush",
            ignore=shutil.ignore_patterns("*-shm" if "shm" in state else ""),
        )
    if state == "open":  # Reading the files here would drop this process's locks.
        world.run("aimem", "import")
    else:
        before = snapshot(world.project)
        world.run("aimem", "import")
        assert snapshot(world.project) == before
    assert world.texts("--all") == [f"same second {number}" for number in range(5)]


def test_a_shared_database_gives_up_no_credential_and_no_other_projects_session(world):
    ours = stores.OpenCode(world.home, world.project).user("ours").say("answered")
    stores.OpenCode(world.home, world.home).user("said elsewhere").say("answered elsewhere")
    ours.db.execute("CREATE TABLE credential (value)")
    ours.insert("credential", "plain words that no sanitizer would catch")
    assert "answered" in delta(world)
    world.run("aimem", "import")
    assert messages(world.log()) == ["ours", "answered"]
    stored = world.stored_bytes()
    assert b"answered elsewhere" not in stored and b"no sanitizer would catch" not in stored


def test_opencode_rows_are_imported_once_they_are_finished(world):
    store = stores.OpenCode(world.home, world.project).user("go")
    tool = {"type": "tool", "tool": "bash", "callID": "c", "state": {"status": "running", "input": {"command": "make"}}}
    store.message(
        "assistant", {"type": "reasoning", "text": "musing"}, {"type": "text", "text": "half a sen"}, tool, done=False
    )
    world.run("aimem", "import")
    tool["state"] |= {"status": "completed", "output": "boom", "metadata": {"exit": 2}}
    store.message("assistant", {"type": "reasoning"}, {"type": "text", "text": "half a sentence"}, tool, again=True)
    world.run("aimem", "import")
    assert sorted(world.texts("--all")) == sorted(["go", "make", "half a sentence", "Exit code 2\nboom"])


def test_crush_waits_for_a_streaming_row_and_survives_reused_row_numbers(world):
    store = stores.Crush(world.project).user("go").message("assistant", "half", done=False)
    world.run("aimem", "import")
    store.db.execute(
        "UPDATE messages SET parts = ? WHERE id = ?", [json.dumps(store.parts("half and the rest")), store.last]
    )
    world.run("aimem", "import")
    store.db.execute("DELETE FROM messages WHERE id = ?", [store.last])
    store.say("in the same row")
    world.run("aimem", "import")
    assert world.texts("--all") == ["go", "half and the rest", "in the same row"]


def test_opencodes_three_layouts_give_each_message_once(world):
    store = stores.OpenCode(world.home, world.project).user("go")
    first = store.last
    store.say("one")
    tree = store.path.parent / "storage"
    for path, content in {
        f"session/p/{store.id}.json": {"id": store.id, "directory": str(world.project)},
        f"message/{store.id}/{first}.json": {"role": "user", "time": {"created": store.now - 1000}},
        f"part/{first}/prt_a.json": {"type": "text", "text": "go"},
    }.items():
        (tree / path).parent.mkdir(parents=True)
        (tree / path).write_text(json.dumps(content))
    store.close()
    store.path.rename(world.root / "aside")
    assert world.json("import")["events"] == 1
    (world.root / "aside").rename(store.path)
    assert world.json("import")["events"] == 1
    newest = stores.Database(store.path, "CREATE TABLE session_v2 AS SELECT * FROM session")
    reply = {"time": {"created": store.now, "completed": 1}}
    newest.insert("session_message", first, store.id, "user", 1, store.now, {"text": "go"})
    for seq, (id_, text) in enumerate([(store.last, "one"), ("msg_0", "two")], 2):
        newest.insert(
            "session_message",
            id_,
            store.id,
            "assistant",
            seq,
            store.now,
            {**reply, "content": [{"type": "text", "text": text}]},
        )
    world.run("aimem", "import")
    assert world.texts("--all") == ["go", "one", "two"]


def test_long_sessions_are_read_in_several_steps(world):
    for store in (
        stores.OpenCode(world.home, world.project),
        stores.Crush(world.project),
        stores.Claude(world.home, world.project),
    ):
        for number in range(350):
            store.user(f"ask {number}").say("answer " * 2000)
    assert world.json("import")["events"] == 2100


def test_a_prompt_pulled_back_from_the_queue_is_not_handed_on(world):
    session = stores.Claude(world.home, world.project).user("go").call("Bash", command="sleep 9")
    for operation in ("enqueue", "popAll"):
        session.write({"type": "queue-operation", "operation": operation, "content": "drop the table"})
    session.result("slept").say("done")
    told = delta(world)
    assert "drop the table" not in told and "slept" in told


def test_opencodes_redo_restores_what_undo_took(world):
    session = stores.OpenCode(world.home, world.project).user("go").say("one").user("again")
    target = session.last
    session.say("restored")
    for revert in (json.dumps({"messageID": target}), None) * 2:
        session.db.execute("UPDATE session SET revert = ?", [revert])
        assert ("restored" in delta(world)) == (revert is None)


@pytest.mark.parametrize("copied", [False, True], ids=["by reference", "copied, parent deleted"])
def test_a_codex_fork_carries_its_parents_story_up_to_the_fork(world, copied):
    parent = stores.Codex(world.home, world.project, legacy=copied).user("the original goal").say("agreed")
    fork = stores.Codex(world.home, world.project, start=LATER, legacy=copied, forked_from_id=parent.id)
    fork.raw(parent.path.read_bytes() * copied).user("onward")
    parent.now = LATER + timedelta(1)
    parent.user("after the fork")
    parent.path.unlink() if copied else os.utime(parent.path, (1e9, 1e9))
    told = delta(world)
    assert "the original goal" in told and "onward" in told and "after the fork" not in told
    world.run("aimem", "import")
    assert world.texts("--all").count("agreed") == 1


def test_codex_rollouts_with_neither_or_both_styles_of_event(world, imported):
    bare = stores.Codex(world.home, world.project, legacy=True)
    bare.shown("user", "<environment_context>").shown("user", "one").shown("assistant", "two")
    both = stores.Codex(world.home, world.project, start=LATER)
    for _ in range(2):
        both.user("again").record("event_msg", type="user_message", message="again")
    assert imported() == ["one", "two", "again", "again"]


def test_rows_without_an_id_or_a_time_are_kept(world, imported):
    crush = stores.Crush(world.project).user("no id")
    crush.db.execute("UPDATE messages SET id = NULL")
    opencode = stores.OpenCode(world.home, world.project, LATER).user("no time")
    opencode.db.execute("UPDATE message SET time_created = NULL")
    stores.Claude(world.home, world.project, start=LATER + timedelta(1)).user("aside", isSidechain=True).user("main")
    assert imported() == ["no id", "no time", "main"]


def test_only_aimems_own_output_is_kept_out(world, imported):
    session = stores.Claude(world.home, world.project).shell("git commit -m 'fix aimem search paging'", "hook failed")
    session.shell("aimem log | tail; pytest", "> recalled\n1 failed").shell(
        "cd src && /opt/bin/aimem search x", "recalled"
    )
    assert imported()[1::2] == ["hook failed", "1 failed", pipeline.RECALLED]


def test_a_search_for_sessions_stops_once_it_is_too_late_and_gives_no_partial_list(world):
    for number in range(5):
        stores.Claude(world.home, world.project).user(f"request {number}")
    claude, here = [harness_profiles.get("claude")], str(world.project)
    assert len(list(discovery.adoptable(claude, here, (), pytest.fail))) == 5
    answers = [False, False, True, True, True]
    assert list(discovery.adoptable(claude, here, (), pytest.fail, too_late=lambda: answers.pop(0))) == []
    assert answers == [True, True]


def test_a_large_import_runs_nothing_from_the_checkout(world):
    for name in ("multiprocessing", "signal", "pickle"):
        (world.project / f"{name}.py").write_text("open('ran', 'w')")
    for number in range(60):
        stores.Claude(world.home, world.project).user(f"request {number}")
    assert world.json("import")["events"] == 60 and not (world.project / "ran").exists()


@pytest.mark.parametrize(("version", "text"), [("0.46.1", "above"), ("0.68.0", "below")])
def test_a_run_follows_the_database_that_its_crush_uses(world, imported, version, text):
    stores.Crush(world.root).user("of another project")
    place = "Path.cwd().parent" if text == "above" else "Path.cwd()"
    world.fake(
        "crush",
        f"import sys; sys.path.append({str(fake_claude.ROOT)!r})\nfrom tests.lab.stores import *\n"
        f"print('crush version v{version}') if '--version' in sys.argv else Crush({place}).user({text!r})",
    )
    assert imported() == []
    world.run("aimem", "run", "--prompt", text, "crush")
    assert world.texts()[0] == text


@pytest.mark.parametrize("forgotten", [False, True])
def test_a_session_that_was_stored_from_its_hooks_gains_only_what_came_later(world, aimem, imported, forgotten):
    before = DirectSession("qwen", "s", project_lookup.ensure(scope.current().checkout).id, str(world.project), "", 0)
    chat = stores.Qwen(world.home, world.project, datetime.now(UTC) - timedelta(seconds=1)).say("user", "asked")
    hook_events.store(before, "prompt", {"prompt": "asked"})
    if forgotten:
        aimem("forget", "--message", world.log("--all")[0]["id"], "--confirm")
    chat.now += timedelta(seconds=60)
    for text in ("answered", "and more"):
        chat.say("assistant", text)
        imported()
    assert imported() == ["asked", "answered", "and more"][forgotten:] and imported("seq") == sorted(imported("seq"))


@pytest.mark.parametrize("reading", [1, 2])
def test_a_session_that_came_from_another_tool_gains_only_what_came_later(world, aimem, imported, monkeypatch, reading):
    chat = stores.Qwen(world.home, world.project, datetime(2026, 1, 5, tzinfo=UTC))
    base = {"agent": "qwen", "native_session_id": "s", "kind": "message", "role": "user"}
    copies = [{**base, "event_id": text, "content": text, "occurred_at": chat.tick()} for text in ("one", "two")]
    (segment := world.root / "store/raw/workstreams/w/segments/a.jsonl").parent.mkdir(parents=True)
    segment.write_text("".join(f"{json.dumps(copy)}\n" for copy in copies))
    with monkeypatch.context() as earlier:
        earlier.setattr(pipeline, "READING", reading)
        aimem("import", "--from", "ai-memory", segment.parents[1])
    chat.now = datetime(2026, 1, 5, tzinfo=UTC)
    assert chat.say("user", "one").say("user", "two").say("user", "three") and imported() == ["one", "two", "three"]
    assert chat.say("user", "four") and imported() == ["one", "two", "three", "four"]
