import argparse

from aimem import clock
from aimem.capture import unimported
from aimem.capture.owners import Owner
from aimem.commands import parsing
from aimem.errors import UsageError
from aimem.events import SHORT_ID, Json
from aimem.harness_profiles.base import Source
from aimem.search import lookup, periods, session_ids
from aimem.store import project_lookup, registry, scope, tombstones
from aimem.store.registry import GLOBAL, Project
from aimem.sync import background, forget_plan, forgetting, remotes
from aimem.sync.forget_plan import Request
from aimem.system import screen
from aimem.text import clip, count, flat
from aimem.wiki import author, damage, guarding, paths

_OUT_OF_REACH = (
    "this cannot reach: the harnesses' own transcripts, and what other sessions were told; a running session's history "
    "file; a remote and other machines, until they next sync; other backups; the same thing said in other words"
)


def main(argv: list[str]) -> None:
    parser = parsing.parser("forget", "Without --confirm it only shows what would go. There is no undo.")
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--session", metavar="ID", help="a session so far, and the pages made from it")
    what.add_argument("--message", metavar="ID", help="one event, and the pages made from it")
    what.add_argument("--page", metavar="PATH", help="a page, with all its versions")
    what.add_argument(
        "--date", metavar="WHEN", help='the events of a day, week, month or year: 2026-03-14, yesterday, "March 2026"'
    )
    what.add_argument("--before", metavar="WHEN", help="the events before that day")
    what.add_argument("--text", "--match", metavar="TEXT", help="every event that holds it, and its place in any page")
    what.add_argument("--project", metavar="NAME", nargs="?", const="", help="all of a project (default: this one)")
    parser.add_switch("--global", "with --text or a date: every project")
    parser.add_switch("--confirm", "do it")
    parser.add_json()
    args = parser.read(argv)
    request, only = _request(args)
    outcomes = [
        _forget(owner, request, sources, confirm=args.confirm) for owner, sources in _reach(args, request, only)
    ]
    summary: Json = {
        name: [item for outcome in outcomes for item in outcome.get(name, [])]
        for name in ("records", "pages_removed", "pages_edited")
    }
    if args.json:
        span = {"start": request.start or None, "end": request.end} if request.by == "date" else {}
        ids = [record["id"] for record in summary["records"]]
        screen.print_json({**summary, "records": ids, "confirmed": args.confirm, **span})
    else:
        _describe(summary, request, confirmed=args.confirm)
    further = "; other projects (add --global)" if request.by == "text" and not args.everywhere else ""
    screen.remark(f"{_OUT_OF_REACH}{further}.")
    if not args.confirm and any(summary.values()):
        screen.remark("nothing was changed. Add --confirm to forget this for good.")


def _request(args: argparse.Namespace) -> tuple[Request, Project | None]:
    """The request that the options make, and the one project that it is about, if it names one."""
    here = scope.current().project
    if args.page is not None:
        project, given = paths.split_address(here, args.page)
        folder = paths.folder_of(project := scope.required(project))
        return Request("page", paths.spelled_as_stored(folder, paths.check(folder, given))), project
    if args.project == GLOBAL.name:
        return Request("project"), GLOBAL
    if args.project is not None:
        return Request("project"), registry.by_name(args.project) if args.project else scope.required(here)
    if args.session is not None:
        project, start = session_ids.native_id(here, args.session)
        if project is None and (unread := session_ids.native(scope.current(), start, elsewhere=True)):
            project = unread[0] if isinstance(unread[0], Project) else project_lookup.ensure(unread[0])
        return Request("session", start), project or scope.required(here)
    if args.text is not None:
        return forget_plan.text_request(args.text), None
    if args.message is not None:
        begun = tombstones.load(here.ids).ids if here and len(args.message) >= SHORT_ID else ()
        if id_ := next((id_ for id_ in begun if id_.startswith(args.message)), None):  # It was interrupted.
            return Request("message", id_), here
        found = lookup.find(here, args.message)
        if found.session or not found.events:
            raise UsageError(f"{args.message[:80]!r} is no message's id.\nTake one from `aimem search` or `aimem log`.")
        return Request("message", found.events[0].id), found.project
    if args.before is not None:
        return Request("date", end=periods.require(args.before).start), None
    if (window := periods.require(args.date)).start == window.end:
        raise UsageError("--date takes a whole day or more.\nLeave the time out, or give it to --before.")
    return Request("date", "", window.start, window.end), None


