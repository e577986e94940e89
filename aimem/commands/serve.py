import sys

from aimem.commands import parsing
from aimem.serve.access import lasting_token
from aimem.system import files, screen

DEFAULT_PORT = 47332


def main(argv: list[str]) -> None:
    parser = parsing.parser(
        "serve", "It prints its URL first. The token in that reaches everything, so keep it from agents."
    )
    parser.add_port(DEFAULT_PORT)
    parser.add_argument("--host", default="127.0.0.1", metavar="ADDRESS", help="listen here instead of on loopback")
    parser.add_repeated("--allow-host", "NAME", "a name that it is reached by, as through a proxy")
    usual = "launchd" if sys.platform == "darwin" else "systemd"
    about = "instead of serving, write a file that starts it at login"
    parser.add_argument("--service", nargs="?", choices=("systemd", "launchd"), const=usual, help=about)
    args = parser.read(argv)
    import trio

    from aimem.actors import dreamer
    from aimem.serve import server
    from aimem.setup import service

    if not args.service:
        trio.run(server.run, args.host, args.port, args.allow_host, dreamer.watch_for_idleness)
        return
    if not args.port:
        parser.error("a service needs a fixed --port")
    own = [f"--port={args.port}", f"--host={args.host}", *(f"--allow-host={name}" for name in args.allow_host)]
    path, text, start = service.definition(args.service, own)
    files.replace_users_file(path, text.encode())
    print(f"{server.address(args.host, args.port)}/?token={lasting_token('root')}")
    screen.remark(f"wrote {path}.\nStart it with: {start}")
