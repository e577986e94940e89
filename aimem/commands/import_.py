import argparse
from functools import partial

from aimem.capture import unimported
from aimem.commands import parsing
from aimem.search import vector_upkeep
from aimem.setup.other_tools import TOOLS
from aimem.store import database, project_lookup, scope
from aimem.store.registry import Project
from aimem.system import screen
from aimem.text import count


def main(argv: list[str]) -> None:
    parser = parsing.parser("import", "Their stores are only read. It is safe to stop and to repeat.")
    parser.add_switch("--all", "every project's sessions, not only this one's")
    about = f"another tool's memory instead: {', '.join(TOOLS)}"
    parser.add_argument("--from", dest="tool", nargs="+", metavar=("TOOL", "PATH"), help=about)
    parser.add_argument("--project", default="", metavar="NAME", help="with --from: that tool's name for this project")
    parser.add_json()
    args = parser.read(argv)
    if args.tool:
        if args.tool[2:]:
            parser.error("--from takes a tool and at most one path")
        _from_tool(args)
        return
    problems: list[str] = []
    here = None if args.all else scope.current()
    unchanged, by_owner = unimported.find(here, problems.append)
    total = sum(map(len, by_owner.values()))
    summary = {"found": unchanged + total, "sessions": 0, "events": 0, "losses": 0, "redactions": 0}
    if by_owner:
        from aimem.capture.bulk import Importer

        with screen.progress(total, "Importing") as advance:
            importer = Importer(problems.append, advance)
            for owner, sources in by_owner.items():
                project = owner if isinstance(owner, Project) else project_lookup.ensure(owner)
                database.using(project, partial(importer.run, sources=sources))
                vector_upkeep.start(project)
        summary |= {**importer.counts, "sessions": len(importer.changed)}
    for problem in dict.fromkeys(problems):
        screen.remark(problem)
    if args.json:
        screen.print_json({**summary, "problems": list(dict.fromkeys(problems))})
    else:
        print(_sentence(summary, len(set(problems)), everywhere=args.all))


def _from_tool(args: argparse.Namespace) -> None:
    from aimem.setup.importers import import_from

    tool, path = [*args.tool, ""][:2]
    summary = import_from(tool, path, args.project, screen.remark, everywhere=args.all)
    if args.json:
        screen.print_json(summary)
        return
    print(f"Imported {count(len(summary['pages']), 'page')} and {count(summary['events'], 'new event')}.")
    if any(path.startswith("_rules/") for path in summary["pages"]):
        screen.remark("its rules wait in `aimem review`.")


def _sentence(summary: dict[str, int], problems: int, *, everywhere: bool) -> str:
    if not summary["found"]:
        if problems:
            return "Imported nothing: see above for what was found and could not be read."
        hint = "" if everywhere else " of this project. `aimem import --all` takes every project's"
        return f"Found no sessions{hint}."
    return (
        f"Imported {count(summary['events'], 'new event')} from {count(summary['sessions'], 'session')} "
        f"({summary['found']:,} found), with {count(summary['losses'], 'loss', 'losses')} "
        f"and {count(summary['redactions'], 'redaction')}."
    )
