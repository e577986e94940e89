"""Claude Code and Codex, the real programs, on one workstream."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from tests.lab import claude, codex
from tests.lab.driving import warnings
from tests.lab.terminal import Terminal
from tests.lab.turn import Turn
from tests.lab.world import eventually

pytestmark = pytest.mark.real

CONFIG = (".claude/settings.json", ".codex/config.toml")


def leg(world, model, harness, prompt, *turns, flags=()):
    model.script(*turns)
    return world.run("aimem", "run", harness.NAME, *flags, *harness.headless(prompt))


def native_sessions(world):
    return list(world.home.glob(".claude/projects/*/*.jsonl")), list(world.home.glob(".codex/sessions/*/*/*/*.jsonl"))


def said(world):
    return [event["text"] for event in world.log() if event["kind"] == "message"]


def codex_policy(world):
    rollout = max(native_sessions(world)[1], key=lambda path: path.stat().st_mtime)
    turns = [record["payload"] for record in map(json.loads, rollout.open()) if record["type"] == "turn_context"]
    return turns[-1]["approval_policy"], turns[-1]["sandbox_policy"]["type"]


def stored(world, text):
    """In the ledger's own files. Unlike `aimem log`, this imports nothing."""
    return any(text in path.read_text() for path in world.data.glob("ledger/*/*.events.jsonl"))


def test_ten_headless_switches_tell_each_leg_once_and_echo_nothing(world, model):
    before = [(world.home / name).read_bytes() for name in CONFIG]
    untracked = world.run("git", "status", "--porcelain").stdout
    for number, harness in enumerate([claude, codex] * 5 + [claude]):
        reading = harness.shell(f'cat "$AIMEM_HISTORY"; {Path(sys.executable).parent}/aimem log')
        done = leg(world, model, harness, f"request-{number}.", reading, Turn(say=f"reply-{number}."), flags=["--yolo"])
        assert not warnings(done.stderr)
        fresh = model.shown().rpartition("<aimem-context id=")[2]
        assert number == 0 or f"reply-{number - 1}." in fresh
        assert number < 3 or f"reply-{number - 3}." not in fresh.partition("</aimem-context>")[0]
    assert said(world) == [f"{kind}-{number}." for number in range(11) for kind in ("request", "reply")]
    assert {event["text"] for event in world.log() if event["kind"] == "tool_result"} == {
        "[not kept: recalled from memory]"
    }
    assert not [event for event in world.log() if event["kind"] == "annotation"]
    assert [len(found) for found in native_sessions(world)] == [1, 1]
    assert [(world.home / name).read_bytes() for name in CONFIG] == before
    assert world.run("git", "status", "--porcelain").stdout == untracked
    assert not list(world.root.glob("tmp/aimem-*"))


def test_the_relay_in_the_tui_and_a_reply_is_stored_while_it_runs(world, model):
    before = [(world.home / name).read_bytes() for name in CONFIG]
    with Terminal(world) as terminal:
        for number, harness in enumerate([claude, codex, claude, codex]):
            model.script(Turn(say=f"reply-{number}."))
            terminal.keys(f"clear; aimem run {harness.NAME}; echo status-{number}=$?\r")
            terminal.wait(harness.READY)
            terminal.enter(f"request-{number}.")
            terminal.wait(f"reply-{number}.")
            eventually(lambda number=number: stored(world, f"reply-{number}."), seconds=2)
            assert f"reply-{number}." in said(world)
            assert number == 0 or f"reply-{number - 1}." in model.shown()
            terminal.quit(harness.QUIT)
            terminal.wait(f"status-{number}=0")
    assert said(world) == [f"{kind}-{number}." for number in range(4) for kind in ("request", "reply")]
    assert [len(found) for found in native_sessions(world)] == [1, 1]
    assert [(world.home / name).read_bytes() for name in CONFIG] == before


