"""Long-term memory: one short page for each entry, under `_rules/`.

An entry is `kept`, `waiting` for the user, `rejected` or `superseded`. The last two stay as pages, so that a rejection
sticks.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from aimem import clock, wording
from aimem.errors import AimemError, UsageError
from aimem.events import SHORT_ID, Json, digest
from aimem.learning import ageing, own_words, rule_signals, similarity
from aimem.learning.page_batch import PageBatch
from aimem.sanitizer.gate import clean
from aimem.store import notices
from aimem.store.registry import Project
from aimem.text import clip, plain, sentences
from aimem.wiki.author import Author
from aimem.wiki.page import KEPT, LEARNED_ORIGINS, LEARNING, Page, is_generated, is_learned, learning_of
from aimem.wiki.paths import page_id, page_ids, slug

MAX_ENTRIES = 80
MAX_SUGGESTIONS = 40
CATEGORIES = ("preferences", "feedback", "rules", "known issues", "project notes")


class Proposed(NamedTuple):
    text: str
    category: str
    origin: str
    said: str
    evidence: Sequence[str] = ()
    more: Json = {}  # Other front matter.


def status_of(page: Page) -> str:
    """A rule's status. One that the user wrote by hand has none, and is kept."""
    return page.status or "kept"


def text_of(page: Page) -> str:
    return " ".join(re.sub(r"(?m)^#+ ", "", page.body).split())


def category_of(text: str) -> str:
    return next((name for name, cue in wording.CATEGORIES if re.search(cue, plain(text))), "project notes")


def remember(batch: PageBatch, given: str, category: str | None, author: Author) -> Page:
    """Keep the user's own text, or have an agent's wait."""
    text = checked(given)
    rule = Proposed(text, category or category_of(text), author.name, clock.now())
    return standing(batch, suggest(batch, rule) if author.is_agent else keep(batch, rule, insist=True))


def checked(given: str) -> str:
    text = " ".join(clean(given).split())
    if not 0 < len(text) <= rule_signals.MAX_CHARS:
        raise UsageError(f"an entry is 1 to {rule_signals.MAX_CHARS} characters.\nFor more, use `aimem write-page`.")
    if own_words.is_personal(text):
        raise UsageError("that seems to hold a secret or personal data, so it was not kept.\nSay it without them.")
    return text


def standing(batch: PageBatch, path: str) -> Page:
    """The rule that was just asked for, which is kept or waits."""
    page = batch.get(path) if path else None
    if page is None or status_of(page) in ("rejected", "superseded"):
        raise AimemError("that entry was rejected, superseded or forgotten earlier.\nSay it in other words.")
    return page


def suggest(batch: PageBatch, rule: Proposed) -> str:
    """Have a rule wait for the user, unless it is known already. Returns its path, or "" if they rejected its like."""
    if twin := _twin(batch, rule.text):
        return twin.path
    if _is_rejected(batch, rule.text):
        return ""
    batch.generate(path := _free_path(batch, rule.text), _fields(rule, "waiting"), rule.text, rule.said)
    return path


def keep(batch: PageBatch, rule: Proposed, *, insist: bool = False) -> str:
    """Put a rule in force, and return its path. `insist` is the user's own act, which lifts a rejection."""
    twin = _twin(batch, rule.text)
    if twin and twin.teammate:
        if insist or status_of(twin) == "waiting":  # The user has now said the same.
            batch.decide(twin, "kept")
        return twin.path
    if not insist and (_is_settled(twin, rule) if twin else _is_rejected(batch, rule.text)):
        return twin.path if twin else ""
    kept = (page for page in batch.pages_in("_rules") if page != twin and status_of(page) == "kept")
    rivals = [page for page in kept if similarity.contradicts(rule.text, text_of(page))]
    newer = next((page for page in rivals if not insist and _said(batch, page) > rule.said), None)  # Learned first.
    is_users = twin is not None and not is_learned(twin) and status_of(twin) != "waiting"
    if twin:
        origin = twin.word("origin") if is_users and not insist else rule.origin
        rule = rule._replace(origin=origin, evidence=[*rule.evidence, *twin.words("evidence")])
    fields = _fields(rule, "superseded" if newer else "kept") | {
        "superseded_by": newer and reference(batch.project, newer.path)
    }
    path = twin.path if twin else _free_path(batch, rule.text)
    if twin and not is_generated(twin):
        unreviewed = dict.fromkeys(("title", "pinned")) if status_of(twin) in ("waiting", "rejected") else {}
        batch.amend(
            twin, {**fields, **unreviewed, "evidence": fields["evidence"] or None}, rule.text if unreviewed else None
        )
    else:
        text = text_of(twin) if twin and is_users and status_of(twin) == "kept" else rule.text
        batch.generate(path, fields, text, rule.said, insist=insist)
    if (page := batch.get(path)) and not newer:
        supersede(batch, page)
    return path


