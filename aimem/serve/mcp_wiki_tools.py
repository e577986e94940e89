"""The MCP tools for pages, rules and handoffs."""

import os

from aimem.briefing import handoffs
from aimem.errors import AimemError
from aimem.events import Json
from aimem.learning import quotes
from aimem.serve import mcp_reach
from aimem.serve.mcp_tools import EVIDENCE
from aimem.store import project_lookup, scope
from aimem.store.registry import GLOBAL, Project
from aimem.sync import handoff_requests
from aimem.text import defuse
from aimem.wiki import author, editing, guarding, paths, reading
from aimem.wiki.editing import Mode
from aimem.wiki.page import Page

_BODY_CHARS = 24_000
_UNCHANGED = f"The page is the user's, so your request has not changed it. {guarding.WAITS}"

# The version of each page that this caller last saw, so that it cannot overwrite a newer one unawares.
_seen: dict[tuple[str, str], str] = {}


def _target(given: Json, *, create: bool = False) -> tuple[Project, str]:
    here = scope.current()
    own = mcp_reach.named(here, given["project"]) if given.get("project") else here.project
    project, path = paths.split_address(GLOBAL if given.get("scope") in ("global", "_global") else own, given["path"])
    return project or (project_lookup.ensure(here.checkout) if create else scope.required(None)), path


def _expected(given: Json, project: Project, path: str) -> str:
    """The version that a change is meant for. Where callers share this process, each must name it."""
    if mcp_reach.SHARED in os.environ and not given.get("expected_page_id"):
        folder = paths.folder_of(project)
        if reading.load(folder, paths.spelled_as_stored(folder, paths.check(folder, path))):
            raise AimemError("that page exists.\nRead it, and give its page_id as expected_page_id.")
        return ""
    return str(given.get("expected_page_id") or _seen.get((project.id, path.removesuffix(".md")), ""))


def _result(project: Project, path: str, version: str) -> Json:
    _seen[project.id, path.removesuffix(".md")] = version
    return {"project": project.name, "path": paths.address(project, path), "page_id": version}


def _written(project: Project, page: Page) -> Json:
    if page.kind == "proposal":
        path = paths.address(project, paths.original_of(page.path))
        return {"project": project.name, "path": path, "page_id": "", "waiting": _UNCHANGED}
    waiting = guarding.WAITS if page.status == "waiting" else f"The page is saved, and not pinned yet. {guarding.WAITS}"
    return _result(project, page.path, page.version) | ({"waiting": waiting} if guarding.waits(page) else {})


def memory_read_page(given: Json) -> Json:
    project, path = _target(given)
    guarding.require_readable(project, path, author.current(mcp=True))
    if given.get("history"):
        versions = [change._asdict() for change in editing.history(project, path)[:50]]
        return {"project": project.name, "versions": versions}
    _seen.pop((project.id, path.removesuffix(".md")), None)
    page = reading.read(project, path)
    offset = given.get("offset", 0)
    result = {**page.to_json(), **_result(project, page.path, page.version), "note": EVIDENCE}
    result["body"] = defuse(page.body[offset : offset + _BODY_CHARS])
    if status := page.word("status"):
        result["status"] = status
    return result | ({"next_offset": offset + _BODY_CHARS} if len(page.body) > offset + _BODY_CHARS else {})


def memory_write_page(given: Json) -> Json:
    project, path = _target(given, create=True)
    fields: Json = {name: given[name] for name in ("title", "abstract", "tags", "entities", "pinned") if name in given}
    mode: Mode = "append" if given.get("append") else "replace"
    if given.get("create_only"):
        mode = "create"
    expected = _expected(given, project, path) if mode == "replace" else given.get("expected_page_id", "")
    page, existed = editing.write(project, path, given["body"], fields, author.current(mcp=True), mode, expected)
    result = _written(project, page)
    if page.kind == "proposal":
        return result
    if existed and mode == "append":  # The caller has not seen what it added to.
        del _seen[project.id, page.path.removesuffix(".md")]
    if existed and mode == "replace":
        result["replaced"] = "The old text is in the page's history."
    return result


def memory_delete_page(given: Json) -> Json:
    project, path = _target(given)
    path, is_gone = editing.delete(project, path, author.current(mcp=True), _expected(given, project, path))
    return _result(project, path, "") | ({} if is_gone else {"waiting": _UNCHANGED})


def memory_restore_page(given: Json) -> Json:
    if not given.get("rev"):
        return memory_read_page({**given, "history": True})
    project, path = _target(given)
    page = editing.restore(project, path, given["rev"], author.current(mcp=True))
    return _written(project, page)


def memory_remember(given: Json) -> Json:
    project = scope.current().ensure_project()
    outcome = quotes.remember(project, given.get("quote", ""), given.get("text", ""), author.current(mcp=True))
    return {"project": project.name, **outcome.to_json()}


def memory_handoff_begin(given: Json) -> Json:
    lists = {name: given.get(name, []) for name in handoffs.LISTS}
    by = author.current(mcp=True)
    handoff = handoff_requests.begin(scope.current(), given["summary"], lists, by, shared=given.get("shared", False))
    return {"project": scope.current().name, "handoff_id": handoff.id}


def memory_handoff_list(given: Json) -> Json:
    here = scope.current()
    found = [handoff.to_json() for handoff in handoff_requests.listed(here)[: given.get("limit") or 20]]
    return {"project": here.name, "note": EVIDENCE, "handoffs": found}


def memory_handoff_accept(given: Json) -> Json:
    here = scope.current()
    handoff = handoff_requests.end(here, given.get("handoff_id", ""), "accepted", author.current(mcp=True))
    status = "claimed" if handoff else "none_pending"
    return {"project": here.name, "note": EVIDENCE, "status": status, "handoff": handoff and handoff.to_json()}


def memory_handoff_cancel(given: Json) -> Json:
    here = scope.current()
    cancelled = given["handoff_id"] and handoff_requests.end(
        here, given["handoff_id"], "cancelled", author.current(mcp=True)
    )
    return {"project": here.name, "cancelled": bool(cancelled)}
