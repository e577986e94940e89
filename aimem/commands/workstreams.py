from aimem import clock
from aimem.capture import lease
from aimem.capture.catch_up import read_project
from aimem.commands import parsing
from aimem.errors import AimemError
from aimem.events import Json
from aimem.store import bindings, queries, scope, workstreams
from aimem.store.database import Index
from aimem.store.scope import Scope
from aimem.store.workstreams import Workstream
from aimem.system import screen


def main(argv: list[str]) -> None:
    parser = parsing.parser("workstreams", "A workstream is one line of work, carried across harnesses.")
    parser.add_switch("--all", "list the closed ones too")
    parser.add_json()
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    rename = actions.add_parser("rename", help="give a workstream another name")
    rename.add_argument("name", metavar="NAME")
    rename.add_argument("new_name", metavar="NEW")
    close = actions.add_parser("close", help="put one away; it stays searchable, and `run --workstream` reopens it")
    close.add_argument("name", metavar="NAME")
    args = parser.read(argv, has_actions=True)
    here = scope.current(args.name if args.action else None)
    if not args.action:
        _list(here, closed=args.all, as_json=args.json)
        return
    assert here.project and here.workstream
    if args.action == "rename":
        workstreams.rename(here.project, here.workstream, args.new_name)
        screen.remark(f"renamed. Continue it with `aimem run --workstream {args.new_name}`.")
    elif holder := lease.holder(here.workstream.id):
        raise AimemError(
            f"workstream {here.workstream.name!r} is in use by {holder.harness}.\nQuit that session first."
        )
    else:
        workstreams.set_closed(here.project, here.workstream, closed=True)
        screen.remark(f"closed {here.workstream.name!r} ({here.workstream.id}). Its events stay searchable.")


def _list(here: Scope, *, closed: bool, as_json: bool) -> None:
    found: list[Json] = []
    if here.project:
        listed = [w for w in workstreams.all_workstreams(here.project) if closed or not w.closed]
        found = read_project(here.project, lambda index: [_describe(index, w, here) for w in listed])
    if as_json:
        screen.print_json(found)
    elif not found:
        screen.remark("no workstreams here yet. `aimem run HARNESS` starts one.")
    else:
        screen.table(["", "NAME", "STATE", "HARNESS", "EVENTS", "LAST USED", "WORKTREE"], [_line(w) for w in found])


def _line(found: Json) -> list[object]:
    state = next((name for name in ("closed", "running") if found[name]), "idle")
    age = clock.age(clock.to_seconds(found["updated"] or clock.EPOCH))
    harness, worktree = (found[name] or "-" for name in ("harness", "worktree"))
    return ["*" if found["current"] else "", found["name"], state, harness, found["events"], age, worktree]


def _describe(index: Index, workstream: Workstream, here: Scope) -> Json:
    local = bindings.load(workstream.id)
    held = (key for key in workstream.links if key not in workstream.left)
    sessions = [session for key in held if (session := queries.session(index, key)) and session.events]
    current = {binding.harness: binding.session for binding in local.bindings}
    return {
        "id": workstream.id,
        "name": workstream.name,
        "current": here.workstream is not None and here.workstream.id == workstream.id,
        "closed": workstream.closed,
        "running": lease.holder(workstream.id) is not None,
        "worktree": local.worktree or None,
        "harness": local.bindings[-1].harness if local.bindings else workstream.harness or None,
        "updated": max([workstream.updated, *(session.last for session in sessions)]),
        "events": sum(session.events for session in sessions),
        "sessions": [
            {
                **session.key._asdict(),
                "events": session.events,
                "current": current.get(session.key.harness) == session.key.session,
            }
            for session in sessions
        ],
    }
