"""Syncing a wiki with one ref of a remote."""

import os
from collections import Counter
from collections.abc import Mapping

from aimem.errors import AimemError
from aimem.forget.wiki import has_started_again
from aimem.ledger import tombstones, writer
from aimem.projects.registry import Project
from aimem.storage import files
from aimem.storage.files import decode
from aimem.sync import epochs, gaps, merge, objects
from aimem.sync.transport import ReadOnly, Remote
from aimem.wiki import check_out, editing, paths, repository, teammates
from aimem.wiki.author import Author
from aimem.wiki.git import PUSHERS
from aimem.wiki.page import parse
from aimem.wiki.committing import Repository

TEAM_REF = "refs/heads/main"
CLAIMS = "refs/heads/claims/"


def sync(project: Project, remote: Remote, listed: Mapping[str, str], refs: list[str], tally: Counter[str]) -> None:
    """All of `refs` are taken in. The first gets the result, and the others, from before a merge of projects, go."""
    present = {ref: listed[ref] for ref in refs if ref in listed}
    is_team, rewritten = refs == [TEAM_REF], False
    with repository.opened(project) as wiki:
        head = wiki.head()
        store = f"{wiki.folder}/.git/objects"
        wanted = [id_ for id_ in present.values() if not objects.is_ancestor(wiki, id_, head)]
        pushers = listed.get(PUSHERS, "") if is_team else ""
        noted = wiki.git("rev-parse", "--quiet", "--verify", PUSHERS, check=False).decode().strip() if pushers else ""
    if wanted:
        remote.fetch(store, [*wanted, *filter(None, [pushers])], [head, noted])
    with repository.opened(project) as wiki:
        if wanted and pushers:
            wiki.git("update-ref", PUSHERS, pushers)
        for id_ in wanted:
            if is_team or has_started_again(wiki, id_, tombstones.load(project.ids).wiped):
                rewritten |= _take_in(project, wiki, id_, tally, is_team=is_team)
            else:  # From before the whole project was forgotten.
                wiki.prune()
                rewritten = True
        claimed = (f"{paths.HANDOFFS}{ref.removeprefix(CLAIMS)}.md" for ref in listed if ref.startswith(CLAIMS))
        if stale := tuple(
            path for path in claimed if paths.is_safe(wiki.folder, path) and os.path.exists(f"{wiki.folder}/{path}")
        ):
            editing.store(wiki, [], Author("aimem", is_agent=False), "Remove claimed handoffs", stale)
        head = wiki.head()
    try:
        if head != present.get(refs[0]):
            remote.push(store, refs[0], head, present.get(refs[0], ""), forgets=rewritten)
            tally["sent"] += 1
    except ReadOnly:
        tally["unsent"] += 1
    for ref in present.keys() - {refs[0]}:
        remote.push(store, ref, "", present[ref], forgets=True)


def _take_in(project: Project, wiki: Repository, incoming: str, tally: Counter[str], *, is_team: bool) -> bool:
    """True if the remote's history had to be rewritten."""
    head, tree = wiki.head(), wiki.tree(incoming)
    manifest = files.parse_object(wiki.blob(tree[paths.MANIFEST])) if paths.MANIFEST in tree else None
    if manifest is None and tree.keys() - {"README.md", "LICENSE", ".gitignore"}:
        raise AimemError("that repository holds something other than an aimem wiki.\nGive an empty repository.")
    if paths.version_and_epoch(manifest or {})[0] > repository.FORMAT:
        raise AimemError(
            "the remote's wiki is in a newer format, so nothing was changed.\nUpgrade aimem on this machine."
        )
    forgets = epochs.differ(wiki, head, incoming)
    aligned = epochs.align(wiki, head, incoming) if forgets else epochs.Aligned(head, incoming, {})
    result, copies = merge.merged(wiki, aligned.ours, aligned.theirs, aligned.rescued)
    before, after = wiki.tree(head), wiki.tree(result)
    changed = [path for path in {*before, *after} if before.get(path) != after.get(path) and path != paths.MANIFEST]
    if is_team:  # Before the pages change, so that no kill leaves a teammate's rule in force.
        earlier = {paths.original_of(path): path for path in copies} | dict(aligned.renamed)
        _label(
            project,
            wiki,
            f"{head}..{incoming}",
            before,
            {path: after[path] for path in changed if path in after},
            earlier,
        )
        if aligned.dropped:  # Or this machine would learn them again, from its own ledger.
            ids = sorted(paths.page_id(project, path) for path in aligned.dropped)
            writer.note(
                project.id,
                "forgotten",
                {"type": "tombstone", "by": "a teammate", "pages": len(ids), "ids": [], "page_ids": ids},
            )
    check_out.move_to(wiki, result, prune=forgets)
    tally.update(
        pages=sum(path in after for path in changed),
        removed=sum(path not in after for path in changed),
        conflicts=len(copies),
    )
    return aligned.theirs != incoming


def _label(
    project: Project,
    wiki: Repository,
    span: str,
    old: Mapping[str, str],
    new: Mapping[str, str],
    moved: Mapping[str, str],
) -> None:
    """A page whose text only moved keeps the label that it had."""
    known = teammates.of_project(project.ids)
    source = {to: path for path, to in moved.items()}
    authors = {path: change.person for change in reversed(wiki.history(span=span)) for path in change.paths}
    labels = {}
    for path, content in new.items():
        was = source.get(path, path)
        is_same = was in old and _says_the_same(wiki, path, old[was], content)
        labels[path] = (
            known.who(was) if is_same else authors.get(path) or authors.get(paths.original_of(path)) or "unknown"
        )
    teammates.label(project, labels)


def _says_the_same(wiki: Repository, path: str, old: str, new: str) -> bool:
    """Apart from its bookkeeping, and from text that was forgotten."""
    one, other = (
        teammates.substance(page := parse(path, decode(wiki.blob(side)))) + page.word("status") for side in (old, new)
    )
    return (gaps.overlay(one, other) or ("",))[0] == other
