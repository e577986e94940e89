"""What the user should look over: entries kept or waiting, and pages that seem wrong."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, islice
from typing import NamedTuple

from aimem.errors import AimemError
from aimem.events import SHORT_ID, Event, digest
from aimem.learning import rejudging, rules, similarity
from aimem.shapes import sequence
from aimem.store import notices, queries
from aimem.store.database import Index
from aimem.store.indexer import with_index
from aimem.store.registry import Project
from aimem.system import files, folders, locks
from aimem.wiki import catalogue, guarding, paths, reading, teammates
from aimem.wiki.author import is_agents
from aimem.wiki.page import INACTIVE, LEARNED_ORIGINS, Page, learning_of

_LOOKED_BACK = 80  # Events.


class Entry(NamedTuple):
    """A rule, or an agent's request about a page."""

    type: str  # `rule` or `page`.
    id: str
    status: str
    category: str
    text: str
    origin: str
    said: str | None
    evidence: list[str]
    path: str
    asks: str | None = None  # What keeping a request does.
    was: str | None = None  # The text that it would replace.


class Flag(NamedTuple):
    """A page that seems wrong."""

    status: str
    path: str
    text: str
    type: str = "flag"


def _pages(project: Project, below: str) -> list[Page]:
    folder = paths.folder_of(project)
    labels = teammates.of_project(project.ids)
    return [page for path, _ in sorted(paths.walk(folder, below)) if (page := reading.load(folder, path, labels))]


def _rules(project: Project) -> list[Page]:
    """Every rule, also a page outside `_rules/` that calls itself one."""
    elsewhere = catalogue.rules_elsewhere(project)
    return [*_pages(project, "_rules/"), *(reading.read(project, entry.path) for entry in elsewhere)]


def _requests(project: Project) -> list[Page]:
    """What else waits: an agent's pins, its pages in `_global`, and its changes to pages that are the user's."""
    listed = catalogue.awaiting_review(project)
    folder, labels = paths.folder_of(project), teammates.of_project(project.ids)
    return [page for entry in listed if (page := reading.load(folder, entry.path, labels))]


def entries(project: Project) -> list[Entry]:
    """What is kept, and what waits."""
    rejudging.judge_old_rules(project)
    listed = [page for page in _rules(project) if rules.status_of(page) in ("kept", "waiting")]
    return [_entry(project, page) for page in (*listed, *_requests(project))]


def rejected(project: Project) -> list[Entry]:
    """The rules that the user turned down, the latest first."""
    found = (_entry(project, page) for page in _rules(project) if rules.status_of(page) == "rejected")
    return sorted(found, key=lambda entry: entry.said or "", reverse=True)


def best_first(waiting: Iterable[Entry]) -> list[Entry]:
    """What an agent asked for, then the user's own words, their habits, agents' notes and the rest."""

    def rank(entry: Entry) -> tuple[int, int]:
        source = next((at for at, start in enumerate(LEARNED_ORIGINS, 1) if entry.origin.startswith(start)), 9)
        return 0 if is_agents(entry.origin) else source, -len(entry.evidence)

    return sorted(sorted(waiting, key=lambda entry: entry.said or "", reverse=True), key=rank)


def find(projects: Sequence[Project], given: str) -> tuple[Project, Page, Entry]:
    """An entry, by the start of its id or by its path."""
    for project in projects:
        for page in (*_rules(project), *_requests(project)):
            by_id = len(given) >= 4 and paths.page_id(project, page.path).startswith(given)
            if by_id or given in (address := paths.address(project, page.path), address[:-3]):
                return project, page, _entry(project, page)
    raise AimemError(f"there is no entry {given[:80]!r}.\n`aimem review` lists them, with their ids.")


def surroundings(project: Project, entry: Entry) -> list[Event]:
    """The talk around an entry's evidence: the agent's last words and the user's, or a habit's last few requests."""

    def job(index: Index) -> list[Event]:
        rows = [row for id_ in entry.evidence for row in queries.rows_by_prefix(index, id_)]
        if len(rows) != 1:
            return sorted(queries.load(index, rows), key=lambda event: event.time)[-3:]
        around = queries.rows_around(index, rows[0], _LOOKED_BACK)
        *before, event = queries.load(index, around[: around.index(rows[0]) + 1])
        leading = (e for e in reversed(before) if _leads_to(e, event))
        return [*islice(leading, 1), event]

    return with_index(project, job) if entry.evidence and not project.is_global else []


def _leads_to(earlier: Event, event: Event) -> bool:
    """Is it the call that the user refused, the reply that they answered, or the request behind the agent's note?"""
    if event.via == "refusal":
        return earlier.kind == "tool_call"
    return earlier.is_reply if event.is_request else earlier.is_request