@pytest.mark.parametrize(("killed", "other"), [(claude, codex), (codex, claude)], ids=["claude", "codex"])
def test_after_killing_everything_the_other_harness_hears_the_last_words(world, model, killed, other):
    call = killed.shell("touch began; sleep 60")
    model.script(Turn(say="Migrating the orders table now", tool=call.tool, arguments=call.arguments))
    world.start("aimem", "run", killed.NAME, "--yolo", *killed.headless("migrate it"))
    eventually((world.project / "began").exists)
    for words in ("sleep 60", "Migrating the orders"):  # Claude Code notes the call before it saves the message.
        eventually(lambda w=words: any(w in path.read_text() for found in native_sessions(world) for path in found))
    assert any(" supervise " in command for command in world.processes().values())
    world.kill_all()
    done = leg(world, model, other, "go on", Turn(say="ok"))
    assert not warnings(done.stderr)
    for words in ("Migrating the orders table now", "sleep 60", "UNANSWERED", "began"):
        assert words in model.shown()
    assert said(world) == ["migrate it", "Migrating the orders table now", "go on", "ok"]
    assert not list(world.root.glob("tmp/aimem-*"))


@pytest.mark.parametrize(("idle", "other"), [(claude, codex), (codex, claude)], ids=["claude", "codex"])
def test_opening_and_quitting_leaves_the_delta_pending(world, model, idle, other):
    leg(world, model, idle, "first", Turn(say="one"))
    leg(world, model, other, "second", Turn(say="Redis races"))
    with Terminal(world) as terminal:
        terminal.keys(f"aimem run {idle.NAME}; echo status=$?\r")
        terminal.wait(idle.READY)
        terminal.quit(idle.QUIT)
        terminal.wait("status=0")
    assert "Redis races" in world.run("aimem", "delta", idle.NAME).stdout
    leg(world, model, idle, "third", Turn(say="three"))
    assert "Redis races" in model.shown()
    assert world.run("aimem", "delta", idle.NAME).stdout == ""


@pytest.mark.parametrize("harness", [claude, codex], ids=["claude", "codex"])
def test_a_deleted_session_starts_fresh_with_the_whole_story(world, model, harness):
    leg(world, model, claude, "first", Turn(say="from Claude"))
    leg(world, model, codex, "second", Turn(say="from Codex"))
    native_sessions(world)[harness is codex][0].unlink()
    done = leg(world, model, harness, "third", Turn(say="ok"))
    assert "Starting a fresh one" in done.stderr
    assert "from Claude" in model.shown() and "from Codex" in model.shown()


@pytest.mark.parametrize(("first", "second"), [(claude, codex), (codex, claude)], ids=["claude", "codex"])
def test_secrets_and_reasoning_are_stored_nowhere_and_told_to_no_one(world, model, first, second):
    secret = "ghp_" + "a1B2" * 9
    (world.project / "notes.txt").write_text(f"deploy with {secret}\n")
    turns = first.read(str(world.project / "notes.txt")), Turn(say=f"I saw {secret}", think="musing-in-private")
    leg(world, model, first, f"use {secret} <private>my-diagnosis</private>", *turns, flags=["--yolo"])
    leg(world, model, second, "go on", Turn(say="ok"))
    assert "deploy with [redacted" in model.shown()
    for hidden in (secret, secret[4:].lower(), "musing", "diagnosis"):
        assert hidden.encode() not in world.stored_bytes()
        assert hidden not in model.shown().partition("<aimem-context")[2].partition("</aimem-context")[0]
    assert secret not in json.dumps(model.requests)


@pytest.mark.parametrize("own", ["", 'sandbox_mode = "read-only"\n'], ids=["default", "configured"])
def test_yolo_does_not_stick_to_codex(world, model, own):
    config = world.home / ".codex/config.toml"
    config.write_text(own + config.read_text())
    leg(world, model, codex, "plain", Turn(say="ok"))
    plain = codex_policy(world)
    leg(world, model, codex, "wild", Turn(say="ok"), flags=["--yolo"])
    assert codex_policy(world) == ("never", "danger-full-access") != plain
    leg(world, model, codex, "plain again", Turn(say="ok"))
    assert codex_policy(world) == plain
    leg(world, model, codex, "wild", Turn(say="ok"), flags=["--yolo"])
    with Terminal(world) as terminal:
        model.script(Turn(say="tamed"))
        terminal.keys("aimem run codex\r")
        terminal.wait(codex.READY)
        terminal.enter("in the TUI")
        terminal.wait("tamed")
    assert codex_policy(world) == plain


