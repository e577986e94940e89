import shlex
import subprocess
import tomllib

import pytest

from aimem.launcher.jail import is_throwaway
from tests.lab.jail import jail
from tests.lab.shell import Shell

WAITS = "#!/bin/sh\ntrap 'echo caught' INT; echo ready; while ! read line; do :; done; echo \"got $line\"\n"


@pytest.fixture
def applied(world):
    (world.bin / "claude").write_text(WAITS)
    (world.bin / "claude").chmod(0o755)
    world.run("aimem", "jail", "--apply", "--ai-memory")


@pytest.mark.needs("bwrap")
def test_a_throwaway_data_folder_is_refused(world, applied):
    done = world.run(*jail(world, without=[world.data]), "aimem", "run", "claude", check=False)
    assert done.returncode == 1 and "`aimem jail`" in done.stderr and done.stdout == ""


@pytest.mark.needs("bwrap")
def test_a_lease_held_outside_excludes_a_launch_inside_under_either_name(world, applied):
    outside = world.start("aimem", "run", "claude", stdin=subprocess.PIPE)
    outside.stdout.readline()
    assert "in use by claude" in world.run(*jail(world), "aimem", "run", "claude", check=False).stderr
    outside.communicate("\n")
    assert (
        "got it"
        in world.run(
            *jail(world, "ai-memory"), str(world.home / ".local/bin/ai-memory"), "run", "claude", stdin="it\n"
        ).stdout
    )


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("piped", ["", "| (trap '' INT; cat)"], ids=["terminal", "pipe"])
def test_ctrl_c_and_ctrl_z_neither_kill_nor_freeze_the_jail(world, applied, piped):
    shell = Shell(world)
    (world.root / "go").write_text(f"{shlex.join(jail(world))} sh -c {shlex.quote(f'aimem run claude {piped}; exit')}")
    shell.send(f"sh {world.root / 'go'}\n")
    shell.expect("ready")
    shell.send("\x03")
    shell.expect("caught")
    shell.send("\x1a")
    shell.send("on\n")
    shell.expect("got on")
    assert shell.status() == 0


def test_the_table_is_made_from_real_paths_and_changes_nothing_unasked(world):
    package = world.home / ".npm-global/lib/node_modules/@openai/codex/bin"
    package.mkdir(parents=True)
    for path, text in ((package / "codex.js", "#!/usr/bin/env nodejs22\n"), (world.home / ".nvm/bin/nodejs22", "")):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
    (world.home / ".npm-global/bin").mkdir()
    (world.home / ".npm-global/bin/codex").symlink_to("../lib/node_modules/@openai/codex/bin/codex.js")
    world.env |= {
        "PATH": f"{world.home}/.npm-global/bin:{world.home}/.nvm/bin:{world.env['PATH']}",
        "CODEX_HOME": f"{world.home}/work-codex",
    }
    done = world.run("aimem", "jail")
    table = tomllib.loads(done.stdout)["commands"]["aimem"]
    assert {"~/.npm-global/bin", "~/.npm-global/lib/node_modules", "~/.nvm/bin", "~/.config/aimem/config.toml"} <= {
        *table["ro_maps"]
    }
    assert (table["rw_maps"], table["env_pass"], table["network"]) == (
        ["~/.local/state/aimem", "~/work-codex"],
        ["CODEX_HOME"],
        True,
    )
    assert "logins" in done.stderr and "every project" in done.stderr
    assert not world.data.exists() and not (world.home / ".ai-jail").exists()


def test_apply_keeps_the_users_file_and_a_second_changes_no_byte(world):
    theirs = '\ufeff# mine\r\n[commands.aimem] # ours\r\nnetwork = false\r\nrw_maps = ["~/notes"]\r\n\r\n[commands.other]\r\nx = 1\r\n'
    (real := world.root / "dotfiles").write_bytes(theirs.encode())
    real.chmod(0o640)
    (world.home / ".ai-jail").symlink_to(real)
    assert "network = false" in world.run("aimem", "jail", "--apply").stderr
    once = real.read_bytes()
    world.run("aimem", "jail", "--apply")
    assert (
        real.read_bytes() == once and once.startswith(theirs.encode()[:56]) and once.count(b"\n") == once.count(b"\r\n")
    )
    commands = tomllib.loads(once.decode("utf-8-sig"))["commands"]
    assert commands["aimem"]["rw_maps"] == ["~/notes", "~/.local/state/aimem"] and commands["other"] == {"x": 1}
    assert (world.home / ".ai-jail").is_symlink() and real.stat().st_mode & 0o777 == 0o640 and world.data.is_dir()


@pytest.mark.parametrize("text", ["[commands", "commands = 3", "[commands.aimem]\nro_maps = 'one'"])
def test_a_file_that_does_not_parse_is_left_alone(world, text):
    (world.home / ".ai-jail").write_text(text)
    assert "left as it is" in world.run("aimem", "jail", "--apply", check=False).stderr
    assert (world.home / ".ai-jail").read_text() == text


def test_the_real_ai_memory_is_never_hidden(world):
    world.fake("ai-memory", "")
    assert "another program" in world.run("aimem", "jail", "--apply", "--ai-memory", check=False).stderr


def test_a_mapped_tmpfs_is_no_throwaway():
    mounts = "1 0 0:1 / /home/a\\040b rw - tmpfs tmpfs rw\n2 1 0:2 /x /home/a\\040b/kept rw - tmpfs tmpfs rw"
    assert [is_throwaway(f"/home/a b/{name}", mounts) for name in ("kept/data", "kept2")] == [False, True]
