import argparse
import sys

from aimem.commands import parsing
from aimem.commands.parsing import Parser
from aimem.search import listing
from aimem.search.searching import KINDS, Results, filters_from, projects_for, search
from aimem.store import scope
from aimem.store.matching import Filters
from aimem.system import screen


def main(argv: list[str]) -> None:
    parser = search_parser("search")
    parser.add_argument(
        "--global", dest="everywhere", action=argparse.BooleanOptionalAction, help="search every project"
    )
    args, query = parser.read_query(argv)
    projects = projects_for(here := scope.current(), args.everywhere)
    results = search(projects, query, filters_of(args), args.limit, here)
    print_hits(results, as_json=args.json, projects=sum(not project.is_global for project in projects) > 1)


def search_parser(command: str) -> Parser:
    about = 'QUERY may be a question, a "quoted phrase", an identifier, a path or an error message.'
    parser = parsing.parser(command, about, usage=f"aimem {command} [OPTIONS] QUERY")
    parser.add_limit(10)
    parser.add_json()
    parser.add_argument("--kind", metavar="KIND", help=f"only one of: {', '.join(KINDS)}")
    parser.add_filters("only this harness's events", "only sessions that touched PATH; with no QUERY, who and why")
    return parser


def filters_of(args: argparse.Namespace) -> Filters:
    return filters_from(args.harness, args.kind, args.since, args.until, args.file)


def print_hits(results: Results, *, as_json: bool, projects: bool = False) -> None:
    hits = results.hits
    if results.warning:
        screen.remark(results.warning)
    if as_json:
        screen.print_json([hit.to_json() for hit in hits])
    elif not hits:
        screen.remark("nothing found. Sessions started without aimem are searchable after `aimem import`.")
    else:
        print(listing.hits(hits, colour=screen.has_colour(), projects=projects))
        if sys.stdout.isatty():
            screen.remark("`aimem show ID` prints a whole record; add `--around 5` for what surrounds it.")
