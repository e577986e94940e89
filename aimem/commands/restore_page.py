from aimem.commands import page_options
from aimem.system import screen
from aimem.wiki import author, editing, guarding


def main(argv: list[str]) -> None:
    parser = page_options.parser("restore-page", "The text that it replaces stays in git.")
    parser.add_argument("--from", dest="rev", required=True, metavar="REV", help="from `aimem read-page --history`")
    args = parser.read(argv)
    page = editing.restore(*page_options.target(args), args.rev, author.current())
    if args.json:
        screen.print_json({"path": page.path, "page_id": page.version, "waiting": guarding.waits(page)})
    elif guarding.waits(page):
        screen.remark(f"an agent asked for this. {guarding.WAITS}")
    else:
        screen.remark(f"restored {page.path} from {args.rev}.")
