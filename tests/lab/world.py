"""A throwaway user: a home, a git checkout and an environment built from nothing."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import psutil

# On a Mac these are Homebrew's.
_TOOLS = ":".join(
    dict.fromkeys(["/usr/bin", "/bin", *(os.path.dirname(shutil.which(name) or "/bin/sh") for name in ("git", "tmux"))])
)

# These start programs that outlive them, or look at their own terminal or parent.
_NEVER_FORKED = ("run", "serve", "feed", "mcp", "jail", "setup", "--data-dir")
_first_commit: dict[Path, Any] = {}  # The files of a new repository, or False for a folder. Quicker than git.


class World:
    """`aimem` is the one beside this Python. LAB_PATH lists the folders that hold the real harnesses."""

    forking: Callable[..., Any] | None = None  # The tests set it to `forked.run`.

    def __init__(self, project: str = "project", home: str = "home") -> None:
        self.root = Path(tempfile.mkdtemp(prefix="lab-")).resolve()
        self._started: list[subprocess.Popen[str]] = []
        self.home, self.project, self.bin = self.root / home, self.root / project, self.root / "bin"
        self.data = self.home / ".local/state/aimem"
        for folder in (self.home, self.project, self.bin, self.root / "tmp"):
            folder.mkdir(parents=True)
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:{Path(sys.executable).parent}:{_TOOLS}",
            "TMPDIR": str(self.root / "tmp"),
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
        }
        self._older = set(psutil.pids())
        if not _first_commit:
            self.run("git", "init", "-q")
            self.run(*COMMIT)
            inside = (path for path in self.project.glob(".git/**/*") if path.suffix != ".sample")
            _first_commit.update({p.relative_to(self.project): p.is_file() and p.read_bytes() for p in inside})
        else:
            (self.project / ".git").mkdir()
            for name, data in _first_commit.items():
                (self.project / name).write_bytes(data) if data is not False else os.makedirs(self.project / name)

    def __enter__(self) -> World:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill_all()
        for process in self._started:
            process.kill()
            process.communicate()
        shutil.rmtree(self.root, ignore_errors=True)

    def use(self, model_url: str, *profiles: ModuleType) -> None:
        """Point real harnesses at the scripted model."""
        assert is_offline(), "real harnesses call home when they can: start them only under scripts/offline"
        self.env["PATH"] = f"{self.bin}:{Path(sys.executable).parent}:{os.environ['LAB_PATH']}:/usr/bin:/bin"
        for profile in profiles:
            self.env |= profile.prepare(self.home, self.project, model_url)

    def fake(self, name: str, source: str) -> None:
        """Put a Python program first on PATH in a harness's place."""
        (self.bin / name).write_text(f"#!{sys.executable}\n{source}")
        (self.bin / name).chmod(0o755)

    def run(self, *argv: str, stdin: str = "", check: bool = True, cwd: Path | None = None) -> Any:
        """In a process group of its own, as a shell would start it."""
        options = {"capture_output": True, "text": True, "timeout": 300, "start_new_session": True}
        if self.forking and self._may_fork(argv):
            done = self.forking(argv, cwd or self.project, self.env, stdin)
        else:
            done = subprocess.run(argv, cwd=cwd or self.project, env=self.env, input=stdin, **options)
        if check and done.returncode:
            raise AssertionError(f"`{' '.join(argv)[:80]}` exited {done.returncode}: {done.stderr.strip()[-1500:]}")
        return done

    def _may_fork(self, argv: tuple[str, ...]) -> bool:
        is_usual = argv[0] == "aimem" and not (self.bin / "aimem").exists() and not any("PYTHON" in n for n in self.env)
        return argv[0] == "killed" or (is_usual and argv[1:2] not in [(name,) for name in _NEVER_FORKED])

    def json(self, *args: str, cwd: Path | None = None) -> Any:
        printed = self.run("aimem", *args, "--json", cwd=cwd).stdout
        try:
            return json.loads(printed)
        except ValueError:
            raise AssertionError(f"`aimem {args[0]} --json` printed {printed[:80]!r}") from None

    def log(self, *args: str) -> list[dict[str, Any]]:
        return self.json("log", "--limit", "0", *args)

    def texts(self, *args: str) -> list[str]:
        return [event["text"] for event in self.log(*args)]

    def start(self, *argv: str, **options: Any) -> subprocess.Popen[str]:
        """In a session of its own, so that a test can signal all of it."""
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        process = subprocess.Popen(argv, cwd=self.project, env=self.env, text=True, start_new_session=True, **options)
        self._started.append(process)
        return process

    def processes(self) -> dict[int, str]:
        """The command line of each live process that has this world's home, or is a wiki's git, which has no home."""
        found = {}
        for pid in set(psutil.pids()) - self._older:
            with suppress(psutil.Error, OSError):
                given = (process := psutil.Process(pid)).environ()
                if given.get("HOME") == str(self.home) or given.get("GIT_DIR", "").startswith(f"{self.home}/"):
                    found[pid] = " ".join(process.cmdline())
        found.pop(os.getpid(), None)
        return found

    def kill_all(self) -> None:
        """Stop them all first, so that none sees another die."""
        pids: set[int] = set()
        for number in (signal.SIGSTOP, signal.SIGKILL):
            pids |= self.processes().keys()  # One that was stopped in its exec no longer shows its environment.
            for pid in pids:
                with suppress(OSError):
                    os.kill(pid, number)

    def stored_bytes(self) -> bytes:
        return b"".join(snapshot(self.data).values())


def is_offline() -> bool:
    """No interface but loopback has a route."""
    routes = Path("/proc/net/route")
    return routes.exists() and all(line.startswith("lo") for line in routes.read_text().splitlines()[1:])


def snapshot(*folders: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def eventually(condition: Callable[[], Any], seconds: float = 30) -> Any:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.03)
    return result


COMMIT = ("git", "-c", "user.name=dev", "-c", "user.email=dev@example.com", "commit", "--allow-empty", "-qm.")


def repository(world, name):
    (folder := world.root / name).mkdir(parents=True)
    world.run("git", "init", "-q", cwd=folder)
    world.run(*COMMIT, cwd=folder)
    return folder


LAB_MODEL = os.environ.get("LAB_MODEL", "")
