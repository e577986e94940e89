"""Side lines, worktrees and going on from any session, with the real harnesses."""

import json
import os
import signal
from contextlib import suppress

import pytest

from tests.lab import claude, codex, gemini, omp, opencode, pi, stores
from tests.lab.driving import directly, mcp
from tests.lab.terminal import Terminal
from tests.lab.turn import Turn
from tests.lab.world import eventually

pytestmark = pytest.mark.real


def say(terminal, model, prompt, reply):
    """One turn in an open TUI. Gives what the model was shown."""
    model.script(Turn(say=reply))
    terminal.enter(prompt)
    terminal.wait(reply)
    return model.shown()


def kill(world, harness):
    """SIGKILL one run: its launcher, its supervisor and its harness."""
    (run,) = [run for run in world.json("status")["runs"] if run["harness"] == harness.NAME]
    marks = (f"aimem-run-{run['id']}", f"aimem run {'--' if harness is codex else 'claude'}")
    pids = [pid for pid, command in world.processes().items() if any(mark in command for mark in marks)]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)


@pytest.mark.parametrize("killed", [claude, codex], ids=["claude", "codex"])
def test_claude_and_codex_work_side_by_side_and_a_kill_loses_nothing(world, model, killed):
    with Terminal(world) as writer, Terminal(world) as reviewer:
        writer.keys("aimem run claude\r")
        writer.wait(claude.READY)
        say(writer, model, "write the queue", "The queue uses row locks")
        reviewer.keys("aimem run --new review --from default codex\r")
        reviewer.wait(codex.READY)
        assert say(reviewer, model, "review it", "The lock leaks on error").count("uses row locks") == 1
        assert say(writer, model, "add retries", "Retries back off twice").count("lock leaks on error") == 1
        shown = say(reviewer, model, "look again", "The backoff has no cap")
        assert (shown.count("back off twice"), shown.count("uses row locks")) == (1, 1)
        shown = say(writer, model, "thanks", "The cap is a minute")
        assert (shown.count("has no cap"), shown.count("lock leaks on error")) == (1, 1)
        dying, living = (writer, reviewer) if killed is claude else (reviewer, writer)
        say(dying, model, "one more thing", "Last words before the kill")
        eventually(lambda: any(b"Last words" in path.read_bytes() for path in world.home.glob(".c*/[ps]*/**/*.jsonl")))
        kill(world, killed)
        assert say(living, model, "anything new", "Heard it all").count("Last words before the kill") == 1
        assert say(living, model, "and now", "Nothing more").count("Last words before the kill") == 1
    model.script(Turn(say="Back again"))
    line = [] if killed is claude else ["--workstream", "review"]
    world.run("aimem", "run", *line, "--prompt", "go on", killed.NAME)
    findings = ("uses row locks", "lock leaks on error", "back off twice", "has no cap", "is a minute", "Heard it all")
    assert [model.shown().count(finding) for finding in findings] == [1] * 6
    said = [event["text"] for event in world.log("--all") if event["kind"] == "message"]
    assert len(said) == len(set(said)) == 18


@pytest.mark.parametrize("harness", [opencode, pi, omp, gemini], ids=lambda harness: harness.NAME)
def test_each_harness_with_hooks_hears_its_side_line_at_the_next_prompt(world, model, harness):
    with Terminal(world) as terminal:
        terminal.keys(f"aimem run {harness.NAME}\r")
        terminal.wait(harness.READY)
        say(terminal, model, "write the queue", "The queue uses row locks")
        model.script(Turn(say="The lock leaks on error"))
        world.run("aimem", "run", "--new", "review", "--from", "default", "--prompt", "review it", "codex")
        assert say(terminal, model, "add retries", "Retries back off twice").count("lock leaks on error") == 1
        assert say(terminal, model, "thanks", "All is done").count("lock leaks on error") == 1
    assert [event["text"] for event in world.log() if event["role"] == "user"] == [
        "write the queue",
        "add retries",
        "thanks",
    ]


