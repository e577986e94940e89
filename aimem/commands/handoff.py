import argparse

from aimem import clock
from aimem.briefing import handoffs
from aimem.briefing.handoffs import Handoff
from aimem.commands import parsing
from aimem.errors import AimemError
from aimem.store import scope
from aimem.sync import handoff_requests
from aimem.system import screen
from aimem.text import clip, flat
from aimem.wiki import author

_FLAGS = {"failed": "--failed", "open_questions": "--open", "next_steps": "--next", "files_touched": "--file"}


def _parser() -> parsing.Parser:
    parser = parsing.parser("handoff", "The next session of the project is told it, once.")
    parser.add_argument(
        "action", nargs="?", default="list", choices=("list", "begin", "accept", "cancel"), help="default: list"
    )
    parser.add_argument(
        "words", nargs="*", metavar="SUMMARY|ID", help="begin: where the work got to. accept, cancel: which one"
    )
    parser.add_argument("--summary", metavar="TEXT", help="begin: the same as SUMMARY")
    for name, flag in _FLAGS.items():
        parser.add_repeated(flag, "TEXT", f"begin: {handoffs.LISTS[name].lower()}; may be repeated", dest=name)
    parser.add_switch("--shared", "begin: for whoever accepts it first, through the remote")
    parser.add_switch("--all", "list: the ended ones too")
    parser.add_json()
    return parser


def main(argv: list[str]) -> None:
    parser = _parser()
    args = parser.read(argv)
    here = scope.current()
    words = args.summary or " ".join(args.words)
    if args.action == "list":
        _list(handoff_requests.listed(here, ended=args.all), args)
    elif args.action == "begin":
        handoff = handoff_requests.begin(
            here, words, {name: getattr(args, name) for name in _FLAGS}, author.current(), shared=args.shared
        )
        if args.json:
            screen.print_json({"id": handoff.id})
        else:
            print(handoff.id)
    else:
        if args.action == "cancel" and not words:
            parser.error("cancel needs the handoff's id")
        ended = handoff_requests.end(
            here, words, "accepted" if args.action == "accept" else "cancelled", author.current()
        )
        if ended is None:
            raise AimemError(
                f"{'that handoff is not' if words else 'no handoff is'} open.\n"
                "`aimem handoff list --all` shows what became of each."
            )
        if args.json:
            screen.print_json(ended.to_json())
        elif args.action == "accept":
            screen.say(ended.render(4 * handoffs.MAX_CHARS))


def _list(found: list[Handoff], args: argparse.Namespace) -> None:
    if args.json:
        screen.print_json([handoff.to_json() for handoff in found])
    elif found:
        lines = [_line(handoff) for handoff in found]
        screen.table(["ID", "STATE", "MADE", "OWNER", "AGE", "SUMMARY"], lines)
    else:
        screen.remark('no open handoff. `aimem handoff begin "where I got to"` makes one.')


def _line(handoff: Handoff) -> list[str]:
    made = "automatic" if handoff.automatic else "manual"
    age = clock.age(clock.to_seconds(handoff.time))
    summary = clip(flat(handoff.summary), 60)
    return [handoff.id, handoff.state, "shared" if handoff.shared else made, handoff.owner, age, summary]
