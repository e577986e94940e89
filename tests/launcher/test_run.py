"""`aimem run` without a terminal, with a fake harness."""

import json
import os
import signal
import subprocess
import time

import pytest

from tests.lab import fake_claude, stores
from tests.lab.world import eventually

PRINT_ARGS = (
    "import json, os, sys; print(json.dumps({'args': sys.argv[1:], 'env': dict(os.environ), 'cwd': os.getcwd()}))"
)


def launched(world, harness, *args, before=()):
    world.fake(harness, PRINT_ARGS)
    return json.loads(world.run("aimem", "run", *before, harness, *args).stdout)


def test_pipes_status_and_environment_pass_through(world):
    world.env |= {"CLAUDECODE": "1", "CLAUDE_CODE_USE_BEDROCK": "1"}
    env = launched(world, "claude")["env"]
    assert {"AIMEM_WORKSTREAM_ID", "AIMEM_RUN_ID", "AIMEM_HISTORY", "CLAUDE_CODE_USE_BEDROCK"} <= env.keys()
    assert "CLAUDECODE" not in env and not os.path.exists(env["AIMEM_HISTORY"])
    world.fake("claude", "import sys; print(sys.stdin.read().upper(), end=''); sys.exit(42)")
    done = world.run("aimem", "run", "--new", "other", "claude", stdin="a\nb", check=False)
    assert (done.returncode, done.stdout, done.stderr) == (42, "A\nB", "")


@pytest.mark.parametrize(
    ("harness", "args", "flag"),
    [
        ("claude", [], "--dangerously-skip-permissions"),
        ("codex", ["exec", "hi"], "--dangerously-bypass-approvals-and-sandbox"),
        ("opencode", ["run", "hi"], "--auto"),
        ("omp", [], "--auto-approve"),
        ("crush", [], "--yolo"),
    ],
)
def test_yolo_before_or_after_becomes_the_native_flag_once(world, harness, args, flag):
    assert launched(world, harness, *args, "--yolo", before=["--yolo"])["args"].count(flag) == 1
    assert flag not in launched(world, harness, *args)["args"]


def test_all_after_the_harness_is_its_own(world):
    assert launched(world, "claude", "--fresh", "--new", "x", "--", "--yolo")["args"][-5:] == [
        "--fresh",
        "--new",
        "x",
        "--",
        "--yolo",
    ]
    assert "--session-id" not in launched(world, "claude", "-c")["args"]
    assert launched(world, "claude", "mcp", "list", "--yolo")["args"] == ["mcp", "list"]
    assert "--plugin-dir" in launched(world, "claude", "--model", "mcp")["args"]


@pytest.mark.parametrize(
    ("args", "status", "words"),
    [
        (["claude"], 127, "not on PATH"),
        (["--executable", "/no/such", "codex"], 127, "/no/such"),
        ([], 127, "no harness is installed"),
        (["clod"], 2, "Choose one of"),
        (["--yoloo", "pi"], 2, "no option --yoloo"),
        (["--new"], 2, "needs a value"),
        (["--fresh", "--adopt"], 2, "exclude each other"),
    ],
)
def test_a_launch_that_cannot_work_says_why_and_holds_nothing(world, args, status, words):
    done = world.run("aimem", "run", *args, check=False)
    assert done.returncode == status and words in done.stderr
    assert not world.data.exists()


def test_a_program_that_cannot_be_executed_exits_126(world):
    world.fake("claude", "")
    (world.bin / "claude").write_text("#!/no/such/interpreter\n")
    done = world.run("aimem", "run", "claude", check=False)
    assert done.returncode == 126 and "cannot run" in done.stderr
    assert not list(world.root.glob("tmp/aimem-*"))


def test_an_unusable_data_folder_is_a_clear_error(world):
    world.fake("claude", "")
    done = world.run("aimem", "run", "--data-dir", str(world.bin / "claude/data"), "claude", check=False)
    assert done.returncode == 1 and "--data-dir" in done.stderr and "Traceback" not in done.stderr