@pytest.mark.parametrize("harness", [claude, codex], ids=["claude", "codex"])
def test_two_launches_in_one_folder_each_bind_their_own_session(world, model, harness):
    model.script()
    names = ("one", "two")
    for process in [
        world.start("aimem", "run", "--new", n, harness.NAME, *harness.headless(f"for {n}")) for n in names
    ]:
        assert process.wait(120) == 0
    for name in names:
        assert [e["text"] for e in world.log("--workstream", name) if e["role"] == "user"] == [f"for {name}"]


@pytest.mark.parametrize(("harness", "other"), [(claude, codex), (codex, claude)], ids=["claude", "codex"])
def test_clear_gives_a_clean_slate_that_is_resumed_next(world, model, harness, other):
    leg(world, model, other, "earlier", Turn(say="old news"))
    with Terminal(world) as terminal:
        terminal.keys(f"aimem run {harness.NAME}; echo status=$?\r")
        terminal.wait(harness.READY)
        for prompt in ("before", "after"):
            model.script(Turn(say=f"reply {prompt}"))
            terminal.enter(prompt)
            terminal.wait(f"reply {prompt}")
            assert ("old news" in model.shown()) == (prompt == "before")
            if prompt == "before":
                terminal.enter("/clear")
                terminal.wait_gone("reply before")
                terminal.wait(harness.READY)
        terminal.quit(harness.QUIT)
        terminal.wait("status=0")
    leg(world, model, harness, "again", Turn(say="ok"))
    assert "reply after" in model.shown()
    assert "reply before" not in model.shown() and "old news" not in model.shown()
    assert said(world) == ["earlier", "old news", "before", "reply before", "after", "reply after", "again", "ok"]


@pytest.mark.parametrize(
    ("harness", "other", "silence"),
    [(claude, codex, ["--settings", '{"disableAllHooks":true}']), (codex, claude, ["--disable", "hooks"])],
    ids=["claude", "codex"],
)
@pytest.mark.parametrize("tui", [False, True], ids=["headless", "tui"])
def test_with_hooks_silenced_the_session_is_bound_and_the_delta_stays_pending(
    world, model, harness, other, silence, tui
):
    leg(world, model, other, "earlier", Turn(say="old news"))
    if tui:
        with Terminal(world) as terminal:
            model.script(Turn(say="unaware"))
            terminal.keys(f"aimem run {harness.NAME} {shlex.join(silence)}; echo status=$?\r")
            terminal.wait(harness.READY)
            terminal.enter("deaf")
            terminal.wait("unaware")
            terminal.quit(harness.QUIT)
            terminal.wait("status=0")
            remarks = terminal.screen()
    else:
        remarks = leg(world, model, harness, "deaf", Turn(say="unaware"), flags=silence).stderr
    assert "stays pending" in remarks
    assert said(world) == ["earlier", "old news", "deaf", "unaware"]
    leg(world, model, harness, "again", Turn(say="ok"))
    assert "old news" in model.shown()
    assert [len(found) for found in native_sessions(world)] == [1, 1]


def test_the_users_own_selector_wins_and_utilities_are_unmanaged(world, model):
    assert "Claude Code" in world.run("aimem", "run", "claude", "--version").stdout
    world.run("aimem", "run", "codex", "mcp", "list")
    assert not world.data.exists()
    model.script(Turn(say="started directly"))
    world.run("claude", "-p", "direct")
    leg(world, model, codex, "managed", Turn(say="from Codex"))
    leg(world, model, claude, "continued", Turn(say="ok"), flags=["--continue"])
    assert "started directly" in model.shown() and "from Codex" in model.shown()
    assert said(world) == ["direct", "started directly", "managed", "from Codex", "continued", "ok"]


