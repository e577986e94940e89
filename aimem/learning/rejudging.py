"""Taking back what was learned: from turns that were rewound, from words that were misread, by an earlier version.

What the user typed, kept, edited or restored is never touched, and git keeps the rest.
"""

from collections.abc import Collection
from contextlib import suppress

from aimem.errors import AimemError
from aimem.events import SHORT_ID, Event, SessionKey
from aimem.learning import rule_signals, rule_sources, rules, similarity
from aimem.learning.citing import cited
from aimem.learning.page_batch import PageBatch, batch_for
from aimem.store import queries
from aimem.store.database import Index
from aimem.store.indexer import with_index
from aimem.store.registry import Project
from aimem.system import locks
from aimem.wiki import catalogue, paths, reading
from aimem.wiki.page import HABIT, LEARNING, QUOTED, Page, learning_of


def withdraw(batch: PageBatch, undone: Collection[str]) -> None:
    """Take back what was learned from these events, which the user has since rewound."""
    short, gone = {id_[:SHORT_ID] for id_ in undone}, []
    for folder in ("_rules", "decisions", "gotchas", "procedures") if undone else ():
        for page in batch.pages_in(folder):
            evidence = {id_[:SHORT_ID] for id_ in page.words("evidence") or cited(page.body)}
            if learning_of(page) and page.status != "rejected" and evidence and evidence <= short:
                batch.remove(page.path)
                gone.append(page.path)
    if gone:
        rules.reinstate(batch, gone)


def judge_rules(index: Index, batch: PageBatch) -> None:
    """Have each learned rule wait that would not be kept at once now. What it superseded is judged in its turn."""
    while doubted := [page for page in rules.learned(batch, "kept") if not _is_plain(index, page)]:
        for page in doubted:
            batch.amend(page, {"status": "waiting"})
        rules.reinstate(batch, [page.path for page in doubted])


def _is_plain(index: Index, rule: Page) -> bool:
    if QUOTED in rule.word("origin"):
        return True
    text, said = rules.text_of(rule), _events(index, rule.words("evidence"))
    if not said and learning_of(rule) >= LEARNING:
        return True
    if rule.word("origin").startswith(HABIT):
        return False
    if not said:  # Its session is on another machine.
        return any(signal.is_plain for signal in rule_signals.find(text))
    typed = [event for event in said if event.is_request and event.via != "script"]
    found = (
        one for event in typed for one in rule_sources.in_message(event, event.text if event.via != "answer" else text)
    )
    return any(one.is_plain and similarity.same(one.rule.text, text) for one in found)


def _events(index: Index, ids: Collection[str]) -> list[Event]:
    return queries.load(index, [row for id_ in ids for row in queries.rows_by_prefix(index, id_)])


def judge_old_rules(project: Project) -> None:
    """Judge the rules that an earlier version kept, if there are any. It is quick, so no briefing need have them."""

    def job(index: Index) -> None:
        folder = paths.folder_of(project)
        old = (reading.load(folder, entry.path) for entry in catalogue.outdated(index) if entry.kind == "rule")
        if not index.read_only and any(page and not _is_plain(index, page) for page in old):
            with locks.held(f"{project.id}.learning"), batch_for(project) as batch:
                judge_rules(index, batch)
                batch.commit("Judge learned rules again")

    if paths.exists(project):
        with suppress(AimemError, OSError):  # Whatever writes next says what is wrong with the wiki.
            with_index(project, job)


def sessions_behind_old_pages(index: Index) -> list[SessionKey]:
    """The sessions that an earlier version's pages rest on, oldest first."""
    events = [event for cited_events in _old_pages(index).values() for event in cited_events]
    return list(dict.fromkeys(event.source for event in sorted(events, key=lambda event: event.time)))


def retire_old_pages(project: Project) -> list[str]:
    """Delete the pages of an earlier version that are still there after their sessions were learned from again."""
    old = with_index(project, _old_pages)
    with locks.held(f"{project.id}.learning"), batch_for(project) as batch:
        asked_for = batch.kept_by_name
        for page in filter(None, map(batch.get, old)):
            if 0 < learning_of(page) < LEARNING and page.path not in asked_for and page.kind != "session":
                batch.remove(page.path)
        return batch.commit("Retire what would not be learned now")


def _old_pages(index: Index) -> dict[str, list[Event]]:
    """Each with events that it cites. One whose sessions are all on another machine is for that one to judge."""
    if not paths.exists(index.project):
        return {}
    folder = paths.folder_of(index.project)
    pages = (reading.load(folder, entry.path) for entry in catalogue.outdated(index) if entry.kind != "rule")
    found = {page.path: _events(index, cited(page.body)[-10:]) for page in pages if page}
    return {path: events for path, events in found.items() if events}
