"""What a folder says about the project it is in. Reads git's files itself: starting git would double a launch."""

import os
import re
import unicodedata
from typing import NamedTuple

from aimem.errors import AimemError
from aimem.store import remote_names
from aimem.system import folders, settings_files
from aimem.system.files import read_text


class Checkout(NamedTuple):
    root: str  # The worktree; outside git, the marker's folder or the folder itself.
    anchor: str  # What stands for the project on this machine. Worktrees and local clones share it.
    fingerprint: str  # Recognises the anchor after a move.
    alias: str  # What stands for the project on every machine, if anything does.
    name: str
    workspace: str
    markers: tuple[str, ...]
    in_git: bool
    repository: str = ""  # Its own git folder. That of a local clone is not its anchor.
    marker: str = ""  # The file that names it.
    remote_alias: str = ""  # The alias that it would have without that file.
    upstream_alias: str = ""  # The same, by its `upstream` remote.
    declined: str = ""  # The alias that its marker gives, if that may not be gone by; see `trust`.


def current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise AimemError("the current folder no longer exists.\nChange to one that does.") from None


def same_path(one: str, other: str) -> bool:
    return one == other or comparable(one) == comparable(other)


def comparable(path: str) -> str:
    """One spelling for a path, whatever its symlinks, Unicode form and case."""
    return unicodedata.normalize("NFC", os.path.realpath(existing_spelling(path)))


def existing_spelling(path: str) -> str:
    """A path from another program's records, in the Unicode form and the case that the file system has."""
    path = re.sub("[\0\ud800-\udc7f\udd00-\udfff]", "", path)
    forms = (path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path))
    path = next(filter(os.path.exists, forms), path)
    return f"/{folders.in_stored_case('', path[1:])}" if path[:1] == "/" and folders.ignores_case(path) else path


def inspect(folder: str) -> Checkout:
    folder = os.path.realpath(folder)
    root, repository = _find_repository(folder)
    markers = tuple(settings_files.markers(folder, root))
    marker, name, workspace = _names(markers)
    alias = name and unicodedata.normalize("NFKC", f"marker:{workspace}/{name}").lower()
    if repository is None or root is None:
        root = os.path.dirname(marker) if name else folder
        name = name or os.path.basename(root)
        return Checkout(root, root, inode(root), alias, name, workspace, markers, False, marker=marker)
    anchor, remote, upstream = _origin(repository)
    fingerprint, part = fingerprint_of(anchor), ""
    if name and os.path.dirname(marker).startswith(root + "/"):  # One project of several in a repository.
        root = anchor = repository = os.path.dirname(marker)
        fingerprint, part = inode(root), f"#{alias.removeprefix('marker:')}"
    name = name or os.path.basename((remote or anchor).removesuffix("/.git")).removesuffix(".git")
    by_remote, by_upstream = (one and f"remote:{one}{part}" for one in (remote, upstream))
    return Checkout(
        root, anchor, fingerprint, alias or by_remote, name, workspace, markers, True,
        repository, marker, by_remote, by_upstream,
    )  # fmt: skip


def source_of(repository: str) -> tuple[str, str]:
    """The anchor and the alias by remote that a repository has now. Quicker than `inspect`."""
    anchor, remote, _ = _origin(repository)
    return anchor, remote and f"remote:{remote}"


def has_hidden_source(checkout: Checkout) -> bool:
    """Is it a clone of a local folder that cannot be seen?"""
    has_remote = '[remote "' in read_text(os.path.join(checkout.repository, "config"))
    return has_remote and not checkout.alias and checkout.anchor == checkout.repository


def is_in_git(folder: str) -> bool:
    return _find_repository(folder)[1] is not None


def _names(markers: tuple[str, ...]) -> tuple[str, str, str]:
    """The nearest marker that gives a name. A damaged one is refused, or work would land in the wrong project."""
    for path in markers:
        document = settings_files.respelled(settings_files.read_toml(path))
        project, workspace = (document.get(key, "") for key in ("project", "workspace"))
        if not isinstance(project, str | int) or not isinstance(workspace, str | int):
            raise settings_files.SettingsError(
                path, 'project and workspace must be names in quotes, as in project = "api"'
            )
        if project or workspace:
            return path, str(project).strip(), str(workspace).strip() or "default"
    return "", "", "default"


def _find_repository(folder: str) -> tuple[str | None, str | None]:
    """The worktree and its shared git folder. A submodule counts as its parent; a repository at home or / does not."""
    start, home = folder, os.path.realpath(folders.home())
    submodule: tuple[str | None, str | None] = (None, None)
    while folder == start or folder not in (home, "/"):
        if repository := _git_folder(folder):
            if "/modules/" not in repository or os.path.isdir(os.path.join(folder, ".git")):
                return folder, repository
            submodule = (folder, repository)
        if folder == "/":
            break
        folder = os.path.dirname(folder)
    return submodule


def _git_folder(worktree: str) -> str | None:
    path = os.path.join(worktree, ".git")
    if (pointer := read_text(path)).startswith("gitdir:"):
        path = os.path.join(worktree, pointer[7:].strip())
        path = os.path.join(path, read_text(os.path.join(path, "commondir")).strip())
    return os.path.realpath(path) if os.path.isfile(os.path.join(path, "HEAD")) else None


def _origin(repository: str) -> tuple[str, str, str]:
    """Follow remotes that are local folders. Returns the last repository, with its normalised remote and upstream."""
    for _ in range(4):
        urls = _remotes_in(read_text(os.path.join(repository, "config")))
        url = (urls.get("origin") or urls.get("upstream") or next(iter(urls.values()), "")).strip()
        if remote := remote_names.name_of(url, repository):
            return repository, remote, remote_names.name_of(urls.get("upstream", "").strip(), repository)
        local = os.path.realpath(os.path.join(os.path.dirname(repository), url.removeprefix("file://")))
        source = _git_folder(local) or (local if os.path.isfile(os.path.join(local, "HEAD")) else None)
        if not url or source is None:
            break
        repository = source
    return repository, "", ""


def _remotes_in(config: str) -> dict[str, str]:
    """The first URL of each remote in git's settings."""
    urls, section = dict[str, str](), ""
    for line in map(str.strip, config.splitlines()):
        key, _, value = line.partition("=")
        if line.startswith("["):
            section = line
        elif section.startswith('[remote "') and key.strip() == "url":
            urls.setdefault(section.split('"')[1], value.strip().removeprefix('"').partition('"')[0])
    return urls


def fingerprint_of(repository: str) -> str:
    """What recognises a repository after a move: the time of `description`, which git writes once."""
    try:
        return f"born:{os.stat(os.path.join(repository, 'description')).st_mtime_ns}"
    except OSError:
        return inode(repository)


def inode(folder: str) -> str:
    """What recognises a plain folder: its inode, with its name, since a deleted folder's number is soon reused."""
    try:
        status = os.stat(folder)
    except OSError:
        return ""
    return f"inode:{status.st_dev}:{status.st_ino}:{os.path.basename(folder)}"
