"""The wiki as the index has it, brought up to date first."""

from contextlib import suppress

from aimem.errors import AimemError
from aimem.store import database
from aimem.store.database import Index
from aimem.store.registry import Project
from aimem.system import screen
from aimem.wiki import page_index, paths
from aimem.wiki.page_index import PageRow


def update(index: Index) -> None:
    """A hand edit is indexed, and committed while it is at hand."""
    changed = page_index.refresh(index)
    for entry in [entry for entry in changed if entry.problem][:5]:
        screen.remark(f"{entry.path} cannot be read in full ({entry.problem}). It is left as it is; mend it by hand.")
    if changed:
        from aimem.wiki import repository

        with suppress(AimemError, OSError), repository.opened(index.project, writing=False):
            pass


def listed(project: Project, where: str = "1", *values: object) -> list[PageRow]:
    def job(index: Index) -> list[PageRow]:
        update(index)
        return page_index.entries(index, where, *values)

    return database.using(project, job) if paths.exists(project) else []
