"""Merging two commits of a wiki. Where two edits of a page overlap, both are kept."""

from collections.abc import Mapping
from tempfile import TemporaryDirectory

from aimem.events import digest
from aimem.learning import similarity
from aimem.sync import objects, sharing
from aimem.sync.objects import Content
from aimem.system import files
from aimem.wiki import guarding, paths
from aimem.wiki.committing import Repository
from aimem.wiki.git import FIRST_MESSAGE, text_of
from aimem.wiki.page import Page, is_generated, is_learned, parse


def merged(
    wiki: Repository, ours: str, theirs: str, added: Mapping[str, bytes], *, is_team: bool
) -> tuple[str, list[str]]:
    """The commit that holds both, and the copies that it makes of our side of a conflict.

    Of a team's tree only the pages count, so that nothing else of a teammate's is ever checked out.
    """
    base = objects.base_of(wiki, ours, theirs)
    if base == theirs or (base == ours and not is_team):
        newer = ours if base == theirs else theirs
        return objects.write(wiki, [objects.fresh("Keep added lines", [newer], added)])[0] if added else newer, []
    mine = wiki.tree(ours)
    before, other = (
        {path: entry for path, entry in tree.items() if not is_team or paths.is_page(path) or path == paths.MANIFEST}
        for tree in (wiki.tree(base) if base else {}, wiki.tree(theirs))
    )
    is_new = (
        not (base or is_team)
        and mine.keys() == {paths.MANIFEST}
        and wiki.git("log", "--format=%s", ours) == f"{FIRST_MESSAGE}\n".encode()
    )
    if is_new and paths.MANIFEST in other:
        return theirs, []
    result: dict[str, Content] = {**other, **added}
    copies = []
    taken = {*other, *(parent for path in other for parent in _folders_of(path))}
    for path in sorted(path for path in {*mine, *other} if mine.get(path) not in (before.get(path), other.get(path))):
        content: Content = mine.get(path)
        if path in mine and path not in other and (path in taken or not other.keys().isdisjoint(_folders_of(path))):
            content = None  # One side's page has the name of the other's folder.
        elif path in other and other[path] != before.get(path):
            versions = [wiki.blob(side[path]) if path in side else b"" for side in (before, mine, other)]
            content = _page(wiki, path, *versions) if path in mine else other[path]  # An edit outlasts a deletion.
        if path in mine and (content is None or len(content) > paths.PAGE_BYTES):
            copies.append(paths.conflict_copy(path, digest(mine[path], 6)))
            result[copies[-1]] = mine[path]
        else:
            result[path] = content
    changes = {path: result.get(path) for path in {*mine, *result} if result.get(path) != mine.get(path)}
    message = sharing.MERGE_MESSAGE if is_team else "Sync"
    return objects.write(wiki, [objects.fresh(message, [ours, theirs], changes)])[0], copies


def _folders_of(path: str) -> list[str]:
    return [path[:at] for at, character in enumerate(path) if character == "/"]


def _page(wiki: Repository, path: str, before: bytes, mine: bytes, other: bytes) -> bytes | None:
    if path == paths.MANIFEST:
        return max(other, mine, key=lambda data: paths.version_and_epoch(files.parse_object(data) or {}))
    if not paths.is_page(path):
        return None
    pages = {data: parse(path, text_of(data)) for data in (other, mine)}
    if settled := _by_standing(parse(path, text_of(before)), pages):
        return settled
    if before.endswith(b"\n") and mine.startswith(before) and other.startswith(before):
        if mine.startswith(other) or other.startswith(mine):
            return max(mine, other, key=len)
        return other + mine[len(before) :]  # Both appended.
    if all(map(is_generated, pages.values())):  # Two machines learned the same thing.
        return max(pages, key=lambda data: (pages[data].word("said"), len(data)))
    with TemporaryDirectory(prefix="aimem-merge-") as scratch:
        for name, data in (("mine", mine), ("before", before), ("other", other)):
            files.replace(f"{scratch}/{name}", data, durable=False)
        sides = (f"{scratch}/{name}" for name in ("mine", "before", "other"))
        text = wiki.git("merge-file", "--stdout", "--marker-size=41", *sides, check=False)
    return text if text and b"<" * 41 not in text else None


def _by_standing(before: Page, pages: Mapping[bytes, Page]) -> bytes | None:
    """Pick a side of a rule: the user's word over what was learned, and that over what waits. Then the later.

    Merging the lines instead would give one side's approval to the other side's text.
    """
    if not (guarding.waits(before) or any(page.kind == "rule" for page in pages.values())) or len(pages) < 2:
        return None

    def standing(page: Page) -> int:
        return 0 if guarding.waits(page) else 1 if is_learned(page) and page.status != "rejected" else 2

    one, other = pages.values()
    is_one_text = one.kind == "rule" and standing(one) and similarity.same(one.body.strip(), other.body.strip())
    if standing(one) == standing(other) and not is_one_text:
        return None
    return max(pages, key=lambda data: (standing(pages[data]), pages[data].word("said"), data))