def _reach(args: argparse.Namespace, request: Request, only: Project | None) -> list[tuple[Owner, list[Source]]]:
    """Each project to forget in, with its sessions that are not imported yet."""
    here = scope.current()
    if only and only != here.project:
        return [(only, forgetting.sources_of(only, screen.remark))]
    everywhere = args.everywhere and not only
    projects = registry.all_projects() if everywhere else filter(None, [here.project])
    found: dict[Owner, list[Source]] = {project: [] for project in projects}
    found |= unimported.find(None if everywhere else here, screen.remark)[1]
    return [*found.items(), *([(GLOBAL, [])] if request.by == "text" else [])]


def _forget(owner: Owner, request: Request, sources: list[Source], *, confirm: bool) -> Json:
    if not isinstance(owner, Project):  # It gets a project only to hold the tombstone.
        records = [
            record for record in unimported.records(owner, sources, screen.remark) if forget_plan.names(request, record)
        ]
        if not (records and confirm):
            return {"records": records}
    project = owner if isinstance(owner, Project) else project_lookup.ensure(owner)
    aside = damage.set_aside(paths.folder_of(project))
    planned, affected = forgetting.forget(project, request, sources, confirm=confirm)
    known = remotes.load()
    if (team := remotes.shown(known.team_of(project.ids))) and request.by == "project":
        screen.remark(f"this project leaves its team, at {team}. The team's wiki keeps its pages.")
        if confirm:
            remotes.save(known.with_team(project.ids, ""))
    elif team and any(affected):
        screen.remark(f"this project has a team, at {team}. The next sync makes this forget every teammate's too.")
    if aside and (any(affected) or planned.records):
        screen.remark(f"the damaged history in {aside[-1]} cannot be searched, so it goes too.")
    if confirm and not project.is_global:
        background.start(project.id)
    removed, edited = ([_named(project, path) for path in sorted(found)] for found in affected[:2])
    for path in affected.rescued:
        screen.remark(f"what you added to a page of aimem's {'is' if confirm else 'would be'} kept in {path}.")
    return {"records": planned.records, "pages_removed": removed, "pages_edited": edited}


def _named(project: Project, path: str) -> str:
    """A page's address, unless it is hidden from this caller: a rule's path repeats its words."""
    is_hidden = guarding.is_hidden(project, path, author.current())
    return "(a page that is not in force)" if is_hidden else paths.address(project, path)


def _describe(summary: Json, request: Request, *, confirmed: bool) -> None:
    if request.by == "date":
        last = clock.short(clock.from_seconds(clock.to_seconds(request.end) - 1))
        print(f"From {clock.short(request.start) if request.start else 'the beginning'} to {last}, local time.")
    records = summary["records"]
    if not any(summary.values()):
        print("Nothing matches.")
        return
    events = [record for record in records if record["type"] == "event"]
    handoffs = sum(record["type"] == "handoff" for record in records)
    print(
        f"{'Forgot' if confirmed else 'Would forget'} {count(len(events), 'event')} "
        f"of {count(len({event['session'] for event in events}), 'session')}, "
        f"{count(handoffs, 'handoff')} and {count(len(summary['pages_removed']), 'page')}, "
        f"and {'edited' if confirmed else 'edit'} {count(len(summary['pages_edited']), 'page')}."
    )
    if not confirmed:
        for event in events[:8]:  # Behind `>`, so that an agent's preview is not stored in turn.
            screen.say(f"  > {clock.short(event['time'])} {event['harness']}: {clip(flat(event['text']), 90)}")
        for title in [record for record in records if record.get("note") == "title"][-3:]:
            screen.say(f"  > the title: {clip(flat(title['text']), 90)}")
        for verb, name in (("remove", "pages_removed"), ("edit", "pages_edited")):
            for path in summary[name][:20]:
                screen.say(f"  > {verb} {path}")
