from collections.abc import Iterable
from functools import partial

from aimem.commands import parsing
from aimem.events import Event
from aimem.search import listing, lookup, session_ids
from aimem.store import scope
from aimem.system import screen
from aimem.wiki import author, guarding


def main(argv: list[str]) -> None:
    parser = parsing.parser("show", "A session's id exports the session as Markdown.")
    parser.add_argument(
        "ids", metavar="ID", nargs="+", help="an event's, page's or session's id, or the start of one; or a page's path"
    )
    parser.add_argument(
        "--around", type=parsing.whole_number, default=0, metavar="N", help="list N events on either side"
    )
    parser.add_json()
    args = parser.read(argv)
    here = scope.current()
    found = [session_ids.record(here, id_, args.around) for id_ in args.ids]
    for one in found:
        if one.page:
            guarding.require_readable(one.project, one.page.path, author.current())
    if args.json:
        with screen.json_list() as add:
            for one in found:
                lookup.with_events(one, lambda events: add(event.to_json() for event in events))
            add(one.page.to_json() for one in found if one.page)
        return
    for id_, one in zip(args.ids, found, strict=True):
        if args.around and not (one.session or one.page):
            screen.say(listing.timeline(one.events, id_))
        else:
            lookup.with_events(one, partial(_print, one))


def _print(found: lookup.Found, events: Iterable[Event]) -> None:
    for paragraph in lookup.paragraphs(found, events):
        screen.say(f"{paragraph}\n")