def test_flags_that_codex_refuses_after_resume_still_work(world, model):
    leg(world, model, codex, "first", Turn(say="one"))
    model.script(Turn(say="two"))
    world.run("aimem", "run", "codex", "exec", "-s", "read-only", "--json", "--color=never", "second")
    assert said(world) == ["first", "one", "second", "two"]
    assert codex_policy(world)[1] == "read-only"


def rewind(terminal, harness, word):
    """Undo the last turn, and empty the prompt box, which is given that turn's request."""
    if harness is claude:
        terminal.enter("/rewind")
        terminal.wait("(current)")
        terminal.settle()
        terminal.keys("\x10\r")
        terminal.wait("Restore conversation")
    else:
        terminal.settle()
        terminal.keys("\x1b")
        terminal.wait("esc again")
        terminal.keys("\x1b")
        terminal.wait("↵ rewind")
    terminal.settle()
    terminal.keys("\r")
    terminal.wait_gone(f"reply {word}")
    terminal.settle()
    terminal.keys("\x15")


@pytest.mark.parametrize("harness", [claude, codex], ids=["claude", "codex"])
def test_a_rewound_turn_is_left_out_of_the_delta(world, model, harness):
    with Terminal(world) as terminal:
        terminal.keys(f"aimem run {harness.NAME}; echo status=$?\r")
        terminal.wait(harness.READY)
        for word in ("kept", "regretted", "final"):
            model.script(Turn(say=f"reply {word}"))
            terminal.enter(f"ask {word}")
            terminal.wait(f"reply {word}")
            if word == "regretted":
                rewind(terminal, harness, word)
        terminal.quit(harness.QUIT)
        terminal.wait("status=0")
    delta = world.run("aimem", "delta", "pi").stdout
    assert "reply kept" in delta and "reply final" in delta and "reply regretted" not in delta
    assert said(world) == [f"{kind} {word}" for word in ("kept", "regretted", "final") for kind in ("ask", "reply")]


def test_a_delta_that_codex_rewinds_past_is_told_again(world, model):
    leg(world, model, codex, "first", Turn(say="one"))
    leg(world, model, claude, "second", Turn(say="Redis races"))
    with Terminal(world) as terminal:
        terminal.keys("aimem run codex\r")
        terminal.wait(codex.READY)
        for word in ("regretted", "final"):
            model.script(Turn(say=f"reply {word}"))
            terminal.enter(f"ask {word}")
            terminal.wait(f"reply {word}")
            assert model.shown().count("Redis races") == 1
            if word == "regretted":
                rewind(terminal, codex, word)
        assert "regretted" not in model.shown()


def test_a_legacy_rollout_of_codex_0_130_is_relayed_and_then_resumed_by_the_current_codex(world, model):
    old = [
        "--executable",
        os.environ["LAB_PATH"].partition("/pi/node_modules")[0] + "/old-codex/node_modules/.bin/codex",
    ]
    for number, (harness, flags) in enumerate(
        [(claude, []), (codex, old), (claude, []), (codex, old), (claude, []), (codex, [])]
    ):
        model.script(harness.shell(f"echo output-{number}; exit 2"), Turn(say=f"reply-{number}.", think="musing"))
        world.run("aimem", "run", *flags, "--yolo", "--prompt", f"request-{number}.", harness.NAME)
        assert number == 0 or f"reply-{number - 1}." in model.shown()
    assert said(world) == [f"{kind}-{number}." for number in range(6) for kind in ("request", "reply")]
    assert [event["failed"] for event in world.log() if event["kind"] == "tool_result"] == [True] * 6
    (rollout,) = native_sessions(world)[1]
    assert "history_mode" not in rollout.read_text().partition("\n")[0] and b"musing" not in world.stored_bytes()
