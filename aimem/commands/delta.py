from aimem import harness_profiles
from aimem.briefing import preview
from aimem.commands import parsing
from aimem.store import scope
from aimem.system import screen


def main(argv: list[str]) -> None:
    parser = parsing.parser("delta", "Nothing is consumed.")
    parser.add_argument("harness", metavar="HARNESS", help=", ".join(harness_profiles.HARNESSES))
    parser.add_switch("--fresh", "what a new session would be told: the whole story")
    parser.add_workstream()
    args = parser.read(argv)
    profile = harness_profiles.get(args.harness)
    text = preview.opening_for(scope.current(args.workstream), profile, fresh=args.fresh)
    if text:
        screen.say(text)
    else:
        screen.remark(f"{profile.title} has missed nothing.")
