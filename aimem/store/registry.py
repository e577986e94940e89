"""Projects, as the ledger tells them. `places` has where they are on this machine."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from aimem.errors import AimemError
from aimem.events import Json
from aimem.shapes import sequence
from aimem.store import ledger, segments


class Project(NamedTuple):
    """Merged projects are one, with several ids. The first id is the oldest, and takes new records."""

    ids: tuple[str, ...]
    name: str
    workspace: str
    aliases: frozenset[str]
    retired: frozenset[str] = frozenset()  # The remotes that it has left.
    parted_from: frozenset[str] = frozenset()  # The ids of the projects that it began as a copy of.

    @property
    def id(self) -> str:
        return self.ids[0]

    @property
    def is_global(self) -> bool:
        return self == GLOBAL


# Reserved. Its wiki is part of every project's search and briefing.
GLOBAL = Project(("global",), "_global", "default", frozenset())


def all_projects() -> list[Project]:
    """Every project. Ids that share an alias are one project, also before any record says so."""
    groups: list[tuple[set[str], list[tuple[str, Json]]]] = []
    for project_id in [id_ for id_ in segments.project_ids() if id_ != GLOBAL.id]:
        records = [(project_id, record) for record in segments.read_records([project_id], "project")]
        latest = {str(record["alias"]): record.get("type") for _, record in records if "alias" in record}
        keys = {f"id:{project_id}", *(alias for alias, kind in latest.items() if kind == "alias")}
        records = records or [(project_id, {"time": "unknown"})]
        for group in [group for group in groups if group[0] & keys]:
            groups.remove(group)
            keys, records = keys | group[0], records + group[1]
        groups.append((keys, records))
    return [_fold(keys, records) for keys, records in groups]


def _fold(keys: set[str], records: list[tuple[str, Json]]) -> Project:
    records.sort(key=lambda pair: (str(pair[1].get("time")), pair[0]))
    ids = tuple(dict.fromkeys(project_id for project_id, _ in records))
    created = [record for _, record in records if record.get("type") == "project"]
    named = (created[:1] + [record for _, record in records if record.get("type") == "name"] or [{}])[-1]
    aliases = frozenset(key for key in keys if not key.startswith("id:"))
    retired = frozenset(str(record.get("alias")) for _, record in records if record.get("type") == "retired") - aliases
    parents = frozenset(str(id_) for record in created for id_ in sequence(record.get("parted_from")))
    return Project(
        ids, str(named.get("name", ids[0])), str(named.get("workspace", "default")), aliases, retired, parents
    )


def by_id(project_id: str, projects: Iterable[Project] | None = None) -> Project | None:
    return next((p for p in (all_projects() if projects is None else projects) if project_id in p.ids), None)


def by_name(text: str) -> Project:
    """A project by its name, its `workspace/name` or the start of its id."""
    projects = all_projects()
    found = [p for p in projects if text in (p.name, f"{p.workspace}/{p.name}")]
    found = found or [p for p in projects if len(text) >= 4 and any(id_.startswith(text) for id_ in p.ids)]
    if len(found) == 1:
        return found[0]
    if found:
        raise AimemError(f"{len(found)} projects are called {text!r}.\nUse an id: {', '.join(p.id for p in found)}.")
    from aimem.text import suggestion

    meant = suggestion(text, (project.name for project in projects))
    raise AimemError(f"no project is called {text!r}.\n{meant}`aimem project` lists them.")


def create(name: str, workspace: str, alias: str, *, id_: str = "", parted_from: Sequence[str] = ()) -> str:
    """Create a project, and return its id."""
    id_ = id_ or new_id()
    record: Json = {"type": "project", "name": name or "root", "workspace": workspace}
    record |= {"parted_from": list(parted_from)} if parted_from else {}
    ledger.note(id_, "project", record, *([{"type": "alias", "alias": alias}] if alias else []))
    return id_


def new_id() -> str:
    return os.urandom(10).hex()


def add_alias(project: Project, alias: str) -> None:
    ledger.note(project.id, "project", {"type": "alias", "alias": alias})


def retire_alias(project: Project, alias: str) -> None:
    """Stop new checkouts from joining the project by this alias. The ids that it held together stay so."""
    for project_id in project.ids:
        ties = [{"type": "alias", "alias": f"id:{project.id}", "sides": []}] if project_id != project.id else []
        ledger.note(project_id, "project", *ties, {"type": "retired", "alias": alias})


def rename(project: Project, name: str, workspace: str, who: str = "aimem") -> None:
    ledger.note(project.id, "project", {"type": "name", "name": name, "workspace": workspace, "who": who})


def merge(source: Project, target: Project, who: str) -> None:
    record = {"type": "alias", "alias": f"id:{source.id}", "sides": [target.ids, source.ids], "who": who}
    ledger.note(target.id, "project", record)
    rename(target, target.name, target.workspace, who)
