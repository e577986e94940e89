"""`aimem audit`. There is no audit log to fall out of step: this reads the wiki's history and the ledger."""

from collections.abc import Iterator

from aimem import clock
from aimem.capture.catch_up import read_project
from aimem.commands import parsing
from aimem.events import Json
from aimem.serve import hosting
from aimem.store import queries, registry, scope, segments, tombstones
from aimem.store.database import Index
from aimem.store.registry import GLOBAL, Project
from aimem.system import screen
from aimem.text import count
from aimem.wiki import author, guarding, paths, repository
from aimem.wiki.git import Change


def main(argv: list[str]) -> None:
    parser = parsing.parser("audit", "They are printed oldest first.")
    parser.add_switch("--global", "every project")
    parser.add_limit(50)
    parser.add_json()
    args = parser.read(argv)
    projects = registry.all_projects() if args.everywhere else filter(None, [scope.current().project])
    found = [
        _change(clock.normalise(time) or clock.EPOCH, project.name, what, by, change)
        for project in (*projects, GLOBAL)
        for time, what, by, change in _changes(project, args.limit)
    ]
    names = {project.name for project in filter(None, [scope.current().project])}
    for name in [name for name in hosting.team_repositories() if args.everywhere or name in names or not names]:
        with hosting.opened(hosting.folder("hosted", name)) as hosted:
            found += [
                _change(time, f"{name} (hosted)", "page", by, change)
                for time, _, by, change in _page_changes(hosted.history(limit=args.limit))
            ]
    found = sorted(found, key=lambda change: str(change["time"])[:19])[-args.limit :]
    if args.json:
        screen.print_json(found)
    elif found:
        lines = [[clock.short(str(c["time"])), c["project"], c["by"] or "-", c["change"]] for c in found]
        screen.table(["WHEN", "PROJECT", "BY", "CHANGE"], lines)
    else:
        screen.remark("nothing has been changed here yet.")


def _change(time: str, project: str, subject: str, by: object, change: str) -> Json:
    return {"time": time, "project": project, "subject": subject, "by": by or None, "change": change}


def _changes(project: Project, limit: int) -> Iterator[tuple[object, str, object, str]]:
    for record in segments.read_records(project.ids, "project"):
        yield record.get("time"), "project", record.get("who"), _project_change(record)
    if paths.exists(project):
        with repository.opened(project, writing=False) as wiki:
            commits = wiki.history(limit=limit)
        reader = author.current()
        yield from _page_changes(
            [c for c in commits if not any(guarding.is_hidden(project, p, reader) for p in c.paths)]
        )
    yield from [] if project.is_global else read_project(project, _handoff_changes)
    for tombstone in tombstones.read(project.ids):
        amount = f"{count(len(tombstone.ids), 'record')}, {count(tombstone.pages, 'page')}"
        yield tombstone.time, "forget", tombstone.who, f"Forget by {tombstone.by}: {amount}"


def _page_changes(commits: list[Change]) -> Iterator[tuple[str, str, str, str]]:
    for commit in reversed(commits):
        named = [path for path in commit.paths if path not in commit.message]
        more = "…" if len(named) > 5 else ""
        listed = f": {', '.join(named[:5])}{more}" if named else ""
        if commit.paths:
            yield commit.time, "page", commit.author, f"{commit.message}{listed} ({commit.rev})"


def _project_change(record: Json) -> str:
    name = f"{record.get('workspace')}/{record.get('name')}"
    alias = str(record.get("alias"))
    is_merge = alias.startswith("id:") and record.get("sides") != []
    joined = f"Merge with project {alias[3:]}" if is_merge else f"Recognise the project by {alias}"
    wording = {
        "project": f"Create project {name}",
        "name": f"Name the project {name}",
        "alias": joined,
        "retired": f"Leave {alias}",
        "relink": "Relink a checkout",
    }
    return wording.get(str(record.get("type")), str(record.get("type")))


def _handoff_changes(index: Index) -> list[tuple[object, str, object, str]]:
    changes: list[tuple[object, str, object, str]] = []
    for record in queries.handoff_records(index):
        verb = {"accepted": "Accept", "cancelled": "Cancel"}.get(str(record.get("state")), "Begin")
        by = "aimem" if record.get("automatic") else record.get("by") or record.get("harness") or record.get("owner")
        changes.append((record.get("time"), "handoff", by, f"{verb} handoff {record.get('id')}"))
    for offer, seen in queries.handoff_offers(index):
        verb = "Deliver" if seen else "Offer"
        changes.append((offer.time, "handoff", "aimem", f"{verb} handoff {offer.handoff} to a session"))
    return changes
