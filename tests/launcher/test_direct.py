"""Sessions that were started without the launcher, through the real hook command."""

import json
import sqlite3
import subprocess
import time

import pytest

from tests.lab import stores
from tests.lab.hooks import begin, claude, hook, settle


def faults(world):
    done = world.run("aimem", "doctor", "--json", check=False)
    assert done.returncode == bool(found := json.loads(done.stdout)["faults"])
    return " ".join(fault["problem"] for fault in found if fault["remedy"])


def test_a_session_is_searchable_at_once_and_learned_from_at_its_end(world):
    session = (
        begin(world).user("Make the queue safe. From now on, always run the linter first.").say("The queue is safe.")
    )
    assert not session.told and world.json("search", "queue")
    claude(world, "SessionEnd", session)
    settle(world)
    told = begin(world).told
    assert "always run the linter" in told and "Last reply: The queue is safe." in told
    assert "status: done" in next(world.data.glob("wiki/*/*/sessions/*.md")).read_text()


def test_a_handoff_is_reserved_and_comes_back_if_the_session_never_used_it(world):
    world.run("aimem", "handoff", "begin", "half way through the parser")
    first = begin(world)
    assert "half way" in first.told and not begin(world).told
    claude(world, "SessionEnd", first)
    assert not begin(world, "clear").told and "half way" in begin(world).told


def test_a_session_that_never_ended_is_finalised_when_its_process_is_gone_or_on_request(world):
    dead = stores.Claude(world.home, world.project).user("Port the scheduler to trio").say("Half of it is ported.")
    world.fake(
        "agent", "import subprocess; subprocess.run('aimem hook --agent claude --event UserPromptSubmit'.split())"
    )
    world.run("agent", stdin=json.dumps({"session_id": dead.id}))
    live = begin(world).user("Now write the changelog entry").say("Written.")
    assert "Half of it is ported." in live.told
    assert [one["session"] for one in world.json("finalize-session")["sessions"]] == [live.id]
    assert "changelog" in world.json("handoff")[0]["summary"]


def test_payloads_become_sanitized_events_where_there_is_no_transcript(world):
    world.run("aimem", "handoff", "begin", "half way through the parser")
    secret, ids = "ghp_" + "a1" * 18, {"conversation_id": "c1", "cursor_version": "2"}
    assert "half way" in hook(world, "cursor", "sessionStart", **ids)["additional_context"]
    hook(world, "cursor", "beforeSubmitPrompt", **ids, prompt=f"deploy with {secret}")
    hook(world, "claude", "SessionStart", **ids)  # Cursor runs Claude Code's hooks too.
    hook(
        world,
        "cursor",
        "postToolUse",
        **ids,
        tool_name="Shell",
        tool_input={"command": "make"},
        tool_output='{"exitCode": 2, "stdout": "no rule"}',
    )
    hook(world, "cursor", "afterAgentResponse", **ids, text="It failed.")
    hook(world, "cursor", "stop", **ids)
    assert [(e["harness"], e["text"], e.get("failed")) for e in world.log("--all")] == [
        ("cursor", "deploy with [redacted:github-token]", None),
        ("cursor", "make", None),
        ("cursor", "no rule", True),
        ("cursor", "It failed.", None),
    ]
    settle(world)
    assert secret.encode() not in world.stored_bytes() and not world.json("handoff")
    assert len(list(world.data.glob("state/sessions/*"))) == 1


def test_a_project_can_opt_out(world):
    (world.project / ".aimem.toml").write_text('[capture]\nenabled = "false"\n')
    begin(world).user("private work").say("done")
    hook(world, "cursor", "beforeSubmitPrompt", conversation_id="c", prompt="private work")
    assert "opted out" in world.run("aimem", "import", "--all").stderr
    assert not world.stored_bytes()


