import argparse
import sys

from aimem.commands import page_options
from aimem.system import screen
from aimem.system.files import decode
from aimem.wiki import author, editing, guarding, paths


def main(argv: list[str]) -> None:
    parser = page_options.parser(
        "write-page", "The old text stays in git, and front matter that is not given stays too."
    )
    parser.add_argument("--body", required=True, metavar="TEXT", help="Markdown; - reads it from stdin")
    parser.add_switch("--append", "add to the page instead of replacing it")
    parser.add_argument("--if-version", default="", metavar="ID", help="refuse unless the page_id is still this one")
    parser.add_argument("--title", metavar="TEXT", help="default: the first heading")
    parser.add_argument("--abstract", metavar="TEXT", help="default: the first line")
    parser.add_argument("-t", "--tag", dest="tags", action="append", metavar="WORD", help="may be repeated")
    parser.add_argument(
        "--entity", dest="entities", action="append", metavar="NAME", help="a thing that it is about; may be repeated"
    )
    parser.add_argument("--pinned", action=argparse.BooleanOptionalAction, help="put it in every briefing")
    args = parser.read(_joined(argv, "--body"))
    project, path = page_options.target(args, create=True)
    body = decode(sys.stdin.buffer.read(4 * paths.PAGE_BYTES + 4), "the input") if args.body == "-" else args.body
    named = ("title", "abstract", "tags", "entities", "pinned")
    fields = {name: value for name in named if (value := getattr(args, name)) is not None}
    page, existed = editing.write(
        project, path, body, fields, author.current(), "append" if args.append else "replace", args.if_version
    )
    if args.json:
        screen.print_json(
            {"path": page.path, "page_id": page.version, "existed": existed, "waiting": guarding.waits(page)}
        )
    else:
        screen.say(f"{paths.folder_of(project)}/{page.path}")
    if page.problem:
        screen.remark(f"its front matter cannot be read ({page.problem}), and was left as it is.")
    if guarding.waits(page):
        screen.remark(f"an agent asked for this. {guarding.WAITS}")


def _joined(argv: list[str], flag: str) -> list[str]:
    """The arguments with `flag=value` joined, since argparse takes Markdown's leading dash for an option."""
    at = argv.index(flag) if flag in argv[:-1] else None
    return argv if at is None else [*argv[:at], f"{flag}={argv[at + 1]}", *argv[at + 2 :]]
