import sys

from aimem.commands import parsing
from aimem.search import session_list, session_table
from aimem.store import scope
from aimem.store.matching import Filters
from aimem.system import screen

_LIMIT = 20


def main(argv: list[str]) -> None:
    parser = parsing.parser("sessions", "Newest first, imported or not. `aimem run --session ID` goes on from one.")
    parser.add_limit(_LIMIT)
    parser.add_switch("--global", "every project's")
    parser.add_filters("only this harness's", "only those that touched PATH")
    parser.add_argument("--workstream", metavar="NAME", help="only this workstream's")
    parser.add_json()
    args = parser.read(argv)
    here, filters = scope.current(args.workstream), Filters()
    if args.harness or args.since or args.until or args.file:
        from aimem.search.searching import filters_from

        filters = filters_from(args.harness, None, args.since, args.until, args.file)
    filters = filters._replace(workstream=here.workstream if args.workstream else None)
    entries = session_list.newest(here, filters, args.limit, screen.remark, everywhere=args.everywhere)
    if args.json:
        screen.print_json([entry.to_json() for entry in entries])
    elif not entries:
        elsewhere = "" if args.everywhere else " `aimem sessions --global` lists every project's."
        screen.remark(f"no session fits.{elsewhere}" if filters != Filters() else f"no sessions yet.{elsewhere}")
    else:
        screen.say("\n".join(session_table.lines(entries, screen.columns(), projects=args.everywhere)))
        if sys.stdout.isatty():
            more = " `--limit 0` lists all." if len(entries) == args.limit else ""
            screen.remark(f"`aimem run --session ID [HARNESS]` goes on from one, and `aimem show ID` prints it.{more}")
