"""Long-term memory: one short page for each entry, under `_rules/`.

An entry is `kept`, `waiting` for the user, `rejected` or `superseded`. The last two stay as pages, so that a rejection
sticks.
"""

import re
from collections.abc import Collection, Sequence
from functools import partial

from aimem import clock, wording
from aimem.errors import AimemError, UsageError
from aimem.events import SHORT_ID, Json, digest
from aimem.learning import ageing, rule_signals, similarity
from aimem.learning.findings import Finding
from aimem.learning.page_batch import PageBatch
from aimem.sanitizer.gate import clean
from aimem.store import notices
from aimem.text import clip, plain, sentences
from aimem.wiki.author import Author
from aimem.wiki.page import HABIT, KEPT, TYPED, Page, is_generated, is_learned
from aimem.wiki.paths import page_id, page_ids, slug

MAX_ENTRIES = 80
WEAK_SESSIONS = 3
CATEGORIES = ("preferences", "feedback", "rules", "known issues", "project notes")


def status_of(page: Page) -> str:
    """A rule's status. One that the user wrote by hand has none, and is kept."""
    return page.status or "kept"


def text_of(page: Page) -> str:
    return " ".join(re.sub(r"(?m)^#+ ", "", page.body).split())


def category_of(text: str) -> str:
    return next((name for name, cue in wording.CATEGORIES if re.search(cue, plain(text))), "project notes")


def learn(batch: PageBatch, finding: Finding, sightings: Sequence[Finding]) -> str:
    """Add a rule from the user's own words. A weak signal needs `sightings` in enough sessions."""
    if finding.kind != "weak":
        category = "feedback" if finding.kind == "correction" else category_of(finding.text)
        return add(batch, finding.text, category, f"{TYPED} {finding.harness}", finding.time, [finding.evidence])
    if len({sighting.session for sighting in sightings}) < WEAK_SESSIONS:
        return ""
    newest = max(sightings, key=lambda sighting: sighting.time)
    spelled = re.search(re.escape(newest.key), newest.text, re.IGNORECASE)
    text = f"Prefer {spelled[0] if spelled else newest.key}."
    evidence = [sighting.evidence for sighting in sightings]
    return add(batch, text, "preferences", HABIT, newest.time, evidence, weak=True)


def remember(batch: PageBatch, given: str, category: str | None, author: Author) -> Page:
    text = " ".join(clean(given).split())
    if not 0 < len(text) <= rule_signals.MAX_CHARS:
        raise UsageError(f"an entry is 1 to {rule_signals.MAX_CHARS} characters.\nFor more, use `aimem write-page`.")
    if rule_signals.is_personal(text):
        raise UsageError("that seems to hold a secret or personal data, so it was not kept.\nSay it without them.")
    category, is_agent = category or category_of(text), author.is_agent
    path = add(batch, text, category, author.name, clock.now(), [], waiting=is_agent, insist=not is_agent)
    page = batch.get(path) if path else None
    if page is None or status_of(page) in ("rejected", "superseded"):
        raise AimemError("that entry was rejected, superseded or forgotten earlier.\nSay it in other words.")
    return page


def add(
    batch: PageBatch, text: str, category: str, origin: str, said: str, evidence: Sequence[str],
    *, waiting: bool = False, insist: bool = False, weak: bool = False,
) -> str:  # fmt: skip
    """Add or update an entry, and return its path. `insist` is the user's own word, which lifts a rejection."""
    entries = batch.pages_in("_rules")
    twin = next((page for page in entries if similarity.same(text, text_of(page))), None)
    if twin and twin.teammate:
        if not waiting and (insist or status_of(twin) == "waiting"):  # The user has now said the same.
            batch.decide(twin, "kept")
        return twin.path
    is_rejected = any(status_of(page) == "rejected" and similarity.alike(text, text_of(page)) for page in entries)
    is_users = twin and status_of(twin) == "kept" and not is_learned(twin)
    is_settled = twin and (status_of(twin) == "rejected" or said <= twin.word("said"))
    if twin and (waiting or (not insist and (is_users or is_settled))):
        return twin.path
    if is_rejected and not (insist or twin):
        return ""
    kept = (page for page in entries if page != twin and status_of(page) == "kept")
    rivals = [page for page in kept if similarity.contradicts(text, text_of(page))]
    # Sessions are not learned from in order, and a habit never overrules what was said outright.
    newer = next((page for page in rivals if not insist and (weak or _said(batch, page) > said)), None)
    status = "superseded" if newer else "kept"
    if waiting:
        status = "waiting"
    path = twin.path if twin else _free_path(batch, text)
    if twin and not insist and not is_learned(twin) and status_of(twin) != "waiting":
        origin = twin.word("origin")  # It stays the user's own.
    cited = sorted({*evidence, *(twin.words("evidence") if twin else ())})[:10]
    fields: Json = {"status": status, "category": category, "origin": origin, "said": said, "evidence": cited}
    fields["superseded_by"] = newer and _reference(batch, newer.path)
    if twin and not is_generated(twin):
        unreviewed = dict.fromkeys(("title", "pinned")) if status_of(twin) in ("waiting", "rejected") else {}
        batch.amend(twin, {**fields, **unreviewed, "evidence": cited or None}, text if unreviewed else None)
    else:
        batch.generate(path, fields, text_of(twin) if twin and (weak or is_users) else text, said, insist=insist)
    if (page := batch.get(path)) and status == "kept":
        supersede(batch, page)
    return path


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
            batch.amend(page, {"status": "superseded", "superseded_by": _reference(batch, winner.path)})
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


def withdraw(batch: PageBatch, undone: Collection[str]) -> None:
    """Take back what was learned from nothing but these events, which the user has since rewound."""
    short, gone = {id_[:SHORT_ID] for id_ in undone}, []
    for folder in ("_rules", "decisions", "gotchas", "procedures") if undone else ():
        for page in batch.pages_in(folder):
            cited = {*page.words("evidence"), *re.findall(rf"(?m)`([0-9a-f]{{{SHORT_ID}}})`$", page.body)}
            is_free = is_learned(page) and status_of(page) != "rejected" if folder == "_rules" else is_generated(page)
            if is_free and cited and {id_[:SHORT_ID] for id_ in cited} <= short and not page.teammate:
                batch.remove(page.path)
                gone.append(page.path)
    if gone:
        reinstate(batch, gone)


def _reference(batch: PageBatch, path: str) -> str:
    """Name a rule by its id, since its path repeats words that may have to be forgotten."""
    return page_id(batch.project, path)[:12]


def prune(batch: PageBatch) -> None:
    """Delete the coldest learned rules past MAX_ENTRIES. Git keeps them, and pinned ones stay."""
    kept = [page for page in batch.pages_in("_rules") if status_of(page) == "kept"]
    learned = [page for page in kept if is_learned(page) and not (page.pinned or page.teammate)]
    asked_for = batch.kept_by_name() if learned else set()
    for page in [page for page in learned if page.path in asked_for]:
        batch.amend(page, {"origin": f"{page.word('origin')}{KEPT}the user"})
        learned.remove(page)
    if len(learned) > MAX_ENTRIES:
        uses = ageing.uses(batch.project)
        learned.sort(key=partial(_said, batch))
        learned.sort(key=lambda page: ageing.warmth(batch.project, page, clock.moment(_said(batch, page)) or 0, uses))
        for page in learned[:-MAX_ENTRIES]:
            batch.remove(page.path)


def _said(batch: PageBatch, page: Page) -> str:
    return page.word("said") or batch.last_change(page.path)[0]
