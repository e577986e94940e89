from aimem.commands import page_options
from aimem.system import screen
from aimem.wiki import author, editing, guarding


def main(argv: list[str]) -> None:
    parser = page_options.parser("delete-page", "Its text stays in git; `aimem forget --page` removes that too.")
    parser.add_argument("--if-version", default="", metavar="ID", help="refuse unless the page_id is still this one")
    args = parser.read(argv)
    path, is_gone = editing.delete(*page_options.target(args), author.current(), args.if_version)
    if args.json:
        screen.print_json({"path": path, "waiting": not is_gone})
    elif not is_gone:
        screen.remark(f"an agent may only ask to delete {path}. {guarding.WAITS}")
    else:
        screen.remark(f"deleted {path}. `aimem read-page --path {path} --history` lists the versions to restore.")
