"""Search, as the commands and MCP all call it: filters, ranking, and hits with their snippets."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from aimem.capture.catch_up import read_project
from aimem.errors import AimemError, UsageError
from aimem.search import hits, ranking, terms, vector_upkeep
from aimem.search.candidates import Candidates
from aimem.search.evidence import Evidence
from aimem.search.hits import Hit
from aimem.search.query import Query, parse
from aimem.search.ranking import Ranked, Ranking
from aimem.search.terms import Weighed
from aimem.store import places, registry, trust
from aimem.store.database import Index
from aimem.store.matching import Filters, Matcher
from aimem.store.registry import GLOBAL, Project
from aimem.store.scope import Scope
from aimem.system import screen
from aimem.text import strip_controls
from aimem.wiki import catalogue, paths

KINDS = ("page", "message", "tool_call", "tool_result", "compaction", "checkpoint", "annotation")
_ITS_SUBJECT = 0.25  # The share of a query from which a name in it is what it asks about.


class Results(NamedTuple):
    hits: list[Hit]  # Best first.
    unknown: list[str]  # The telling words of the query that occur nowhere.
    fit: float = 1.0  # How much of the query the best passage holds.

    @property
    def warning(self) -> str:
        """What to say of the unknown words, if there are any."""
        if not self.unknown:
            return ""
        listed = ", ".join(f"“{word}”" for word in self.unknown[:5])
        then = "so these hits may be about something else" if self.hits else "and there is no hit. Try without that"
        return f"no session or page mentions {listed}, {then}."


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


def search(projects: Sequence[Project], text: str, filters: Filters, limit: int, here: Scope | None = None) -> Results:
    """Search these projects. A limit of 0 is none. Files are looked for in the checkout of `here`, for its project."""
    one_search = _Search(text, parse(text), filters, limit or 1 << 30)
    found = [read_project(project, partial(one_search.run, root=_root_of(project, here))) for project in projects]
    unknown = [word for word in found[0].unknown if all(word in one.unknown for one in found)] if found else []
    if len(found := [one for one in found if one.hits]) < 2:
        listed = [hit for one in found for hit in one.hits]
    else:  # Scores are relative to each project's best, so they are weighed by how much of the query that one matches.
        weighed = [hit._replace(score=hit.score * one.fit) for one in found for hit in one.hits]
        listed = sorted(weighed, key=lambda hit: -hit.score)[: one_search.limit]
    return Results(listed, unknown)


def _root_of(project: Project, here: Scope | None) -> str:
    if here and here.project == project:
        return here.checkout.root
    return next(iter(places.roots_of(project)), "")


class _Search:
    def __init__(self, text: str, query: Query, filters: Filters, limit: int) -> None:
        self.text, self.query, self.filters, self.limit = text, query, filters, limit
        self.by_meaning = bool(query.terms) and not any(term.quoted for term in query.terms) and vector_upkeep.is_on()

    def run(self, index: Index, root: str) -> Results:
        catalogue.update(index)
        matcher = Matcher(index, self.filters)
        weighed = terms.weigh(self.query, matcher)
        unknown = terms.unknown(weighed)
        if terms.share_of(self.query.names.intersection(unknown), weighed, matcher) >= _ITS_SUBJECT:
            return Results([], unknown)
        ranked, reader, fit = self._rank(index, matcher, weighed)
        if not ranked and (listed := self._listed(index, matcher)):
            read = Candidates(index, Matcher(index, Filters()), Evidence(index, matcher, [], 0)).read(listed)
            ranked, unknown = [Ranked(-at / 100, one) for at, one in enumerate(read)], []
        fit *= 1 - terms.share_of(unknown, weighed, matcher)
        return Results(hits.collect(index, ranked, reader, self.limit, root), unknown, fit or 0.1)

    def _rank(self, index: Index, matcher: Matcher, weighed: Sequence[Weighed]) -> Ranking:
        """Without the embedding model, for whatever reason, the search goes by words alone."""
        rank = partial(ranking.rank, index, self.query, weighed, matcher, self.limit)
        try:
            return rank(vector_upkeep.question(index, self.text) if self.by_meaning else None)
        except AimemError as error:
            if not self.by_meaning:
                raise
            self.by_meaning = False
            screen.remark(f"this search went by words alone: {error}")
            return rank(None)

    def _listed(self, index: Index, matcher: Matcher) -> list[int]:
        """What a query finds that has no words to go by, but a date or a filter."""
        filters = self.filters
        if window := ranking.window_in(index, self.query):  # "What did we do yesterday?"
            return Matcher(index, filters._replace(since=window.start, until=window.end)).newest(self.limit)
        if self.query.terms or filters._replace(workstream=None) == Filters():
            return []
        return matcher.touches(self.limit) if filters.file else matcher.newest(self.limit, any_kind=bool(filters.kind))
