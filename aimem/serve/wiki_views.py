"""What the page asks for about the wiki and its review."""

import os
from functools import partial
from urllib.parse import urlencode

from aimem import clock, records
from aimem.events import Json
from aimem.learning import review as reviewing
from aimem.serve import asking, markdown
from aimem.serve.asking import Given
from aimem.store import queries
from aimem.store.database import Index
from aimem.store.indexer import with_index
from aimem.store.registry import GLOBAL, Project
from aimem.wiki import catalogue, editing, page_index, paths, repository, teammates
from aimem.wiki import reading as wiki


def page_card(project: Project, entry: page_index.PageRow) -> Json:
    named = {name: getattr(entry, name) for name in ("id", "path", "title", "kind", "pinned", "status", "teammate")}
    time = clock.from_seconds(entry.updated)
    return {
        "type": "page",
        **named,
        "text": entry.abstract,
        "time": time,
        "project": project.id,
        "address": paths.address(project, entry.path),
    }


def wiki_index(given: Given) -> Json:
    """Each folder's newest pages, and the latest changes."""
    project = asking.project(given) if given.get("project") else GLOBAL
    limit = asking.number(given, "limit", 8)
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
    listed = [page_card(owner, entry) for entry in entries[:limit]]
    return {"name": name, "project": owner.id, "count": len(entries), "pages": listed}


def page(given: Given) -> Json:
    """The page as it is, or was at `rev`. A deleted one is shown as it last was."""
    project, path = paths.split_address(
        asking.project(given) if given.get("project") else GLOBAL, given.get("path", "")
    )
    assert project is not None
    folder = paths.folder_of(project)
    path = paths.spelled_as_stored(folder, paths.check(folder, path))
    if not os.path.exists(f"{folder}/{path}"):  # A wikilink may give the name alone.
        path = next((entry.path for entry in catalogue.named(project, path[:-3])), path)
    history = editing.history(project, path)
    current = wiki.load(folder, path, teammates.of_project(project.ids))
    with repository.opened(project, writing=False) as opened:
        rev = given.get("rev")
        shown = current if current and not rev else editing.version(opened, path, rev or history[0].rev)

    shown = shown._replace(teammate=teammates.of_project(project.ids).who(path))

    def with_links(index: Index) -> Json:
        catalogue.update(index)
        linked = [page_card(project, other) for other in catalogue.neighbours(index, path)] if current else []
        row = queries.session_by_prefix(index, shown.word("session_id")) if shown.word("session_id") else None
        body = shown.body.lstrip().removeprefix(f"# {shown.title}\n")
        html = markdown.page(body, path, partial(_page_address, given, project), partial(_event_address, index))
        return {"linked": linked, "html": html, "session": row and row.key.session}

    facts = {
        "status": shown.word("status"),
        "deleted": current is None,
        "project": project.id,
        "problem": shown.problem,
    }
    facts |= {"address": paths.address(project, path), "version": current.version if current else editing.DELETED}
    return (
        shown.to_json()
        | facts
        | {"history": [change._asdict() for change in history]}
        | with_index(project, with_links)
    )


def _page_address(given: Given, owner: Project, target: str) -> str:
    """A link from a page of `_global` leaves the project that is open as it is."""
    target = paths.GLOBAL_PREFIX * owner.is_global + target if not target.startswith(paths.GLOBAL_PREFIX) else target
    return "#page?" + urlencode({"project": given.get("project", ""), "path": target})


def _event_address(index: Index, id_: str) -> str:
    is_event = len(queries.rows_by_prefix(index, id_)) == 1
    return "#session?" + urlencode({"project": index.project.id, "id": id_, "at": id_}) if is_event else ""


def review(given: Given) -> Json:
    here, entries = asking.scope_of(given), list[Json]()
    for one in filter(None, (here.project, GLOBAL)):
        reviewing.note_shown(one, found := reviewing.entries(one))
        waiting = reviewing.best_first(entry for entry in found if entry.status == "waiting")
        listed = [*waiting, *(entry for entry in found if entry.status != "waiting"), *reviewing.rejected(one)]
        entries += [{**records.unstructure(entry), "project": one.id} for entry in listed]
    project = here.project
    flags = reviewing.flags(project, here.checkout.root) if project else ()
    return {
        "entries": entries,
        "flags": [{**one._asdict(), "mark": reviewing.flag_mark(project or GLOBAL, one)} for one in flags],
    }


READS = (wiki_index, page, review)
