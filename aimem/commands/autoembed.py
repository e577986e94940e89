"""The worker that makes vectors in the background, after a session, an import or a search that missed some."""

import os

from aimem.errors import AimemError
from aimem.search.vector_upkeep import WORKER
from aimem.store import log, registry
from aimem.store.database import Index
from aimem.store.indexer import with_index
from aimem.store.spend import CapReached
from aimem.system import settings, workers
from aimem.wiki import catalogue

_ROWS = 256  # Then the index is opened again, since a forget may have replaced it.


def main(argv: list[str]) -> None:
    os.chdir("/")
    os.nice(19)
    try:
        if (project := registry.by_id(argv[0])) and workers.take_turn(argv[0], WORKER, 5):
            while with_index(project, _embed_some):
                pass
    except CapReached:
        pass
    except (AimemError, ImportError) as error:
        log.fault("search by meaning", str(error))


def _embed_some(index: Index) -> bool:
    """Returns whether there was anything to do. The settings are read each time, so that turning them off ends it."""
    from aimem.search import meaning

    catalogue.update(index)
    lacking = meaning.lacking(index, chosen) if (chosen := settings.embeddings()).model else []
    if lacking:
        meaning.embed(index, chosen, lacking[:_ROWS])
    return bool(lacking)
