"""The `aimem` command. Each sub-command is a module of `aimem.commands`, imported only when it is used."""

import atexit
import gc
import io
import os
import sys

from aimem import VERSION
from aimem.errors import AimemError, UsageError

_GROUPS = {
    "Work": {
        "run": "start a coding agent, told what it missed",
        "sessions": "list past sessions of every agent, to go on from one",
        "status": "show running agents, quotas and context use",
        "serve": "show the memory in a browser, and serve MCP and a team's remote",
        "workstreams": "list, rename and close workstreams",
        "project": "list, rename, relink and merge projects, or trust a marker",
        "handoff": "leave, list, accept or cancel a note for the next session",
    },
    "Recall": {
        "search": "search everything that this project remembers",
        "workstream-search": "search the workstream's events",
        "why": "tell which session wrote a line, a file or a commit, and why",
        "show": "print whole events, pages or sessions, or the timeline around one",
        "log": "print the workstream's newest events",
        "delta": "print what a harness would be told now",
        "briefing": "print what every new session is told of the wiki",
    },
    "Keep": {
        "import": "bring in the sessions that the harnesses already have",
        "remember": "add one entry to long-term memory",
        "review": "list what was learned and what waits, to keep or reject",
        "consolidate": "learn pages and rules from sessions",
        "bootstrap": "write first pages for an old project",
        "dream": "have a model rewrite clusters of cold notes as one page",
        "write-page": "write or append to a wiki page",
        "read-page": "print a wiki page, or its history",
        "delete-page": "delete a wiki page",
        "restore-page": "bring back an earlier version of a page",
        "forget": "remove something from memory and its history, for good",
        "audit": "list the changes to pages, handoffs and projects",
    },
    "Share": {
        "sync": "replicate memory through a git remote; also the backup and the restore",
        "user": "add, list and revoke the users of `aimem serve`",
    },
    "Set up": {
        "setup": "give memory to agents that are started directly",
        "doctor": "check the wiring and the data folder",
        "install-hooks": "wire one agent's hooks",
        "install-mcp": "add the MCP server to one agent",
        "install-instructions": "add routing lines to AGENTS.md or CLAUDE.md, and the skills",
        "uninstall": "take aimem out of every agent's settings",
        "jail": "print or apply the ai-jail settings that aimem needs",
        "completions": "print shell completions",
        "reindex": "build the index again from the ledger and the wiki",
        "finalize-session": "close a directly started session that never ended",
    },
    "For other programs": {
        "mcp": "serve memory to an agent over MCP, on stdin and stdout",
        "hook": "what a harness calls at its own events",
        "feed": "serve the status live, over a websocket",
    },
}
COMMANDS = {name: purpose for group in _GROUPS.values() for name, purpose in group.items()}
_INTERNAL = ("supervise", "wrap-up", "autosync", "autodream", "autoembed")


def main() -> int:
    # Most commands end before they have any garbage worth looking for, and none need look for it on its way out.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        status = dispatch(sys.argv[1:])
        if sys.stdout:
            sys.stdout.flush()
    except BrokenPipeError:  # As in `aimem log | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 0 if "hook" in sys.argv[1:2] else 141
    except KeyboardInterrupt:
        return 130
    except (AimemError, OSError) as error:
        from aimem.system.screen import remark

        if isinstance(error, AimemError):
            remark(str(error))
            return error.status
        remark(f"{error.filename or 'a file'}: {error.strerror}.\nCheck its permissions and the free space.")
        return 1
    return status


def dispatch(argv: list[str]) -> int:
    if argv and argv[0].partition("=")[0] == "--data-dir":
        value = argv.pop(0).partition("=")[2] or (argv.pop(0) if argv else "")
        if not value:
            raise UsageError("--data-dir needs a folder.\nFor example: aimem --data-dir ~/memory log")
        use_data_dir(value)
    name, *args = argv or ["--help"]
    if name == "help" and args:
        name, args = args[0], ["--help"]
    if name in ("-h", "--help", "help"):
        print(_help())
        return 0
    if name in ("-V", "--version"):
        print(f"aimem {VERSION}")
        return 0
    if name not in COMMANDS and name not in _INTERNAL:
        raise UsageError(f"there is no command {name!r}.\n{_meant(name, args)}")
    module = __import__(
        f"aimem.commands.{'import_' if name == 'import' else name.replace('-', '_')}", fromlist=["main"]
    )
    if name in (*_INTERNAL, *_GROUPS["For other programs"]):
        return module.main(args) or 0
    from aimem.store import notices

    try:
        return module.main(args) or 0
    finally:
        notices.say_all()


def _meant(name: str, args: list[str]) -> str:
    """What to type in place of an unknown command, which may be a harness's name."""
    import shlex

    from aimem import harness_profiles
    from aimem.text import suggestion

    if harness_profiles.is_name(name):
        return f"Did you mean `{shlex.join(['aimem', 'run', name, *args])}`?"
    meant = suggestion(name, [*COMMANDS, *harness_profiles.HARNESSES], "aimem {}")
    for harness in harness_profiles.HARNESSES:
        meant = meant.replace(f"`aimem {harness}`", f"`aimem run {harness}`")
    return meant.strip() or "`aimem --help` lists them."


def use_data_dir(folder: str | None) -> None:
    if folder:
        os.environ["AIMEM_DATA_DIR"] = os.path.abspath(os.path.expanduser(folder))


def _help() -> str:
    listed = "\n\n".join(
        "\n".join([f"{title}:", *(f"  {name:<22}{purpose}" for name, purpose in group.items())])
        for title, group in _GROUPS.items()
    )
    return (
        "usage: aimem [--data-dir DIR] COMMAND ...\n\n"
        f"One memory for all your coding agents.\n\n{listed}\n\n"
        "Start with `aimem run claude`, then `aimem run codex`. `aimem COMMAND --help` says more."
    )
