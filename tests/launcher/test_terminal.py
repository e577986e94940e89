"""The launcher on a real pseudo-terminal, under a real interactive shell."""

import hashlib
import os
import signal
import termios
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aimem.launcher.modes import Modes
from tests.lab import fake_claude, stores
from tests.lab.shell import Shell
from tests.lab.world import eventually


@pytest.fixture
def shell(world):
    made = Shell(world)
    yield made
    made.process.close(force=True)


def launch(world, shell, script, rest=""):
    world.fake("claude", f"import os, signal, sys, time, tty, hashlib\n{script}")
    shell.send(f"aimem run claude {rest}\n")


def launcher_pid(world):
    return min(pid for pid, command in world.processes().items() if "aimem run" in command)


def test_the_size_is_right_at_the_start_and_after_a_resize(world, shell):
    script = "show = lambda *_: os.write(1, b'%dx%d ' % tuple(os.get_terminal_size()))\n"
    launch(world, shell, script + "signal.signal(signal.SIGWINCH, show); show(); time.sleep(30)")
    shell.expect("97x31 ")
    shell.process.setwinsize(40, 120)
    assert shell.expect("120x40 ").replace(b"97x31 ", b"") == b""


def test_a_big_paste_into_a_child_that_echoes_arrives_untouched(world, shell):
    paste = b"\x1b[200~" + bytes(range(256)) * 1600 + b"\x1b[201~\x1b[13;2u"
    script = f"tty.setraw(0); os.write(1, b'ready'); got = b''\nwhile len(got) < {len(paste)}:\n"
    script += "    got += (data := os.read(0, 999)); sys.stdout.buffer.write(data); sys.stdout.flush()\n"
    launch(world, shell, script + "print('sum', hashlib.md5(got).hexdigest())")
    shell.expect("ready")
    shell.send(paste)
    assert shell.expect(f"sum {hashlib.md5(paste).hexdigest()}") == paste


def test_ctrl_c_reaches_the_child_alone(world, shell):
    launch(world, shell, "signal.signal(2, signal.SIG_DFL); print('ready'); time.sleep(30)")
    shell.expect("ready")
    shell.send("\x03")
    assert shell.status() == 130


@pytest.mark.parametrize(
    "stop", ["", "os.kill(os.getpid(), signal.SIGTSTP)", "os.kill(0, signal.SIGSTOP)"], ids=["key", "tstp", "stop"]
)
def test_suspend_gives_the_shell_back_keeps_the_lease_and_fg_resumes(world, shell, stop):
    launch(
        world, shell, f"print('ready', flush=True); {stop or 'pass'}\nprint(input().upper(), *os.get_terminal_size())"
    )
    shell.expect("ready")
    shell.send("" if stop else "\x1a")
    shell.expect("Stopped")
    shell.expect("prompt> ")
    assert termios.tcgetattr(shell.fd) == shell.settings
    refused = world.run("aimem", "run", "claude", check=False)
    assert refused.returncode == 1 and "in use by claude" in refused.stderr and "--new" in refused.stderr
    shell.process.setwinsize(20, 60)
    shell.send("fg\n")
    eventually(lambda: not termios.tcgetattr(shell.fd)[3] & termios.ICANON)
    shell.send("back\r")
    shell.expect("BACK 60 20")
    assert shell.status() == 0


def test_the_last_output_and_the_status_arrive_though_a_grandchild_holds_the_terminal(world, shell):
    script = (
        "if not os.fork(): signal.signal(1, signal.SIG_IGN); time.sleep(60)\nprint('x' * 300_000 + 'END'); sys.exit(7)"
    )
    launch(world, shell, script)
    assert shell.expect("END").count(b"x") == 300_000
    assert shell.status() == 7


@pytest.mark.parametrize(
    ("ending", "status"), [("os.kill(os.getpid(), 9)", 137), ("time.sleep(30)", 143)], ids=["crash", "term"]
)
def test_modes_and_settings_are_restored_however_it_ends(world, shell, ending, status):
    world.fake(
        "claude",
        f"import os, time, tty; tty.setraw(0); os.write(1, b'\\x1b[?1049;1000h\\x1b[?25l\\x1b[>1uready'); {ending}",
    )
    shell.send("sh -c 'aimem run claude; code=$?; stty -a; exit $code'\n")  # bash itself would mend the settings.
    shell.expect("ready")
    if status == 143:
        os.kill(min(pid for pid, command in world.processes().items() if "bin/aimem run" in command), signal.SIGTERM)
    assert shell.expect("speed") == b"\x1b[<u\x1b[?25h\x1b[?1000l\x1b[?1049l"
    assert b"-icanon" not in shell.expect("echoe")
    assert shell.status() == status


@pytest.mark.parametrize("how", ["window closed", "launcher killed"])
def test_a_child_that_ignores_hangups_does_not_outlive_the_run(world, shell, how):
    launch(world, shell, "signal.signal(1, signal.SIG_IGN); print('ready'); time.sleep(300)")
    shell.expect("ready")
    eventually(lambda: any(" supervise " in command for command in world.processes().values()))
    if how == "launcher killed":
        os.kill(launcher_pid(world), signal.SIGKILL)
    else:
        shell.process.close(force=True)
    eventually(lambda: all("bash --norc" in command for command in world.processes().values()))
    assert not list(world.root.glob("tmp/aimem-*"))


@pytest.mark.linux
def test_a_redirected_stderr_stays_redirected_and_no_descriptor_or_ignored_signal_leaks(world, shell):
    (world.bin / "claude").write_text(
        "#!/bin/bash\necho oops >&2; grep SigIgn /proc/self/status; ls /proc/self/fd | xargs echo fds\n"
    )
    (world.bin / "claude").chmod(0o755)
    shell.send("env --default-signal aimem run claude 2>errors\n")
    assert shell.expect("fds 0 1 2 3\r\n").split()[-1] == b"0" * 16
    assert shell.status() == 0
    assert (world.project / "errors").read_text() == "oops\n"


def test_the_first_launch_offers_earlier_sessions(world, shell):
    for number, request in enumerate(["an older task", "the newest task"]):
        session = stores.Claude(world.home, world.project).user(request).say("done")
        os.utime(session.path, (time.time() - 86400 * (3 - number),) * 2)
    fake_claude.install(world, "start().turn('go on', 'ok')")
    shell.send("aimem run claude\n")
    menu = shell.expect("which? [1]").decode()
    assert '1. Claude Code, 2 days ago: "the newest task"' in menu and '2. Claude Code, 3 days ago: "an older' in menu
    shell.send("9\n")
    shell.expect("from 0 to 2")
    shell.send("2\n")
    assert shell.status() == 0
    assert [event["text"] for event in world.log() if event["kind"] == "message"] == [
        "an older task",
        "done",
        "go on",
        "ok",
    ]


@given(st.integers(0, 60))
def test_modes_are_seen_wherever_a_read_splits_them(cut):
    output, modes = b"a\x1b[?2004h\x1b[?1049h\x1b[>1u\x1b[>5u\x1b[<u\x1b[?1049l\x1b[>4;2m\x1b[0mz", Modes()
    modes.watch(output[:cut])
    modes.watch(output[cut:])
    assert modes.undo() == b"\x1b[<u\x1b[>4m\x1b[?2004l"