def test_the_next_launch_ends_a_harness_that_outlived_its_run(world):
    world.fake(
        "claude",
        "import os, signal, time; signal.signal(1, signal.SIG_IGN); print(os.getpid(), flush=True); time.sleep(300)",
    )
    launcher = world.start("aimem", "run", "claude")
    orphan = int(launcher.stdout.readline())
    supervisor = eventually(lambda: [pid for pid, command in world.processes().items() if " supervise " in command])
    for number, pid in (
        (signal.SIGSTOP, launcher.pid),
        (signal.SIGKILL, supervisor[0]),
        (signal.SIGKILL, launcher.pid),
    ):
        os.kill(pid, number)
    assert orphan in world.processes()
    launched(world, "codex")
    assert orphan not in world.processes()


def test_sigterm_is_forwarded(world):
    world.fake(
        "claude",
        "import signal, sys, time; signal.signal(15, lambda *_: sys.exit(3)); print(flush=True); time.sleep(60)",
    )
    launcher = world.start("aimem", "run", "claude")
    launcher.stdout.readline()
    launcher.terminate()
    assert launcher.wait(30) == 3


def test_a_late_event_of_a_session_that_was_told_is_still_told(world):
    earlier = stores.Codex(world.home, world.project).user("first").say("told already")
    world.fake("codex", "")
    world.run("aimem", "run")
    fake_claude.install(world, "s = start(); print(s.told); s.turn('ask', 'answer')")
    assert "told already" in world.run("aimem", "run", "claude").stdout
    earlier.say("resumed directly, with an old clock")
    told = world.run("aimem", "run", "claude").stdout
    assert "old clock" in told and "told already" not in told
    assert world.run("aimem", "run", "claude").stdout == "\n"
    assert "told already" in world.run("aimem", "run", "--fresh", "claude").stdout


def test_the_history_file_is_private_and_whole(world):
    session = stores.Codex(world.home, world.project)
    for number in range(300):
        session.user(f"request {number}").say(f"reply {number} " + "at length " * 20)
    world.fake("codex", "")
    world.run("aimem", "run")
    script = "s = start(); h = Path(os.environ['AIMEM_HISTORY'])\nprint(json.dumps([s.told, str(h), h.read_text(), h.stat().st_mode]))"
    fake_claude.install(world, script)
    told, path, history, mode = json.loads(world.run("aimem", "run", "claude").stdout)
    assert path in told and len(told.encode()) <= 16_000 and mode & 0o777 == 0o600
    assert all(f"reply {number} " in history for number in range(300))


def test_a_late_supervisor_costs_one_line_and_the_delta_stays_pending(world):
    stores.Codex(world.home, world.project).user("first").say("old news")
    world.fake("codex", "")
    world.run("aimem", "run")
    fake_claude.install(world, "input(); s = start(); print(s.told, flush=True); s.turn('ask', 'answer'); input()")
    launcher = world.start("aimem", "run", "claude", stdin=subprocess.PIPE)
    run = eventually(
        lambda: [
            pid
            for pid, command in world.processes().items()
            if " supervise " in command and os.path.isdir(command.split()[-1])
        ]
    )
    os.kill(run[0], signal.SIGSTOP)
    print(file=launcher.stdin, flush=True)
    assert "`aimem delta claude`" in launcher.stdout.readline()
    os.kill(run[0], signal.SIGCONT)
    assert "stays pending" in launcher.communicate("\n")[1]
    assert "old news" in world.run("aimem", "delta", "claude").stdout


def test_a_project_cannot_shadow_aimems_code_in_a_hook_or_the_supervisor(world):
    for name in ("json.py", "trio.py"):
        (world.project / name).write_text("raise SystemExit(9)")
    fake_claude.install(world, "os.environ['PYTHONPATH'] = '.'; start(); start('clear').turn('ask', 'answer')")
    assert world.run("aimem", "run", "claude").stderr == ""
    assert world.texts()[:2] == ["ask", "answer"]


@pytest.mark.parametrize("args", [[], ["--bogus"], ["--agent", "nobody", "--event", "SessionStart", "--run", "/none"]])
def test_a_hook_exits_0_in_silence_whatever_it_is_given(world, args):
    done = world.run("aimem", "hook", *args, stdin="\ufeff{not json")
    assert done.stdout == ""


