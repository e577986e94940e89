"""What the page asks for across projects, as plain functions from its parameters to JSON."""

import os
from collections import Counter

from aimem import clock, harness_profiles, transcript
from aimem.briefing import preview
from aimem.capture import direct_sessions
from aimem.capture.catch_up import read_project
from aimem.errors import AimemError
from aimem.events import Event, Json, digest
from aimem.search import listing, lookup, searching
from aimem.search.hits import Hit
from aimem.serve import asking
from aimem.serve.asking import Given
from aimem.serve.wiki_views import page_card
from aimem.store import bindings, places, queries, registry, scope, segments, sessions, workstreams
from aimem.store.database import Index
from aimem.store.registry import Project
from aimem.system import files
from aimem.system.file_changes import shown
from aimem.wiki import catalogue, paths

_CARDS = 60
_CARD_CHARS = 4000


def _card(project: Project, event: Event) -> Json:
    shown = {
        "label": transcript.label(event),
        "text": event.text[:_CARD_CHARS],
        "is_cut": len(event.text) > _CARD_CHARS,
    }
    return {"type": "event", **event.to_json(), **shown, "project": project.id}


def projects(given: Given) -> Json:
    try:
        current = scope.current().project
    except AimemError:
        current = None
    every = sorted(registry.all_projects(), key=lambda project: project.name.lower())
    names = _apart([(project.name, next(iter(places.roots_of(project)), ""), project.id) for project in every])
    listed = [
        {"id": project.id, "ids": project.ids, "name": name, "workstreams": _workstreams(project)}
        for project, name in zip(every, names, strict=True)
    ]
    return {"projects": listed, "current": current and current.id, "harnesses": list(harness_profiles.HARNESSES)}


def _workstreams(project: Project) -> list[Json]:
    every = sorted(workstreams.all_workstreams(project), key=lambda one: one.closed)
    names = _apart([(one.name + " (closed)" * one.closed, bindings.load(one.id).worktree, one.id) for one in every])
    return [{"id": one.id, "name": name} for one, name in zip(every, names, strict=True)]


def _apart(things: list[tuple[str, str, str]]) -> list[str]:
    """Labels that no two share, for things with a name, perhaps a folder, and an id. Each says as little as it can."""

    def labels(name: str, folder: str, id_: str) -> list[str]:
        places = [os.path.basename(folder), shown(folder)] if folder else ["another machine's"]
        return [name, *(f"{name} · {place}" for place in places if place != name), f"{name} · {id_}"]

    used = Counter(label for thing in things for label in set(labels(*thing)))
    return [next(label for label in labels(*thing) if used[label] == 1) for thing in things]


def live(given: Given) -> Json:
    """The newest cards, unless nothing has changed since the caller's `mark`."""
    chosen = asking.projects(given)
    hooked = {direct.project for direct in direct_sessions.every() if not direct.wrapped_up}
    for project in [project for project in chosen if given.get("project") or not hooked.isdisjoint(project.ids)]:
        read_project(project, lambda _: None, lambda _: None)
    changed = {project: _last_change(project) for project in chosen}
    if (mark := digest(str(list(changed.values())))) == given.get("mark"):
        return {"mark": mark}
    recent = sorted(chosen, key=lambda project: max(changed[project]))[-10:]
    cards = [card for project in recent for card in read_project(project, _newest_cards, lambda _: None)]
    return {"mark": mark, "cards": sorted(cards, key=lambda card: card["time"])[::-1][:_CARDS]}


def _last_change(project: Project) -> tuple[float, float]:
    names = segments.segment_names(project.ids, "events")
    ledger = max((files.modified(segments.segment_path(name)) for name in names), default=0)
    return ledger, files.modified(f"{paths.folder_of(project)}/.git/refs/heads")


def _newest_cards(index: Index) -> list[Json]:
    events = sessions.newest_events(index, [row.key for row in queries.newest_sessions(index, 30)], 3 * _CARDS)
    cards = [_card(index.project, e) for e in events if e.kind not in ("tool_result", "checkpoint") or e.failed]
    return [
        *cards,
        *(page_card(index.project, entry) for entry in catalogue.recent(index.project, 10, waiting_too=True)),
    ]


def record(given: Given) -> Json:
    """An event's card with all of its text."""
    found = lookup.find(asking.project(given), given.get("id", ""), elsewhere=False)
    return {"events": [_card(found.project, one) | {"text": one.text, "is_cut": False} for one in found.events[:1]]}


def search(given: Given) -> Json:
    limit = asking.number(given, "limit", 30)
    filters = searching.filters_from(None, given.get("kind"), None, None, None)
    results = searching.search(searching.with_global(asking.projects(given)), given.get("q", ""), filters, limit + 1)
    return {
        "hits": list(map(_hit_card, results.hits[:limit])),
        "warning": results.warning,
        "more": len(results.hits) > limit,
    }


def _hit_card(hit: Hit) -> Json:
    card = {"text": hit.snippet.text, "marks": hit.snippet.marks, "label": hit.title, "teammate": ""}
    files = {"files_since": listing.files_line(hit.about)} if hit.about else {}
    return hit.to_json() | card | files | {"project": hit.project.id}


def told(given: Given) -> Json:
    here = asking.scope_of(given)
    profile = harness_profiles.get(given.get("harness") or "claude")
    return {"opening": preview.opening_for(here, profile), "briefing": preview.briefing_for(here), "zone": clock.zone()}


READS = (projects, live, record, search, told)
