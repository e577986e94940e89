import argparse

from aimem.commands import parsing
from aimem.errors import AimemError
from aimem.events import Json
from aimem.learning.consolidate import consolidate
from aimem.store import checkout as checkouts
from aimem.store import notices, places, project_lookup, registry, scope, trust, workstreams
from aimem.store.registry import Project
from aimem.store.scope import Scope
from aimem.sync import audience, remotes
from aimem.system import screen
from aimem.wiki import author, repository


def main(argv: list[str]) -> None:
    parser = parsing.parser("project", "Clones and worktrees of one repository are one project.")
    parser.add_json()
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    for name, purpose in (("list", "list the projects (the default)"), ("workspaces", "list the workspaces")):
        actions.add_parser(name, help=purpose).add_argument("--json", action="store_true", default=argparse.SUPPRESS)
    rename = actions.add_parser("rename", help="name this project NAME, or move it with WORKSPACE/NAME")
    rename.add_argument("name", metavar="NAME")
    relink = actions.add_parser("relink", help="make this checkout part of PROJECT")
    relink.add_argument("project", metavar="PROJECT")
    merge = actions.add_parser("merge", help="join PROJECT and this project (or TARGET) for good")
    merge.add_argument("project", metavar="PROJECT")
    merge.add_argument("target", metavar="TARGET", nargs="?")
    actions.add_parser("trust", help="go by a marker that came with this repository: its name, and its [recall]")
    args = parser.read(argv, has_actions=True)
    here, by = scope.current(), author.current()
    if args.action in ("relink", "merge", "trust"):
        author.require_user(by, "bring one project's memory into another")
    if args.action == "rename":
        _rename(scope.required(here.project), args.name)
    elif args.action == "relink":
        project = registry.by_name(args.project)
        project_lookup.relink(here.checkout, project, by.name)
        screen.remark(f"{here.checkout.root} now belongs to project {project.name!r}.")
        if here.project and here.project != project:
            screen.remark(
                f"what it stored so far stays in {here.project.id}; `aimem project merge {here.project.id}` joins them."
            )
    elif args.action == "merge":
        _merge(
            registry.by_name(args.project),
            registry.by_name(args.target) if args.target else scope.required(here.project),
        )
    elif args.action == "trust":
        _trust(here)
    elif args.action == "workspaces":
        _workspaces(as_json=args.json)
    else:
        _list(here.project, as_json=args.json)


def _trust(here: Scope) -> None:
    checkout, settings = here.checkout, trust.withheld(here.checkout)
    if not checkout.declined and not settings:
        screen.remark("no marker here waits for your word.")
        return
    other = project_lookup.namesake(checkout, here.project, registry.all_projects())
    if other and here.project:
        _merge(here.project, other)
    elif other:
        project_lookup.relink(checkout, other, author.current().name)
    trust.grant(checkout)
    notices.withdraw_mentions()
    project = project_lookup.ensure(scope.checkout_of(checkouts.current_folder()))
    turned_on = f", and has {' and '.join(settings)} on" if settings else ""
    screen.remark(f"this checkout goes by its marker: it belongs to project {project.name!r}{turned_on}.")


def _rename(project: Project, text: str) -> None:
    workspace, _, name = text.rpartition("/")
    for part in (workspace or project.workspace, name):
        workstreams.check_name(part)
    registry.rename(project, name, workspace or project.workspace, author.current().name)
    repository.tidy_folders(scope.required(registry.by_id(project.id)))
    screen.remark(f"this project is now {workspace or project.workspace}/{name}.")


def _merge(source: Project, target: Project) -> None:
    if source == target:
        raise AimemError("those are one project already.\n`aimem project` lists the others.")
    known = remotes.load()
    teams = {remotes.shown(url) for project in (source, target) if (url := known.team_of(project.ids))}
    for project in (source, target) if teams else ():  # Now, while it is known whose pages its sessions make.
        audience.remember(project)
        consolidate(project, scope.of_project(project).checkout.root)
    registry.merge(source, target, author.current().name)
    repository.tidy_folders(merged := scope.required(registry.by_id(target.id)))
    screen.remark(f"merged {source.name!r} into {target.name!r}.")
    if teams:
        screen.remark(
            f"new pages go to the team at {remotes.shown(known.team_of(merged.ids))}. Those that it could not read "
            "before stay private, until `aimem sync --share PATH`."
        )


def _list(current: Project | None, *, as_json: bool) -> None:
    known = places.load()
    found: list[Json] = [
        {
            "id": project.id,
            "name": project.name,
            "workspace": project.workspace,
            "current": project == current,
            "aliases": sorted(project.aliases),
            "paths": [anchor.removesuffix("/.git") for anchor, place in known.items() if place.project in project.ids],
        }
        for project in sorted(registry.all_projects(), key=lambda project: (project.workspace, project.name))
    ]
    if as_json:
        screen.print_json(found)
    elif found:
        lines = [
            ["*" if p["current"] else "", f"{p['workspace']}/{p['name']}", p["id"], ", ".join(p["paths"])]
            for p in found
        ]
        screen.table(["", "PROJECT", "ID", "PATHS"], lines)
    else:
        screen.remark("no projects yet. `aimem run HARNESS` or `aimem import` creates one.")


def _workspaces(*, as_json: bool) -> None:
    found: dict[str, list[str]] = {}
    for project in registry.all_projects():
        found.setdefault(project.workspace, []).append(project.name)
    if as_json:
        screen.print_json([{"name": name, "projects": sorted(names)} for name, names in sorted(found.items())])
    else:
        screen.table(
            ["WORKSPACE", "PROJECTS"], [[name, ", ".join(sorted(names))] for name, names in sorted(found.items())]
        )
