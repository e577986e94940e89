"""Two projects became one. The other's pages and history come in; where both have a page, both are kept."""

import filecmp
import os
import shutil
from collections.abc import Iterator

from aimem.store import merges, tombstones
from aimem.store.registry import Project
from aimem.system import files, folders
from aimem.wiki import origins, paths, teammates
from aimem.wiki.committing import Repository
from aimem.wiki.lineage import MERGE_MESSAGE


def merge_wikis(project: Project, wiki: Repository, other: Repository) -> None:
    wiki.git(
        "fetch", "--quiet", "--no-tags", "--upload-pack=env -u GIT_COMMON_DIR git upload-pack", other.folder, "HEAD"
    )
    theirs = other.head()
    base = wiki.git("merge-base", "HEAD", theirs, check=False).decode().strip()
    base = base if base != theirs or project.parted_from else ""  # Else an earlier try was killed after its merge.
    moved, removed = _plan(project, wiki, other, wiki.tree(base) if base else {})
    _note_origins(project, wiki, other, moved)
    known = teammates.of_project(project.ids)
    teammates.label(project, {path: known.who(source) for path, source in moved.items()})
    wiki.git(
        "merge", "--quiet", "--no-ff", "--strategy=ours", "--allow-unrelated-histories", "-m", MERGE_MESSAGE, theirs
    )
    with wiki.change("aimem", "Take in a merged project's pages", [*filter(paths.is_page, moved), *removed]):
        for path, source in moved.items():
            folders.make(os.path.dirname(f"{wiki.folder}/{path}"))
            shutil.copy2(f"{other.folder}/{source}", f"{wiki.folder}/{path}", follow_symlinks=False)
        for path in removed:
            files.remove(f"{wiki.folder}/{path}")
    files.remove(f"{other.folder}/{paths.MANIFEST}")
    shutil.rmtree(other.folder)


def _plan(
    project: Project, wiki: Repository, other: Repository, base: dict[str, str]
) -> tuple[dict[str, str], list[str]]:
    """Each file's new path, with its old; and the pages to remove. Two wikis that began as one have a `base`."""
    ours, theirs = wiki.tree("HEAD"), other.tree("HEAD")
    forgotten = tombstones.load(project.ids).ids
    own_side, moved = project._replace(ids=(paths.owner(wiki.folder),)), {}
    for path in _files(other.folder):
        if path in base and theirs.get(path) == base[path]:
            continue
        own = f"{wiki.folder}/{path}"
        differs = os.path.exists(own) and not filecmp.cmp(own, f"{other.folder}/{path}", shallow=False)
        # The path of a forgotten page is taken too, as it is on a machine that has not heard of that forget.
        is_taken = (differs and ours.get(path) != base.get(path, "")) or paths.page_id(own_side, path) in forgotten
        stem, suffix = os.path.splitext(path)
        moved[f"{stem}-{os.path.basename(other.folder)}{suffix}" if is_taken else path] = path
    return moved, [path for path in filter(paths.is_page, base) if path not in theirs and ours.get(path) == base[path]]


def _note_origins(project: Project, wiki: Repository, other: Repository, moved: dict[str, str]) -> None:
    one, two = (paths.owner(repository.folder) for repository in (wiki, other))
    joined, known = merges.load(project.ids), origins.load(project)
    ours, theirs = merges.side_of(one, two, joined), merges.side_of(two, one, joined)
    sides = {path: known.of(path) & ours or ours for path in _files(wiki.folder)}
    for path in sides.keys() & set(_files(other.folder)) - set(moved.values()):
        sides[path] |= theirs
    for path, source in moved.items():
        sides[path] = sides.get(path, frozenset()) | (known.of(source) & theirs or theirs)
    origins.note(project, sides)


def note_incoming(project: Project, wiki: Repository, owner: str, tip: str) -> None:
    """Note the origins of a merged project's pages, as they come from a machine that may not know of the merge."""
    own = paths.owner(wiki.folder)
    if len(project.ids) == 1 or wiki.git("rev-list", "-1", f"--grep=^{MERGE_MESSAGE}$", tip):
        return
    joined, known = merges.load(project.ids), origins.load(project)
    other = own if own != owner else next(id_ for id_ in project.ids if id_ != owner)
    base = wiki.git("merge-base", "HEAD", tip, check=False).decode().strip()
    before = wiki.tree(base) if base else {}
    sides = dict.fromkeys(wiki.tree("HEAD"), merges.side_of(own, owner, joined)) if own != owner and not base else {}
    sides |= {path: merges.side_of(owner, other, joined) for path in wiki.tree(tip) if path not in before}
    origins.note(project, {path: side for path, side in sides.items() if not known.of(path)})


def _files(folder: str) -> Iterator[str]:
    for root, names, leaves in os.walk(folder):
        names[:] = [name for name in names if name[0] != "."]
        yield from (os.path.relpath(f"{root}/{leaf}", folder) for leaf in leaves if leaf[0] != ".")
