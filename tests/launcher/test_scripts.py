"""A script is not the user: its prompt teaches no rule, and it neither takes a handoff nor leaves one."""

import json
import os
from datetime import UTC, datetime

import pytest

from aimem.capture import direct_sessions
from aimem.harness_profiles import get
from aimem.harness_profiles.base import Caller
from aimem.system import processes
from tests.lab import fake_claude, stores
from tests.lab.hooks import begin, claude, settle
from tests.lab.llm import answer, claim, configure, wiki
from tests.lab.model import Model

ORDERS = "Review the diff. Never modify any files. We decided to use tabular output because parsers like it."
RULE = "Always use Tailwind in this project."
HEADLESS = {"promptSource": "sdk", "entrypoint": "sdk-cli"}
TYPED = {"promptSource": "typed", "entrypoint": "cli", "origin": {"kind": "human"}}

# An agent that calls one hook for each event in its input, as the child of a process with the test's command line.
AGENT = """\
import json, os, subprocess, sys
for event, payload in json.load(sys.stdin):
    hook = ["aimem", "hook", "--agent", os.path.basename(sys.argv[0]), "--event", event]
    subprocess.run(hook, input=json.dumps(payload), text=True, check=True)
"""


def started(world, command, *calls):
    """What the hooks of that command line printed."""
    name, *args = command.split()
    world.fake(name, AGENT)
    return world.run(name, *args, stdin=json.dumps(calls)).stdout


def authors(aimem):
    aimem("import")
    events = aimem("log", "--all", "--limit", "0", "--json")
    said = [event["via"] for event in events if (event["kind"], event["role"]) == ("message", "user")]
    return ["script" if via == "script" else "person" for via in said]


def learned(world, aimem):
    """The wiki without its session pages."""
    aimem("consolidate")
    return "".join(path.read_text() for path in world.data.glob("wiki/**/*.md") if path.parent.name != "sessions")


def open_handoffs(world):
    settle(world)
    return [handoff["summary"] for handoff in world.json("handoff")]


@pytest.mark.parametrize(
    ("fields", "author"),
    [
        (HEADLESS, "script"),
        ({"promptSource": "sdk"}, "script"),
        ({"entrypoint": "sdk-cli"}, "script"),
        ({"promptSource": "sdk", "entrypoint": "sdk-py"}, "script"),
        ({"promptSource": "sdk", "entrypoint": "claude-code-github-action"}, "script"),
        ({"promptSource": "sdk", "entrypoint": "claude-vscode"}, "person"),
        ({"promptSource": "sdk", "entrypoint": "claude-desktop"}, "person"),
        ({"promptSource": "sdk", "entrypoint": "sdk-ts"}, "person"),
        ({**HEADLESS, "origin": {"kind": "human"}}, "person"),
        (TYPED, "person"),
        ({}, "person"),
    ],
    ids=str,
)
def test_only_a_persons_prompt_to_claude_teaches_a_rule_or_a_decision(world, aimem, fields, author):
    stores.Claude(world.home, world.project).user(ORDERS, **fields).say("Reviewed.")
    assert authors(aimem) == [author]
    pages = learned(world, aimem)
    assert ["Never modify" in pages, "tabular" in pages] == [author == "person"] * 2


def test_each_prompt_of_a_session_has_its_own_author(world, aimem):
    session = stores.Claude(world.home, world.project).user(ORDERS, **HEADLESS).shell("ls")
    session.record("attachment", attachment={"type": "queued_command", "prompt": "Never touch the lock file."})
    session.say("Reviewed.").user(RULE, **TYPED).say("Understood.")
    assert authors(aimem) == ["script", "script", "person"]
    pages = learned(world, aimem)
    assert RULE in pages and "Never" not in pages


@pytest.mark.parametrize("legacy", [False, True], ids=["paginated", "legacy"])
@pytest.mark.parametrize(
    ("header", "author"),
    [
        ({"source": "exec"}, "script"),
        ({"source": "mcp"}, "script"),
        ({"source": None, "originator": "codex_exec"}, "script"),
        ({"source": "vscode", "originator": "codex_vscode"}, "person"),
        ({"source": "cli"}, "person"),
    ],
    ids=str,
)
def test_codex_names_who_began_a_thread(world, aimem, header, author, legacy):
    stores.Codex(world.home, world.project, legacy=legacy, **header).user(ORDERS).say("Reviewed.")
    assert authors(aimem) == [author]


