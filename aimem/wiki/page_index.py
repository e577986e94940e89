"""Keeping the index level with the wiki's files, which it only reads.

A page is indexed like a session: its title, abstract, tags and entities are the first row, and its sections follow.
So the one ranker serves both.
"""

import json
import os
import re
import time
from typing import NamedTuple

from aimem.store import rows, words
from aimem.store.database import Index
from aimem.wiki import paths, teammates
from aimem.wiki.teammates import Labels

_SECTION_CHARS = 1200


class PageRow(NamedTuple):
    number: int
    id: str
    path: str
    title: str
    abstract: str
    kind: str
    pinned: bool
    status: str
    session: str
    updated: float
    problem: str
    teammate: str
    asks_for_pin: bool
    learning: int  # See `page.learning_of`.


COLUMNS = ", ".join(PageRow._fields)


def refresh(index: Index) -> list[PageRow]:
    """Index the pages that have changed, and return them."""
    found = paths.folders_of(index.project)
    if index.read_only:
        return []
    if len(found) > 1:
        from aimem.wiki import repository

        repository.tidy_folders(index.project)
    folder = found[0] if len(found) == 1 else paths.folder_of(index.project)
    statuses = dict(paths.walk(folder))
    labels = teammates.of_project(index.project.ids)
    stamps = {path: status.st_ctime_ns - labels.mark(path) for path, status in statuses.items()}
    known = dict(index.db.execute("SELECT path, stamp FROM pages"))
    if stamps == known:
        return []
    with index.transaction():
        known = dict(index.db.execute("SELECT path, stamp FROM pages"))
        for path in sorted(known.keys() - {path for path, stamp in stamps.items() if known.get(path) == stamp}):
            _remove(index, path)
        changed = [path for path in sorted(stamps) if known.get(path) != stamps[path]]
        added = [_add(index, folder, path, statuses[path], labels) for path in changed]
    return [entry for entry in added if entry]


def _remove(index: Index, path: str) -> None:
    (number,) = index.db.execute("SELECT number FROM pages WHERE path = ?", [path]).fetchone()
    span = rows.span_of(number)
    parts = index.db.execute("SELECT row, text FROM parts WHERE row BETWEEN ? AND ?", span).fetchall()
    index.db.executemany("INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)", _searchable(parts))
    index.db.execute("UPDATE counts SET rows = rows - ? WHERE name = 'words'", [len(parts)])
    for table in ("parts", "vectors"):
        index.db.execute(f"DELETE FROM {table} WHERE row BETWEEN ? AND ?", span)
    for table in ("links", "replaced"):
        index.db.execute(f"DELETE FROM {table} WHERE page = ?", [number])
    index.db.execute("DELETE FROM pages WHERE number = ?", [number])


def _add(index: Index, folder: str, path: str, status: os.stat_result, labels: Labels) -> PageRow | None:
    from aimem.sanitizer.gate import clean
    from aimem.wiki.page import learning_of
    from aimem.wiki.reading import load

    if path != clean(path) or (page := load(folder, path, labels)) is None:
        return None
    (number,) = index.db.execute("SELECT coalesce(max(number) + 1, ?) FROM pages", [rows.FIRST_PAGE]).fetchone()
    entry = PageRow(
        number, paths.page_id(index.project, path), path, page.title[:300], page.abstract[:300], page.kind, page.pinned,
        page.status, page.word("session_id"), status.st_mtime, page.problem, page.teammate,
        page.asks_for_pin, learning_of(page),
    )  # fmt: skip
    is_settled = time.time_ns() - status.st_ctime_ns > 20_000_000  # A second edit could hide in the same tick.
    stamp = status.st_ctime_ns - labels.mark(path) if is_settled else 0
    name = path[:-3].rpartition("/")[2].lower()
    index.db.execute(
        f"INSERT INTO pages ({COLUMNS}, stamp, name) VALUES ({'?, ' * len(entry)}?, ?)", [*entry, stamp, name]
    )
    heading = " ".join([page.title, page.word("abstract"), name, *page.words("tags"), *page.words("entities")])
    texts = [heading, *sections(page.body)]
    parts = [(rows.span_of(number)[0] + at * rows.STEP, text) for at, text in enumerate(texts)]
    index.db.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", _searchable(parts))
    index.db.executemany("INSERT INTO parts VALUES (?, ?)", parts)
    index.db.execute("UPDATE counts SET rows = rows + ? WHERE name = 'words'", [len(parts)])
    targets = json.dumps([target.lower() for target in page.links])
    index.db.execute("INSERT OR IGNORE INTO links SELECT ?, value FROM json_each(?)", [number, targets])
    index.db.executemany("INSERT INTO replaced VALUES (?, ?)", [(number, source) for source in page.words("replaces")])
    return entry


def _searchable(parts: list[tuple[int, str]]) -> list[tuple[int, str]]:
    return [(row, words.searchable(text)) for row, text in parts]


def sections(body: str) -> list[str]:
    found = [""]
    for paragraph in re.split(r"\n\s*\n|\n(?=#)", body):
        if len(found[-1]) + len(paragraph) > _SECTION_CHARS and found[-1]:
            found.append("")
        found[-1] += f"{paragraph}\n"
    return found
