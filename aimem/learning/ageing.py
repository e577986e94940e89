"""How warm a page is, and what may be done with cold ones. Nothing here deletes: git keeps every original."""

import math
import re
import time
from collections import defaultdict
from collections.abc import Mapping

from aimem import wording
from aimem.learning import similarity
from aimem.learning.page_batch import PageBatch
from aimem.store.registry import Project
from aimem.system import files
from aimem.text import sentences
from aimem.wiki import paths, use
from aimem.wiki.page import INACTIVE, Page

HALF_LIFE_DAYS = {"working": 7, "episodic": 30, "semantic": 120, "procedural": 240}
COLD = 0.2

_TIERS = {"session": "episodic", "gotcha": "procedural", "procedure": "procedural"}
_DURABLE = (
    r"[\w.-]+/[\w./-]+|\b\w+\.[a-z]{2,4}\b|\b[A-Z]{1,3}\d{3,5}\b|\bE[A-Z]{4,}\b|\w(?:Error|Exception)\b|\b[45]\d\d\b|\[\["
    f"|{wording.LASTING}"
)
_DUPLICATE = 0.8

Uses = Mapping[str, list[tuple[float, float]]]  # By page id: when, and with what weight.


def uses(project: Project) -> Uses:
    found = defaultdict(list)
    for line in files.read_text(use.log_path(project.id)).splitlines():
        match line.split():
            case [seconds, id_, how] if seconds.isdecimal() and how in use.WEIGHTS:
                found[id_].append((float(seconds), use.WEIGHTS[how]))
    return found


def warmth(project: Project, page: Page, changed: float, used: Uses) -> float:
    """How much a page is in use, from 1 down. It halves with each half-life, which every use lengthens."""
    if page.pinned:
        return 1.0
    own = used.get(paths.page_id(project, page.path), [])
    days = max(0.0, time.time() - max([changed, *(when for when, _ in own)])) / 86400
    half_life = HALF_LIFE_DAYS.get(page.word("tier")) or HALF_LIFE_DAYS[_TIERS.get(page.kind, "semantic")]
    return math.pow(0.5, days / (half_life * (1 + math.log1p(sum(weight for _, weight in own)))))


def age(batch: PageBatch) -> list[str]:
    """Merge cold near duplicates, and compact the other cold pages. Rules and hand edits are left alone."""
    used, cold = uses(batch.project), []
    for path, status in sorted(paths.walk(batch.wiki.folder), key=lambda pair: (-pair[1].st_mtime, pair[0])):
        page = batch.get(path)
        if page is None or page.kind == "rule" or page.problem or page.teammate or page.word("aged"):
            continue
        if page.status in INACTIVE:
            continue
        if not batch.was_edited_by_hand(path) and warmth(batch.project, page, status.st_mtime, used) < COLD:
            cold.append(page)
    keepers: dict[str, tuple[Page, frozenset[str]]] = {}
    for page in cold:
        terms = similarity.terms(page.body)
        twins = (
            other
            for other, theirs in keepers.values()
            if other.kind == page.kind != "session" and similarity.overlap(terms, theirs) >= _DUPLICATE
        )
        if twin := next(twins, None):
            lacking = [
                line for line in page.body.splitlines() if line.strip() and line not in twin.body and line[0] != "#"
            ]
            keepers[twin.path] = (twin._replace(body="\n".join([twin.body, *lacking])), keepers[twin.path][1])
            batch.amend(page, {"aged": "merged"}, f"Merged into [[{twin.path[:-3]}]]. {_original(page)}")
        else:
            keepers[page.path] = (page, terms)
    for page, _ in keepers.values():
        body = _compacted(page)
        if len(body) < len(page.body) or page != batch.get(page.path):
            batch.amend(page, {"aged": "compacted"}, min(body, page.body, key=len))
    return batch.commit("Age cold pages")


def _original(page: Page) -> str:
    return f"The full text: `aimem read-page --path {page.path} --history`."


def durable_sentences(page: Page) -> list[str]:
    """The sentences worth keeping: the first, and each with a path, an error code, a link or a decision."""
    return [sentence for at, sentence in enumerate(sentences(page.body)) if not at or re.search(_DURABLE, sentence)]


def _compacted(page: Page) -> str:
    """The page's body, cut to its durable sentences and its code."""
    durable = durable_sentences(page)
    code = re.findall(r"(?ms)^```.*?^```", page.body)
    return "\n".join(
        [f"# {page.title}\n", *(f"- {sentence}" for sentence in dict.fromkeys(durable)), *code, "", _original(page)]
    )
