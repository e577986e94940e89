"""What a team is sent: the pages that are meant for it, as they now stand, on top of the team's own history.

The wiki's history stays here, with its session pages and whatever was deleted. What is sent is merged into that
history, so that the next sync has a base to merge from, and a forget rewrites it too.
"""

import json
import os
from collections.abc import Mapping

from aimem.store import notices
from aimem.store.registry import Project
from aimem.sync import objects
from aimem.sync.audience import Audience, PageAccess
from aimem.sync.forget_history import EPOCH_MESSAGE
from aimem.sync.objects import Commit, Content
from aimem.system import files
from aimem.text import count
from aimem.wiki import origins, paths
from aimem.wiki.git import FIRST_MESSAGE, SHARER, Git, text_of
from aimem.wiki.page import DRAFTED, INACTIVE, Page, parse

MERGE_MESSAGE = "Sync with the team"
_RESCUED = "notes/rescued-"
_LEARNED_FOR_ALL = ("decision", "gotcha", "procedure", "rule")


def _is_personal(path: str) -> bool:
    """Is it a session's page, lines that were rescued from one, or a proposal?"""
    return path.startswith(paths.PROPOSED) or (paths.original_of(path) or path).startswith(("sessions/", _RESCUED))


def _is_ready(page: Page) -> bool:
    is_imported = page.word("generated") and page.word("origin") and page.kind not in _LEARNED_FOR_ALL
    return not (is_imported or page.status in (*INACTIVE, DRAFTED) or page.kind in ("session", "lesson"))


def changes(project: Project, wiki: Git, theirs: Mapping[str, str], audience: Audience) -> dict[str, str | None]:
    """What turns the team's tree, which has been merged in, into the one that it should have."""
    ours = wiki.tree("HEAD")
    found: dict[str, str | None] = {path: None for path in theirs if paths.is_page(path) and path not in ours}
    differing = {path: entry for path, entry in ours.items() if paths.is_page(path) and theirs.get(path) != entry}
    if audience.takes_all:
        return found | differing
    judge, held = PageAccess(project, wiki, audience), 0
    candidates = [
        path for path in differing if not _is_personal(path) or (path in theirs and path.startswith(_RESCUED))
    ]
    texts = wiki.blobs([differing[path] for path in candidates])
    for path in [path for path in candidates if not judge.is_shared(path)]:
        page = parse(paths.original_of(path) or path, text_of(texts.get(differing[path], b"")))
        if _is_ready(page) or (path in theirs and page.status in INACTIVE):
            if judge.may_read(page._replace(path=path), team_has_it=path in theirs):
                found[path] = differing[path]
            else:
                held += 1
    if held:
        notices.mention(
            f"a team of project {project.name!r} is not sent {count(held, 'page')} from before a merge.\n"
            "`aimem sync --share PATH` sends one."
        )
    return found | {path: entry for path, entry in differing.items() if judge.is_shared(path)}


def commit(project: Project, wiki: Git, tip: str, audience: Audience, *, has_forgotten: bool) -> str:
    """Commit what the team is to get on top of its `tip`, and return its next tip."""
    theirs = wiki.tree(tip) if tip else {}
    manifest = files.parse_object(wiki.blob(theirs.get(paths.MANIFEST, "")))
    commits = []
    if manifest is None or has_forgotten:
        own = files.read_json(f"{wiki.folder}/{paths.MANIFEST}")
        new = {**manifest, "epoch": paths.version_and_epoch(manifest)[1] + 1} if manifest else {**own, "epoch": 0}
        message = EPOCH_MESSAGE if manifest else FIRST_MESSAGE
        commits.append(objects.fresh(message, [], {paths.MANIFEST: json.dumps(new).encode()}))
    commits += _by_author(wiki, tip, changes(project, wiki, theirs, audience))
    if not commits:
        return tip
    chain = [one._replace(parents=[f":{at}"] if at else [tip] if tip else []) for at, one in enumerate(commits)]
    *_, shared, merge = objects.write(wiki, [*chain, objects.fresh(MERGE_MESSAGE, [wiki.head(), f":{len(chain)}"], {})])
    wiki.git("update-ref", "HEAD", merge)
    return shared


def _by_author(wiki: Git, tip: str, changed: Mapping[str, Content]) -> list[Commit]:
    """One for each commit that last changed some of the pages, with its author and time. Oldest first."""
    left, commits = dict(changed), []
    layout = "--format=%x00%cn%x01%an <%ae> %at +0000%x01%s"
    span = f"{tip}..HEAD" if tip else "HEAD"
    log = wiki.git("log", layout, "--name-only", "--no-renames", "--no-merges", span) if left else b""
    for entry in log.split(b"\0")[1:]:
        head, *names = entry.split(b"\n")
        committer, author, subject = head.split(b"\x01", 2)
        touched = [os.fsdecode(name) for name in names if name]
        if committer != SHARER.encode() and (own := {path: left.pop(path) for path in touched if path in left}):
            is_plain = len(own) == len(touched) and not subject.startswith(EPOCH_MESSAGE.encode())
            commits.append(_shared(author, text_of(subject) if is_plain else "Share pages", own))
    return [*([_shared(b"", "Share pages", left)] if left else []), *reversed(commits)]


def _shared(author: bytes, message: str, changed: Mapping[str, Content]) -> Commit:
    made = objects.fresh(message, [], changed, committer=SHARER)
    people = b"author %s\n%s" % (author, made.people.partition(b"\n")[2]) if author else made.people
    return made._replace(people=people)


def note_arrivals(project: Project, audience: Audience, arrived: list[str], copies: list[str]) -> None:
    """In a merged project, note that these pages are the team's. Our side of a conflict stays whose it was."""
    if len(project.ids) > 1:
        known = origins.load(project)
        sides = {copy: side for copy in copies if (side := known.of(paths.original_of(copy)))}
        origins.note(
            project, sides | {path: audience.ids for path in arrived if audience.ids.isdisjoint(known.of(path))}
        )
