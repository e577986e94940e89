from aimem.commands.search import filters_of, print_hits, search_parser
from aimem.search.searching import search
from aimem.store import scope


def main(argv: list[str]) -> None:
    parser = search_parser("workstream-search")
    parser.add_workstream()
    args, query = parser.read_query(argv)
    here = scope.current(args.workstream)
    projects = [here.project] if here.project and here.workstream else []
    filters = filters_of(args)._replace(workstream=here.workstream)
    print_hits(search(projects, query, filters, args.limit, here), as_json=args.json)