def test_two_claude_worktrees_at_once_are_each_continued_by_codex(world, model):
    model.script(Turn(say="said at the root"))
    world.run("aimem", "run", "--prompt", "start", "claude")
    both = "touch ../$(basename $PWD).here; until [ -e ../login.here -a -e ../cache.here ]; do sleep 0.1; done"
    model.script(claude.shell(both), claude.shell(both))
    runs = [
        world.start("aimem", "run", "--yolo", "--prompt", f"mend the {name} code", "claude", "--worktree", name)
        for name in ("login", "cache")
    ]
    assert [run.wait(120) for run in runs] == [0, 0] and "said at the root" not in json.dumps(model.requests)
    for name, other in (("login", "cache"), ("cache", "login")):
        model.script(Turn(say=f"Codex went on with {name}"))
        world.run("aimem", "run", "--prompt", "go on", "codex", cwd=world.project / ".claude/worktrees" / name)
        told = model.shown().partition("<aimem-context")[2].partition("</aimem-context")[0]
        assert f"mend the {name} code" in told and f"Branch worktree-{name}," in told
        assert f"mend the {other} code" not in told.partition("Quoted history")[2] and "said at the root" not in told
    model.script(Turn(say="ok"))
    world.run("aimem", "run", "--prompt", "and you", "claude", "--worktree", "login")
    assert "Codex went on with login" in model.shown() and len(world.json("workstreams")) == 3


@pytest.mark.parametrize("first", [claude, codex], ids=["claude moves", "codex makes one"])
def test_a_session_is_followed_into_a_worktree(world, model, first):
    moves = [Turn(tool="EnterWorktree", arguments={"name": "apart"})] if first is claude else []
    model.script(*moves, first.shell("touch made-apart"), Turn(say="Working apart now"))
    done = world.run("aimem", "run", "--yolo", first.NAME, *first.headless("work apart"), *["--worktree"] * (not moves))
    (made,) = [*world.project.glob(".claude/worktrees/*"), *world.home.glob(".codex/worktrees/*/project")]
    assert str(made) in done.stderr
    model.script(Turn(say="ok"))
    world.run("aimem", "run", "--prompt", "go on", "pi", cwd=made)
    assert "Working apart now" in model.shown() and "?? made-apart" in model.shown()


def test_codex_goes_on_from_any_session_with_one_command(world, model):
    old = stores.Claude(world.home, world.project).user("Port the lexer").say("Arenas failed on lifetimes.")
    directly(world, model, codex, "Shard the queue", Turn(say="Two shards work"))
    model.script(Turn(say="The cache is tuned"))
    world.run("aimem", "run", "--new", "cache", "--prompt", "Tune the cache", "codex")
    _, direct, oldest = world.json("sessions")
    model.script(Turn(say="ok"))
    world.run("aimem", "run", "--session", oldest["session"][:13], "--prompt", "go on", "codex")
    assert oldest["session"] == old.id and "Arenas failed" in model.shown() and "is tuned" not in model.shown()
    model.script(Turn(say="Three shards work"))
    world.run("aimem", "run", "--session", direct["session"], "--prompt", "one more")
    assert model.shown().count("Two shards work") == 1 and "Arenas" not in model.shown()
    assert "Three shards work" in world.texts("--session", direct["session"])


@pytest.mark.parametrize("harness", [claude, codex], ids=["claude", "codex"])
@pytest.mark.parametrize("hooks", [False, True], ids=["only mcp", "hooks too"])
def test_a_direct_session_asks_for_the_last_work_and_gets_all_of_its_delta(world, model, harness, hooks):
    earlier = stores.Pi(world.home, world.project)
    for number in range(60):
        earlier.user(f"Port part {number} of the lexer to Rust").say(
            f"Part {number} is ported. " + "It took a while. " * 30
        )
    for command in ("install-mcp", "install-hooks")[: 1 + hooks]:
        world.run("aimem", command, "--agent", harness.NAME, "--apply")
    directly(world, model, harness, "go on with the last work", mcp(harness, "memory_resume"), Turn(say="Going on"))
    shown = json.dumps(model.requests[-1])
    assert (
        "Part 59 is ported" in shown
        and "Port part 30 " in shown
        and "truncated" not in shown.partition("aimem-context")[2][:20000]
    )
    world.run("aimem", "import")
    assert sum("Part 59 is ported" in text for text in world.texts("--all")) == 1


def test_a_codex_session_of_another_provider_goes_on_in_a_fresh_one(world, model):
    old = (
        stores.Codex(world.home, world.project, model_provider="openai")
        .user("Port the lexer to Rust")
        .say("Arenas failed.")
    )
    model.script(Turn(say="ok"))
    done = world.run("aimem", "run", "--session", old.id, "--prompt", "go on")
    assert "another provider" in done.stderr and model.shown().count("Arenas failed.") == 1
    latest, earlier = world.json("sessions")
    assert (latest["title"], earlier["updated_at"][:10]) == ("go on, after “Port the lexer to Rust”", "2026-01-05")
