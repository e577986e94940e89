"""The command line of `aimem run`, read by hand: argparse would add a quarter to a launch."""

from collections.abc import Sequence
from typing import NamedTuple

from aimem import harness_profiles
from aimem.errors import UsageError

USAGE = f"""\
usage: aimem run [OPTIONS] [HARNESS [ARGS...]]

Start a coding agent in its own native session, told what it missed of the workstream.
With no HARNESS: the workstream's last one, or the newest session of this checkout.
All that follows HARNESS is the harness's own, except --yolo.

harnesses: {", ".join(harness_profiles.HARNESSES)}

options:
  --workstream NAME  continue this workstream (default: this worktree's "default")
  --new NAME         start a new workstream
  --from WORKSTREAM  with --new: a side line, told that one's story and its news
  --session [ID]     go on from this session; with no ID, pick one
  --fresh            start a new native session, which is told the whole story
  --adopt            take in the newest session that was started without aimem
  --yolo             the harness's own no-approval mode, for this run only
  --jail             start it in ai-jail, which shows it only this project
  --executable PATH  the program to start for HARNESS
  --prompt TEXT      do one headless turn
  --failover LIST    when a quota runs out, go on in these harnesses: codex,opencode
  --data-dir DIR     keep memory in this folder
"""

_SWITCHES = ("fresh", "adopt", "yolo", "jail")
_VALUED = ("workstream", "new", "from", "executable", "prompt", "failover", "data_dir")
_EXCLUSIVE = (
    ("workstream", "new"),
    ("fresh", "adopt"),
    ("session", "workstream"),
    ("session", "from"),
    ("session", "adopt"),
)


class Options(NamedTuple):
    harness: str = ""
    args: tuple[str, ...] = ()
    workstream: str | None = None
    new: str | None = None
    parent: str | None = None  # --from
    session: str | None = None  # Empty asks for the picker.
    executable: str | None = None
    prompt: str | None = None
    failover: tuple[str, ...] = ()
    data_dir: str | None = None
    fresh: bool = False
    adopt: bool = False
    yolo: bool = False
    jail: bool = False
    help: bool = False


def parse(argv: Sequence[str]) -> Options:
    given: dict[str, str | bool] = {}
    rest = list(argv)
    while rest and rest[0].startswith("-") and rest[0] != "--":
        flag, joined, value = rest.pop(0).partition("=")
        name = flag.removeprefix("--").replace("-", "_")
        if flag in ("-h", "--help"):
            return Options(help=True)
        if name in _SWITCHES and not joined:
            given[name] = True
        elif name == "session":
            has_id = not joined and rest and not rest[0].startswith("-") and not harness_profiles.is_name(rest[0])
            given[name] = rest.pop(0) if has_id else value
        elif name in _VALUED:
            given[name] = value if joined or not rest else rest.pop(0)
            if not given[name]:
                raise UsageError(f"{flag} needs a value.\nSee `aimem run --help`.")
        else:
            from aimem.text import suggestion

            meant = suggestion(flag, _flags(("session", *_SWITCHES, *_VALUED)))
            raise UsageError(f"`aimem run` has no option {flag}.\n{meant}A harness's own options go after its name.")
    harness, *args = (rest[1:] if rest[:1] == ["--"] else rest) or [""]
    end = args.index("--") if "--" in args else len(args)
    if "--yolo" in args[:end]:
        given["yolo"] = True
        args = [arg for arg in args[:end] if arg != "--yolo"] + args[end:]
    for one, other in _EXCLUSIVE:
        if one in given and other in given:
            raise UsageError(f"--{one} and --{other} exclude each other.\nGive one of them.")
    if "from" in given:
        given["parent"] = given.pop("from")
        if "new" not in given:
            raise UsageError(
                "--from needs a name for the side line.\nFor example: aimem run --new review --from default codex"
            )
    if "executable" in given and not harness:
        raise UsageError("--executable needs a harness name.\nFor example: aimem run --executable ./my-claude claude")
    failover = tuple(str(given.pop("failover", "")).replace(",", " ").split())
    return Options(harness, tuple(args), failover=failover, **given)  # type: ignore[arg-type]


def _flags(names: Sequence[str]) -> list[str]:
    return [f"--{name.replace('_', '-')}" for name in names]


def misplaced(args: Sequence[str]) -> str:
    """The first of aimem's own options among a harness's arguments, if there is one."""
    own = _flags((*_SWITCHES, *_VALUED))
    return next((flag for arg in args if (flag := arg.partition("=")[0]) in own), "")
