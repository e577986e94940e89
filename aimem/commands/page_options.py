"""What the four page commands have in common."""

import argparse

from aimem.commands import parsing
from aimem.commands.parsing import Parser
from aimem.errors import UsageError
from aimem.store import project_lookup, scope
from aimem.store.registry import GLOBAL, Project
from aimem.wiki import paths


def parser(command: str, more: str) -> Parser:
    made = parsing.parser(command, more)
    made.add_argument("page", nargs="?", metavar="PATH", help="inside the wiki, such as decisions/queue.md")
    made.add_argument("--path", metavar="P", help="the same as PATH")
    made.add_switch("--global", "the wiki that every project shares")
    made.add_json()
    return made


def target(args: argparse.Namespace, *, create: bool = False) -> tuple[Project, str]:
    if (given := args.page if args.path is None else args.path) is None:
        raise UsageError("this needs a page's path.\nGive one with --path, such as decisions/queue.md.")
    here = scope.current()
    project, path = paths.split_address(GLOBAL if args.everywhere else here.project, given)
    return project or (project_lookup.ensure(here.checkout) if create else scope.required(None)), path
