"""`aimem bootstrap`."""

from aimem.commands import parsing
from aimem.commands.consolidate import report
from aimem.learning.bootstrap import first_pages
from aimem.learning.consolidate import consolidate
from aimem.learning.page_batch import PageBatch
from aimem.store import project_lookup, scope
from aimem.wiki import repository


def main(argv: list[str]) -> int:
    parser = parsing.parser(
        "bootstrap", "It reads the git log, README, docs, instruction files, .memory/ and imported sessions."
    )
    parser.add_json()
    args = parser.read(argv)
    here = scope.current()
    project = here.project or project_lookup.ensure(here.checkout)
    with repository.opened(project) as wiki:
        batch = PageBatch(project, wiki)
        first_pages(batch, here.checkout.root)
        pages = batch.commit("Bootstrap from the checkout")
    outcome = consolidate(project, here.checkout.root)
    report(outcome._replace(pages=[*pages, *outcome.pages]), as_json=args.json)
    return 0
