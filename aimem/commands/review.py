"""`aimem review`."""

from aimem.commands import parsing
from aimem.events import Json
from aimem.learning import review
from aimem.store import scope
from aimem.store.registry import GLOBAL
from aimem.system import screen
from aimem.text import clip
from aimem.wiki import author

_WITHHELD: Json = {"text": "(only the user is shown what waits)", "path": "", "evidence": [], "asks": None, "was": None}


def main(argv: list[str]) -> int:
    parser = parsing.parser("review", "A rejected entry is not learned again.")
    parser.add_argument("--keep", nargs="+", default=[], metavar="ID", help="accept these entries")
    parser.add_argument("--reject", nargs="+", default=[], metavar="ID", help="turn them down, for good")
    parser.add_json()
    args = parser.read(argv)
    here = scope.current()
    projects = [project for project in (here.project, GLOBAL) if project]
    for given, keep in [*((given, True) for given in args.keep), *((given, False) for given in args.reject)]:
        text = review.decide(projects, given, keep=keep, author=author.current())
        screen.remark(f"{'kept' if keep else 'rejected'}: {clip(text, 200)}")
    found = []
    for project in projects:
        entries = review.entries(project)
        if author.current().is_agent:
            entries = [entry | _WITHHELD if entry["status"] == "waiting" else entry for entry in entries]
        elif args.json or not (args.keep or args.reject):
            review.note_shown(project, entries)
        found += entries
    if here.project:
        found += review.flags(here.project, here.checkout.root)
    if args.json:
        screen.print_json(found)
    elif not (args.keep or args.reject):
        _print(found)
    return 0


def _print(found: list[Json]) -> None:
    if not found:
        screen.remark('nothing has been learned yet. Say a rule in a session, or run `aimem remember "TEXT"`.')
        return
    heading = ""
    for item in sorted(
        found, key=lambda item: (item["type"] == "flag", item["status"] != "waiting", item.get("category", ""))
    ):
        if _heading(item) != heading:
            if heading:
                print()
            heading = _heading(item)
            screen.say(heading)
        if item["type"] == "flag":
            screen.say(f"  {item['path']} {item['text']}")
        else:
            evidence = item["evidence"] and f"aimem show {' '.join(item['evidence'][:3])}"
            notes = (
                item["origin"],
                (item["said"] or "")[:10],
                "all projects" if item["path"].startswith("_global") else "",
                evidence,
            )
            if item.get("asks"):
                screen.say(
                    f"  To {item['asks']}" + (f", which now says: {clip(item['was'], 400)}" if item.get("was") else "")
                )
            text = item["text"] if item["status"] == "waiting" else clip(item["text"], 400)
            screen.say(f"  > {text}\n    {item['id']}  {', '.join(filter(None, notes))}")
    screen.remark("`aimem review --keep ID` or `--reject ID` decides.")


def _heading(item: Json) -> str:
    if item["type"] == "flag":
        return "To look at"
    return "Waiting for you" if item["status"] == "waiting" else f"Kept: {item['category']}"