def _twin(batch: PageBatch, text: str) -> Page | None:
    return next((page for page in batch.pages_in("_rules") if similarity.same(text, text_of(page))), None)


def _is_rejected(batch: PageBatch, text: str) -> bool:
    rejected = (page for page in batch.pages_in("_rules") if status_of(page) == "rejected")
    return any(similarity.alike(text, text_of(page)) for page in rejected)


def _is_settled(twin: Page, rule: Proposed) -> bool:
    """Has the user decided on it, or said it later than this?"""
    if status_of(twin) == "waiting":
        return False
    is_users = status_of(twin) == "rejected" or (status_of(twin) == "kept" and not is_learned(twin))
    return is_users or rule.said <= twin.word("said")


def _fields(rule: Proposed, status: str) -> Json:
    fields = {"status": status, "category": rule.category, "origin": rule.origin, "said": rule.said}
    learning = {"learning": str(LEARNING)} if rule.origin.startswith(LEARNED_ORIGINS) else {}
    return {**fields, "evidence": sorted(list(dict.fromkeys(rule.evidence))[:10]), **rule.more, **learning}


def _free_path(batch: PageBatch, text: str) -> str:
    """An unused path for a rule. One that was edited by hand still has the name of what it once said."""
    names = (f"_rules/{slug(text, 50) or 'entry'}-{digest(text, size)}.md" for size in range(4, 20))
    return next(path for path in names if not batch.get(path))


def supersede(batch: PageBatch, winner: Page) -> None:
    """Retire the rules that the winner contradicts. A pinned, a teammate's or a long one is only flagged."""
    for page in batch.pages_in("_rules"):
        if (
            not (page.pinned or page.teammate)
            and (is_generated(page) or len(sentences(page.body)) == 1)
            and page.path != winner.path
            and status_of(page) == "kept"
            and similarity.contradicts(text_of(winner), text_of(page))
        ):
            batch.amend(page, {"status": "superseded", "superseded_by": reference(batch.project, winner.path)})
            notices.post(
                f"the rule {clip(text_of(winner), 300)!r} is the opposite of an earlier one, and "
                f"supersedes: {clip(text_of(page), 300)}\n"
                f"To go back, run `aimem review --keep {page_id(batch.project, page.path)[:SHORT_ID]}` in that project."
            )


def reinstate(batch: PageBatch, withdrawn: Collection[str]) -> None:
    """Put back in force what these rules superseded, now that they are rejected or forgotten."""
    references = {id_[:12] for path in withdrawn for id_ in page_ids(batch.project, path)}
    for page in batch.pages_in("_rules"):
        if status_of(page) == "superseded" and page.word("superseded_by") in references:
            batch.amend(page, {"status": "kept", "superseded_by": None})


def reworded(project: Project, rewording: Page, among: Iterable[Page]) -> Page | None:
    """The user's sentence that an agent's rewording stands for, if only that agent had it kept."""
    kept = (page for page in among if page.status == "kept" and is_learned(page))
    return next((page for page in kept if reference(project, page.path) == rewording.word("rewords")), None)


def reference(project: Project, path: str) -> str:
    """Name a rule by its id, since its path repeats words that may have to be forgotten."""
    return page_id(project, path)[:12]


def prune(batch: PageBatch) -> None:
    """Delete the coldest learned rules and suggestions past their limits. Git keeps them, and pinned ones stay."""
    for status, most in (("kept", MAX_ENTRIES), ("waiting", MAX_SUGGESTIONS)):
        if len(found := learned(batch, status)) > most:
            uses = ageing.uses(batch.project)
            found.sort(key=partial(_said, batch))
            found.sort(key=lambda page: ageing.warmth(batch.project, page, clock.moment(_said(batch, page)) or 0, uses))
            for page in found[:-most]:
                batch.remove(page.path)


def learned(batch: PageBatch, status: str) -> list[Page]:
    """The rules with this status that are aimem's to change. One that the user once kept is marked as theirs."""
    found = [page for page in batch.pages_in("_rules") if status_of(page) == status and learning_of(page)]
    asked_for = batch.kept_by_name if found and status == "kept" else set()
    for page in [page for page in found if page.path in asked_for]:
        batch.amend(page, {"origin": f"{page.word('origin')}{KEPT}the user"})
    return [page for page in found if page.path not in asked_for and not page.pinned]


def _said(batch: PageBatch, page: Page) -> str:
    return page.word("said") or batch.last_change(page.path)[0]
