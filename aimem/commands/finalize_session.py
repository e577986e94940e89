from aimem.capture import direct_sessions
from aimem.commands import parsing
from aimem.errors import AimemError
from aimem.harness_profiles import known_agents
from aimem.launcher import after_session
from aimem.search import session_ids
from aimem.store import scope
from aimem.system import screen
from aimem.text import count


def main(argv: list[str]) -> None:
    parser = parsing.parser("finalize-session", "One that died is finalised by itself, at the next session's start.")
    parser.add_argument("--agent", metavar="NAME", help="only this agent's sessions")
    parser.add_argument("--session", "--session-id", default="", metavar="ID", help="this one (default: the newest)")
    parser.add_switch("--all", "every open session of this project")
    parser.add_json()
    args = parser.read(argv)
    project = scope.current().project
    start = args.session and session_ids.native_id(project, args.session)[1]
    agent = args.agent and known_agents.name_of(args.agent)
    known = [
        direct
        for direct in sorted(direct_sessions.of_project(project.ids if project else ()), key=lambda direct: direct.seen)
        if direct.session.startswith(start) and agent in (None, direct.harness)
    ]
    if args.session and not known:
        raise AimemError(
            f"no open session of this project has the id {args.session[:80]!r}.\n"
            "For one that hooks never saw, run `aimem import`, then `aimem consolidate`."
        )
    chosen = [direct.key for direct in known if not direct.wrapped_up][0 if args.all else -1 :]
    pages = after_session.finish_direct(project, screen.remark, chosen) if project else []
    if args.json:
        screen.print_json({"sessions": [key._asdict() for key in chosen], "pages": pages})
    else:
        print(f"Finalised {count(len(chosen), 'session')} and changed {count(len(pages), 'page')}.")
