import os
import sys

from aimem.commands import parsing
from aimem.search import why
from aimem.store import scope
from aimem.system import screen


def main(argv: list[str]) -> None:
    about = "It matches what git says was added against the edits in the ledger."
    parser = parsing.parser("why", about, usage="aimem why [OPTIONS] PATH[:LINE] | COMMIT")
    parser.add_limit(3)
    parser.add_json()
    args, asked = parser.read_query(argv)
    found = why.answers(scope.current(), asked, os.getcwd(), args.limit)
    if args.json:
        screen.print_json([answer.to_json() for answer in found])
    elif not found:
        screen.remark("no stored session wrote that. Sessions started without aimem are known after `aimem import`.")
    else:
        print("\n\n".join(answer.to_text(colour=screen.has_colour()) for answer in found))
        if sys.stdout.isatty():
            screen.remark("`aimem show ID --around 10` lists what happened around an edit.")
