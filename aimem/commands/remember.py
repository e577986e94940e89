from aimem.commands import parsing
from aimem.errors import UsageError
from aimem.learning import quotes, rules
from aimem.learning.page_batch import batch_for
from aimem.store import scope
from aimem.store.registry import GLOBAL
from aimem.system import screen
from aimem.wiki import author, paths


def main(argv: list[str]) -> None:
    parser = parsing.parser(
        "remember", "It supersedes a rule that says the plain opposite.", usage="aimem remember [OPTIONS] TEXT"
    )
    parser.add_switch("--global", "for every project")
    parser.add_argument("--category", choices=rules.CATEGORIES, metavar="NAME", help=", ".join(rules.CATEGORIES))
    parser.add_switch("--quote", "for an agent: TEXT is the user's own words, and their whole sentence is kept")
    parser.add_json()
    args, text = parser.read_query(argv)
    here, by = scope.current(), author.current()
    if args.quote:
        if args.everywhere or args.category:
            raise UsageError("--quote keeps a sentence of this project's as it is.\nLeave out --global and --category.")
        outcome = quotes.remember(here.ensure_project(), text, "", by).to_json()
        screen.print_json(outcome) if args.json else screen.remark(outcome.get("waiting") or f"kept: {outcome['kept']}")
        return
    project = GLOBAL if args.everywhere else here.ensure_project()
    with batch_for(project) as batch:
        page = rules.remember(batch, text, args.category, by)
        replaced = [rules.text_of(other) for other in batch.changed.values() if rules.status_of(other) == "superseded"]
        batch.commit(f"Remember {page.path}", by)
    if args.json:
        screen.print_json(
            {"path": paths.address(project, page.path), "status": rules.status_of(page), "superseded": replaced}
        )
        return
    waits = rules.status_of(page) != "kept"
    screen.remark(
        "an agent asked for this, so it waits in `aimem review`." if waits else "kept. Every new session is told it."
    )
    if not waits and rules.text_of(page) != " ".join(text.split()):
        screen.remark(f"you had that rule already, as: {rules.text_of(page)}")
