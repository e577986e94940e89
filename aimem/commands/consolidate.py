import os

from aimem.capture.catch_up import read_project
from aimem.commands import parsing
from aimem.errors import AimemError
from aimem.events import SessionKey
from aimem.learning import ageing, llm_settings, memory_folder
from aimem.learning.consolidate import Outcome, consolidate, renew
from aimem.learning.page_batch import batch_for
from aimem.search import session_ids
from aimem.store import scope
from aimem.store.registry import Project
from aimem.system import screen
from aimem.text import count
from aimem.wiki import paths


def main(argv: list[str]) -> int:
    parser = parsing.parser("consolidate", "A run does this by itself; imported sessions wait for this command.")
    parser.add_argument("--session", metavar="ID", help="only this session")
    parser.add_switch("--age", "also compact cold pages and merge near duplicates; git keeps the originals")
    parser.add_switch("--export", "also write the checkout's .memory/ folder, which git ignores")
    parser.add_switch("--no-model", "spend no tokens, though [llm] is set")
    parser.add_json()
    args = parser.read(argv)
    here, only = scope.current(), None
    if args.session:
        named = session_ids.session(here, args.session)
        here, only = here if named.project == here.project else scope.of_project(named.project), [named.key]
    outcome = Outcome(0, [])
    problems = list[str]()
    if project := here.project:
        read_project(project, lambda _: None)
        with screen.progress(None, "Learning from") as advance:
            outcome = consolidate(project, here.checkout.root, only, advance)
            outcome.pages.extend(renew(project, here.checkout.root))
        if not args.no_model:
            problems = _ask_model(project, here.checkout.root, only, outcome.pages)
        if args.age and paths.exists(project):
            with batch_for(project) as batch:
                outcome.pages.extend(ageing.age(batch))
        if args.export:
            folder = os.path.join(here.checkout.root, ".memory")
            written = memory_folder.export(project, folder)
            screen.remark(f"wrote {count(written, 'file')} in {folder}.")
    report(outcome._replace(pages=list(dict.fromkeys(outcome.pages))), as_json=args.json)
    return int(bool(problems))


def _ask_model(project: Project, root: str, only: list[SessionKey] | None, pages: list[str]) -> list[str]:
    """Ask the language model, if one is set. Adds to `pages`, and returns what went wrong."""
    settings, problems = llm_settings.llm(), list[str]()
    if not settings.provider:
        return []
    from aimem.learning.llm_pages import enrich

    screen.remark(f"asking {settings.name}, within today's cap of {settings.daily_tokens:,} tokens.")
    try:
        enrich(project, root, settings, only, problems.append, pages, insist=True)
    except AimemError as error:
        problems.append(str(error))
    for problem in problems:
        screen.remark(problem)
    if problems:
        screen.remark("the pages made without the model are all there.")
    return problems


def report(outcome: Outcome, *, as_json: bool) -> None:
    if as_json:
        screen.print_json(outcome._asdict())
        return
    print(f"Found {count(outcome.sessions, 'new or grown session')}, and changed {count(len(outcome.pages), 'page')}.")
    if outcome.pages:
        screen.remark("`aimem read-page` lists the pages, and `aimem review` the rules.")
