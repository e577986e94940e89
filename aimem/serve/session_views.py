"""What the page asks for about sessions: the list, and any stretch of one session or workstream."""

import os
from collections.abc import Sequence
from functools import partial
from itertools import accumulate

from aimem import clock, harness_profiles, titles
from aimem.capture import live
from aimem.capture.catch_up import read_project
from aimem.errors import AimemError, UsageError
from aimem.events import Json, SessionKey
from aimem.search import searching, session_ids, session_list
from aimem.search import why as finding
from aimem.serve import asking, items
from aimem.serve.asking import Given
from aimem.store import places, queries, receipts, rows, scope, workstreams
from aimem.store import sessions as stored
from aimem.store.database import Index
from aimem.store.indexer import with_index
from aimem.store.queries import Selection
from aimem.store.registry import Project
from aimem.store.scope import Scope
from aimem.text import clip, flat, plain, short_paths

_LISTED = 50
_STRETCH = 120  # Events.
_TURNS = 100


def sessions(given: Given) -> Json:
    """The next sessions after the first `skip`, newest first."""
    here, skip, words = asking.scope_of(given), asking.number(given, "skip", 0), plain(given.get("q", "")).split()
    filters = searching.filters_from(given.get("harness"), None, None, given.get("until"), None)
    filters = filters._replace(workstream=here.workstream if given.get("workstream") else None)
    limit = 0 if words or given.get("status") else skip + _LISTED + 1
    found = session_list.newest(here, filters, limit, lambda _: None, everywhere=here.project is None)
    found = [one for one in found if given.get("status", "") in ("", one.status) and one.has_words(words)]
    listed = [
        one.to_json()
        | {"title": titles.without_branch(one.title, one.branch), "project_name": one.owner.name}
        | {"project": one.owner.id if isinstance(one.owner, Project) else None}
        for one in found[skip : skip + _LISTED]
    ]
    return {"sessions": listed, "more": len(found) > skip + _LISTED}


def session(given: Given) -> Json:
    """The session that any id leads to, with the project that it is really in."""
    project, key, source = session_ids.session(asking.scope_of(given), given.get("id", ""))
    line, is_active = workstreams.holding(workstreams.all_workstreams(project), key), key in live.in_progress(project)

    def job(index: Index) -> Json:
        row = queries.session(index, key)
        assert row is not None
        summary, branch = stored.summary(index, row, None), stored.branch(index, row)
        tokens = {delivery.token for delivery, _ in queries.delivered(index, key)}
        told = receipts.texts_of(project.ids, tokens)
        facts = {"title": titles.without_branch(summary.title, branch), "branch": branch, "events": row.events}
        facts |= {"status": "active" if is_active else summary.status, "started_at": row.first, "updated_at": row.last}
        return facts | {"short_id": queries.short_id(index, key.session), "told": told, "times_told": len(tokens)}

    known = {"project": project.id, **key._asdict(), "workstream": line and line.id, "has_transcript": bool(source)}
    return known | with_index(project, job) | {"installed": harness_profiles.installed(), "zone": clock.zone()}


def timeline(given: Given) -> Json:
    """Some items of a session or workstream: `at` an event or its `start` or `end`, or `before` or `after` an event."""
    project = asking.project(given)
    roots = places.every_root_of(project)

    def job(index: Index) -> Json:
        selection = _selected(index, given)
        order, opens = queries.reading_order(index, selection)
        start, end = _bounds(index, order, given)
        events, turns = queries.load(index, order[start:end]), list(accumulate(map(int, opens)))
        numbers = {event.id: turns[at] for at, event in enumerate(events, start) if opens[at]}
        found = items.of(events, roots, stored.undone_among(index, events))
        named = ((key, queries.session(index, key)) for key in {event.source for event in events})
        return {
            "events": [item | ({"turn": numbers[item["id"]]} if item["id"] in numbers else {}) for item in found],
            "titles": {key.session: stored.title(index, row) for key, row in named if row},
            "first": events[0].id if events and start else None,  # For the next request, if there is more that way.
            "last": events[-1].id if events else None,
            "more": end < len(order),
            "turn": turns[start] if events else 0,
        }

    return read_project(project, job, lambda _: None)


def outline(given: Given) -> Json:
    """The turns of a session from the number `first` on, each by its request."""
    first, count = max(1, asking.number(given, "first", 1)), min(asking.number(given, "count", _TURNS), 10 * _TURNS)

    def job(index: Index) -> Json:
        openers = [
            row for row, opens in zip(*queries.reading_order(index, _selected(index, given)), strict=True) if opens
        ]
        events = stored.marked(index, queries.load(index, openers[first - 1 : first - 1 + count]))
        turns = [
            {
                "turn": turn,
                "id": event.id,
                "text": clip(flat(short_paths(event.text[:600])), 90),
                "undone": event.undone,
            }
            for turn, event in enumerate(events, first)
        ]
        return {"turns": turns, "total": len(openers)}

    return with_index(asking.project(given), job)


def why(given: Given) -> Json:
    """The answers in the first of the project's checkouts and worktrees that has any."""
    project, problems = asking.project(given), list[AimemError]()
    roots = list(dict.fromkeys(filter(os.path.isdir, places.every_root_of(project))))
    if not roots:
        raise AimemError("this project has no checkout on this machine.\nClone it, and run any aimem command there.")
    for root in roots:
        try:
            if found := finding.answers(Scope(scope.checkout_of(root), project, None), given.get("q", ""), root, 5):
                return {"answers": [one.to_json() for one in found]}
        except AimemError as problem:
            problems.append(problem)
    if len(problems) == len(roots):
        raise problems[0]
    return {"answers": []}


def _selected(index: Index, given: Given) -> Selection:
    """The session or workstream that is named, or else the newest session."""
    if given.get("session"):
        return queries.select(index, [SessionKey(given.get("harness", ""), given["session"])])
    if line := workstreams.by_id(index.project, given.get("workstream", "")):
        return queries.select_until(index, line.links, line.left)
    if given.get("workstream"):
        raise UsageError("there is no such workstream.\nChoose one from the list.")
    return queries.select(index, [row.key for row in queries.newest_sessions(index, 1)])


def _bounds(index: Index, order: Sequence[int], given: Given) -> tuple[int, int]:
    """Where the stretch starts and ends in the order. No cut comes between a call and the result that follows it."""
    side = next((side for side in ("before", "after", "at") if given.get(side)), "at")
    if (wanted := given.get(side, "start")) in ("start", "end"):
        side, at = ("after", -1) if wanted == "start" else ("before", len(order))
    elif (row := next(iter(queries.rows_by_prefix(index, wanted)), None)) in order:
        at = order.index(row)
    else:
        raise AimemError("that message is not here. It may have been forgotten.\nOpen the session from its start.")
    cut = partial(_cut, order)
    if side == "before":
        return cut(at - _STRETCH, -1), at
    return (at + 1, cut(at + 1 + _STRETCH, 1)) if side == "after" else (cut(at - 30, -1), cut(at + _STRETCH, 1))


def _cut(order: Sequence[int], near: int, step: int) -> int:
    """The nearest place in one direction that parts no call from its result, unless that is very far."""
    for at in range(near, near + step * _STRETCH, step):
        if not 0 < at < len(order) or (order[at] % rows.STEP != rows.OUTPUT and order[at - 1] % rows.STEP != rows.CALL):
            break
    return max(0, min(at, len(order)))


READS = (sessions, session, timeline, outline, why)
