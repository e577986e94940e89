"""What the system says about other processes. psutil loads at the first question: a launch asks none."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from psutil import Process

T = TypeVar("T")

_BOOT_CLOCK = getattr(time, "CLOCK_BOOTTIME", None)  # Linux dates a process by it, and macOS by the time of day.


def _about(pid: int, question: Callable[["Process"], T], otherwise: T) -> T:
    """Ask about a process that may have ended, or be another user's."""
    import psutil

    try:
        return question(psutil.Process(pid))
    except (psutil.Error, OSError, ValueError):
        return otherwise


def named(part: str) -> list[int]:
    import psutil

    return [one.pid for one in psutil.process_iter(["name"]) if part in (one.info["name"] or "")]


def family(pid: int) -> list[int]:
    """A process and all below it. Its own children come before theirs."""
    return _about(pid, lambda one: [pid, *(child.pid for child in one.children(recursive=True))], [pid])


def open_files(pid: int) -> list[str]:
    return _about(pid, lambda one: [file.path for file in one.open_files()], [])


def has_variable(pid: int, name: str, value: str) -> bool:
    """Does the process have this variable? Not a zombie, which has no environment left."""
    return _about(pid, lambda one: one.environ().get(name) == value, False)


def ancestors() -> list[int]:
    """The pids above this process, from its parent upwards."""
    found = [os.getppid()]
    while len(found) < 40 and (parent := _about(found[-1], lambda one: one.ppid(), 0)):
        found.append(parent)
    return found


def caller() -> int:
    """The program that ran this one, looking past the shells in between."""
    shells = ("sh", "bash", "dash", "zsh", "fish", "env")
    return next((pid for pid in ancestors() if _about(pid, lambda one: one.name(), "") not in shells), 0)


def command_line(pid: int) -> list[str]:
    return _about(pid, lambda one: one.cmdline(), [])


def is_on_terminal(pid: int) -> bool:
    """Are both the process's input and its output a terminal?"""
    terminals = ("/dev/pts/", "/dev/tty")
    with suppress(OSError):
        return all(os.readlink(f"/proc/{pid}/fd/{n}").startswith(terminals) for n in (0, 1))
    import subprocess

    with suppress(OSError, subprocess.SubprocessError):  # psutil lists only regular files, and every Mac has lsof.
        command = ["lsof", "-a", "-p", str(pid), "-d", "0,1", "-Fn"]
        listed = subprocess.run(command, capture_output=True, text=True, timeout=2, env={"PATH": "/usr/sbin:/usr/bin"})
        return sum(line[1:].startswith(terminals) for line in listed.stdout.splitlines()) == 2
    return _about(pid, lambda one: bool(one.terminal()), False)


def _start(process: "Process") -> float:
    """When it started, in seconds by a clock that setting the time does not move."""
    import psutil

    return process.create_time() - (0 if _BOOT_CLOCK is None else psutil.boot_time())


def began(pid: int) -> float | None:
    """When a process started, in seconds since 1970, up to a clock tick early."""
    booted = 0 if _BOOT_CLOCK is None else time.time() - time.clock_gettime(_BOOT_CLOCK)
    return _about(pid, lambda one: booted + _start(one), None)


def identity(pid: int) -> str:
    """A name for a process that, unlike a pid, never comes to mean another. Empty for one that has ended."""
    return _about(pid, lambda one: f"{_namespace()} {pid} {_start(one) * 100:.0f}" * (one.status() != "zombie"), "")


def has_ended(known: str) -> bool:
    """Has the process with this `identity` ended? False where that cannot be seen, as across a sandbox wall."""
    match known.split():
        case [namespace, pid, _] if namespace == _namespace() and pid.isdecimal():
            return identity(int(pid)) != known
    return False


def _namespace() -> str:
    """What the pids here are numbers in. Only Linux has more than one."""
    try:
        return os.readlink("/proc/self/ns/pid")
    except OSError:
        return "host"
