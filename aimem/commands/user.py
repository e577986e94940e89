from aimem.commands import parsing
from aimem.errors import AimemError
from aimem.serve import hosting, users
from aimem.serve.users import User
from aimem.system import screen


def main(argv: list[str]) -> None:
    parser = parsing.parser("user", "Run it where the server runs. A change holds from the next request on.")
    about = "add prints a new token, which replaces any earlier one. revoke ends the token, or with REPO that access"
    parser.add_argument("action", nargs="?", default="list", choices=("list", "add", "grant", "revoke"), help=about)
    parser.add_argument("name", nargs="?", metavar="NAME")
    parser.add_argument("repositories", nargs="*", metavar="REPO", help="a team repository, made when first granted")
    parser.add_switch("--read-only", "add, grant: no pushes and no writing tools")
    parser.add_json()
    args = parser.read(argv)
    if args.action == "list":
        _list(as_json=args.json)
        return
    if args.action == "grant" and not args.repositories:
        parser.error("grant needs a user's name and a repository")
    if not args.name:
        parser.error(f"{args.action} needs a user's name")
    name, *repositories = map(users.check_name, (args.name, *args.repositories))
    user, token = _change(args.action, name, repositories, "read" if args.read_only else "write")
    if args.json:
        screen.print_json({"name": name, "token": token, "access": user.access})
    elif token:
        print(token)
        screen.remark(_first_steps(user))
    else:
        screen.remark("done." if args.action == "grant" else "revoked. What they have synced already stays with them.")


def _change(action: str, name: str, repositories: list[str], right: str) -> tuple[User, str | None]:
    """Apply an action. Returns the user as they now are, and their token if it is new."""
    token = None
    with users.editing() as known:
        if action == "add":
            token, hashed = users.new_token()
            known[name] = known.get(name, User(name, "", {}))._replace(token_hash=hashed)
        elif name not in known:
            raise AimemError(f"there is no user {name!r}.\n`aimem user` lists them, and `aimem user add` makes one.")
        if action == "revoke" and not repositories:
            known[name] = known[name]._replace(token_hash="")
        for repository in repositories:
            if action != "revoke":
                with hosting.opened(hosting.folder("hosted", repository)):
                    known[name].access[repository] = right
            elif not known[name].access.pop(repository, None):
                raise AimemError(f"{name} has no access to {repository!r}.\n`aimem user` lists who has what.")
    return known[name], token


def _first_steps(user: User) -> str:
    address = f"https://{user.name}:TOKEN@SERVER/git"
    lines = [
        f"that token is shown only now. With it, {user.name} runs:",
        *(f"aimem sync --team {address}/{repository}" for repository in user.access),
        f"aimem sync {address}/~{user.name}    # optional: a private remote",
        "Without a TLS proxy, that is http://.",
    ]
    return "\n".join(lines)


def _list(*, as_json: bool) -> None:
    found = users.every().values()
    if as_json:
        screen.print_json(
            [{"name": user.name, "revoked": not user.token_hash, "access": user.access} for user in found]
        )
    elif found:
        access = {user.name: ", ".join(f"{name} ({right})" for name, right in user.access.items()) for user in found}
        lines = [[user.name, "valid" if user.token_hash else "revoked", access[user.name]] for user in found]
        screen.table(["NAME", "TOKEN", "ACCESS"], lines)
    else:
        screen.remark("no users yet. `aimem user add NAME REPO` makes one.")
