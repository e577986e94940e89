"""What every command's argument parser has in common."""

import argparse
from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any, NoReturn

from aimem import cli
from aimem.errors import UsageError


class Parser(argparse.ArgumentParser):
    def __init__(self, *args: Any, **options: Any) -> None:
        self._options: dict[str, argparse.Action] = {}
        # Each option makes a formatter, and one that is given no width loads `shutil` to find it.
        options["formatter_class"] = partial(argparse.HelpFormatter, width=80)
        super().__init__(*args, **options)

    def format_help(self) -> str:
        self.formatter_class = argparse.HelpFormatter
        return super().format_help()

    def add_argument(self, *names: str, **options: Any) -> argparse.Action:
        action = super().add_argument(*names, **options)
        self._options |= dict.fromkeys(action.option_strings, action)
        return action

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}.\nSee `{self.prog} --help`.")

    def add_switch(self, flag: str, about: str) -> None:
        self.add_argument(flag, action="store_true", help=about, dest="everywhere" if flag == "--global" else None)

    def add_repeated(self, flag: str, metavar: str, about: str, dest: str | None = None) -> None:
        self.add_argument(flag, action="append", default=[], metavar=metavar, help=about, dest=dest)

    def add_json(self) -> None:
        self.add_switch("--json", "print one JSON value")

    def add_limit(self, default: int) -> None:
        about = f"at most N (default {default}; 0 is no limit)"
        self.add_argument("-n", "--limit", type=whole_number, default=default, metavar="N", help=about)

    def add_port(self, default: int) -> None:
        self.add_argument(
            "--port", type=_port, default=default, metavar="N", help=f"default {default}; 0 picks a free one"
        )

    def add_filters(self, harness: str, file: str) -> None:
        self.add_argument("--harness", metavar="NAME", help=harness)
        self.add_argument("--since", metavar="WHEN", help='from this day on: 2026-03-14, "last week", "3 days ago"')
        self.add_argument("--until", metavar="WHEN", help="up to and including this day")
        self.add_argument("--file", metavar="PATH", help=file)

    def add_workstream(self) -> None:
        self.add_argument("--workstream", metavar="NAME", help="another workstream than the current one")

    def read(self, argv: Sequence[str], *, has_actions: bool = False) -> argparse.Namespace:
        args = self.parse_args(argv) if has_actions else self.parse_intermixed_args(argv)
        cli.use_data_dir(args.data_dir)
        return args

    def read_query(self, argv: Sequence[str]) -> tuple[argparse.Namespace, str]:
        """Parse the options, and return all other arguments as the query, also `-O2` or `--no-verify`."""
        words: list[str] = []
        options, rest = [], iter(argv)
        for arg in rest:
            action = self._options.get(arg.partition("=")[0])
            if arg == "--":
                words += rest
            elif action is None:
                words.append(arg)
            else:
                options += [arg, *islice(rest, 0 if action.nargs == 0 or "=" in arg else 1)]
        args = self.read(options)
        return args, " ".join(words)


def parser(command: str, more: str = "", usage: str | None = None) -> Parser:
    purpose = cli.COMMANDS[command]
    made = Parser(f"aimem {command}", usage, f"{purpose[0].upper()}{purpose[1:]}. {more}".strip(), allow_abbrev=False)
    made.add_argument("--data-dir", metavar="DIR", help=argparse.SUPPRESS)
    return made


def _port(text: str) -> int:
    if whole_number(text) > 65535:
        raise argparse.ArgumentTypeError("it is at most 65535")
    return int(text)


def whole_number(text: str) -> int:
    if not text.isdecimal() or len(text) > 15:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, 0 or more")
    return int(text)
