from aimem import harness_profiles
from aimem.briefing import preview
from aimem.commands import parsing
from aimem.errors import UsageError
from aimem.store import scope
from aimem.system import screen, settings


def main(argv: list[str]) -> None:
    parser = parsing.parser("delta", "Nothing is consumed.")
    parser.add_argument("harness", metavar="HARNESS", nargs="?", help=", ".join(harness_profiles.HARNESSES))
    parser.add_switch("--fresh", "what a new session would be told: the whole story")
    parser.add_argument(
        "--max-bytes", type=parsing.whole_number, metavar="N", help="the most to tell, in place of [delta] max_bytes"
    )
    parser.add_switch("--last", "what the last session was told, perhaps only of that harness")
    about = "the story of this session, to go on from; with no ID, of the last work in this checkout"
    parser.add_argument("--session", nargs="?", const="", metavar="ID", help=about)
    parser.add_workstream()
    args = parser.read(argv)
    profile = harness_profiles.get(args.harness) if args.harness else None
    if args.max_bytes is not None and args.max_bytes not in settings.DELTA_BYTES and not args.last:
        raise UsageError(f"--max-bytes cannot be {args.max_bytes}.\nGive {settings.DELTA_BYTES_IN_WORDS}.")
    if args.session is not None:
        from aimem.briefing import resuming

        if args.last or args.workstream:
            raise UsageError("--session names the work by itself.\nLeave out --last and --workstream.")
        id_ = "" if harness_profiles.is_name(args.session) else args.session
        screen.say(resuming.text_for(scope.current(), id_, args.max_bytes, elsewhere=True))
        return
    if args.last:
        if args.fresh or args.max_bytes is not None:
            raise UsageError("--last prints a text as it was told.\nLeave out --fresh and --max-bytes.")
        text = preview.last_told(scope.current(args.workstream), profile)
        nothing = "no session here has been told anything yet, or a forget has removed the text."
    elif profile is None:
        raise UsageError(
            "which harness is to be told?\nName one, as in `aimem delta codex`, or give --session or --last."
        )
    else:
        text = preview.opening_for(scope.current(args.workstream), profile, args.max_bytes, fresh=args.fresh)
        nothing = f"{profile.title} has missed nothing."
    if text:
        screen.say(text)
    else:
        screen.remark(nothing)
