from aimem import clock
from aimem.commands import page_options
from aimem.store import scope
from aimem.store.registry import GLOBAL
from aimem.system import screen
from aimem.wiki import author, catalogue, editing, guarding, paths, reading


def main(argv: list[str]) -> None:
    parser = page_options.parser("read-page", "With no path, list the pages.")
    parser.add_switch("--history", "list its versions, also after it was deleted")
    args = parser.read(argv)
    if not (args.path or args.page):
        if args.history:
            parser.error("--history needs a path; `aimem audit` lists every page's changes")
        _list(everywhere=args.everywhere, as_json=args.json)
        return
    project, path = page_options.target(args)
    guarding.require_readable(project, path, author.current())
    if args.history:
        changes = editing.history(project, path)
        if args.json:
            screen.print_json([change._asdict() for change in changes])
        else:
            screen.table(
                ["REV", "WHEN", "BY", "CHANGE"], [[c.rev, clock.short(c.time), c.author, c.message] for c in changes]
            )
        return
    page = reading.read(project, path)
    if args.json:
        screen.print_json(page.to_json())
    else:
        screen.say(page.text.removesuffix("\n"))
        if page.teammate:
            screen.remark(f"this page is by teammate {page.teammate}.")
    if page.problem:
        screen.remark(f"{page.path} cannot be read in full ({page.problem}). Mend it by hand.")


def _list(*, everywhere: bool, as_json: bool) -> None:
    owners = filter(None, (None if everywhere else scope.current().project, GLOBAL))
    listed = catalogue.in_force if author.current().is_agent else catalogue.every
    found = [(paths.address(owner, entry.path), entry) for owner in owners for entry in listed(owner)]
    if as_json:
        screen.print_json(
            [{"path": path, "title": e.title, "kind": e.kind, "pinned": bool(e.pinned)} for path, e in found]
        )
    elif found:
        lines = [[path, e.title + paths.byline(e.teammate) + (" (pinned)" if e.pinned else "")] for path, e in found]
        screen.table(["PATH", "TITLE"], lines)
    else:
        screen.remark("no pages yet. `aimem write-page --path notes/first --body TEXT` makes one.")
