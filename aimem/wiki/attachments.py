"""A wiki's images and other files. A personal sync commits them, so that the backup is whole."""

import os
import stat
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from aimem.sanitizer.gate import clean
from aimem.system import files
from aimem.wiki import paths
from aimem.wiki.git import Git, text_of

FILE_BYTES = 50 << 20  # Forges refuse larger ones.
_MESSAGE = "Back up files"
_OWN = (".git", paths.MANIFEST, ".DS_Store")


def commit(wiki: Git) -> dict[str, str]:
    """Commit the wiki's other files. Returns those that are left out, each with the reason."""
    left_out = dict(_unfit(wiki.folder))
    _check_out_once(wiki)
    ignored = wiki.git("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory").split(b"\0")
    left_out |= {path: "a .gitignore names it" for path in map(os.fsdecode, ignored) if path and "/." not in f"/{path}"}
    listed = wiki.git("ls-files", "-z", "--modified", "--others", "--exclude-standard").split(b"\0")
    changed = {path for path in map(os.fsdecode, listed) if path and not path.endswith(("/", ".md"))}
    changed = {path for path in changed if paths.is_safe(wiki.folder, path) and path not in left_out}
    left_out |= {path: "it seems to hold a secret" for path in changed if _holds_secret(f"{wiki.folder}/{path}")}
    if fit := sorted(changed - left_out.keys()):
        wiki.stage(fit)
        if wiki.git("diff", "--cached", "--name-only"):
            wiki.git("commit", "--quiet", "--no-status", "-m", _MESSAGE)
    return left_out


def _unfit(folder: str, below: str = "") -> Iterator[tuple[str, str]]:
    for entry in os.scandir(f"{folder}/{below}"):
        path, status = below + entry.name, entry.stat(follow_symlinks=False)
        limit = paths.PAGE_BYTES if paths.is_page(path) else FILE_BYTES
        if entry.name[0] == ".":
            yield from [] if path in _OWN or entry.name.endswith((".tmp", ".DS_Store")) else [(path, "it is hidden")]
        elif stat.S_ISDIR(status.st_mode):
            is_repository = os.path.lexists(f"{entry.path}/.git")
            yield from [(path, "it is a repository of its own")] if is_repository else _unfit(folder, f"{path}/")
        elif not stat.S_ISREG(status.st_mode):
            yield path, "it is a symlink or a special file"
        elif status.st_size > limit:
            yield path, f"it is larger than {limit >> 20} MiB"
        elif path != clean(path) and (paths.is_page(path) or _has_secret(path)):
            yield path, "its name seems to hold a secret, or a character that a page's may not"


def _holds_secret(path: str) -> bool:
    text = text_of(Path(path).read_bytes()) if os.path.isfile(path) else ""
    return "\0" not in text and _has_secret(text)


def _has_secret(text: str) -> bool:
    clean(text, tally := Counter[str]())
    return bool(tally.total())


def _check_out_once(wiki: Git) -> None:
    """Write out files that came with the history, once. Their absence would pass for a deletion."""
    if os.path.exists(mark := f"{wiki.git_dir}/aimem-files"):
        return
    ours = wiki.git("log", "-z", "--format=", "--name-only", "--full-history", f"--grep=^{_MESSAGE}$").split(b"\0")
    tree = wiki.tree("HEAD")
    for path in tree.keys() & set(map(os.fsdecode, ours)):
        if paths.is_safe(wiki.folder, path) and not os.path.lexists(f"{wiki.folder}/{path}"):
            files.replace(f"{wiki.folder}/{path}", wiki.blob(tree[path]))
    files.replace(mark, b"")
