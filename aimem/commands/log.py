"""`aimem log`."""

import argparse

from aimem import screen
from aimem.capture.catch_up import read_project
from aimem.commands import parsing
from aimem.delta import transcript
from aimem.errors import AimemError
from aimem.events import Event
from aimem.index import reading, rewinds
from aimem.index.database import Index
from aimem.projects import scope
from aimem.projects.scope import Scope
from aimem.sanitizer.markup import strip_controls


def main(argv: list[str]) -> int:
    parser = parsing.parser("log", "They are printed oldest first.")
    parser.add_argument("--all", action="store_true", help="the whole project, imported sessions too")
    parser.add_argument("--session", metavar="ID", help="one native session, by its id or the start of it")
    parser.add_workstream()
    parser.add_limit(50)
    parser.add_json()
    args = parser.read(argv)
    here = scope.current(args.workstream)
    events = (
        read_project(here.project, lambda index: rewinds.marked(index, _events(index, here, args)))
        if here.project
        else []
    )
    if args.json:
        screen.print_json([event.to_json() for event in events])
    elif events:
        screen.say("\n".join(transcript.render(events, tool_bytes=600, ids=True)).lstrip())
    else:
        elsewhere = "" if args.all else " `aimem log --all` shows the whole project."
        screen.remark(
            f"no events here yet. `aimem run HARNESS` starts work, and `aimem import` brings in the past.{elsewhere}"
        )
    return 0


def _events(index: Index, here: Scope, args: argparse.Namespace) -> list[Event]:
    if args.session:
        if session := reading.session_by_prefix(index, strip_controls(args.session)):
            return reading.events(index, reading.select(index, [session.key]), args.limit)
        if args.json:
            return []
        raise AimemError(
            f"this project has no session {args.session!r}.\n`aimem import` brings in those started without aimem."
        )
    links = here.workstream.links if here.workstream else {}
    return reading.events(index, None if args.all else reading.select(index, links), args.limit)