@pytest.mark.parametrize("source", ["exec", "cli"])
def test_the_trigger_of_a_codex_turn_outweighs_the_header(world, aimem, source):
    session = stores.Codex(world.home, world.project, source=source)
    for trigger in ("exec", "user", "exec"):
        session.record("event_msg", type="task_started", turn_attribution={"turn_trigger": trigger}).user(ORDERS)
        aimem("import")
    assert authors(aimem) == ["script", "person", "script"]


def test_an_older_codex_asks_for_approval_once_a_person_resumes_a_scripts_thread(world, aimem):
    session = stores.Codex(world.home, world.project, legacy=True, source="exec")
    session.record("turn_context", approval_policy="never").user(ORDERS)
    session.record("turn_context", approval_policy="on-request").user(RULE)
    assert authors(aimem) == ["script", "person"]


def test_opencode_run_shows_in_the_permissions_of_the_session_that_it_began(world, aimem):
    session = stores.OpenCode(world.home, world.project).user(ORDERS).say("Reviewed.").user(RULE).say("Understood.")
    denied = [{"permission": name, "action": "deny", "pattern": "*"} for name in ("question", "plan_exit")]
    session.db.execute("ALTER TABLE session ADD permission")
    session.db.execute("UPDATE session SET permission = ?", [json.dumps(denied)])
    session.close()
    assert authors(aimem) == ["script", "person"]


@pytest.mark.parametrize("program", ["pi", "omp"])
def test_the_extensions_entry_marks_the_next_prompt_alone(world, aimem, program):
    session = stores.Pi(world.home, world.project, program=program).entry("custom", customType="aimem-script")
    session.user(ORDERS).say("Reviewed.").user(RULE).say("Understood.")
    assert authors(aimem) == ["script", "person"]


def test_crush_run_shows_in_the_blank_line_beside_its_prompt(world, aimem):
    stores.Crush(world.project).user(f"\n\n{ORDERS}").say("Reviewed.").user(f"Look.\n\n{RULE}").say("Yes.").close()
    assert authors(aimem) == ["script", "person"]


@pytest.mark.parametrize(
    ("command", "entry_point", "is_script"),
    [
        ("claude -p review", "", True),
        ("claude -p review", "claude-vscode", True),
        ("claude --input-format stream-json", "sdk-py", True),
        ("claude -p --input-format stream-json", "sdk-cli", True),
        ("claude -p --input-format stream-json", "claude-vscode", False),
        ("codex -m gpt exec review", "", True),
        ("codex -p exec", "", False),
        ("codex app-server", "", False),
        ("opencode run review", "", True),
        ("opencode acp", "", False),
        ("gemini", "", True),
        ("gemini --acp", "", False),
        ("qwen -p review", "", True),
        ("qwen --input-format stream-json", "", False),
    ],
)
def test_a_script_is_briefed_but_the_handoff_waits_for_a_person(world, aimem, command, entry_point, is_script):
    aimem("remember", "Answer in verse.")
    aimem("handoff", "begin", "half way through the parser")
    world.env["CLAUDE_CODE_ENTRYPOINT"] = entry_point
    payload = {"session_id": "one", "cwd": str(world.project), "source": "startup"}
    told = started(world, command, ("SessionStart", payload), ("UserPromptSubmit", payload))
    assert "Answer in verse." in told and ("half way" not in told) == is_script


@pytest.mark.parametrize(("flags", "left"), [(["-p"], ["half way"]), ([], [])], ids=["script", "person"])
def test_a_scripts_agent_cannot_take_the_handoff_by_asking(world, aimem, flags, left):
    aimem("handoff", "begin", "half way")
    world.fake("claude", AGENT + 'subprocess.run(["aimem", "handoff", "accept"])')
    world.run("claude", *flags, stdin=json.dumps([("UserPromptSubmit", {"session_id": "one"})]))
    assert open_handoffs(world) == left


