"""What the commands that edit agents' settings have in common."""

import difflib
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from aimem.commands import parsing
from aimem.errors import AimemError, UsageError
from aimem.harness_profiles import known_agents
from aimem.sanitizer.gate import clean
from aimem.setup import wiring
from aimem.setup.wiring import Part
from aimem.system import screen
from aimem.system.file_changes import Changes, shown


def install_part(command: str, part: Part, argv: list[str]) -> int:
    parser = parsing.parser(command, "Without --apply it only shows the change.")
    parser.add_argument("--agent", "--client", metavar="NAME", help="default: every agent that is installed")
    parser.add_switch("--apply", "do it")
    args = parser.read(argv)
    chosen = [known_agents.get(args.agent)] if args.agent else known_agents.require_installed()
    if args.agent and not wiring.edits(chosen[0], part):
        raise UsageError(
            f"{chosen[0].title} has no hooks that aimem can use.\nRun `aimem install-mcp --agent {chosen[0].name}`."
        )
    jobs = {agent.title: partial(wiring.installing, wiring.edits(agent, part)) for agent in chosen}
    return show_or_apply(jobs, apply=args.apply)


def show_or_apply(
    jobs: Mapping[str, Callable[[], Changes]],
    *,
    apply: bool,
    diffs: bool = True,
    listing: bool = True,
    hint: str = "Add --apply to do this.",
) -> int:
    """Show or make each job's changes, and return the exit status. One bad file holds up no other job."""
    failed, seen = False, set[str]()
    for title, job in jobs.items():
        try:
            changes = job()
            verbs = changes.verbs()
            if apply:
                changes.apply()
        except (AimemError, OSError) as error:
            screen.remark(f"{title}: {error}")
            failed = True
            continue
        if listing:
            for path, verb in verbs.items():
                if apply:
                    screen.say(f"{title}: {verb.removesuffix('e')}ed {shown(path)}")
                elif path not in seen:
                    screen.say(f"{title}: would {verb} {shown(path)}")
                    if diffs and verb != "delete":
                        screen.say(_diff(changes, path))
            remark_once(changes.remarks)
        seen.update(verbs)
    if not seen and not failed:
        screen.remark("there is nothing to change.")
    elif seen and not apply:
        screen.remark(f"nothing was changed. {hint}")
    return int(failed)


def remark_once(remarks: Iterable[str]) -> None:
    for remark in dict.fromkeys(remarks):
        screen.remark(remark)


def _diff(changes: Changes, path: str) -> str:
    """The change to a file as a diff. It is sanitized, since a changed line may hold the user's keys."""
    lines = difflib.unified_diff(changes.old_text(path).splitlines(), changes.text(path).splitlines(), n=0, lineterm="")
    return clean("\n".join(f"  {line[:2000]}" for line in list(lines)[2:] if not line.startswith("@@")))
