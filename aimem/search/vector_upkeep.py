"""When vectors are made: a few by a search, and the rest by a worker in the background or by `aimem reindex`.

This module loads no model. The one that does is imported only once the user's settings name one.
"""

from typing import TYPE_CHECKING

from aimem.errors import AimemError
from aimem.store.database import Index
from aimem.store.registry import Project
from aimem.system import screen, settings_files, workers
from aimem.text import count

if TYPE_CHECKING:
    from aimem.search.ranking import Meaning

NO_EXTRA = "search by meaning needs packages that are not installed.\n`aimem reindex --meaning` installs them."
WORKER = "autoembed"
_BY_A_SEARCH = 16  # Rows.


def is_on() -> bool:
    try:
        if not settings_files.has_section("embeddings"):
            return False
    except AimemError:  # The file cannot be read, which those who need it say.
        return False
    from aimem.system import settings

    try:
        return bool(settings.embeddings().model)
    except AimemError:  # The first use of these settings says what is wrong with them.
        return True


def start(project: Project) -> None:
    """Have what the project has gained embedded in the background, if search goes by meaning."""
    if is_on():
        workers.start(project.id, WORKER)


def question(index: Index, text: str) -> "Meaning":
    """Prepare a search by meaning. It embeds the newest of what lacks vectors, and leaves the rest to the worker."""
    from aimem.system import settings

    try:
        from aimem.search import meaning
    except ImportError:
        raise AimemError(NO_EXTRA) from None
    lacking = meaning.lacking(index, chosen := settings.embeddings())
    meaning.embed(index, chosen, lacking[:_BY_A_SEARCH])
    if left := len(lacking[_BY_A_SEARCH:]):
        start(index.project)
        screen.remark(f"{count(left, 'text')} can be found only by words, until embedded in the background.")
    return meaning.Question(index, chosen, text)
