from functools import partial

from aimem.commands import parsing
from aimem.commands.wiring_options import show_or_apply
from aimem.harness_profiles import known_agents
from aimem.harness_profiles.agent import SHARED_SKILLS
from aimem.setup import wiring
from aimem.store import scope
from aimem.system import folders, screen
from aimem.system.file_changes import Changes


def main(argv: list[str]) -> int:
    parser = parsing.parser("uninstall", "Without --apply it only shows what would go. Your memory stays.")
    parser.add_argument("--agent", metavar="NAME", help="only this agent")
    parser.add_switch("--apply", "do it")
    args = parser.read(argv)
    jobs = {}
    for agent in [known_agents.get(args.agent)] if args.agent else known_agents.every():
        own = [part for part in wiring.PARTS if part != "skills" or agent.skills != SHARED_SKILLS]
        jobs[agent.title] = partial(wiring.removing, [edit for part in own for edit in wiring.edits(agent, part)])
    if not args.agent:
        known = Changes()
        paths = [path for path in known.known_paths if known.receipt(path).get("block")]
        paths += wiring.instruction_files(scope.current().checkout.root)
        jobs["Skills"] = partial(wiring.removing, wiring.skills(SHARED_SKILLS))
        jobs["Instructions"] = partial(wiring.removing, [wiring.instructions_in(path) for path in paths])
    status = show_or_apply(jobs, apply=args.apply, diffs=False)
    if args.apply and not args.agent:
        screen.remark(f"your memory stays in {folders.data_dir()}.")
    return status
