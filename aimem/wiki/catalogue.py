"""The named queries on pages. One that takes a project first brings its index level with the files."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress

from aimem.errors import AimemError
from aimem.store import database, notices, rows
from aimem.store.database import Index
from aimem.store.registry import Project
from aimem.wiki import page_index, paths
from aimem.wiki.page import DRAFTED, INACTIVE, LEARNING, PROCEDURES, REVERSED
from aimem.wiki.page_index import PageRow

_IN_FORCE = f"status NOT IN {INACTIVE}"
_MENTIONED = f"NOT pinned AND status NOT IN {(*INACTIVE, DRAFTED, REVERSED)}"
_NEWEST = "ORDER BY updated DESC, path LIMIT ?"


def update(index: Index) -> None:
    """Bring the index level with the wiki's files, and commit any hand edit."""
    changed = page_index.refresh(index)
    for entry in [entry for entry in changed if entry.problem][:5]:
        notices.post(f"{entry.path} cannot be read in full ({entry.problem}). It is left as it is; mend it by hand.")
    if changed:
        from aimem.wiki import repository

        with suppress(AimemError, OSError), repository.opened(index.project, writing=False):
            pass


def every(project: Project) -> list[PageRow]:
    return _listed(project, "1 ORDER BY path")


def in_force(project: Project) -> list[PageRow]:
    """The pages that an agent may be shown: those that are not waiting, rejected or superseded."""
    return _listed(project, f"{_IN_FORCE} ORDER BY path")


def standing(project: Project) -> list[PageRow]:
    """The pages that every session is told whole: the rules, then the pinned ones."""
    return _listed(
        project, f"(pinned OR kind = 'rule') AND {_IN_FORCE} ORDER BY kind != 'rule', updated DESC, path LIMIT 400"
    )


def paused(project: Project, since: float, but: Sequence[str], limit: int) -> list[PageRow]:
    """The paused pages, without those of the sessions `but`, or of a session that ended before `since`."""
    where = (
        "status = 'paused' AND (kind != 'session' OR updated > ? OR session = '') "
        "AND session NOT IN (SELECT value FROM json_each(?))"
    )
    return _listed(project, f"{where} {_NEWEST}", since, json.dumps(but), limit)


def decisions(project: Project, limit: int) -> list[PageRow]:
    """The newest decisions that stand."""
    return _listed(project, f"kind = 'decision' AND {_MENTIONED} {_NEWEST}", limit)


def notes(project: Project, limit: int) -> list[PageRow]:
    """The newest other pages that someone wrote on purpose."""
    where = f"kind NOT IN ('rule', 'session', 'conflict', 'decision') AND learning = 0 AND path != ? AND {_MENTIONED}"
    return _listed(project, f"{where} {_NEWEST}", PROCEDURES, limit)


def outdated(index: Index) -> list[PageRow]:
    """What an earlier version learned, and nobody has changed since."""
    update(index)
    return _rows(index, "learning BETWEEN 1 AND ? AND (kind != 'rule' OR status = 'kept')", LEARNING - 1)


def recent(project: Project, limit: int, *, waiting_too: bool = False) -> list[PageRow]:
    """The newest pages in force, other than sessions'."""
    where = f"kind != 'session' AND ({_IN_FORCE} OR (? AND status = 'waiting'))"
    return _listed(project, f"{where} {_NEWEST}", waiting_too, limit)


def drafted(project: Project, limit: int) -> list[PageRow]:
    """The newest pages that the user's own model wrote."""
    return _listed(project, f"status = ? AND teammate = '' {_NEWEST}", DRAFTED, limit)


def rules_elsewhere(project: Project) -> list[PageRow]:
    """The pages outside `_rules/` that call themselves rules."""
    return _listed(project, "kind = 'rule' AND substr(path, 1, 7) != '_rules/'")


def awaiting_review(project: Project) -> list[PageRow]:
    """What waits for the user, other than rules."""
    return _listed(project, "kind != 'rule' AND (status = 'waiting' OR asks_for_pin) ORDER BY path")


def named(project: Project, name: str) -> list[PageRow]:
    """The pages with this file name, in any folder."""
    return _listed(project, "name = ?", name.lower())


def by_id(index: Index, start: str) -> PageRow | None:
    return next(iter(_rows(index, "id >= ?1 AND id < ?1 || 'g' AND length(?1) >= 6 LIMIT 1", start)), None)


def by_numbers(index: Index, numbers: Iterable[int]) -> list[PageRow]:
    return [row for number in numbers for row in _rows(index, "number = ?", number)]


def neighbours(index: Index, path: str) -> list[PageRow]:
    """The pages that this one links to, or that link to it. A wikilink may give the file's name alone."""
    name, targets = path[:-3].lower(), "links WHERE page = (SELECT number FROM pages WHERE path = ?3)"
    where = (
        f"number IN (SELECT page FROM links WHERE target IN (?1, ?2)) OR name IN (SELECT target FROM {targets}) "
        f"OR lower(path) IN (SELECT target || '.md' FROM {targets}) LIMIT 30"
    )
    return _rows(index, where, name, name.rpartition("/")[2], path)


def replaced_among(index: Index, folder: str, pages: Iterable[PageRow]) -> list[PageRow]:
    """Those of these pages that a dream has rewritten, and that have not changed since it read them."""
    versions = replaced(index)
    if not (sources := [page for page in pages if page.path in versions]):
        return []
    from aimem.wiki.reading import load

    return [page for page in sources if (now := load(folder, page.path)) and now.version == versions[page.path]]


def replaced(index: Index) -> dict[str, str]:
    """The pages that a dream has rewritten, each with the version that it read."""
    return dict(source.rpartition("@")[::2] for (source,) in index.db.execute("SELECT source FROM replaced"))


def parts(index: Index, number: int) -> dict[int, str]:
    """A page's text by row: its title and other names, then each section of its body."""
    return dict(index.db.execute("SELECT row, text FROM parts WHERE row BETWEEN ? AND ?", rows.span_of(number)))


def _listed(project: Project, where: str, *values: object) -> list[PageRow]:
    def job(index: Index) -> list[PageRow]:
        update(index)
        return _rows(index, where, *values)

    return database.using(project, job) if paths.exists(project) else []


def _rows(index: Index, where: str, *values: object) -> list[PageRow]:
    return [PageRow(*row) for row in index.db.execute(f"SELECT {page_index.COLUMNS} FROM pages WHERE {where}", values)]
