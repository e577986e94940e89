from aimem import records
from aimem.commands import parsing
from aimem.events import Json
from aimem.learning import review, verdicts
from aimem.learning.review import Entry, Flag
from aimem.store import scope
from aimem.store.registry import GLOBAL
from aimem.system import screen
from aimem.text import clip
from aimem.wiki import author

_WITHHELD: Json = {"text": "(only the user is shown what waits)", "path": "", "evidence": [], "asks": None, "was": None}


def main(argv: list[str]) -> None:
    parser = parsing.parser(
        "review", "On a terminal it steps through what waits. A rejected entry is not learned again."
    )
    parser.add_switch("--list", "only print the entries, also on a terminal")
    parser.add_argument("--keep", nargs="+", default=[], metavar="ID", help="accept these entries")
    parser.add_argument("--reject", nargs="+", default=[], metavar="ID", help="turn them down, for good")
    parser.add_json()
    args = parser.read(argv)
    here = scope.current()
    projects = [project for project in (here.project, GLOBAL) if project]
    for given, keep in [*((given, True) for given in args.keep), *((given, False) for given in args.reject)]:
        text = verdicts.decide(projects, given, keep=keep, author=author.current()).text
        screen.remark(f"{'kept' if keep else 'rejected'}: {clip(text, 200)}")
    found = []
    for project in projects:
        entries = review.entries(project)
        if author.current().is_agent:
            entries = [entry._replace(**_WITHHELD) if entry.status == "waiting" else entry for entry in entries]
        elif args.json or not (args.keep or args.reject):
            review.note_shown(project, entries)
        found += entries
    waiting = review.best_first(entry for entry in found if entry.status == "waiting")
    found = [*waiting, *(entry for entry in found if entry.status != "waiting")]
    if (
        waiting
        and screen.can_ask()
        and not (args.list or args.json or args.keep or args.reject or author.current().is_agent)
    ):
        from aimem.commands.review_steps import step_through

        step_through(projects, waiting)
        return
    flags = list(review.flags(here.project, here.checkout.root)) if here.project else []
    if args.json:
        screen.print_json(records.unstructure([*found, *flags]))
    elif not (args.keep or args.reject):
        _print(found, flags)


def _print(found: list[Entry], flags: list[Flag]) -> None:
    sections: dict[str, list[str]] = {}
    for entry in sorted(found, key=lambda entry: "" if entry.status == "waiting" else entry.category):
        heading = "Waiting for you" if entry.status == "waiting" else f"Kept: {entry.category}"
        sections.setdefault(heading, []).extend(_lines(entry))
    for flag in flags:
        sections.setdefault("To look at", []).append(f"{flag.path} {flag.text}")
    if sections:
        screen.say("\n\n".join("\n  ".join([heading, *lines]) for heading, lines in sections.items()))
        screen.remark("`aimem review --keep ID` or `--reject ID` decides.")
    else:
        screen.remark('nothing has been learned yet. Say a rule in a session, or run `aimem remember "TEXT"`.')


def _lines(entry: Entry) -> list[str]:
    evidence = f"aimem show {' '.join(entry.evidence[:3])}" if entry.evidence else ""
    reach = "all projects" if entry.path.startswith("_global") else ""
    notes = (entry.origin, (entry.said or "")[:10], reach, evidence)
    was = f", which now says: {clip(entry.was, 400)}" if entry.was else ""
    text = entry.text if entry.status == "waiting" else clip(entry.text, 400)
    asks = [f"To {entry.asks}{was}"] if entry.asks else []
    return [*asks, f"> {text}", f"  {entry.id}  {', '.join(filter(None, notes))}"]
