"""Syncing a wiki with a personal remote, or with a team's."""

import os
from collections import Counter
from collections.abc import Mapping

from aimem.errors import AimemError
from aimem.store import ledger, notices, tombstones
from aimem.store.registry import Project
from aimem.store.tombstones import Tombstone
from aimem.sync import epochs, gaps, merge, objects, sharing
from aimem.sync.audience import Audience
from aimem.sync.forget_wiki import has_started_again
from aimem.sync.transport import Overtaken, ReadOnly, Remote
from aimem.system import files
from aimem.wiki import attachments, check_out, editing, origins, paths, project_merge, repository, teammates
from aimem.wiki.author import Author
from aimem.wiki.committing import Repository
from aimem.wiki.git import PUSHERS, text_of
from aimem.wiki.page import parse

TEAM_REF = "refs/heads/main"
WIKIS = "refs/heads/wiki/"
CLAIMS = "refs/heads/claims/"


def sync_personal(
    project: Project, remote: Remote, listed: Mapping[str, str], tally: Counter[str], left_out: dict[str, str]
) -> None:
    """Merge and push a wiki. Each of the project's ids may have a ref: the first gets the result, the rest go."""
    present = {id_: listed[WIKIS + id_] for id_ in project.ids if WIKIS + id_ in listed}
    wanted, rewritten = _fetch(project, remote, list(present.values())), False
    with repository.opened(project) as wiki:
        left_out |= {f"{wiki.folder}/{path}": why for path, why in attachments.commit(wiki).items()}
        for owner, tip in [pair for pair in present.items() if pair[1] in wanted]:
            if has_started_again(wiki, tip, tombstones.load(project.ids).wiped):
                project_merge.note_incoming(project, wiki, owner, tip)
                rewritten |= _take_in(project, wiki, tip, tally, None) != tip
            else:  # From before the whole project was forgotten.
                wiki.prune()
                rewritten = True
        _remove_claimed(wiki, listed)
        head = wiki.head()
    _push(wiki, remote, WIKIS + project.id, head, present.get(project.id, ""), tally, forgets=rewritten)
    for owner in present.keys() - {project.id}:
        remote.push(f"{wiki.git_dir}/objects", WIKIS + owner, "", present[owner], forgets=True)


def sync_team(
    project: Project, remote: Remote, listed: Mapping[str, str], tally: Counter[str], audience: Audience
) -> None:
    tip = ours = listed.get(TEAM_REF, "")
    wanted = _fetch(project, remote, [tip] if tip else [], listed.get(PUSHERS, ""))
    with repository.opened(project) as wiki:
        if wanted and PUSHERS in listed:
            wiki.git("update-ref", PUSHERS, listed[PUSHERS])
        if tip and not objects.is_ancestor(wiki, tip, wiki.head()):
            if not wanted:  # A forget came in between, and has pruned it.
                raise Overtaken
            ours = _take_in(project, wiki, tip, tally, audience)
        _remove_claimed(wiki, listed)
        before = wiki.head()
        shared = sharing.commit(project, wiki, ours, audience, has_forgotten=ours != tip)
        after = wiki.head()
    is_sent = False
    try:
        is_sent = _push(wiki, remote, TEAM_REF, shared, tip, tally, forgets=ours != tip)
    finally:
        if not is_sent and before != after:  # Or every try would lengthen the history.
            with repository.opened(project) as wiki:
                wiki.git("update-ref", "HEAD", before, after, check=False)


def _fetch(project: Project, remote: Remote, tips: list[str], pushers: str = "") -> list[str]:
    """Fetch the tips that the wiki's history lacks, and return them."""
    with repository.opened(project) as wiki:
        head = wiki.head()
        wanted = [tip for tip in tips if not objects.is_ancestor(wiki, tip, head)]
        noted = wiki.git("rev-parse", "--quiet", "--verify", PUSHERS, check=False).decode().strip() if pushers else ""
    if wanted:
        remote.fetch(f"{wiki.git_dir}/objects", [*wanted, *filter(None, [pushers])], [head, noted])
    return wanted