def test_claudes_tui_is_a_persons_whatever_entry_point_it_inherited(monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    assert [get("claude").is_script(Caller([], on_terminal, {})) for on_terminal in (True, False)] == [False, True]


@pytest.mark.parametrize(("source", "is_script"), [("exec", True), ("cli", False)])
def test_where_no_command_line_shows_the_header_of_a_new_codex_thread_decides(world, source, is_script):
    payload = {"source": "startup", "transcript_path": str(stores.Codex(world.home, world.project, source=source).path)}
    assert get("codex").is_script(Caller(None, False, payload)) == is_script


@pytest.mark.parametrize(("command", "fields"), [("claude -p", {}), ("claude", HEADLESS)], ids=["process", "store"])
def test_a_script_does_not_supersede_the_persons_handoff(world, command, fields):
    claude(world, "SessionEnd", person := begin(world).user("Port the scheduler to trio").say("Half of it is ported."))
    before = open_handoffs(world)
    script = stores.Claude(world.home, world.project, start=person.now).user(ORDERS, **fields).say("Reviewed.")
    payload = {"session_id": script.id, "transcript_path": str(script.path)}
    started(world, command, ("SessionStart", payload), ("SessionEnd", payload))
    assert open_handoffs(world) == before and "Half of it is ported." in before[0]
    assert ORDERS in world.texts("--all")


def test_a_script_that_resumes_a_killed_session_leaves_the_persons_handoff(world):
    session = stores.Claude(world.home, world.project).user("Port the scheduler to trio").say("Half of it is ported.")
    payload = {"session_id": session.id, "transcript_path": str(session.path), "source": "resume"}
    started(world, "claude", ("UserPromptSubmit", payload))
    started(world, "claude -p", ("SessionStart", payload))
    session.user(ORDERS, **HEADLESS).say("Reviewed.")
    started(world, "claude -p", ("SessionEnd", payload))
    (left,) = open_handoffs(world)
    assert "Half of it is ported." in left and "Review" not in left


def test_what_a_hook_saw_marks_one_prompt_where_the_store_shows_nothing(world, aimem):
    session = stores.Claude(world.home, world.project).user("Port the scheduler to trio").say("It is ported.")
    started(world, "claude -p", ("SessionStart", {"session_id": session.id, "transcript_path": str(session.path)}))
    session.now = datetime.now(UTC)
    session.user(ORDERS).say("Reviewed.")
    assert authors(aimem) == ["person", "script"]
    session.user(RULE).say("Understood.")
    assert authors(aimem) == ["person", "script", "person"]


def test_a_prompt_that_only_hooks_report_is_marked_too(world, aimem):
    payload = {"session_id": "one", "cwd": str(world.project), "prompt": ORDERS}
    started(world, "grok -p", *((event, payload) for event in ("SessionStart", "UserPromptSubmit", "SessionEnd")))
    assert not open_handoffs(world) and authors(aimem) == ["script"]


def test_under_run_a_script_takes_the_handoff_and_leaves_one_but_teaches_no_rule(world, aimem):
    aimem("handoff", "begin", "half way through the parser")
    fake_claude.install(world, "start().turn(sys.argv[-1], 'Reviewed.')")
    world.run("aimem", "run", "--prompt", ORDERS, "claude")
    (left,) = open_handoffs(world)
    assert "Last reply: Reviewed." in left and authors(aimem) == ["script"]
    assert "Never modify" not in learned(world, aimem)


def test_a_scripts_session_can_be_adopted(world):
    stores.Claude(world.home, world.project).user(ORDERS, **HEADLESS).say("The diff drops an index.")
    world.fake("claude", "")
    world.run("aimem", "run", "--adopt", "claude")
    assert "The diff drops an index." in world.run("aimem", "delta", "codex").stdout


def test_a_model_draws_no_lesson_or_decision_from_a_scripts_turn(world, aimem):
    session = stores.Claude(world.home, world.project).user(ORDERS, **HEADLESS).say("I will change nothing.")
    session.user("Make the queue safe", **TYPED).say("Row locks work.")
    aimem("import")
    ordered, echoed, _, replied = (event["id"][:10] for event in aimem("log", "--all", "--json"))
    claims = [claim("Keep zeppelins.", ordered), claim("Shun zeppelins.", echoed), claim("Use row locks.", replied)]
    with Model() as llm:
        llm.all_requests = True
        configure(world, f'[llm]\nprovider = "openai"\nmodel = "m"\nurl = "{llm.url}/v1"\n')
        page = {"kind": "decision", "title": "Locks", "claims": claims}
        llm.script(answer(summary=[claim("A review was ordered.", ordered)], pages=[page], lessons=claims))
        aimem("consolidate")
    pages = wiki(world)
    assert f"{ordered} Script: Review" in str(llm.requests) and "A review was ordered." in str(pages)
    assert "zeppelins" not in str(pages) and "Use row locks." in pages["locks-drafted.md"]
    assert "use-row-locks.md" in pages


def test_where_one_agent_runs_another_the_caller_is_the_nearer(world):
    outer = direct_sessions.DirectSession(
        "codex", "outer", "project", "", "", 0.0, process=processes.identity(os.getpid())
    )
    os.utime(direct_sessions.path_of(direct_sessions.update(outer).key), (4e9, 4e9))  # The one seen last.
    world.fake("claude", AGENT + 'subprocess.run(["aimem", "handoff", "begin", "half way"], check=True)')
    world.run("claude", "-p", stdin=json.dumps([("UserPromptSubmit", {"session_id": "inner"})]))
    assert [handoff["session"] for handoff in world.json("handoff")] == ["inner"]
