"""`aimem mcp`: one JSON-RPC message a line. It ends when stdin closes, and holds nothing open between calls."""

import os
import signal
import sys
from contextlib import suppress

from aimem.errors import AimemError, UsageError
from aimem.serve import mcp_protocol

USAGE = """\
usage: aimem mcp [--agent AGENT | --run FOLDER]

Serve memory to an agent over MCP, on stdin and stdout. The project is that of the current folder.
`aimem setup` attaches it with --agent, and `aimem run` with --run.
"""
MESSAGE_BYTES = 4 << 20


def main(argv: list[str]) -> None:
    match argv:
        case ["-h" | "--help"]:
            print(USAGE, end="")
            return
        case ["--run", folder]:  # Some harnesses give their servers a scrubbed environment.
            from aimem.store import run_folder

            os.environ.update(run_folder.variables(run) if (run := run_folder.load(folder)) else {})
        case ["--agent", agent]:
            os.environ["AIMEM_AGENT"] = agent
        case [_, *_]:
            raise UsageError(f"`aimem mcp` has no option {argv[0]}.\nSee `aimem mcp --help`.")
    signal.signal(signal.SIGTERM, _end_outside_the_group)
    respond = mcp_protocol.respond
    if os.environ.get("AIMEM_HOSTED"):  # Started by `aimem serve`, for a teammate.
        from aimem.serve import members

        respond = members.respond
    unannounced = argv[:1] == ["--agent"]
    while line := sys.stdin.buffer.readline(MESSAGE_BYTES):
        if len(line) < MESSAGE_BYTES:
            reply = respond(line) if line.strip() else None
        else:
            while line and not line.endswith(b"\n"):
                line = sys.stdin.buffer.readline(MESSAGE_BYTES)
            reply = mcp_protocol.fault(-32600, "the message is larger than 4 MiB")
        if reply:
            sys.stdout.buffer.write(reply + b"\n")
            sys.stdout.buffer.flush()
        if unannounced:
            unannounced = False
            _announce(argv[1])


def _end_outside_the_group(number: int, _: object) -> None:
    """Leave our process group, then die. Codex waits up to 2 s for that group to empty, and a zombie counts."""
    with suppress(OSError):
        os.setpgid(0, os.getpgid(os.getppid()))
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


def _announce(name: str) -> None:
    """Record the session of a harness that has no hooks. Starting this server is its only sign of life."""
    from aimem import harness_profiles
    from aimem.launcher import direct_hooks
    from aimem.store import log
    from aimem.system import workers

    try:
        is_unhooked = name in harness_profiles.HARNESSES and not harness_profiles.get(name).agent().hooks
        if is_unhooked and not direct_hooks.is_silenced() and (direct := direct_hooks.watch(name)):
            workers.start(direct.project)
    except (AimemError, OSError) as error:
        log.fault(name, f"its session could not be recorded: {error}")
