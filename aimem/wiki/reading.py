"""Reading pages. A file may have been edited by hand, so what is read is sanitized like what is written."""

import os

from aimem.errors import AimemError
from aimem.sanitizer.gate import clean
from aimem.store.registry import Project
from aimem.system import files
from aimem.system.files import decode
from aimem.wiki import paths, teammates, use
from aimem.wiki.page import Page, parse
from aimem.wiki.teammates import Labels


class NoSuchPage(AimemError):
    def __init__(self, path: str) -> None:
        super().__init__(
            f"there is no page {path}.\n`aimem read-page` lists them; with --history it finds a deleted one."
        )


def load(folder: str, path: str, labels: Labels | None = None) -> Page | None:
    """Read and sanitize a page, or None if it is missing. Pass `labels` if it will be shown to anyone."""
    if not os.path.isfile(full := f"{folder}/{path}"):
        return None
    if os.path.getsize(full) > paths.PAGE_BYTES:
        return Page(path, "", {}, "", "the file is larger than 1 MiB")
    try:
        page = parse(path, clean(decode(files.read_bytes(full))))
    except files.NotText as error:
        return Page(path, "", {}, "", f"{error.cause}; save it as UTF-8")
    return labels.apply(page) if labels else page


def read(project: Project, given: str) -> Page:
    folder = paths.folder_of(project)
    path = paths.spelled_as_stored(folder, paths.check(folder, given))
    if (page := load(folder, path, teammates.of_project(project.ids))) is None:
        raise NoSuchPage(path)
    use.note(project, path, "read")
    return page
