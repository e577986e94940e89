from functools import partial

from aimem.capture.catch_up import read_project
from aimem.commands import parsing
from aimem.errors import AimemError
from aimem.search import vector_upkeep
from aimem.store import database, queries, scope
from aimem.store.database import Index
from aimem.store.registry import GLOBAL, Project
from aimem.system import screen, settings
from aimem.system.settings import Embeddings
from aimem.text import count
from aimem.wiki import catalogue


def main(argv: list[str]) -> None:
    more = "Any command does this by itself if need be. Only this one downloads an embedding model that is set."
    parser = parsing.parser("reindex", more)
    parser.add_switch("--meaning", "turn on search by meaning: install its packages, set a model and embed what is new")
    args = parser.read(argv)
    project = scope.required(scope.current().project)
    if args.meaning:
        from aimem.setup import opting_in

        opting_in.search_by_meaning()
    chosen = settings.embeddings()
    if not args.meaning:
        database.discard(project)
    sessions = read_project(project, lambda index: queries.newest_sessions(index, -1))
    events = sum(session.events for session in sessions)
    pages = len(catalogue.every(project))
    print(f"Indexed {count(events, 'event')} of {count(len(sessions), 'session')}, and {count(pages, 'page')}.")
    if chosen.model:
        try:
            _embed(project, chosen)
        except ImportError:
            raise AimemError(vector_upkeep.NO_EXTRA) from None
        print(f"Search now also goes by meaning, with {chosen.model}.")
        if not chosen.covers_talk:
            screen.remark("the endpoint was sent the pages alone. To add the talk, set send_talk under [embeddings].")


def _embed(project: Project, chosen: Embeddings) -> None:
    from aimem.search import embeddings

    if not chosen.url:
        embeddings.download(chosen.model, embeddings.folder_of(chosen.model))
    for one in (GLOBAL, project):
        catalogue.every(one)
        database.using(one, partial(_with_progress, chosen=chosen))


def _with_progress(index: Index, chosen: Embeddings) -> None:
    from aimem.search import meaning

    lacking = meaning.lacking(index, chosen)
    if len(lacking) > 1000:
        screen.remark("this takes some minutes. If you stop it, the next search or session has the rest done.")
    with screen.progress(len(lacking), "Embedding", "texts") as advance:
        meaning.embed(index, chosen, lacking, advance)
