"""Printing. Data goes to stdout and remarks to stderr, and neither can repaint the terminal."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from aimem.text import strip_controls


def remark(text: str) -> None:
    with suppress(OSError, ValueError):  # The terminal may be gone.
        print("aimem: " + strip_controls(text).replace("\n", "\n       "), file=sys.stderr, flush=True)


def say(text: str) -> None:
    print(strip_controls(text))


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2 if sys.stdout.isatty() else None))


@contextmanager
def json_list() -> Iterator[Callable[[Iterable[object]], None]]:
    """Print a list too long to hold. Yields the function that adds to it."""
    indent, before = 2 if sys.stdout.isatty() else None, "["

    def add(items: Iterable[object]) -> None:
        nonlocal before
        for item in items:
            print(before + json.dumps(item, ensure_ascii=False, indent=indent), end="")
            before = ", "

    yield add
    print("[]" if before == "[" else "]")


def table(header: Sequence[str], lines: Sequence[Sequence[object]]) -> None:
    cells = [[str(cell) for cell in line] for line in (header, *lines)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        say("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def can_ask() -> bool:
    """Is there a person to ask? Scripts are never prompted."""
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))


def ask(question: str) -> str | None:
    """Ask a question on the terminal, and return the answer. None at the end of input."""
    print(strip_controls(question), end=" ", file=sys.stderr, flush=True)
    line = os.read(0, 4096)  # A terminal gives one line a read. Unbuffered, since what follows is the harness's.
    return line.decode("utf-8", "replace").strip() if line else None


def press(question: str) -> str:
    """Ask for one key, and return it. Empty at the end of input. Keys pressed before the question are lost."""
    import termios
    import tty

    before = termios.tcgetattr(0)
    try:
        tty.setcbreak(0, termios.TCSAFLUSH)
        print(strip_controls(question), end=" ", file=sys.stderr, flush=True)
        return os.read(0, 64).decode("utf-8", "replace").replace("\x04", "")
    finally:
        termios.tcsetattr(0, termios.TCSANOW, before)
        print(file=sys.stderr)


def edit(prompt: str, text: str) -> str:
    """Let the user change a line of text. Empty at the end of input."""
    import readline

    readline.set_startup_hook(lambda: readline.insert_text(strip_controls(text)))
    try:
        return input(prompt).strip()
    except EOFError:
        return ""
    finally:
        readline.set_startup_hook()


def columns() -> int:
    """The terminal's width. 0 where the output goes elsewhere."""
    return os.get_terminal_size(1).columns if sys.stdout.isatty() else 0


def has_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


@contextmanager
def progress(total: int | None, doing: str, unit: str = "sessions") -> Iterator[Callable[[int], object]]:
    """A bar, on a terminal only. Yields the function that moves it on."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(total=total, desc=doing, unit=f" {unit}", leave=False) as bar:
        yield bar.update
