"""What the page can change. Each reply has its `undo`, a further request; a forget has a preview instead."""

import os
from collections import OrderedDict
from typing import NamedTuple

from aimem.errors import UsageError
from aimem.events import Json, digest
from aimem.learning import review, verdicts
from aimem.learning.verdicts import Verdict
from aimem.serve import asking
from aimem.serve.asking import Given
from aimem.store import tombstones
from aimem.store.registry import GLOBAL, Project
from aimem.sync import background, forget_plan, forgetting, remotes
from aimem.sync.forget_plan import Request
from aimem.text import clip, flat
from aimem.wiki import editing, paths, reading
from aimem.wiki.editing import PreconditionFailed

_UNDOABLE = 100
_SHOWN = 8  # Of the events that a forget would take.


def save_page(given: Given) -> Json:
    project, path, before = _page_before(given)
    page = editing.write(project, path, given.get("body", ""), {}, asking.owner(), expected=given["version"]).page
    return _undone_by_restoring(project, page.path, before)


def pin_page(given: Given) -> Json:
    project, path, before = _page_before(given)
    editing.pin(project, path, asking.owner(), given["version"], pinned=given.get("pinned") == "yes")
    return _undone_by_restoring(project, path, before)


def delete_page(given: Given) -> Json:
    project, path, before = _page_before(given)
    return _undone_by_restoring(project, editing.delete(project, path, asking.owner(), given["version"])[0], before)


def restore(given: Given) -> Json:
    """Bring back a version. `version` is the current one as the page showed it, or `deleted`."""
    project, path = asking.project(given), given.get("path", "")
    before = editing.history(project, path)[0].rev
    was_there = _version(project, path) != editing.DELETED
    path = editing.restore(project, path, given.get("rev", ""), asking.owner(), given.get("version", "")).path
    reply = _undone_by_restoring(project, path, before)
    return reply if was_there else reply | {"undo": ["delete_page", reply["undo"][1]]}


def _page_before(given: Given) -> tuple[Project, str, str]:
    """The page that is to change, and its last commit."""
    if not given.get("version"):
        raise UsageError("a change to a page must name the version that it was made on.\nLoad the page again.")
    project, path = asking.project(given), given.get("path", "")
    return project, path, editing.history(project, path)[0].rev


def _undone_by_restoring(project: Project, path: str, rev: str) -> Json:
    undoing = {"project": project.id, "path": path, "rev": rev, "version": _version(project, path)}
    return {"path": path, "undo": ["restore", undoing]}


def _version(project: Project, path: str) -> str:
    page = reading.load(folder := paths.folder_of(project), paths.check(folder, path))
    return page.version if page else editing.DELETED


class _Undoable(NamedTuple):
    verdict: Verdict
    state: object  # See `_state_of`.


_verdicts: OrderedDict[str, _Undoable] = OrderedDict()


def settle(given: Given) -> Json:
    keep = given.get("keep") == "yes"
    return _undoable(verdicts.decide(_holding_unchanged(given), given.get("id", ""), keep=keep, author=asking.owner()))


def reword(given: Given) -> Json:
    projects = _holding_unchanged(given)
    return _undoable(verdicts.replace(projects, given.get("id", ""), given.get("text", ""), asking.owner()))


def _holding_unchanged(given: Given) -> list[Project]:
    """The entry's project, if the entry still says what the page has `shown`."""
    project, _, entry = review.find([asking.project(given)], given.get("id", ""))
    if given.get("shown", entry.text) != entry.text:
        raise PreconditionFailed("that entry has changed since you were shown it.\nLoad the page again, and read it.")
    return [project]


def undo_verdict(given: Given) -> Json:
    undoable = _verdicts.get(given.get("verdict", ""))
    if undoable is None or undoable.state != _state_of(undoable.verdict):
        raise PreconditionFailed(
            "that can no longer be undone: the entry has changed since, or the server was restarted.\n"
            "The history of its page has every version."
        )
    verdicts.undo(_verdicts.pop(given["verdict"]).verdict, asking.owner())
    return {}


def _undoable(verdict: Verdict) -> Json:
    _verdicts[name := os.urandom(8).hex()] = _Undoable(verdict, _state_of(verdict))
    if len(_verdicts) > _UNDOABLE:
        _verdicts.popitem(last=False)
    return {"text": verdict.text, "undo": ["undo_verdict", {"verdict": name}]}


def _state_of(verdict: Verdict) -> object:
    """What must be as the verdict left it. An undo overwrites no later change, and brings back nothing forgotten."""
    versions = [_version(project, path) for project, pages in verdict.before.items() for path in pages]
    return versions, [tombstones.mark(project.ids) for project in verdict.before]


def clear_flag(given: Given) -> Json:
    is_cleared = given.get("cleared") != "no"
    review.clear_flag(asking.project(given), given.get("mark", ""), is_cleared=is_cleared)
    return {"undo": ["clear_flag", {**given, "cleared": "no" if is_cleared else "yes"}]}


def forget(given: Given) -> Json:
    """What a forget would take. With the `mark` of that preview it is done, unless it would now take more."""
    project, request = asking.project(given), _request(given)
    reach = list(dict.fromkeys([project, GLOBAL] if request.by == "text" else [project]))
    preview = _forget_in(reach, request, confirm=False)
    if given.get("mark") != preview["mark"]:
        return preview
    _forget_in(reach, request, confirm=True)
    _verdicts.clear()
    if not project.is_global:
        background.start(project.id)
    return preview | {"done": True}


def _request(given: Given) -> Request:
    by, value = given.get("by"), given.get("value", "")
    if by == "text":
        return forget_plan.text_request(value)
    if by in ("session", "message") and value:
        return Request("session" if by == "session" else "message", value)
    raise UsageError("there is nothing to forget.\nName a message, a session or a text.")


def _forget_in(reach: list[Project], request: Request, *, confirm: bool) -> Json:
    records, removed, edited, problems = list[Json](), list[str](), list[str](), list[str]()
    for project in reach:
        sources = forgetting.sources_of(project, problems.append)
        planned, affected = forgetting.forget(project, request, sources, confirm=confirm, warn=problems.append)
        records += planned.records
        removed += [paths.address(project, path) for path in sorted(affected.removed)]
        edited += [paths.address(project, path) for path in sorted(affected.edited)]
    events = [record for record in records if record["type"] == "event"]
    shown = [{"time": one["time"], "text": _excerpt(one["text"], request)} for one in events[:_SHOWN]]
    counts = {"events": len(events), "sessions": len({event["session"] for event in events})}
    counts["handoffs"] = sum(record["type"] == "handoff" for record in records)
    counts["has_title"] = any(record.get("note") == "title" for record in records) and request.by != "session"
    taken = [] if request.by == "session" else sorted(event["id"] for event in events)  # A session goes as it is then.
    team = remotes.shown(remotes.load().team_of(reach[0].ids)) if removed or edited else ""
    found = {**counts, "shown": shown, "removed": removed, "edited": edited, "team": team, "problems": problems[:5]}
    return found | {
        "ids": taken,
        "mark": digest(str((request, taken, removed, edited))),
        "is_empty": not (records or removed or edited),
    }


def _excerpt(text: str, request: Request) -> str:
    found = request.pattern.search(text) if request.pattern else None
    start = max(0, found.start() - 50) if found else 0
    return "…" * bool(start) + clip(flat(text[start : start + 600]), 160)


WRITES = (save_page, pin_page, delete_page, restore, settle, reword, undo_verdict, clear_flag, forget)
