"""What the page asks for, as plain functions from its parameters to JSON."""

import os
from collections.abc import Mapping
from urllib.parse import urlencode

from aimem import clock, harness_profiles, records, transcript
from aimem.briefing import preview
from aimem.capture import direct_sessions
from aimem.capture.catch_up import read_project
from aimem.errors import AimemError, UsageError
from aimem.events import Event, Json, digest
from aimem.learning import review as reviewing
from aimem.learning import verdicts
from aimem.search import listing, lookup, searching
from aimem.search.hits import Hit
from aimem.serve import markdown
from aimem.store import database, queries, registry, scope, segments, sessions, workstreams
from aimem.store.database import Index
from aimem.store.registry import GLOBAL, Project
from aimem.store.scope import Scope
from aimem.system import files
from aimem.text import clip_middle
from aimem.wiki import author, catalogue, editing, page_index, paths, repository, teammates
from aimem.wiki import reading as wiki
from aimem.wiki.author import Author

Given = Mapping[str, str]
_CARDS = 60
_CARD_BYTES = 4000


def _project(given: Given) -> Project:
    if project := GLOBAL if given.get("project") == GLOBAL.id else registry.by_id(given.get("project", "")):
        return project
    raise UsageError("there is no such project.\nChoose one from the list.")


def _projects(given: Given) -> list[Project]:
    return [_project(given)] if given.get("project") else registry.all_projects()


def _scope(given: Given) -> Scope:
    return scope.of_project(_project(given), given.get("workstream"))


def _limit(given: Given, default: int) -> int:
    text = given.get("limit", "")
    return min(int(text), 5000) if text.isdecimal() and len(text) < 9 else default


def _card(project: Project, event: Event, limit: int = _CARD_BYTES) -> Json:
    shown = {"label": transcript.label(event), "text": clip_middle(event.text, limit)}
    return {"type": "event", **event.to_json(), **shown, "project": project.id}


def projects(given: Given) -> Json:
    try:
        current = scope.current().project
    except AimemError:
        current = None
    listed = [
        {
            "id": project.id,
            "name": project.name,
            "workstreams": [{"id": w.id, "name": w.name} for w in workstreams.all_workstreams(project) if not w.closed],
        }
        for project in sorted(registry.all_projects(), key=lambda project: project.name.lower())
    ]
    return {"projects": listed, "current": current and current.id, "harnesses": list(harness_profiles.HARNESSES)}


def live(given: Given) -> Json:
    """The newest cards, unless nothing has changed since the caller's `mark`."""
    chosen = _projects(given)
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
    return [*cards, *(_entry(index.project, entry) for entry in catalogue.recent(index.project, 10, waiting_too=True))]


def _entry(project: Project, entry: page_index.PageRow) -> Json:
    named = {name: getattr(entry, name) for name in ("id", "path", "title", "kind", "pinned", "status", "teammate")}
    time = clock.from_seconds(entry.updated)
    return {"type": "page", **named, "text": entry.abstract, "time": time, "project": project.id}


def timeline(given: Given) -> Json:
    """A workstream's newest events; with none chosen, those of the newest sessions."""
    project, limit = _project(given), _limit(given, 200)
    workstream = workstreams.by_id(project, given.get("workstream", ""))

    def job(index: Index) -> list[Event]:
        keys = workstream.links if workstream else [session.key for session in queries.newest_sessions(index, limit)]
        return sessions.newest_events(index, keys, limit)

    events = read_project(project, job)
    cards = [{**_card(project, e), "undone": e.undone} for e in events if e.kind != "checkpoint"]
    return {"events": cards, "more": len(events) == limit}


def record(given: Given) -> Json:
    id_ = given.get("id", "")
    found = lookup.find(_project(given), id_, 15)
    cards = [_card(found.project, e, 1 << 20 if e.id.startswith(id_) else _CARD_BYTES) for e in found.events]
    return {"events": cards}


def search(given: Given) -> Json:
    filters = searching.filters_from(None, given.get("kind"), None, None, None)
    results = searching.search(searching.with_global(_projects(given)), given.get("q", ""), filters, 30)
    return {"hits": list(map(_hit_card, results.hits)), "warning": results.warning}


