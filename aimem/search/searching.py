"""Search, as the commands and MCP all call it: filters, ranking, and hits with their snippets."""

import json
import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from aimem import clock, text
from aimem.capture.catch_up import read_project
from aimem.errors import AimemError, UsageError
from aimem.search import hits, ranking, snippets
from aimem.search.hits import Hit
from aimem.search.query import Query, parse
from aimem.search.ranking import Restriction
from aimem.store import queries, registry, rows, trust
from aimem.store.database import Index
from aimem.store.registry import GLOBAL, Project
from aimem.store.scope import Scope
from aimem.store.workstreams import Workstream
from aimem.system import screen, settings_files
from aimem.text import strip_controls
from aimem.wiki import catalogue, paths

KINDS = ("page", "message", "tool_call", "tool_result", "compaction", "checkpoint", "annotation")


NO_EXTRA = 'search by meaning is an extra.\nInstall aimem again with it: in a clone, pipx install --force ".[meaning]"'


class Filters(NamedTuple):
    workstream: Workstream | None = None
    harness: str = ""
    kind: str = ""
    since: str = ""
    until: str = ""  # Exclusive.
    file: str = ""


class Meaning:
    """One search's use of the embedding model. Without it, for whatever reason, the search goes by words alone."""

    def __init__(self, question: str) -> None:
        self._question, self._failed = question, False

    def refine(
        self, index: Index, ranked: list[tuple[float, int]], restriction: Restriction
    ) -> list[tuple[float, int]]:
        from aimem.system import settings

        try:
            if self._failed or not (chosen := settings.embeddings()).model:
                return ranked
            from aimem.search import meaning

            if left := meaning.embed_pages(index, chosen, meaning.PAGES_A_SEARCH):
                screen.remark(
                    f"{text.count(left, 'page')} can so far be found only by words. `aimem reindex` mends that."
                )
            return meaning.rerank(index, chosen, self._question, ranked, restriction)
        except (AimemError, ImportError) as error:
            self._failed = True
            screen.remark(f"this search went by words alone: {error if isinstance(error, AimemError) else NO_EXTRA}")
            return ranked


def filters_from(
    harness: str | None, kind: str | None, since: str | None, until: str | None, file: str | None
) -> Filters:
    """From what a person or an agent typed."""
    if kind and kind not in KINDS:
        raise UsageError(f"there is no kind {kind[:40]!r}.\nChoose one of: {', '.join(KINDS)}.")
    filters = Filters(harness=_agent_name(harness) if harness else "", kind=kind or "", file=strip_controls(file or ""))
    if not (since or until):
        return filters
    from aimem.search import periods

    return filters._replace(
        since=periods.require(since).start if since else "", until=periods.require(until).end if until else ""
    )


def _agent_name(given: str) -> str:
    from aimem.harness_profiles import known_agents

    return known_agents.name_of(given)


def projects_for(here: Scope, everywhere: bool | None) -> list[Project]:
    """`everywhere` is None where the caller left that to `[recall] default_global`."""
    if trust.recall_switch(here.checkout, "default_global") if everywhere is None else everywhere:
        projects = registry.all_projects()
    else:
        projects = [here.project] if here.project else []
    return with_global(projects)


def with_global(projects: Sequence[Project]) -> list[Project]:
    return list(dict.fromkeys([*projects, GLOBAL] if paths.exists(GLOBAL) else projects))


def search(projects: Sequence[Project], text: str, filters: Filters, limit: int) -> list[Hit]:
    """Best first. A limit of 0 is none."""
    query, limit = parse(text), limit or 1 << 30
    wants_meaning = (
        query.terms and not any(term.quoted for term in query.terms) and settings_files.has_section("embeddings")
    )
    job = partial(
        search_index, query=query, filters=filters, limit=limit, meaning=Meaning(text) if wants_meaning else None
    )
    found = [read_project(project, job) for project in projects]
    if len(found := [pair for pair in found if pair[0]]) == 1:
        return found[0][0]
    # Scores are relative to each project's best, so they are weighed by how much of the query that one matches.
    weighed = [hit._replace(score=hit.score * fit) for listed, fit in found for hit in listed]
    return sorted(weighed, key=lambda hit: -hit.score)[:limit]