def _entry(project: Project, page: Page) -> Entry:
    entry = Entry(
        type="rule",
        id=paths.page_id(project, page.path)[:SHORT_ID],
        status=rules.status_of(page),
        category=page.word("category") or "rules",
        text=_as_told(page),
        origin=page.word("origin") or "written by hand",
        said=page.word("said") or None,
        evidence=[] if page.teammate else page.words("evidence"),
        path=paths.address(project, page.path),
    )
    if entry.status == "waiting" and page.word("rewords") and (was := rules.reworded(project, page, _rules(project))):
        entry = entry._replace(asks="take the place of a rule", was=rules.text_of(was))
    return entry if page.kind == "rule" else _request(project, page, entry._replace(type="page", category="pages"))


def _as_told(page: Page) -> str:
    """A page's text, with all of its front matter that a session would be told."""
    category = page.word("category") if page.word("category") not in rules.CATEGORIES else ""
    return ". ".join(filter(None, (category, page.word("title"), rules.text_of(page))))


def note_shown(project: Project, found: list[Entry]) -> None:
    """Remember what waits as the user saw it, so that an agent cannot change it before they keep it."""
    notices.withdraw(guarding.news(paths.folder_of(project)))
    shown = {entry.id: _mark(entry) for entry in found if entry.status == "waiting"}
    if shown != files.read_json(_shown_path(project)):
        with suppress(OSError, AimemError):
            files.write_json(_shown_path(project), shown)


def _shown_path(project: Project) -> str:
    return folders.data_path("state", "review", f"{project.id}.json")


def _mark(entry: Entry) -> str:
    return digest(f"{entry.asks} {entry.text}")


def require_unchanged(project: Project, entry: Entry) -> None:
    if entry.status == "waiting" and files.read_json(_shown_path(project)).get(entry.id) not in (None, _mark(entry)):
        raise AimemError(
            "that entry has changed since you were shown it, so it was not kept.\nRead it again in `aimem review`."
        )


def _request(project: Project, page: Page, entry: Entry) -> Entry:
    if page.kind != "proposal":
        deeds = {"add": page.status == "waiting", "pin": page.asks_for_pin}
        return entry._replace(status="waiting", asks=f"{' and '.join(filter(deeds.get, deeds))} {entry.path}")
    path, new = paths.original_of(page.path), guarding.proposed(page)
    old = reading.load(paths.folder_of(project), path)
    pins = {(False, True): " and pin", (True, False): " and unpin"}
    deed = "change" + pins.get((bool(old and old.pinned), new.pinned), "") if new else "delete"
    was = _as_told(old) if old and new else None
    return entry._replace(asks=f"{deed} {paths.address(project, path)}", text=_as_told(new or old or page), was=was)


def flags(project: Project, root: str) -> Iterator[Flag]:
    """The pages that seem wrong, but for those that the user has cleared and that have not changed since."""
    cleared = files.read_json(_cleared_path(project))
    return (flag for flag in _all_flags(project, root) if not cleared or flag_mark(project, flag) not in cleared)


def flag_mark(project: Project, flag: Flag) -> str:
    named = (flag.path, flag.text.rpartition(" ")[2]) if flag.status == "contradiction" else (flag.path,)
    return digest(str([flag, *(files.read_bytes(f"{paths.folder_of(project)}/{path}") for path in named)]))


def clear_flag(project: Project, mark: str, *, is_cleared: bool) -> None:
    with locks.held(f"{project.id}.flags"):
        others = {name: True for name in files.read_json(_cleared_path(project)) if name != mark}
        files.write_json(_cleared_path(project), others | ({mark[:40]: True} if is_cleared else {}))


def _cleared_path(project: Project) -> str:
    return folders.data_path("state", "review", f"{project.id}.cleared.json")


def _all_flags(project: Project, root: str) -> Iterator[Flag]:
    """Likely contradictions, conflicts of a sync, and pages all of whose files are gone from the checkout."""
    written = [page for page in _pages(project, "decisions/") if not learning_of(page)]  # The others mark themselves.
    claims = [(entry.path, entry.text) for entry in entries(project) if entry.status == "kept"]
    claims += [(page.path, page.title) for page in written[-200:] if page.status not in INACTIVE]
    for (path, text), (other_path, other) in combinations(claims, 2):
        if similarity.may_conflict(text, other):
            yield Flag("contradiction", path, f"may contradict {other_path}")
    folder = paths.folder_of(project)
    for path, _ in sorted(paths.walk(folder, paths.CONFLICTS, suffix="")):
        text = f"is the other side of a conflict in {paths.original_of(path)}. Merge it there, then delete it"
        yield Flag("conflict", path, text)
    others = [
        entry
        for entry in catalogue.in_force(project)
        if entry.kind not in ("session", "conflict") and not entry.learning
    ]
    for page in filter(None, (reading.load(folder, entry.path) for entry in others)):
        named = _files_named(page)
        if root and named and not any(os.path.exists(os.path.join(root, os.path.expanduser(path))) for path in named):
            yield Flag("files gone", page.path, f"names files that are gone: {', '.join(named[:3])}")


def _files_named(page: Page) -> list[str]:
    listed = sequence(page.fields.get("source_files"))
    return [str(item.get("path") if isinstance(item, dict) else item) for item in listed] or page.mentioned_files
