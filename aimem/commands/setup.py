import os
import re
from collections.abc import Sequence
from functools import partial

from aimem.commands import parsing
from aimem.commands.wiring_options import remark_once, show_or_apply
from aimem.errors import AimemError
from aimem.harness_profiles import known_agents
from aimem.harness_profiles.agent import Agent
from aimem.setup import health, wiring
from aimem.setup.other_tools import TOOLS, usual_path
from aimem.system import screen
from aimem.system.file_changes import Changes, shown

_LABELS = {"hooks": "hooks", "mcp": "MCP", "skills": "skills"}


def main(argv: list[str]) -> int:
    parser = parsing.parser("setup", "It shows its plan first. `aimem uninstall` undoes it.")
    parser.add_argument("-y", "--yes", action="store_true", help="accept the plan without asking, and import nothing")
    parser.add_argument("--agent", action="append", metavar="NAME", help="only this agent; may be repeated")
    parser.add_switch("--plan", "only show the plan")
    args = parser.read(argv)
    health.check_settings()  # Or every hook would fail.
    found = [known_agents.get(name) for name in args.agent] if args.agent else known_agents.require_installed()
    pending = _show_plan(found)
    if args.plan or not pending:
        return 0
    if not (args.yes or screen.can_ask()):
        raise AimemError("nothing was changed, since there is no terminal to ask on.\nAdd --yes to accept the plan.")
    chosen = pending if args.yes else _pick(pending)
    if not chosen:
        screen.remark("nothing was changed.")
        return 0
    status = show_or_apply({agent.title: partial(_changes, agent) for agent in chosen}, apply=True, listing=False)
    if not status:
        print(f"\nWired {', '.join(agent.title for agent in chosen)}. Sessions that start from now on have memory.")
    _offer_history(asking=not args.yes)
    return status


def _changes(agent: Agent) -> Changes:
    return wiring.installing(edit for part in wiring.PARTS for edit in wiring.edits(agent, part))


def _show_plan(found: Sequence[Agent]) -> list[Agent]:
    """Print the plan, and return the agents that need a change, in the order of their numbers."""
    pending = []
    for agent in found:
        lines, remarks = [], []
        for part in wiring.PARTS:
            try:
                changes = wiring.installing(wiring.edits(agent, part))
            except AimemError as error:
                lines.append(f"{_LABELS[part]:<7}cannot: {str(error).splitlines()[0]}")
                continue
            remarks += changes.remarks
            listed = [f"{verb} {shown(path)}" for path, verb in changes.verbs().items()]
            if listed and part == "skills":
                listed = [f"write {len(listed)} in {shown(os.path.expanduser(agent.skills))}"]
            if listed:
                lines.append(f"{_LABELS[part]:<7}{', '.join(listed)}")
        if lines:
            pending.append(agent)
        screen.say(f"{len(pending):>2}. {agent.title}" if lines else f"    {agent.title} is wired already.")
        for line in [*lines, *dict.fromkeys(remarks)]:
            screen.say(f"      {line}")
    if pending:
        print("\nOnly aimem's own entries are added, and its tools that only read need no approval.")
    return pending


def _pick(pending: Sequence[Agent]) -> Sequence[Agent]:
    while (answer := screen.ask("Wire these? [Enter for all, numbers such as 1 3, or n]")) is not None:
        words = re.findall(r"[^\s,]+", answer.lower())
        numbers = [str(at) for at in range(1, len(pending) + 1)]
        if words in ([], ["y"], ["yes"], ["all"]):
            return pending
        if words in (["n"], ["no"], ["0"], ["q"]):
            break
        if set(words) <= set(numbers):
            return [agent for number, agent in zip(numbers, pending, strict=True) if number in words]
        screen.remark(f"type numbers from 1 to {len(pending)}, n, or just Enter.")
    return []


def _offer_history(*, asking: bool) -> None:
    from aimem.commands import import_

    answer = screen.ask("Import your earlier sessions, of every project? They are only read. [Y/n]") if asking else None
    present = [tool for tool in TOOLS[:2] if os.path.exists(usual_path(tool))]
    hints = [f"`aimem import --from {tool}` brings in {tool}'s memory." for tool in present]
    if answer is not None and answer.lower() in ("", "y", "yes"):
        import_.main(["--all"])
    else:
        hints.insert(0, "`aimem import --all` brings in your earlier sessions.")
    remark_once([*hints, "`aimem doctor` checks that it all works."])
