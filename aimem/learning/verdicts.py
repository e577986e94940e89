"""What the user can do with an entry in review. Each verdict can be undone."""

from collections.abc import Sequence
from typing import NamedTuple

from aimem import clock
from aimem.errors import AimemError
from aimem.events import Json
from aimem.learning import review, rules
from aimem.learning.page_batch import PageBatch, batch_for
from aimem.store.registry import GLOBAL, Project
from aimem.wiki import guarding, paths, teammates
from aimem.wiki.author import Author, require_user
from aimem.wiki.page import INACTIVE, KEPT, Page, is_learned


class Verdict(NamedTuple):
    text: str  # What the entry says or asks.
    before: dict[Project, dict[str, Page | None]]  # Each page that it changed, as that was.


def decide(projects: Sequence[Project], given: str, *, keep: bool, author: Author) -> Verdict:
    """Keep or reject an entry, by the start of its id or by its path."""
    require_user(author, "keep or reject an entry")
    project, page, entry = review.find(projects, given)
    if keep:
        review.require_unchanged(project, entry)
    text = (entry.type == "page" and entry.asks) or rules.text_of(page)
    if page.kind == "rule" and page.teammate:  # The page is the team's, and the decision only this user's.
        teammates.decide(project, page, "kept" if keep else "rejected")
        return Verdict(text, {project: {page.path: page}})
    with batch_for(project) as batch:
        (_keep if keep else _reject)(batch, batch.get(page.path) or page, author)
        return Verdict(text, {project: _commit(batch, f"{'Keep' if keep else 'Reject'} {page.path}", author)})


def replace(projects: Sequence[Project], given: str, text: str, author: Author, *, everywhere: bool = False) -> Verdict:
    """Keep these words as the user's own rule, in place of an entry, which is then not suggested again."""
    require_user(author, "keep or reject an entry")
    project, page, entry = review.find(projects, given)
    owner = GLOBAL if everywhere else project
    with batch_for(owner) as batch:
        new = rules.remember(batch, text, entry.category if entry.category in rules.CATEGORIES else None, author)
        if not new.teammate and rules.text_of(new) != rules.checked(text):  # Only its case or its signs differ.
            batch.amend(new, {"title": None}, rules.checked(text))
            new = batch.changed[new.path]
        before = {owner: _commit(batch, f"Remember {new.path}", author)}
    if page.teammate and (owner, new.path) != (project, page.path):
        teammates.decide(project, page, "rejected")
        before[project] = {**before.get(project, {}), page.path: page}
    elif (owner, new.path) != (project, page.path):
        with batch_for(project) as batch:
            for old in filter(
                None, (batch.get(page.path), rules.reworded(batch.project, page, batch.pages_in("_rules")))
            ):
                batch.amend(old, {"status": "superseded", "superseded_by": rules.reference(owner, new.path)})
            before[project] = {**_commit(batch, f"Reword {page.path}", author), **before.get(project, {})}
    return Verdict(rules.text_of(new), before)


def undo(verdict: Verdict, author: Author) -> None:
    for project, pages in verdict.before.items():
        with batch_for(project) as batch:
            for path, page in pages.items():
                if page is None:
                    batch.remove(path)
                elif page.teammate:
                    batch.decide(page, rules.status_of(page))
                elif page.problem:
                    raise AimemError(f"{path} cannot be written back.\n`aimem restore-page --path {path}` does that.")
                else:
                    batch.changed[path] = page
            batch.commit("Undo a verdict", author)


def _commit(batch: PageBatch, message: str, author: Author) -> dict[str, Page | None]:
    before = batch.before()
    batch.commit(message, author)
    return before


def _keep(batch: PageBatch, page: Page, author: Author) -> None:
    fields: Json = {"pinned": True} if page.asks_for_pin else {}
    if page.kind == "proposal":
        batch.remove(page.path)
        _apply_proposal(batch, page)
    elif page.kind != "rule":
        batch.amend(page, fields | ({"status": None} if page.status == "waiting" else {}))
    else:
        fields |= {"origin": page.word("origin") + KEPT + author.name} if is_learned(page) else {}
        batch.amend(page, {**fields, "status": "kept", "said": clock.now(), "superseded_by": None})
        if quoted := rules.reworded(batch.project, page, batch.pages_in("_rules")):
            batch.amend(quoted, {"status": "superseded", "superseded_by": rules.reference(batch.project, page.path)})
        rules.supersede(batch, page)


def _reject(batch: PageBatch, page: Page, _: Author) -> None:
    if page.kind == "proposal":
        batch.remove(page.path)
    elif page.kind == "rule" or page.status == "waiting":
        unpinned: Json = {"pinned": None} if page.asks_for_pin else {}
        batch.amend(page, {"status": "rejected", "said": clock.now(), **unpinned})
        rules.reinstate(batch, [page.path])
    else:
        batch.amend(page, {"pinned": None})


def _apply_proposal(batch: PageBatch, proposal: Page) -> None:
    path = paths.original_of(proposal.path)
    if (new := guarding.proposed(proposal)) is None:
        batch.removed += [path] if batch.get(path) else []
    elif new.kind == "rule":
        batch.amend(new, {"status": "kept", "origin": proposal.word("origin"), "said": clock.now()})
        rules.supersede(batch, new)
    else:
        batch.amend(new, {"status": None} if new.status in INACTIVE else {})
