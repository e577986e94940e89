import argparse

from aimem import transcript
from aimem.capture.catch_up import read_project
from aimem.commands import parsing
from aimem.errors import AimemError
from aimem.events import Event
from aimem.store import queries, scope, sessions
from aimem.store.database import Index
from aimem.store.scope import Scope
from aimem.system import screen
from aimem.text import strip_controls


def main(argv: list[str]) -> None:
    parser = parsing.parser("log", "They are printed oldest first.")
    parser.add_switch("--all", "the whole project, imported sessions too")
    parser.add_argument("--session", metavar="ID", help="one native session, by its id or the start of it")
    parser.add_workstream()
    parser.add_limit(50)
    parser.add_json()
    args = parser.read(argv)
    here = scope.current(args.workstream)
    events = read_project(here.project, lambda index: _events(index, here, args)) if here.project else []
    if args.json:
        screen.print_json([event.to_json() for event in events])
    elif events:
        screen.say("\n".join(transcript.render(events, tool_bytes=600, ids=True)).lstrip())
    else:
        elsewhere = "" if args.all else " `aimem log --all` shows the whole project."
        screen.remark(
            f"no events here yet. `aimem run HARNESS` starts work, and `aimem import` brings in the past.{elsewhere}"
        )


def _events(index: Index, here: Scope, args: argparse.Namespace) -> list[Event]:
    if args.session:
        if session := queries.session_by_prefix(index, strip_controls(args.session)):
            return sessions.newest_events(index, [session.key], args.limit)
        if args.json:
            return []
        raise AimemError(
            f"this project has no session {args.session!r}.\n`aimem import` brings in those started without aimem."
        )
    links = here.workstream.links if here.workstream else {}
    return sessions.newest_events(index, None if args.all else links, args.limit)
