"""Where a project's wiki is, and which paths are pages of it."""

import os
import re
import unicodedata
from collections.abc import Iterator

from aimem.errors import UsageError
from aimem.events import Json, digest
from aimem.sanitizer.gate import clean
from aimem.store.registry import GLOBAL, Project
from aimem.system import files, folders

MANIFEST = ".aimem.json"
GLOBAL_PREFIX = "_global:"
HANDOFFS = "_handoffs/"
CONFLICTS = "conflicts/"
PROPOSED = "_proposed/"
PAGE_BYTES = 1 << 20
_NAME_BYTES = 200
_OWN_FOLDERS = r"(?i)^_(?:rules|slots|handoffs|proposed)/"  # Where case is ignored, `_Rules/` is `_rules/`.


def slug(text: str, limit: int = 80) -> str:
    """A file name for any title. `limit` is in bytes."""
    words = re.sub(r"[\W_]+", "-", unicodedata.normalize("NFC", text).lower()).strip("-")
    return words.encode()[:limit].decode("utf-8", "ignore").rstrip("-")


def folders_of(project: Project) -> list[str]:
    """The project's wikis, which their manifests name. There are two only after a merge."""
    if len(project.ids) == 1 and owner(usual := _usual_folder(project)) == project.id:
        return [usual]
    root = folders.data_path("wiki")
    every = [f"{root}/{space}/{name}" for space in folders.names(root) for name in folders.names(f"{root}/{space}")]
    owners = {folder: id_ for folder in every if (id_ := owner(folder)) in project.ids}
    return sorted(owners, key=lambda folder: project.ids.index(owners[folder]))


def folder_of(project: Project) -> str:
    """Where the wiki is, or will be."""
    return next(iter(folders_of(project)), None) or free_folder(project)


def free_folder(project: Project) -> str:
    """The folder for a new wiki. Two projects may share a name; a folder with no manifest is taken over."""
    usual = _usual_folder(project)
    return usual if owner(usual) in ("", *project.ids) else f"{usual}-{project.id[:6]}"


def _usual_folder(project: Project) -> str:
    if project.is_global:
        return folders.data_path("wiki", "default", project.name)
    space, name = (
        re.sub(r"[^\w.-]+", "-", part).lstrip("._")[:60] or "project" for part in (project.workspace, project.name)
    )
    return folders.data_path("wiki", space, name)


def owner(folder: str) -> str:
    return str(files.read_json(f"{folder}/{MANIFEST}").get("project", ""))


def page_id(project: Project, path: str) -> str:
    return digest(f"page:{project.id}:{path}")


def page_ids(project: Project, path: str) -> set[str]:
    """A page's ids, also those that it had before a merge or a split."""
    return {digest(f"page:{id_}:{path}") for id_ in (*project.ids, *project.parted_from)}


def conflict_copy(path: str, mark: str) -> str:
    """Where the other side of a conflict is kept: apart, so that it is neither a rule nor briefed."""
    stem, suffix = os.path.splitext(path)
    return f"{CONFLICTS}{stem}-{mark}{suffix}"


def original_of(path: str) -> str:
    """The page that this is a conflict's copy of, or a proposal for. Empty for any other."""
    if path.startswith(PROPOSED):
        return path.removeprefix(PROPOSED)
    stem, suffix = os.path.splitext(path)
    return stem[len(CONFLICTS) : -7] + suffix if path.startswith(CONFLICTS) else ""


def version_and_epoch(manifest: Json) -> tuple[int, int]:
    version, epoch = (value if isinstance(value := manifest.get(name), int) else 0 for name in ("format", "epoch"))
    return version, epoch


def check(folder: str, given: str) -> str:
    """The page's path inside the wiki, with `.md`. Refuses anything that could lead out of it."""
    path = unicodedata.normalize("NFC", given.strip()).removeprefix("./")
    parts = path.split("/")
    if (
        not path.isprintable()
        or "\\" in path
        or path != clean(path)
        or any(not part.strip() or part[0] in ".~" for part in parts)
    ):
        raise UsageError(
            f"{clean(given)[:80]!r} cannot be a page's path.\n"
            "Give one inside the wiki, such as decisions/queue.md: no leading slash, no `..`, no hidden folder."
        )
    path = path[:-3] + ".md" if path.lower().endswith(".md") else f"{path}.md"
    if len(parts) > 12 or any(len(part.encode()) > _NAME_BYTES for part in path.split("/")):
        raise UsageError(f"that path is too long.\nKeep each name within {_NAME_BYTES} bytes, and within 12 folders.")
    return _without_links(folder, _in_own_case(path))


def _in_own_case(path: str) -> str:
    return re.sub(_OWN_FOLDERS, lambda name: name[0].casefold(), path)


def _without_links(folder: str, path: str) -> str:
    for depth in range(1, path.count("/") + 2):
        if os.path.islink(os.path.join(folder, *path.split("/")[:depth])):
            raise UsageError(
                f"{path} leads through a symlink, which could leave the wiki.\nUse a real folder and file."
            )
    return path


def is_page(path: str) -> bool:
    return path.endswith(".md") and "/." not in f"/{path}"


def is_safe(folder: str, path: str) -> bool:
    """May a file that came from elsewhere be written there?"""
    parts = path.split("/")
    return (
        "/." not in f"/{path}"
        and all(0 < len(os.fsencode(part)) <= 255 for part in parts)
        and not any(os.path.islink(os.path.join(folder, *parts[: depth + 1])) for depth in range(len(parts)))
    )


def spelled_as_stored(folder: str, path: str) -> str:
    """The path of the page that is meant: `Site Plan` is `site-plan.md`, if only that exists.

    Case is ignored on every system, so that no two names are made which a Mac would take for one.
    """
    path = _without_links(folder, _in_own_case(folders.in_stored_case(folder, path)))
    if os.path.exists(f"{folder}/{path}"):
        return path
    parent, name = os.path.split(path)
    wanted = slug(name[:-3], _NAME_BYTES)
    first = wanted.partition("-")[0]
    pages = (other for other in folders.names(f"{folder}/{parent}") if other.endswith(".md"))
    alike = (other for other in pages if first in other.lower() or not other.isascii())
    twin = next((other for other in alike if wanted and slug(other[:-3], _NAME_BYTES) == wanted), name)
    return path if os.path.islink(f"{folder}/{parent}/{twin}") else os.path.join(parent, twin)


def walk(folder: str, below: str = "", suffix: str = ".md") -> Iterator[tuple[str, os.stat_result]]:
    """Every page, with its status. Hidden folders and symlinks are no part of the wiki."""
    try:
        entries = list(os.scandir(f"{folder}/{below}"))
    except OSError:
        return
    for entry in entries:
        if entry.name[0] == "." or not entry.name.isprintable():
            continue
        if entry.name.endswith(suffix) and entry.is_file(follow_symlinks=False):
            try:
                yield below + entry.name, entry.stat()
            except FileNotFoundError:
                continue
        elif entry.is_dir(follow_symlinks=False):
            yield from walk(folder, f"{below}{entry.name}/", suffix)


def exists(project: Project) -> bool:
    return os.path.isdir(folder_of(project))


def byline(teammate: str) -> str:
    return f", by teammate {teammate}" if teammate else ""


def address(project: Project, path: str) -> str:
    """How a page is named from any project's side."""
    return GLOBAL_PREFIX + path if project.is_global else path


def split_address(project: Project | None, given: str) -> tuple[Project | None, str]:
    return (GLOBAL, given.removeprefix(GLOBAL_PREFIX)) if given.startswith(GLOBAL_PREFIX) else (project, given)
