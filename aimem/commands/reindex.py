from aimem.capture.catch_up import read_project
from aimem.commands import parsing
from aimem.errors import AimemError
from aimem.search.searching import NO_EXTRA
from aimem.store import database, queries, scope
from aimem.store.registry import GLOBAL, Project
from aimem.system import settings
from aimem.system.settings import Embeddings
from aimem.text import count
from aimem.wiki import catalogue


def main(argv: list[str]) -> None:
    more = "Any command does this by itself if need be. Only this one downloads an embedding model that is set."
    parsing.parser("reindex", more).read(argv)
    project = scope.required(scope.current().project)
    chosen = settings.embeddings()
    database.discard(project)
    sessions = read_project(project, lambda index: queries.newest_sessions(index, -1))
    events = sum(session.events for session in sessions)
    pages = len(catalogue.every(project))
    print(f"Indexed {count(events, 'event')} of {count(len(sessions), 'session')}, and {count(pages, 'page')}.")
    if chosen.model:
        try:
            _embed(project, chosen)
        except ImportError:
            raise AimemError(NO_EXTRA) from None
        print(f"Search now also goes by meaning, with {chosen.model}.")


def _embed(project: Project, chosen: Embeddings) -> None:
    from aimem.search import embeddings, meaning

    if not chosen.url:
        embeddings.download(chosen.model, embeddings.folder_of(chosen.model))
    for one in (project, GLOBAL):
        catalogue.every(one)
        database.using(one, lambda index: meaning.embed_pages(index, chosen))
