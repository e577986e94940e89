"""Search, as the commands and MCP all call it: filters, ranking, and hits with their snippets."""

from collections.abc import Sequence
from functools import partial

from aimem.capture.catch_up import read_project
from aimem.errors import AimemError, UsageError
from aimem.search import hits, ranking, snippets
from aimem.search.hits import Hit
from aimem.search.query import Query, parse
from aimem.search.ranking import Ranked
from aimem.store import registry, trust
from aimem.store.database import Index
from aimem.store.matching import Filters, Matcher
from aimem.store.registry import GLOBAL, Project
from aimem.store.scope import Scope
from aimem.system import screen, settings_files
from aimem.text import count, strip_controls
from aimem.wiki import catalogue, paths

KINDS = ("page", "message", "tool_call", "tool_result", "compaction", "checkpoint", "annotation")


NO_EXTRA = 'search by meaning is an extra.\nInstall aimem again with it: in a clone, pipx install --force ".[meaning]"'


class Meaning:
    """One search's use of the embedding model. Without it, for whatever reason, the search goes by words alone."""

    def __init__(self, question: str) -> None:
        self._question, self._failed = question, False

    def refine(self, index: Index, ranked: Ranked, matcher: Matcher) -> Ranked:
        from aimem.system import settings

        try:
            if self._failed or not (chosen := settings.embeddings()).model:
                return ranked
            from aimem.search import meaning

            if left := meaning.embed_pages(index, chosen, meaning.PAGES_A_SEARCH):
                screen.remark(f"{count(left, 'page')} can so far be found only by words. `aimem reindex` mends that.")
            return meaning.rerank(index, chosen, self._question, ranked, matcher)
        except (AimemError, ImportError) as error:
            self._failed = True
            screen.remark(f"this search went by words alone: {error if isinstance(error, AimemError) else NO_EXTRA}")
            return ranked


def filters_from(
    harness: str | None, kind: str | None, since: str | None, until: str | None, file: str | None
) -> Filters:
    """Check and read the filters that a person or an agent typed."""
    if kind and kind not in KINDS:
        raise UsageError(f"there is no kind {kind[:40]!r}.\nChoose one of: {', '.join(KINDS)}.")
    filters = Filters(kind=kind or "", file=strip_controls(file or ""))
    if not (harness or since or until):
        return filters
    from aimem.harness_profiles import known_agents
    from aimem.search import periods

    return filters._replace(
        harness=known_agents.name_of(harness) if harness else "",
        since=periods.require(since).start if since else "",
        until=periods.require(until).end if until else "",
    )


def projects_for(here: Scope, everywhere: bool | None) -> list[Project]:
    """The projects to search. `everywhere` is None where the caller left that to `[recall] default_global`."""
    if trust.recall_switch(here.checkout, "default_global") if everywhere is None else everywhere:
        projects = registry.all_projects()
    else:
        projects = [here.project] if here.project else []
    return with_global(projects)


def with_global(projects: Sequence[Project]) -> list[Project]:
    return list(dict.fromkeys([*projects, GLOBAL] if paths.exists(GLOBAL) else projects))


def search(projects: Sequence[Project], text: str, filters: Filters, limit: int) -> list[Hit]:
    """Search these projects, and return the hits best first. A limit of 0 is none."""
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
    """One project's hits, and how much of the query its best one matches."""
    catalogue.update(index)
    matcher = Matcher(index, filters)
    ranked, terms, best = ranking.rank(index, query, matcher, limit)
    if not ranked and (window := ranking.window_in(index, query)):  # "What did we do yesterday?"
        ranked = _in_order(Matcher(index, filters._replace(since=window.start, until=window.end)).newest(limit))
    elif not query.terms and filters.file:
        ranked = _in_order(matcher.touches(limit))
    elif not query.terms and filters._replace(workstream=None) != Filters():
        ranked = _in_order(matcher.newest(limit, any_kind=bool(filters.kind)))
    elif meaning:
        ranked = meaning.refine(index, ranked, matcher)
    found = hits.collect(index, ranked, snippets.pattern([weighed.term for weighed in terms]), limit)
    return found, min(best / (sum(term.worth for term in terms) or 1), 1.5) or 0.1


def _in_order(rows: Sequence[int]) -> Ranked:
    return [(1 / at, row) for at, row in enumerate(rows, 1)]
