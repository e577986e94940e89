"""An interactive bash in a private tmux server, used as a person would: by looking before typing."""

from __future__ import annotations

import itertools
import re
import time
from collections.abc import Callable

from tests.lab.world import World

PATIENCE_SECONDS = 45
_NUMBERS = itertools.count()


class Terminal:
    def __init__(self, world: World) -> None:
        socket = world.root / f"tmux-{next(_NUMBERS)}"  # The last terminal's server may still be closing its own.
        self._tmux = lambda *args: world.run("tmux", "-S", str(socket), *args).stdout
        self._tmux("new-session", "-d", "-x", "160", "-y", "50", "env PS1='shell> ' bash --norc")
        self.wait("shell>")

    def __enter__(self) -> Terminal:
        return self

    def __exit__(self, *_: object) -> None:
        self._tmux("kill-server")

    def keys(self, text: str, whole: bool = False) -> None:
        """Each control key goes in its own write, or a TUI takes the whole for a paste."""
        for part in [text] if whole else filter(None, re.split("([\x00-\x1f])", text)):
            self._send(part)
            time.sleep(0.4)

    def enter(self, line: str) -> None:
        """Submit a line to a TUI. One that is loading drops keys, so the line is typed until it shows."""
        before = self.settle().count(line)
        self._send(line)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._shows(lambda screen: screen.count(line) > before, seconds=5):
            assert time.monotonic() < deadline, self._failure(f"{line!r} was never taken")
            self.keys("\x15")
            self._send(line)
        time.sleep(0.3)  # An Enter right behind the text would count as part of a paste.
        self._send("\r")

    def quit(self, keys: str) -> None:
        """Leave a TUI by a profile's QUIT, once its turn is over."""
        if keys.endswith("\r"):
            self.enter(keys[:-1])
        else:
            self.settle()
            self.keys(keys)

    def screen(self) -> str:
        return str(self._tmux("capture-pane", "-p", "-J"))

    def settle(self) -> str:
        """The screen, once no spinner moves on it."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._shows((still := self.screen()).__ne__, seconds=0.5):
            assert time.monotonic() < deadline, self._failure("the screen never came to rest")
        return still

    def wait(self, text: str, seconds: float = PATIENCE_SECONDS) -> None:
        assert self._shows(lambda screen: text in screen, seconds), self._failure(f"never saw {text!r}")

    def wait_gone(self, text: str) -> None:
        assert self._shows(lambda screen: text not in screen, PATIENCE_SECONDS), self._failure(f"{text!r} stayed")

    def _send(self, text: str) -> None:
        self._tmux("send-keys", "-H", *(f"{byte:02x}" for byte in text.encode()))

    def _shows(self, condition: Callable[[str], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition(self.screen()):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.1)
        return True

    def _failure(self, what: str) -> str:
        words = " ".join(re.findall(r"\S*\w\S*", self.screen()))
        return f"{what}; the screen ends: {words[-600:]}"
