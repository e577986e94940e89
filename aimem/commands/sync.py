import argparse
from collections import Counter
from contextlib import suppress

from aimem.commands import parsing
from aimem.errors import AimemError, UsageError
from aimem.store import project_lookup, scope
from aimem.store.registry import Project
from aimem.sync import audience, background, remotes, rounds, same_project, sharing
from aimem.sync.transport import Remote
from aimem.system import screen
from aimem.text import count
from aimem.wiki import author, origins, paths, reading, repository

Outcome = tuple[str, Counter[str] | AimemError]


def main(argv: list[str]) -> int:
    parser = parsing.parser(
        "sync", "A remote is given once, and remembered. With none, it syncs with all that it knows."
    )
    parser.add_argument("remote", nargs="?", metavar="REMOTE", help="a git URL, an SSH address or a folder")
    parser.add_switch("--team", "share this project's pages, without its sessions")
    about = "send the team these private pages too, and their later changes"
    parser.add_argument("--share", nargs="+", default=[], metavar="PATH", help=about)
    parser.add_argument("--auto", action=argparse.BooleanOptionalAction, help="sync by itself around every session")
    parser.add_switch("--remove", "stop using the personal remote, or with --team this project's")
    parser.add_json()
    args = parser.read(argv)
    if args.share:
        _share(args.share, remotes.check(args.remote) if args.team and args.remote else "")
    if args.auto is not None:
        remotes.save(remotes.load()._replace(auto=args.auto))
    if args.remove:
        _remember("", is_team=args.team)
    if args.remove or (args.auto is False and not args.remote):
        screen.remark("done. What the remote holds stays there.")
        return 0
    outcomes = _first_time(remotes.check(args.remote), is_team=args.team) if args.remote else _again(is_team=args.team)
    if not args.team and (project := same_project.recognise(scope.current().checkout)):
        screen.remark(f"this checkout has the first commit of project {project.name!r}, and now belongs to it.")
        outcomes += rounds.everything(remotes.load(), project)
    faults = [str(outcome) for _, outcome in outcomes if isinstance(outcome, AimemError)]
    background.note("".join(faults[:1]))
    tallies: dict[str, Counter[str]] = {}
    for url, outcome in outcomes:
        if isinstance(outcome, Counter):
            tallies.setdefault(remotes.shown(url), Counter()).update(outcome)
    _report(tallies, faults, as_json=args.json)
    if args.remote and not remotes.load().auto:
        screen.remark("from now on `aimem sync` is enough. `aimem sync --auto` does it around every session.")
    return int(bool(faults))


def _first_time(url: str, *, is_team: bool) -> list[Outcome]:
    """Sync with a new remote, and remember it only once that has worked."""
    known = remotes.load()
    if remotes.shown(url) in map(remotes.shown, [known.personal] if is_team else known.teams.values()):
        raise UsageError("one repository cannot be both a personal and a team remote.\nGive another, or check --team.")
    project = project_lookup.ensure(scope.current().checkout) if is_team else None
    if project and remotes.shown(url) != remotes.shown(known.team_of(project.ids)):
        _confirm_sharing(project, url)
    Remote(url).create_if_missing()
    if project and known.personal:
        with suppress(AimemError):  # First, so that the user's own pages do not arrive as a teammate's.
            rounds.personal(known.personal, project)
    tally = rounds.team(url, project) if project else rounds.personal(url)
    _remember(url, is_team=is_team)
    return [(url, tally)]


def _confirm_sharing(project: Project, url: str) -> None:
    if not (screen.can_ask() and paths.exists(project)):
        return
    with repository.opened(project) as wiki:
        pages = len(sharing.changes(project, wiki, {}, audience.of_team(url, project)))
    if pages:
        what = f"{count(pages, 'page')} of project {project.name!r}"
        answer = screen.ask(f"Share {what} with all who can read {remotes.shown(url)}? [y/N]")
        if (answer or "").lower() not in ("y", "yes"):
            raise AimemError("nothing was shared.\n`aimem read-page` lists this project's pages.")


def _share(given: list[str], new_team: str) -> None:
    author.require_user(author.current(), "share a private page")
    project = scope.required(scope.current().project)
    if not (url := new_team or remotes.load().team_of(project.ids)):
        raise AimemError("this project has no team.\nGive it one: aimem sync --team REMOTE")
    origins.share(project, [reading.read(project, path).path for path in given], audience.of_team(url, project).ids)


def _remember(url: str, *, is_team: bool) -> None:
    known = remotes.load()
    remotes.save(
        known.with_team(scope.required(scope.current().project).ids, url) if is_team else known._replace(personal=url)
    )


def _again(*, is_team: bool) -> list[Outcome]:
    known = remotes.load()
    project = scope.required(scope.current().project) if is_team else None
    if (not project or known.team_of(project.ids)) and (outcomes := list(rounds.everything(known, project))):
        return outcomes
    raise AimemError(f"there is no remote yet.\nGive one: aimem sync {'--team REMOTE' if is_team else 'REMOTE'}")


def _report(tallies: dict[str, Counter[str]], faults: list[str], *, as_json: bool) -> None:
    names = ("pages", "removed", "segments", "sent", "unsent", "conflicts")
    if as_json:
        screen.print_json([{"remote": url, **{name: tally[name] for name in names}} for url, tally in tallies.items()])
    else:
        for url, tally in tallies.items():
            screen.say(f"{url}: {_sentence(tally)}.")
    if conflicts := sum(tally["conflicts"] for tally in tallies.values()):
        screen.remark(f"{count(conflicts, 'page')} had edits that overlap. Both are kept; `aimem review` lists them.")
    for fault in faults:
        screen.remark(fault)


def _sentence(tally: Counter[str]) -> str:
    got = [count(tally[name], noun) for name, noun in (("pages", "page"), ("segments", "ledger file")) if tally[name]]
    clauses = {
        f"took in {' and '.join(got)}": got,
        "sent this machine's changes": tally["sent"],
        f"removed {count(tally['removed'], 'page')}": tally["removed"],
        "kept your changes here, since you may only read it": tally["unsent"],
    }
    return ", and ".join(clause for clause, applies in clauses.items() if applies) or "nothing new"
