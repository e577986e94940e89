import os
from functools import partial

from aimem.commands import parsing
from aimem.commands.wiring_options import show_or_apply
from aimem.harness_profiles import known_agents
from aimem.harness_profiles.agent import SHARED_SKILLS
from aimem.setup import wiring
from aimem.store import scope


def main(argv: list[str]) -> int:
    parser = parsing.parser("install-instructions", "It changes only its own marked block, in the files that exist.")
    parser.add_argument("--target", metavar="FILE", help="this file instead of the checkout's own")
    parser.add_switch("--no-skills", "leave out the skills, which go in your home")
    parser.add_switch("--print", "only show the change")
    args = parser.read(argv)
    paths = [os.path.abspath(args.target)] if args.target else wiring.instruction_files(scope.current().checkout.root)
    jobs = {"Instructions": partial(wiring.installing, [wiring.instructions_in(path) for path in paths])}
    if not args.no_skills:
        places = [agent.skills for agent in known_agents.installed() if agent.skills] or [SHARED_SKILLS]
        jobs["Skills"] = partial(wiring.installing, [edit for place in places for edit in wiring.skills(place)])
    return show_or_apply(jobs, apply=not args.print, hint="Leave out --print to do this.")