def search_index(
    index: Index, query: Query, filters: Filters, limit: int, meaning: Meaning | None
) -> tuple[list[Hit], float]:
    catalogue.update(index)
    restriction = _restriction(index, filters)
    ranked, terms, best = ranking.rank(index, query, restriction, limit)
    if not ranked and (window := ranking.window_in(index, query)):  # "What did we do yesterday?"
        restriction = _restriction(index, filters._replace(since=window.start, until=window.end))
        ranked = _newest_requests(index, restriction, limit)
    elif not query.terms and filters.file:
        ranked = _touches(index, filters.file, restriction, limit)
    elif not query.terms and filters._replace(workstream=None) != Filters():
        ranked = _newest_requests(index, restriction, limit, any_kind=bool(filters.kind))
    elif meaning:
        ranked = meaning.refine(index, ranked, restriction)
    found = hits.collect(index, ranked, snippets.pattern([weighed.term for weighed in terms]), limit)
    return found, min(best / (sum(term.worth for term in terms) or 1), 1.5) or 0.1


def _restriction(index: Index, filters: Filters) -> Restriction:
    """`+rowid` keeps SQLite from looking each row up in FTS5 instead of filtering its matches."""
    conditions, values = ["1"], list[object]()
    session = f"rowid >> {rows.SESSION_SHIFT}"
    if filters.workstream:
        conditions.append(f"{session} IN (SELECT value FROM json_each(?))")
        values.append(json.dumps(list(queries.select(index, filters.workstream.links))))
    if filters.harness:
        conditions.append(f"{session} IN (SELECT id FROM sessions WHERE harness = ?)")
        values.append(filters.harness)
    if filters.file:
        conditions.append(f"{session} IN (SELECT value FROM json_each(?))")
        values.append(json.dumps(list({row >> rows.SESSION_SHIFT for row in _file_rows(index, filters.file)})))
    if filters.kind == "page":
        conditions.append(f"{session} IN (SELECT number FROM pages WHERE updated >= ? AND updated < ?)")
        values += [clock.moment(filters.since) or 0, clock.moment(filters.until) or 1e12]
    elif filters.kind or filters.since or filters.until:
        conditions.append("+rowid IN (SELECT row FROM events WHERE ? IN ('', kind) AND time >= ? AND time < ?)")
        values += [filters.kind, filters.since, filters.until or "A"]
    return Restriction(" AND ".join(conditions), tuple(values))


def _file_rows(index: Index, path: str) -> list[int]:
    """The tool calls on a file or below a folder. Harnesses give paths whole or relative, so the end decides."""
    path = re.sub(r"^(?:\./)+", "", path).rstrip("/")
    glob = re.sub(r"[\[*?]", r"[\g<0>]", path.lstrip("/"))
    select = "SELECT row FROM files WHERE '/' || path || '/' GLOB ?1 OR substr(?2, -length(path) - 1) = '/' || path"
    return [row for (row,) in index.db.execute(select, [f"*/{glob}/*", path])]


def _newest_requests(
    index: Index, restriction: Restriction, limit: int, *, any_kind: bool = False
) -> list[tuple[float, int]]:
    requests = "" if any_kind else f"AND row & {rows.STEP - 1} = {rows.REQUEST}"
    select = f"SELECT row FROM events WHERE {restriction.condition} {requests} ORDER BY time DESC, seq DESC LIMIT ?"
    return [(1 / at, row) for at, (row,) in enumerate(index.db.execute(select, [*restriction.values, limit]), 1)]


def _touches(index: Index, path: str, restriction: Restriction, limit: int) -> list[tuple[float, int]]:
    """Which sessions touched a file, and why: each request that led to it, followed by the last call that it led to."""
    select = (
        f"SELECT row FROM events WHERE row IN (SELECT value FROM json_each(?)) AND {restriction.condition} "
        "ORDER BY time DESC, seq DESC"
    )
    why = f"SELECT max(row) FROM events WHERE row BETWEEN ? AND ? AND row & {rows.STEP - 1} = {rows.REQUEST}"
    found: dict[int, None] = {}
    for (call,) in index.db.execute(select, [json.dumps(_file_rows(index, path)), *restriction.values]).fetchall():
        request = index.db.execute(why, [rows.span_of(call >> rows.SESSION_SHIFT)[0], call]).fetchone()[0] or call
        if request not in found and len(found) < limit:
            found |= {request: None, call: None}
    return [(1 / at, row) for at, row in enumerate(found, 1)]
