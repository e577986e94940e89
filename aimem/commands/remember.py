"""`aimem remember`."""

from aimem import screen
from aimem.commands import parsing
from aimem.learning import memory
from aimem.learning.desk import Desk
from aimem.projects import resolving, scope
from aimem.projects.registry import GLOBAL
from aimem.wiki import author, reading, repository


def main(argv: list[str]) -> int:
    parser = parsing.parser(
        "remember", "It supersedes a rule that says the plain opposite.", usage="aimem remember [OPTIONS] TEXT"
    )
    parser.add_argument("--global", dest="everywhere", action="store_true", help="for every project")
    parser.add_argument("--category", choices=memory.CATEGORIES, metavar="NAME", help=", ".join(memory.CATEGORIES))
    parser.add_json()
    args, text = parser.read_query(argv)
    here, by = scope.current(), author.current()
    project = GLOBAL if args.everywhere else here.project or resolving.ensure(here.checkout)
    with repository.opened(project) as wiki:
        desk = Desk(project, wiki)
        page = memory.remember(desk, text, args.category, by)
        replaced = [memory.text_of(other) for other in desk.changed.values() if memory.status_of(other) == "superseded"]
        desk.commit(f"Remember {page.path}", by)
    if args.json:
        screen.print_json(
            {"path": reading.address(project, page.path), "status": memory.status_of(page), "superseded": replaced}
        )
        return 0
    waits = memory.status_of(page) != "kept"
    screen.remark(
        "an agent asked for this, so it waits in `aimem review`." if waits else "kept. Every new session is told it."
    )
    if not waits and memory.text_of(page) != " ".join(text.split()):
        screen.remark(f"you had that rule already, as: {memory.text_of(page)}")
    return 0
