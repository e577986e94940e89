"""Finding and starting programs, and what /proc says about processes. With no /proc, as on macOS, that is nothing."""

import os
import time
from contextlib import suppress

from aimem.system import folders
from aimem.system.files import read_text


def everyone() -> list[int]:
    return [int(name) for name in folders.names("/proc") if name.isdigit()]


def family(pid: int) -> list[int]:
    """A process and all below it, nearest first."""
    found = [pid]
    for member in found:
        with suppress(OSError):
            for task in folders.names(f"/proc/{member}/task"):
                found += map(int, read_text(f"/proc/{member}/task/{task}/children").split())
    return found


def open_files(pid: int) -> list[str]:
    paths = []
    with suppress(OSError):
        for name in folders.names(f"/proc/{pid}/fd"):
            with suppress(OSError):
                paths.append(os.readlink(f"/proc/{pid}/fd/{name}"))
    return paths


def has_variable(pid: int, name: str, value: str) -> bool:
    """Does the process have this variable? Not a zombie, which has no environment left."""
    return f"{name}={value}" in read_text(f"/proc/{pid}/environ").split("\0")


def ancestors() -> list[int]:
    """The pids above this process, from its parent upwards."""
    found = [os.getppid()]
    while len(found) < 40 and (fields := _status(found[-1])) and int(fields[1]):
        found.append(int(fields[1]))
    return found


def caller() -> int:
    """The program that ran this one, looking past the shells in between."""
    shells = ("sh", "bash", "dash", "zsh", "fish", "env")
    return next((pid for pid in ancestors() if read_text(f"/proc/{pid}/comm").strip() not in shells), 0)


def command_line(pid: int) -> list[str]:
    return read_text(f"/proc/{pid}/cmdline").split("\0")[:-1]


def is_on_terminal(pid: int) -> bool:
    """Are both the process's input and its output a terminal?"""
    try:
        return all(os.readlink(f"/proc/{pid}/fd/{n}").startswith(("/dev/pts/", "/dev/tty")) for n in (0, 1))
    except OSError:
        return False


def began(pid: int) -> float | None:
    """When a process started, in seconds since 1970, up to a clock tick early."""
    if not (fields := _status(pid)):
        return None
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + int(fields[19]) / os.sysconf("SC_CLK_TCK")


def identity(pid: int) -> str:
    """A name for a process that, unlike a pid, never comes to mean another. Empty for one that has ended."""
    fields = _status(pid)
    return f"{_namespace()} {pid} {fields[19]}" if fields and fields[0] != "Z" else ""


def has_ended(known: str) -> bool:
    """Has the process with this `identity` ended? False where that cannot be seen, as across a sandbox wall."""
    match known.split():
        case [namespace, pid, _] if namespace == _namespace() and pid.isdecimal():
            return identity(int(pid)) != known
    return False


def _namespace() -> str:
    try:
        return os.readlink("/proc/self/ns/pid")
    except OSError:
        return "unknown"


def _status(pid: int) -> list[str]:
    """The fields of its `stat` file that follow its name."""
    return read_text(f"/proc/{pid}/stat").rpartition(")")[2].split()


def which(program: str) -> str | None:
    """Find a program on PATH. `shutil` is too slow to import for a launch."""
    paths = [program] if "/" in program else [os.path.join(folder, program) for folder in os.get_exec_path()]
    return next((os.path.abspath(p) for p in paths if os.path.isfile(p) and os.access(p, os.X_OK)), None)


def start_detached(argv: list[str], stdin: int | None = None, stdout: int | None = None) -> int:
    """Start a program in a session of its own, where no key or hang-up reaches it. Returns its pid.

    `subprocess` is too slow to import for a hook, and conda's Python is built without `posix_spawn`'s `setsid`.
    """
    started, starting = os.pipe()  # The exec closes it.
    try:
        if not (pid := os.fork()):
            try:
                os.setsid()
                nothing = os.open(os.devnull, os.O_RDWR)
                for number, source in enumerate((stdin, stdout, None)):
                    os.set_inheritable(os.dup2(nothing if source is None else source, number), True)
                os.execv(argv[0], argv)
            finally:
                os._exit(127)
    finally:
        os.close(starting)
        os.read(started, 1)
        os.close(started)
    return pid


# Set by the harnesses in their shell tools.
_AGENT_VARIABLES = (
    "AIMEM_RUN_ID CLAUDECODE CODEX_THREAD_ID OPENCODE PI_SESSION_ID CRUSH GEMINI_CLI QWEN_CODE COPILOT_CLI CURSOR_AGENT"
).split()


def is_agents_shell() -> bool:
    return any(os.environ.get(name) for name in _AGENT_VARIABLES)
