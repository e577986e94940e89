"""A repository's worktrees, from git's own files."""

import os

from aimem.store.checkout import Checkout
from aimem.system import files, folders
from aimem.system.settings_files import MARKER_NAMES


def top_of(folder: str) -> str:
    """The top of the worktree that a folder is in. Outside git, the folder itself."""
    above = folder
    while not os.path.exists(f"{above}/.git"):
        if above == (above := os.path.dirname(above)):
            return folder
    return above


def _own_git_folder(top: str) -> str:
    """Where git keeps what belongs to a linked worktree alone. Empty for a main one."""
    pointer = files.read_text(f"{top}/.git")
    folder = os.path.join(top, pointer[7:].strip()) if pointer.startswith("gitdir:") else ""
    return folder if folder and os.path.isfile(f"{folder}/commondir") else ""


def shared_git_folder(top: str) -> str:
    own = _own_git_folder(top)
    return os.path.realpath(os.path.join(own, files.read_text(f"{own}/commondir").strip()) if own else f"{top}/.git")


def mark_of(root: str) -> str:
    """What recognises a linked worktree after a move: the time of a file that git writes once. Empty for a main one."""
    own = _own_git_folder(top_of(root))
    return str(os.stat(f"{own}/commondir").st_mtime_ns) if own else ""


def name_of(root: str) -> str:
    """What git calls a linked worktree: its folder's name when it was made."""
    return os.path.basename(_own_git_folder(top_of(root)))


def main_top(root: str) -> str:
    """The top of the main worktree, from any. A bare repository has none, and then it is this one's."""
    shared = shared_git_folder(top := top_of(root))
    return shared.removesuffix("/.git") if _own_git_folder(top) and shared.endswith("/.git") else top


def main_root(root: str) -> str:
    """The same folder in the main worktree."""
    return main_top(root) + root.removeprefix(top_of(root))


def linked(checkout: Checkout) -> list[str]:
    """The checkout's root in each linked worktree, also in one that was deleted without telling git."""
    top = top_of(checkout.root)
    listed = f"{shared_git_folder(top)}/worktrees"
    pointers = (
        os.path.join(listed, name, files.read_text(f"{listed}/{name}/gitdir").strip()) for name in folders.names(listed)
    )
    tops = (os.path.realpath(os.path.dirname(pointer)) for pointer in pointers if pointer.endswith("/.git"))
    return [other + checkout.root.removeprefix(top) for other in tops] if checkout.in_git else []


def has_own_capture_settings(root: str) -> bool:
    """Does its marker say what to capture, and otherwise than the main worktree's?"""
    own = "".join(files.read_text(f"{root}/{name}") for name in MARKER_NAMES)
    if "capture" not in own.lower():
        return False
    return own != "".join(files.read_text(f"{main_root(root)}/{name}") for name in MARKER_NAMES)


def are_siblings(one: Checkout, other: Checkout) -> bool:
    """Are they one project's roots in worktrees of one repository?"""
    shared = {shared_git_folder(top_of(checkout.root)) for checkout in (one, other)}
    return one.in_git and other.in_git and one.alias == other.alias and len(shared) == 1
