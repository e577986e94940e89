"""Opening a wiki's repository under its lock: made, mended and merged as need be."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from aimem.errors import AimemError
from aimem.store.registry import Project
from aimem.system import files, folders, jail, locks
from aimem.wiki import damage, paths
from aimem.wiki.committing import Repository
from aimem.wiki.git import FIRST_MESSAGE, GitFailed, prepare_git_folder

FORMAT = 1


@contextmanager
def opened(project: Project, *, writing: bool = True) -> Iterator[Repository]:
    """The wiki, made if need be, locked, and with every earlier change committed."""
    if project.is_global and jail.is_walled():
        raise AimemError(
            "_global is read-only inside this jail; nothing was written.\nWrite it outside, or to this project."
        )
    with locks.held(f"{project.id}.wiki") as lock:
        if len(found := paths.folders_of(project)) > 1:  # The pages that a team has keep their paths.
            from aimem.wiki import origins

            with_team = frozenset[str]().union(*origins.load(project).teams.values())
            found.sort(key=lambda folder: paths.owner(folder) not in with_team)
        repository = _prepare(found[0] if found else _create(project), lock, writing=writing)
        for other in found[1:]:
            from aimem.wiki.project_merge import merge_wikis

            merge_wikis(project, repository, _prepare(other, lock, writing=True))
        yield repository


def tidy_folders(project: Project) -> None:
    """Leave one wiki, in the folder that has the project's name, after a merge or a rename."""
    if paths.folders_of(project):
        with opened(project) as repository, locks.held("wikis"):
            if not os.path.exists(wanted := paths.free_folder(project)):
                folders.make(os.path.dirname(wanted))
                os.rename(repository.folder, wanted)


def _create(project: Project) -> str:
    with locks.held("wikis"):
        folder = paths.free_folder(project)
        files.write_json(f"{folder}/{paths.MANIFEST}", {"format": FORMAT, "project": project.id, "epoch": 0})
    return folder


def _prepare(folder: str, lock: int, *, writing: bool) -> Repository:
    repository = Repository(folder, lock)
    directory = f"{folder}/.git"
    version = files.read_json(f"{folder}/{paths.MANIFEST}").get("format")
    if isinstance(version, int) and version > FORMAT:
        if writing:
            raise AimemError(
                f"{folder} is in wiki format {version}, and this aimem writes format {FORMAT}.\nUpgrade aimem."
            )
        return repository
    if os.path.islink(directory) or os.path.isfile(directory):
        raise AimemError(f"{directory} points at another repository, so nothing was written.\nRemove it.")
    prepare_git_folder(directory)
    try:
        _bring_up_to_date(repository)
    except GitFailed:
        if not damage.repair(repository):
            raise
        _bring_up_to_date(repository)
    return repository


def _bring_up_to_date(repository: Repository) -> None:
    if not os.path.exists(f"{repository.git_dir}/index"):
        repository.clear_git_locks(ours=True)
        if repository.head():  # A prune was killed. With no index, the next commit would drop every other file.
            repository.git("read-tree", "HEAD")
        else:
            with repository.change("aimem", FIRST_MESSAGE, [paths.MANIFEST]):
                pass
    elif damage.has_lost_its_head(repository):
        damage.repair(repository)
    repository.commit_strays()
