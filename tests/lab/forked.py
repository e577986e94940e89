"""Running an aimem command in a fork of a process that has loaded aimem, which takes a tenth of the time.

Such a process shows the fork server's environment, and not its world's. So this is only for commands that are awaited.
"""

import multiprocessing
import os
import pkgutil
import subprocess
import sys
import time
from multiprocessing import forkserver
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import aimem
from aimem import cli
from tests.lab import killed

_CONTEXT = multiprocessing.get_context("forkserver")


def prepare():
    """Start the fork server, with no home."""
    packages = ("commands", "launcher", "learning", "sync", "briefing", "harness_profiles", "search", "capture")
    found = ((name, one) for name in packages for one in pkgutil.iter_modules([f"{aimem.__path__[0]}/{name}"]))
    slow = ("picker", "feed", "serve", "supervise", "shim")
    _CONTEXT.set_forkserver_preload(
        [__name__, *(f"aimem.{name}.{one.name}" for name, one in found if one.name not in slow)]
    )
    with patch.dict(os.environ, {"HOME": "/nonexistent", "PYTHONPATH": str(Path(__file__).parents[2])}, clear=True):
        forkserver.ensure_running()


def run(argv, cwd, env, stdin):
    """As `subprocess.run`, for `aimem ARGS` or `killed STEP ARGS`."""
    with TemporaryDirectory(dir=Path(env["HOME"]).parent) as folder:
        Path(folder, "0").write_text(stdin)
        process = _CONTEXT.Process(target=_main, args=(list(argv), str(cwd), env, folder))
        process.start()
        process.join(300)
        process.kill()
        return subprocess.CompletedProcess(argv, process.exitcode, *(Path(folder, name).read_text() for name in "12"))


def _main(argv, cwd, env, folder):
    os.setsid()
    for number in range(3):
        os.dup2(os.open(f"{folder}/{number}", os.O_RDWR | os.O_CREAT), number)
    sys.stdin, sys.argv = open(0), argv  # noqa: SIM115
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    os.chdir(cwd)
    sys.exit(killed.main() if argv[0] == "killed" else cli.main())
