"""Finding and starting programs."""

import os

# Set by the harnesses in their shell tools.
_AGENT_VARIABLES = (
    "AIMEM_RUN_ID CLAUDECODE CODEX_THREAD_ID OPENCODE PI_SESSION_ID CRUSH GEMINI_CLI QWEN_CODE COPILOT_CLI CURSOR_AGENT"
).split()


def is_agents_shell() -> bool:
    return any(os.environ.get(name) for name in _AGENT_VARIABLES)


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