def _hit_card(hit: Hit) -> Json:
    card = {"text": hit.snippet.text, "marks": hit.snippet.marks, "label": hit.title, "teammate": ""}
    files = {"files_since": listing.files_line(hit.about)} if hit.about else {}
    return hit.to_json() | card | files | {"project": hit.project.id}


def wiki_index(given: Given) -> Json:
    """Each folder's newest pages, and the latest changes."""
    project = _project(given)
    limit = _limit(given, 8)
    folder = given.get("folder")
    grouped: dict[tuple[Project, str], list[page_index.PageRow]] = {}
    for owner in dict.fromkeys((project, GLOBAL)):
        for entry in sorted(catalogue.every(owner), key=lambda entry: (not entry.pinned, -entry.updated)):
            grouped.setdefault((owner, entry.path.partition("/")[0] if "/" in entry.path else ""), []).append(entry)
    order = sorted(grouped, key=lambda key: (key[0].is_global, key[1] == "sessions", key[1]))
    shown = [_folder(*key, grouped[key], limit) for key in order if folder is None or key == (project, folder)]
    changes = []
    if paths.exists(project) and folder is None:
        with repository.opened(project, writing=False) as opened:
            changes = [
                {**change._asdict(), "paths": change.paths[:3]} for change in opened.history(limit=10) if change.paths
            ]
    return {"folders": shown, "changes": changes}


def _folder(owner: Project, name: str, entries: list[page_index.PageRow], limit: int) -> Json:
    listed = [_entry(owner, entry) for entry in entries[:limit]]
    return {"name": name, "project": owner.id, "count": len(entries), "pages": listed}


def page(given: Given) -> Json:
    """The page as it is, or was at `rev`. A deleted one is shown as it last was."""
    project, path = paths.split_address(_project(given), given.get("path", ""))
    assert project is not None
    folder = paths.folder_of(project)
    path = paths.spelled_as_stored(folder, paths.check(folder, path))
    if not os.path.exists(f"{folder}/{path}"):  # A wikilink may give the name alone.
        path = next((entry.path for entry in catalogue.named(project, path[:-3])), path)
    history = editing.history(project, path)[:50]
    current = wiki.load(folder, path, teammates.of_project(project.ids))
    with repository.opened(project, writing=False) as opened:
        rev = given.get("rev")
        shown = current if current and not rev else editing.version(opened, path, rev or history[0].rev)

    def linked(index: Index) -> list[Json]:
        catalogue.update(index)
        return [_entry(project, other) for other in catalogue.neighbours(index, path)] if current else []

    shown = shown._replace(teammate=teammates.of_project(project.ids).who(path))
    body = shown.body.lstrip().removeprefix(f"# {shown.title}\n")
    html = markdown.render(body, path, lambda target: "#page?" + urlencode({"project": project.id, "path": target}))
    facts = {"status": shown.word("status"), "deleted": current is None, "project": project.id, "html": html}
    facts |= {"history": [change._asdict() for change in history], "linked": database.using(project, linked)}
    return shown.to_json() | facts


def review(given: Given) -> Json:
    here = _scope(given)
    assert here.project is not None
    entries = []
    for one in dict.fromkeys((here.project, GLOBAL)):
        reviewing.note_shown(one, found := reviewing.entries(one))
        entries += [{**records.unstructure(entry), "project": one.id} for entry in found]
    return {"entries": entries, "flags": records.unstructure([*reviewing.flags(here.project, here.checkout.root)])}


def told(given: Given) -> Json:
    here = _scope(given)
    profile = harness_profiles.get(given.get("harness") or "claude")
    return {"opening": preview.opening_for(here, profile), "briefing": preview.briefing_for(here)}


def restore(given: Given) -> Json:
    return {"path": editing.restore(_project(given), given.get("path", ""), given.get("rev", ""), _owner()).path}


def settle(given: Given) -> Json:
    keep = given.get("keep") == "yes"
    return {"text": verdicts.decide([_project(given)], given.get("id", ""), keep=keep, author=_owner()).text}


def _owner() -> Author:
    return Author(f"{author.user()}, in the browser", is_agent=False)


READS = (projects, live, timeline, record, search, wiki_index, page, review, told)
WRITES = (restore, settle)
