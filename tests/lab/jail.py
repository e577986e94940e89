"""ai-jail's default view, made with real bubblewrap: from the table that `aimem jail --apply` wrote, or from flags."""

import argparse
import os
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def jail(world, command="aimem", *, without=(), also=(), cwd=None):
    """The words to put before a command, by the table. `without` leaves maps out, and `also` adds read-only ones."""
    table = tomllib.loads((world.home / ".ai-jail").read_text())["commands"][command]
    for name in ("ro_maps", "rw_maps"):
        paths = (entry.replace("~", str(world.home), 1) for entry in table[name])
        table[name] = [path for path in paths if path not in map(str, without)]
    table["ro_maps"] += map(str, also)
    return _view(table, world.env, str(cwd or world.project))


def install(world):
    """Put a stand-in for ai-jail on the PATH. It also shows this repository, which the fake harnesses import from."""
    world.fake("ai-jail", f"import sys; sys.path.append({str(ROOT)!r})\nfrom tests.lab.jail import main\nmain()")


def main():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for flag, name in (("--map", "ro_maps"), ("--rw-map", "rw_maps"), ("--env", "env_pass")):
        parser.add_argument(flag, dest=name, action="append", default=[])
    for flag in ("--network", "--private-home", "--no-agent-state", "--no-save-config"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--worktree", dest="no_worktree", action="store_false")
    first = next(at for at, word in enumerate(sys.argv) if at and word[0] != "-" and not _is_value(at))
    table, command = vars(parser.parse_args(sys.argv[1:first])), sys.argv[first:]
    assert "--verbose" not in command[: [*command, "--"].index("--")], "ai-jail refuses its own flags after the command"
    table["ro_maps"].append(str(ROOT / "tests"))
    argv = [*_view(table, os.environ, os.getcwd()), *command]
    os.execvp(argv[0], argv)


def _is_value(at):
    return sys.argv[at - 1] in ("--map", "--rw-map", "--env")


def _view(table, env, cwd):
    argv = "bwrap --die-with-parent --unshare-pid --unshare-ipc --unshare-uts --hostname ai-sandbox --clearenv".split()
    argv += [] if table["network"] else ["--unshare-net"]
    for entry in ["HOME", "PATH", "TERM", "LANG", "SHELL", "TMPDIR", *table.get("env_pass", [])]:
        name, _, value = entry.partition("=")
        argv += ["--setenv", name, value or env[name]]
    for folder in ("/usr", "/etc", "/opt", "/sys"):
        argv += ["--ro-bind-try", folder, folder]
    for folder in ("bin", "sbin", "lib", "lib64"):
        argv += ["--symlink", f"usr/{folder}", f"/{folder}"]
    argv += "--proc /proc --dev /dev --tmpfs /dev/shm --tmpfs /run --remount-ro /run --tmpfs /tmp".split()
    argv += ["--tmpfs", env["HOME"]]
    if not table.get("no_worktree", True) and os.path.isfile(f"{cwd}/.git"):
        asked = ["git", "rev-parse", "--path-format=absolute", "--git-common-dir"]
        argv += ["--bind", *[subprocess.check_output(asked, cwd=cwd, env=env, text=True).strip()] * 2]
    argv += [word for flag, source, target in _mounts(table) for word in (flag, source, target)]
    argv += ["--bind", cwd, cwd, "--chdir", cwd]
    return [*argv, "--ro-bind", "/dev/null", "/tmp/.ai-jail-landlock", "--remount-ro", "/", "--"]


def _mounts(table):
    """ai-jail skips a missing source, and drops a writable map above or below a read-only one."""
    fixed = [Path(entry.rpartition(":")[2]) for entry in table["ro_maps"]]
    for flag, name in (("--ro-bind", "ro_maps"), ("--bind", "rw_maps")):
        for entry in table[name]:
            source, target = entry.partition(":")[0], Path(entry.rpartition(":")[2])
            if flag == "--bind" and any(target.is_relative_to(one) or one.is_relative_to(target) for one in fixed):
                print(f"ignoring rw-map {entry}", file=sys.stderr)
            elif not os.path.exists(source):
                print(f"{source} not found, skipping", file=sys.stderr)
            else:
                yield flag, source, str(target)
