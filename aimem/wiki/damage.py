"""Carrying on after a wiki's git repository was damaged, as by a power cut. The pages themselves are the truth."""

import glob
import os
import re
import shutil
import time
import zlib

from aimem.store import notices
from aimem.system import files
from aimem.wiki import paths
from aimem.wiki.git import FIRST_MESSAGE, Git, GitFailed, prepare_git_folder

_ASIDE = "damaged"  # In `.git`.
_CANDIDATES = 50


def is_damaged(wiki: Git) -> bool:
    if not os.path.exists(f"{wiki.git_dir}/config") and not os.path.isdir(f"{wiki.git_dir}/objects"):
        return False
    return fails_check(wiki) or (os.path.exists(f"{wiki.git_dir}/index") and has_lost_its_head(wiki))


def fails_check(repository: Git) -> bool:
    try:
        repository.git("fsck", "--no-dangling", "--no-progress")
    except GitFailed:
        return True
    return False


def has_lost_its_head(wiki: Git) -> bool:
    """Is the branch emptied or missing? Git would take it for a new one, and start again without a word."""
    loose = f"{wiki.git_dir}/refs/heads/main"
    is_named = files.read_text(loose).strip() or "refs/heads/main" in files.read_text(f"{wiki.git_dir}/packed-refs")
    return not is_named and not wiki.head()


def set_aside(folder: str) -> list[str]:
    return sorted(glob.glob(f"{glob.escape(folder)}/.git/{_ASIDE}/*"))


def discard_set_aside(folder: str) -> None:
    shutil.rmtree(f"{folder}/.git/{_ASIDE}", ignore_errors=True)


def repair(wiki: Git) -> bool:
    """Repair a damaged history, and say whether it was. It goes on from the best whole commit, so syncs merge."""
    if not is_damaged(wiki):
        return False
    aside = f"{wiki.git_dir}/{_ASIDE}/{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{os.urandom(2).hex()}"
    shutil.copytree(wiki.git_dir, aside, symlinks=True, ignore=lambda _, __: [_ASIDE])
    head = wiki.head() or files.read_text(f"{wiki.git_dir}/refs/heads/main").strip()
    _remove_what_is_broken(wiki)
    try:
        _go_on_from_what_is_whole(wiki, head)
    except GitFailed:
        for name in ("objects", "refs"):
            shutil.rmtree(f"{wiki.git_dir}/{name}", ignore_errors=True)
        _remove_what_is_broken(wiki)
        _go_on_from_what_is_whole(wiki, "")
    notices.post(notice(wiki.folder))
    return True


def notice(folder: str) -> str:
    return (
        f"the git history of {folder} was damaged, and goes on from the pages, which are whole.\n"
        f"Some earlier versions may be missing; run again any forget that was not synced yet. The damaged history is "
        f"kept in {folder}/.git/{_ASIDE}."
    )


def _remove_what_is_broken(wiki: Git) -> None:
    root = glob.escape(wiki.git_dir)
    for path in glob.glob(f"{root}/objects/??/*"):
        try:
            with open(path, "rb") as file:
                zlib.decompress(file.read())
        except (OSError, zlib.error):
            files.remove(path)
    names = ("index", "HEAD", "config", "packed-refs", "aimem-check-out.json", "objects/info/commit-graph", "refs/*/*")
    for path in [path for name in names for path in glob.glob(f"{root}/{name}") if os.path.isfile(path)]:
        files.remove(path)
    prepare_git_folder(wiki.git_dir)
    for pack in glob.glob(f"{root}/objects/pack/*.pack"):
        for derived in set(glob.glob(f"{glob.escape(pack[:-5])}.*")) - {pack}:
            files.remove(derived)
        if not wiki.git("index-pack", pack, check=False):
            files.remove(pack)


def _go_on_from_what_is_whole(wiki: Git, head: str) -> None:
    """Set HEAD to the best whole commit. Hashing the pages first restores what a power cut takes."""
    pages = [paths.MANIFEST, *(path for path, _ in paths.walk(wiki.folder, suffix=""))]
    hashes = wiki.git("hash-object", "--no-filters", "--stdin-paths", stdin=_paths(pages)).decode().split()
    present = dict(zip(pages, hashes, strict=True))
    missing = (
        re.findall(r"missing blob (\w+)", wiki.git("fsck", "--no-progress", head, check=False).decode()) if head else []
    )
    wiki.git(
        "hash-object", "-w", "--no-filters", "--stdin-paths", stdin=_paths([p for p in pages if present[p] in missing])
    )

    def distance(commit: str) -> tuple[int, int]:
        tree = {path: entry[7:] for path, entry in wiki.tree(commit).items()}
        return len(tree.items() ^ present.items()), -int(wiki.git("rev-list", "--count", commit))

    whole = [head] if head and _is_whole(wiki, head) else [one for one in _newest_commits(wiki) if _is_whole(wiki, one)]
    if whole:
        wiki.git("update-ref", "HEAD", min(whole, key=distance))
        wiki.git("read-tree", "HEAD")
    else:
        wiki.git("update-index", "--add", paths.MANIFEST)
        wiki.git("commit", "--quiet", "-m", FIRST_MESSAGE)
    wiki.git("gc", "--quiet", "--prune=now")
    wiki.git("fsck", "--no-dangling", "--no-progress")


def _newest_commits(wiki: Git) -> list[str]:
    """The newest commits. They are read one by one, since git's own log stops at a missing parent."""
    commits = re.findall(r"(?m)^(\w+) commit ", wiki.git("cat-file", "--batch-all-objects", "--batch-check").decode())
    texts = wiki.git("cat-file", "--batch", stdin=_lines(commits)).decode("utf-8", "replace")
    dated = re.findall(r"(?ms)^(\w{40}) commit \d+$.*?^committer [^\n]*> (\d+)", texts)
    return [commit for commit, _ in sorted(dated, key=lambda pair: -int(pair[1]))][:_CANDIDATES]


def _is_whole(wiki: Git, commit: str) -> bool:
    try:
        wiki.git("rev-list", "--objects", "--quiet", commit)
    except GitFailed:
        return False
    return True


def _lines(items: list[str]) -> bytes:
    return b"".join(os.fsencode(item) + b"\n" for item in items)


def _paths(names: list[str]) -> bytes:
    """Paths as git's input, behind `./`, since git would unquote a name that starts with a quote."""
    return _lines([f"./{name}" for name in names])