def _push(
    wiki: Repository, remote: Remote, ref: str, new: str, old: str, tally: Counter[str], *, forgets: bool
) -> bool:
    """Push a ref if it has changed. Returns False if the user may only read the remote."""
    try:
        if new != old:
            remote.push(f"{wiki.git_dir}/objects", ref, new, old, forgets=forgets)
            tally["sent"] += 1
    except ReadOnly as refusal:
        if refusal.has_reason:
            notices.mention(str(refusal))
        tally["unsent"] += 1
        return False
    return True


def _remove_claimed(wiki: Repository, listed: Mapping[str, str]) -> None:
    claimed = (f"{paths.HANDOFFS}{ref.removeprefix(CLAIMS)}.md" for ref in listed if ref.startswith(CLAIMS))
    if stale := [
        path for path in claimed if paths.is_safe(wiki.folder, path) and os.path.exists(f"{wiki.folder}/{path}")
    ]:
        editing.store(wiki, [], Author("aimem", is_agent=False), "Remove claimed handoffs", tuple(stale))


def _take_in(project: Project, wiki: Repository, incoming: str, tally: Counter[str], team: Audience | None) -> str:
    """Merge a remote commit. Returns it as the history now has it, which differs if it held forgotten text."""
    head, tree = wiki.head(), wiki.tree(incoming)
    manifest = files.parse_object(wiki.blob(tree[paths.MANIFEST])) if paths.MANIFEST in tree else None
    if manifest is None and tree.keys() - {"README.md", "LICENSE", ".gitignore"}:
        raise AimemError("that repository holds something other than an aimem wiki.\nGive an empty repository.")
    if paths.version_and_epoch(manifest or {})[0] > repository.FORMAT:
        raise AimemError(
            "the remote's wiki is in a newer format, so nothing was changed.\nUpgrade aimem on this machine."
        )
    forgets = epochs.differ(wiki, head, incoming, is_team=bool(team))
    aligned = epochs.align(wiki, head, incoming) if forgets else epochs.Aligned(head, incoming, {})
    result, copies = merge.merged(wiki, aligned.ours, aligned.theirs, aligned.rescued, is_team=bool(team))
    before, after = wiki.tree(head), wiki.tree(result)
    changed = [path for path in {*before, *after} if before.get(path) != after.get(path) and path != paths.MANIFEST]
    if team:  # Before the pages change, so that no kill leaves a teammate's rule in force.
        earlier = {paths.original_of(path): path for path in copies} | dict(aligned.renamed)
        new = {path: after[path] for path in changed if path in after}
        _label(project, wiki, f"{head}..{incoming}", before, new, earlier)
        theirs = wiki.tree(aligned.theirs)
        arrived = [path for path in changed if path in after and after[path] == theirs.get(path)]
        sharing.note_arrivals(project, team, arrived, copies)
        if aligned.rescued:  # From a page that the team had.
            origins.share(project, aligned.rescued, team.ids)
        if aligned.dropped:  # Or this machine would learn them again, from its own ledger.
            ids = sorted(paths.page_id(project, path) for path in aligned.dropped)
            ledger.note(project.id, "forgotten", Tombstone("a teammate", page_ids=tuple(ids), pages=len(ids)))
    check_out.move_to(wiki, result, prune=forgets)
    written = sum(path in after for path in changed)
    tally.update(pages=written, removed=len(changed) - written, conflicts=len(copies))
    return aligned.theirs


def _label(
    project: Project,
    wiki: Repository,
    span: str,
    old: Mapping[str, str],
    new: Mapping[str, str],
    moved: Mapping[str, str],
) -> None:
    """Record who each incoming page is from. One whose text only moved keeps its label."""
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
    """Do two versions say the same, apart from bookkeeping and from text that was forgotten?"""
    one, other = (
        teammates.substance(page := parse(path, text_of(wiki.blob(side)))) + page.word("status") for side in (old, new)
    )
    return (gaps.overlay(one, other) or ("",))[0] == other
