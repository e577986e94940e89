"""The MCP tools for pages and handoffs."""

from aimem.briefing import handoffs
from aimem.delta import quoting
from aimem.events import Json
from aimem.mcp.tools import EVIDENCE
from aimem.projects import resolving, registry, scope
from aimem.projects.registry import GLOBAL, Project
from aimem.sync import handoff_requests
from aimem.wiki import author, editing, reading
from aimem.wiki.editing import Mode

_BODY_CHARS = 24_000

# The version of each page that this caller last saw, so that it cannot overwrite a newer one unawares.
_seen: dict[tuple[str, str], str] = {}


def _target(given: Json, *, create: bool = False) -> tuple[Project, str]:
    here = scope.current()
    own = registry.by_name(given["project"]) if given.get("project") else here.project
    project, path = reading.split_address(GLOBAL if given.get("scope") in ("global", "_global") else own, given["path"])
    return project or (resolving.ensure(here.checkout) if create else scope.required(None)), path


def _expected(given: Json, project: Project, path: str) -> str:
    return str(given.get("expected_page_id") or _seen.get((project.id, path.removesuffix(".md")), ""))


def _result(project: Project, path: str, version: str) -> Json:
    _seen[project.id, path.removesuffix(".md")] = version
    return {"project": project.name, "path": reading.address(project, path), "page_id": version}


def memory_read_page(given: Json) -> Json:
    project, path = _target(given)
    if given.get("history"):
        return {
            "project": project.name,
            "versions": [change._asdict() for change in editing.history(project, path)[:50]],
        }
    _seen.pop((project.id, path.removesuffix(".md")), None)
    page = reading.read(project, path)
    offset = given.get("offset", 0)
    result = {**page.to_json(), **_result(project, page.path, page.version), "note": EVIDENCE}
    result["body"] = quoting.defuse(page.body[offset : offset + _BODY_CHARS])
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
    result = _result(project, page.path, page.version)
    if existed and mode == "append":  # The caller has not seen what it added to.
        del _seen[project.id, page.path.removesuffix(".md")]
    if existed and mode == "replace":
        result["replaced"] = "The old text is in the page's history."
    if page.word("status") == "waiting":
        result["waiting"] = "The user must keep this rule in `aimem review`."
    return result


def memory_delete_page(given: Json) -> Json:
    project, path = _target(given)
    return _result(
        project, editing.delete(project, path, author.current(mcp=True), _expected(given, project, path)), ""
    )


def memory_restore_page(given: Json) -> Json:
    if not given.get("rev"):
        return memory_read_page({**given, "history": True})
    project, path = _target(given)
    page = editing.restore(project, path, given["rev"], author.current(mcp=True))
    return _result(project, page.path, page.version)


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
