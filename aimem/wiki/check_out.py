"""Moving a wiki's folder to a commit that a sync has made."""

import os
from contextlib import suppress
from pathlib import Path

from aimem.errors import AimemError
from aimem.sanitizer.gate import clean
from aimem.system import files
from aimem.wiki import paths
from aimem.wiki.git import Git, text_of


def journal_path(wiki: Git) -> str:
    return f"{wiki.folder}/.git/aimem-check-out.json"


def move_to(wiki: Git, commit: str, *, prune: bool) -> None:
    """Move the folder to a commit. A journal lets the next holder of the lock finish that after a kill."""
    files.write_json(journal_path(wiki), {"old": wiki.head(), "new": commit, "prune": prune})
    finish(wiki)


def finish(wiki: Git) -> None:
    """Finish the move in the journal. It writes nothing hidden and no symlink, and keeps a file edited since."""
    journal = files.read_json(journal_path(wiki))
    if not all(str(journal.get(name, "")).isalnum() for name in ("old", "new")):
        return
    if wiki.head() == journal["old"] != journal["new"]:
        old = wiki.tree(journal["old"])
        new = wiki.tree(journal["new"])
        changed = sorted((path for path in {*old, *new} if old.get(path) != new.get(path)), key=new.__contains__)
        changed = [path for path in changed if paths.is_safe(wiki.folder, path)]
        blobs = wiki.blobs([side[path] for path in changed for side in (old, new) if path in side])
        for path in changed:
            _update(wiki, path, *(blobs.get(side.get(path, "")) for side in (old, new)), durable=len(changed) < 20)
        if len(changed) >= 20:
            os.sync()
        manifest = f"{wiki.folder}/{paths.MANIFEST}"
        own = files.read_json(manifest)
        theirs = wiki.blob(new.get(paths.MANIFEST, ""))
        epoch = max(paths.version_and_epoch(one)[1] for one in (own, files.parse_object(theirs) or {}))
        files.write_json(manifest, {**own, "epoch": epoch})  # It names this machine's own id for the project.
        wiki.git("update-ref", "HEAD", journal["new"])
    wiki.git("read-tree", "--reset", "HEAD")
    if journal.get("prune"):
        wiki.prune()
    files.remove(journal_path(wiki))


def _update(wiki: Git, path: str, old: bytes | None, new: bytes | None, *, durable: bool) -> None:
    full = f"{wiki.folder}/{path}"
    if os.path.isdir(full):  # It has become a page's name, and the pages in it have moved.
        for folder, _, _ in os.walk(full, topdown=False):
            with suppress(OSError):
                os.rmdir(folder)
    if os.path.isfile(full) and not _is_unchanged(path, Path(full).read_bytes(), old or b""):
        return
    with suppress(IsADirectoryError, NotADirectoryError, AimemError):  # A folder and a page may have one name.
        if new is None:
            files.remove(full)
        else:
            files.replace(full, new, durable=durable)


def _is_unchanged(path: str, data: bytes, committed: bytes) -> bool:
    return data == committed or (paths.is_page(path) and clean(text_of(data)) == clean(text_of(committed)))