@pytest.mark.parametrize(
    ("args", "given", "reported"),
    [
        ("--agent claude --event Stop", "", "no input"),
        ("--agent claude --event SessionStart", "{nonsense", "not a JSON object"),
        ("--agent claude --event Stop", None, "no input"),
        ("--agent claude --event Stop", "{}", "named no session"),
        ("--wrong", "{}", "no --event"),
        ("--agent nobody --event Stop", "{}", "not an agent"),
    ],
)
def test_bad_input_exits_0_and_doctor_reports_it(world, args, given, reported):
    process = world.start("aimem", "hook", *args.split(), stdin=subprocess.PIPE)
    process.wait(10) if given is None else process.communicate(given, 10)
    assert process.returncode == 0 and reported in faults(world)
    world.run("aimem", "doctor", "--clear")


def test_a_locked_index_holds_up_no_hook_for_long_and_loses_nothing(world):
    session = begin(world).user("first words").say("first reply")
    settle(world)
    db = sqlite3.connect(next(world.data.glob("index/*.sqlite")), isolation_level=None)
    db.execute("BEGIN IMMEDIATE")
    hook(world, "cursor", "beforeSubmitPrompt", conversation_id="c", prompt="said while locked")
    claude(world, "PostToolUse", session)
    assert "aimem doctor" in hook(world, "claude", "SessionStart", session_id="other")["systemMessage"]
    assert "is locked" in faults(world)
    db.close()
    assert {"first reply", "said while locked"} <= set(world.texts("--all"))


@pytest.mark.needs("bwrap")
def test_a_read_only_data_folder(world):
    claude(world, "Stop", session := begin(world))
    settle(world)
    read_only = ("bwrap", "--dev-bind", "/", "/", "--ro-bind", str(world.data), str(world.data), "aimem")
    for event in ("SessionStart", "UserPromptSubmit", "SessionEnd"):
        world.run(
            *read_only, "hook", "--agent", "claude", "--event", event, stdin=json.dumps({"session_id": session.id})
        )
    printed = world.run(*read_only, "doctor", check=False).stdout
    assert "a hook failed" in printed and "it is read-only" in printed


def test_twenty_hooks_at_once_on_a_fresh_home_lose_nothing(world):
    sessions = [stores.Claude(world.home, world.project).user(f"claude {number}") for number in range(10)]
    calls = [("claude", "UserPromptSubmit", {"session_id": session.id}) for session in sessions]
    calls += [
        ("cursor", "beforeSubmitPrompt", {"conversation_id": f"c{n % 2}", "prompt": f"cursor {n}"}) for n in range(10)
    ]
    started = []
    for number, (agent, event, payload) in enumerate(calls):
        (path := world.root / f"{number}.json").write_text(json.dumps(payload))
        with path.open() as file:
            started.append(world.start("aimem", "hook", "--agent", agent, "--event", event, stdin=file))
    assert [process.communicate() for process in started] == [("", "")] * 20
    assert sorted(world.texts("--all")) == [
        f"{agent} {number}" for agent in ("claude", "cursor") for number in range(10)
    ]
    assert len(world.json("project")) == 1


def test_after_100_sessions_nothing_of_ours_is_running(world):
    for number in range(100):
        session = begin(world).user(f"Please do task number {number} of the plan").say("Done.")
        claude(world, "SessionEnd", session)
        assert len(world.processes()) < 10
    settle(world)
    time.sleep(0.2)
    assert not world.processes() and not faults(world)
    assert len(list(world.data.glob("wiki/*/*/sessions/*.md"))) == 100


def test_a_bare_log_shows_this_worktrees_direct_sessions_and_no_imported_one(world):
    stores.Claude(world.home, world.project).user("Only imported")
    world.run("aimem", "import")
    session = begin(world).user("Make the queue safe").say("The queue is safe.")
    assert world.texts() == ["Make the queue safe", "The queue is safe."]
    claude(world, "SessionEnd", session)
    settle(world)
    for record in world.data.glob("state/sessions/*"):  # As a minute later.
        record.unlink()
    assert world.texts()[:2] == ["Make the queue safe", "The queue is safe."]
    world.run("git", "worktree", "add", "-q", str(side := world.root / "side"))
    assert world.json("log", cwd=side) == []
