"""Which file of this checkout a path in the ledger means. It may be from another worktree, machine or folder."""

import os

from aimem.system import files


def locate(stored: str, root: str) -> str:
    """The path from the root, or "". A file that is here is known by the longest end of its path."""
    whole = os.path.normpath(os.path.join(root, stored))
    is_inside = whole.startswith(f"{root}/")
    names = whole.removeprefix(f"{root}/").lstrip("/").split("/")
    if is_inside:  # Perhaps in a worktree that lies within this one.
        inner = (at for at in range(len(names) - 1, 0, -1) if _is_worktree(f"{root}/{'/'.join(names[:at])}"))
        return "/".join(names[next(inner, 0) :])
    tails = ("/".join(names[at:]) for at in range(1, len(names)))
    return next((tail for tail in tails if os.path.isfile(f"{root}/{tail}")), "")


def is_same_file(stored: str, path: str, root: str) -> bool:
    """Is a stored path this one, which is from the root and may be gone? One that ends alike is, unless it is here."""
    stored = stored.removeprefix("./")
    if not (stored == path or stored.endswith(f"/{path}") or (stored[:1] != "/" and path.endswith(f"/{stored}"))):
        return False
    found = locate(stored, root)
    return found == path or not os.path.isfile(f"{root}/{found}")


def _is_worktree(folder: str) -> bool:
    """A submodule has such a file too."""
    return os.path.isfile(f"{folder}/.git") and "/worktrees/" in files.read_text(f"{folder}/.git")
