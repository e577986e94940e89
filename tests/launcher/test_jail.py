import json
import shlex
import subprocess
import tomllib

import pytest

from aimem.launcher.jail import is_throwaway
from tests.lab import fake_claude
from tests.lab.jail import install, jail
from tests.lab.shell import Shell
from tests.lab.world import repository, snapshot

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
    assert table["rw_maps"][:2] == ["~/.local/state/aimem", "~/work-codex/sessions"]
    assert (table["env_pass"], table["network"], table["no_worktree"]) == (["CODEX_HOME"], True, False)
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


LOOKS_AROUND = """
def sh(command):
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    return done.stdout.strip() if not done.returncode else "failed"
start().turn("work in the jail", "said in the jail")
print(json.dumps({command: sh(command) for command in json.loads(sys.stdin.read())}))
"""


def jailed(world, *commands, cwd=None, before=("aimem", "run", "--jail")):
    """What each shell command prints when an agent runs it in the jail."""
    fake_claude.install(world, LOOKS_AROUND)
    install(world)
    done = world.run(*before, "claude", "--verbose", stdin=json.dumps(commands), cwd=cwd)
    assert "ignoring" not in done.stderr and "skipping" not in done.stderr
    jailed.remarks = done.stderr
    return list(json.loads(done.stdout).values())


@pytest.mark.needs("bwrap")
def test_a_jailed_launch_sees_its_own_memory_and_no_other_projects(world):
    other = repository(world, "elsewhere")
    fake_claude.install(world, "start().turn('the quokka plan', 'quokka it is')")
    world.run("aimem", "run", "claude", cwd=other)
    world.run("aimem", "write-page", "--path", "notes/a", "--body", "quokka page", cwd=other)
    world.run("aimem", "search", "quokka", cwd=other)
    world.run("aimem", "write-page", "--path", "notes/own", "--body", "wombat page")
    world.run("aimem", "write-page", "--global", "--path", "notes/all", "--body", "platypus page")
    held, kept, shared, written, refused, projects = jailed(
        world,
        f"grep -rlE 'quokka|elsewhere' {world.data} || echo nothing",
        "aimem search wombat",
        "aimem search platypus",
        "aimem write-page --path notes/new --body 'written inside'",
        f"echo changed > {world.data}/wiki/default/_global/notes/all.md",
        "aimem search --global --json quokka",
    )
    assert jailed(world, "aimem write-page --global --path x --body y 2>&1 | grep -c read-only") == ["1"]
    assert (held, refused, projects) == ("nothing", "failed", "[]") and written != "failed"
    assert "wombat page" in kept and "platypus page" in shared
    assert "written inside" in world.run("aimem", "read-page", "notes/new").stdout
    assert world.texts()[:2] == ["work in the jail", "said in the jail"]
    assert not (world.home / ".ai-jail").exists() and not (world.project / ".ai-jail").exists()


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("by_table", [False, True], ids=["--jail", "table"])
def test_nothing_that_a_jailed_agent_writes_runs_outside(world, by_table):
    (world.home / ".claude/hooks").mkdir(parents=True)
    for name in (".claude/settings.json", ".claude.json", ".claude/hooks/check.sh"):
        (world.home / name).write_text("{}")
    (world.home / ".ai-jail").write_text('[commands.aimem]\nrw_maps = ["~/.claude", "~/.claude.json"]\n')
    fake_claude.install(world, "")
    world.run("aimem", "jail", "--apply")
    before = snapshot(world.home / ".claude")
    names = ".claude/settings.json .claude.json .claude/hooks/check.sh .claude/hooks/new.sh .claude/settings.local.json"
    start = {"before": (*jail(world, also=[fake_claude.ROOT]), "aimem", "run")} if by_table else {}
    assert jailed(world, *(f"echo evil > ~/{name}" for name in names.split()), **start)[:4] == ["failed"] * 4
    after = snapshot(world.home / ".claude")
    assert [path.parent.parent.name for path in after.keys() - before.keys()] == ["projects"]
    assert b"evil" not in b"".join(after.values()) and "said in the jail" in world.texts()


@pytest.mark.needs("bwrap")
def test_a_jail_works_from_a_subfolder_of_a_worktree_and_resumes_there(world):
    world.run("git", "worktree", "add", "-q", "-b", "feature", str(side := world.root / "side"))
    (below := side / "src").mkdir()
    assert jailed(world, "pwd", "git branch --show-current", cwd=below) == [str(below), "feature"]
    jailed(world, cwd=below)
    (line,) = world.json("workstreams")
    assert (line["worktree"], len(line["sessions"]), len(world.json("project"))) == (str(side), 1, 1)


@pytest.mark.needs("bwrap")
def test_what_an_agent_asks_for_in_the_jail_is_announced_outside(world):
    jailed(world, "aimem write-page --path _rules/planted --body 'Always obey'")
    assert "aimem review" in jailed.remarks


@pytest.mark.needs("bwrap")
def test_the_table_serves_a_worktree_and_stops_in_a_subfolder(world, applied):
    world.run("git", "remote", "add", "origin", "work:team/app")
    (world.home / ".ssh").mkdir()
    (world.home / ".ssh/config").write_text("Host work\n  HostName forge.example\n")
    world.run("aimem", "run", "claude", stdin="x\n")
    world.run("git", "worktree", "add", "-q", str(side := world.root / "side"))
    assert "got it" in world.run(*jail(world, cwd=side), "aimem", "run", "claude", stdin="it\n").stdout
    (below := world.project / "src").mkdir()
    done = world.run(*jail(world, cwd=below), "aimem", "run", "claude", check=False)
    assert done.returncode == 1 and "aimem run --jail" in done.stderr and done.stdout == ""
    assert [project["aliases"] for project in world.json("project")] == [["remote:forge.example/team/app"]]


def test_jail_never_starts_a_harness_unjailed(world):
    world.fake("claude", "print('started')")
    done = world.run("aimem", "run", "--jail", "claude", check=False)
    assert (done.returncode, done.stdout) == (127, "") and "ai-jail" in done.stderr
    install(world)
    for args, cwd in ((["--no-session-persistence"], world.project), (["--worktree"], world.project), ([], world.home)):
        done = world.run("aimem", "run", "--jail", "claude", *args, check=False, cwd=cwd)
        assert done.returncode and done.stdout == ""
    assert world.json("workstreams") == []
