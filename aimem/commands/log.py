import argparse
import os

from aimem import transcript
from aimem.capture import direct_sessions, live
from aimem.capture.catch_up import read_project
from aimem.commands import parsing
from aimem.events import Event, SessionKey, digest
from aimem.store import queries, scope, sessions, workstreams
from aimem.store.database import Index
from aimem.store.scope import Scope
from aimem.system import screen


def main(argv: list[str]) -> None:
    parser = parsing.parser(
        "log", "They are printed oldest first, with those of this worktree's directly started sessions."
    )
    parser.add_switch("--all", "the whole project, imported sessions too")
    parser.add_argument("--session", metavar="ID", help="one session, by any id that aimem prints")
    parser.add_workstream()
    parser.add_limit(50)
    parser.add_json()
    args = parser.read(argv)
    events = _events(scope.current(args.workstream), args)
    if args.json:
        screen.print_json([event.to_json() for event in events])
    elif events:
        screen.say("\n".join(transcript.render(events, tool_bytes=600, ids=True)).lstrip())
    else:
        elsewhere = "" if args.all else " `aimem log --all` shows the whole project."
        screen.remark(
            f"no events here yet. `aimem run HARNESS` starts work, and `aimem import` brings in the past.{elsewhere}"
        )


def _events(here: Scope, args: argparse.Namespace) -> list[Event]:
    if args.session:
        from aimem.search import lookup, session_ids

        try:
            project, key, _ = session_ids.session(here, args.session)
        except lookup.NotFound:
            if args.json:
                return []
            raise
        return read_project(project, lambda index: sessions.newest_events(index, [key], args.limit))

    def job(index: Index) -> list[Event]:
        keys = [*(here.workstream.links if here.workstream else ())]
        if not (args.workstream or os.environ.get("AIMEM_WORKSTREAM_ID")):
            keys += _started_directly(index, here.checkout.root)
        selection = (
            None if args.all else queries.select_until(index, keys, here.workstream.left if here.workstream else {})
        )
        return sessions.marked(index, queries.events(index, selection, args.limit))

    return read_project(here.project, job) if here.project else []


def _started_directly(index: Index, root: str) -> list[SessionKey]:
    """The worktree's sessions that hooks have reported, and that are in no workstream."""
    going = [
        key for one in direct_sessions.of_project(index.project.ids) if one.root == root for key in live.keys_of(one)
    ]
    linked = workstreams.linked(index.project)
    return [key for key in (*queries.direct_sessions(index, digest(root)), *going) if key not in linked]