def test_a_bare_run_picks_the_newest_root_session_of_this_worktree(world):
    now = time.time()
    world.run("git", "worktree", "add", "-q", "nested")
    (world.project / "src").mkdir()
    wanted = stores.Pi(world.home, world.project / "src").user("the one").say("ok")
    others = [
        stores.Claude(world.home, world.project / "nested").user("a nested worktree"),
        stores.Claude(world.home, f"{world.project}-2").user("a sibling"),
        stores.Codex(world.home, world.project, source={"subagent": "review"}).user("a subagent"),
        stores.Codex(world.home, world.project, parent_thread_id="x").user("a subagent"),
        stores.Pi(world.home, world.project, program="omp", folder="a/b").user("a subagent"),
        stores.Codex(world.home, world.project),
    ]
    stores.OpenCode(world.home, world.project, parent="ses_x", start=stores.datetime.now(stores.UTC)).user(
        "a subagent"
    ).close()
    stores.Crush(world.project, parent="x", start=stores.datetime.now(stores.UTC)).user("a subagent").close()
    stores.Crush(world.project).user("older, in seconds").close()
    stores.OpenCode(world.home, world.project).user("older, in milliseconds").close()
    for age, session in enumerate([*others, wanted]):
        os.utime(session.path, (now - age, now - age))
    for name in ("claude", "codex", "opencode", "pi", "omp", "crush"):
        world.fake(name, PRINT_ARGS)
    done = world.run("aimem", "run")
    assert "Pi, just now" in done.stderr and str(wanted.path) in json.loads(done.stdout)["args"]


def test_with_no_session_a_bare_run_lists_the_installed_harnesses_and_scripts_are_not_prompted(world):
    world.fake("codex", PRINT_ARGS)
    done = world.run("aimem", "run", check=False)
    assert done.returncode == 1 and "aimem run codex" in done.stderr and "claude" not in done.stderr
    stores.Codex(world.home, world.project).user("direct")
    assert "resume" not in launched(world, "codex")["args"]
    assert "resume" in launched(world, "codex", before=["--adopt"])["args"]


def test_opencode_resumes_by_id_in_the_sessions_own_folder_and_keeps_the_users_config(world):
    (world.project / "src").mkdir()
    session = stores.OpenCode(world.home, world.project / "src").user("direct").say("ok")
    world.env["OPENCODE_CONFIG_CONTENT"] = '{"plugin": ["theirs"], "theme": "dark"}'
    seen = launched(world, "opencode", "run", "hi", before=["--adopt"])
    assert seen["args"] == ["run", "--session", session.id, "hi"]
    assert seen["cwd"] == seen["env"]["PWD"] == str(world.project / "src")
    config = json.loads(seen["env"]["OPENCODE_CONFIG_CONTENT"])
    assert (config["plugin"][0], config["theme"]) == ("theirs", "dark")


def test_a_crush_that_has_the_flag_is_resumed_by_it(world):
    session = stores.Crush(world.project).user("direct").say("ok")
    world.fake("crush", "import sys; print('--session' if '--help' in sys.argv else sys.argv[1:])")
    assert str(["--session", session.id]) in world.run("aimem", "run").stdout


def test_crush_is_not_bound_by_a_guess(world):
    script = f"import sys; sys.path.append({str(fake_claude.ROOT)!r})\nfrom tests.lab.stores import Crush\n"
    world.fake(
        "crush",
        script
        + "c = Crush('.'); d = Crush('.'); c.db.execute('BEGIN'); c.user('mine'); c.id = d.id; c.user('theirs'); c.db.execute('COMMIT')",
    )
    assert "did not guess" in world.run("aimem", "run", "crush").stderr
    assert world.log() == []


def test_a_request_that_was_told_and_then_undone_is_retracted(world):
    other = (
        stores.Codex(world.home, world.project, legacy=True).user("the goal").say("ok").user("regretted").say("did it")
    )
    world.fake("codex", "")
    world.run("aimem", "run")
    fake_claude.install(world, "s = start(); print(s.told); s.turn('ask', 'answer')")
    world.run("aimem", "run", "claude")
    other.record("event_msg", type="thread_rolled_back", num_turns=1)
    assert "since undone this request, and the reply to it: regretted" in world.run("aimem", "run", "claude").stdout
    assert world.run("aimem", "run", "claude").stdout == "\n"
