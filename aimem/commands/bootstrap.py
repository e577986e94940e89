from aimem.commands import parsing
from aimem.commands.consolidate import report
from aimem.learning.bootstrap import first_pages
from aimem.learning.consolidate import consolidate
from aimem.learning.page_batch import batch_for
from aimem.store import scope


def main(argv: list[str]) -> None:
    parser = parsing.parser(
        "bootstrap", "It reads the git log, README, docs, instruction files, .memory/ and imported sessions."
    )
    parser.add_json()
    args = parser.read(argv)
    here = scope.current()
    project = here.ensure_project()
    with batch_for(project) as batch:
        first_pages(batch, here.checkout.root)
        pages = batch.commit("Bootstrap from the checkout")
    outcome = consolidate(project, here.checkout.root)
    report(outcome._replace(pages=[*pages, *outcome.pages]), as_json=args.json)
