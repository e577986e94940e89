"""Just enough reading of a harness's command line to tell flags from words."""

from collections.abc import Sequence
from typing import NamedTuple


class Arguments(NamedTuple):
    flags: list[tuple[str, str]]  # Each with its value, or an empty string.
    words: list[tuple[int, str]]  # Each with its index. What follows `--` is left out.

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def values(self, names: str) -> list[str]:
        return [value for flag, value in self.flags if flag in names.split()]

    def value(self, names: str) -> str:
        return (self.values(names) or [""])[-1]

    def word(self, number: int) -> str:
        return self.words[number][1] if number < len(self.words) else ""


def scan(args: Sequence[str], valued: str, optional: str = "") -> Arguments:
    """Split arguments into flags and words.

    `valued` names the flags that take the next argument, and `optional` those that take it unless it is a flag.
    """
    found, takes_value = Arguments([], []), valued.split()
    remaining = iter(enumerate(args))
    for index, arg in remaining:
        if arg == "--":
            break
        if not arg.startswith("-") or arg == "-":
            found.words.append((index, arg))
        elif arg in takes_value or (arg in optional.split() and "".join(args[index + 1 : index + 2])[:1] not in "-"):
            found.flags.append((arg, next(remaining, (0, ""))[1]))
        elif arg[:2] in takes_value:
            found.flags.append((arg[:2], arg[2:].removeprefix("=")))
        else:
            flag, _, value = arg.partition("=")
            found.flags.append((flag, value))
    return found


def without(args: Sequence[str], flag: str) -> list[str]:
    """The arguments, less a flag and its value."""
    return [arg for at, arg in enumerate(args) if arg.partition("=")[0] != flag and not (at and args[at - 1] == flag)]
