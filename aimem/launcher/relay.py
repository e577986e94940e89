"""Passing bytes between the user's terminal and the harness's, untouched. Neither direction ever waits on the other."""

import fcntl
import os
import select
import signal
import termios
import time
import tty
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from aimem.launcher import signals
from aimem.launcher.modes import Modes
from aimem.launcher.spawn import Child, spawn

_CHUNK = 65536
_DRAIN_SECONDS = 0.2  # After the harness ends, something that it left behind may keep its terminal open.


def run(argv: Sequence[str], env: Mapping[str, str], signal_pipe: int, watch: Callable[[int], None]) -> int:
    """Run the harness on a pseudo-terminal, as `pipes.run` does on pipes. The terminal is always restored."""
    attributes = termios.tcgetattr(0)
    relay = _Relay(spawn(argv, env, attributes), attributes, watch)
    try:
        relay.take_terminal()
        watch(relay.child.harness)
        return relay.run(signal_pipe)
    finally:
        relay.release_terminal()
        os.close(relay.child.master)
        os.close(relay.screen)


def _open_screen() -> int:
    """Open the terminal anew for writing. The shell shares descriptor 1, and would inherit O_NONBLOCK."""
    try:
        return os.open(os.ttyname(1), os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)
    except OSError:
        return os.dup(1)


class _Relay:
    def __init__(self, child: Child, attributes: list[object], watch: Callable[[int], None]) -> None:
        self.child, self.attributes, self.watch = child, attributes, watch
        self.screen, self.modes = _open_screen(), Modes()
        self.typed, self.printed = bytearray(), bytearray()
        self.terminal_open = self.master_open = True
        self.status: int | None = None
        self.deadline: float | None = None

    def take_terminal(self) -> None:
        with suppress(termios.error):
            tty.setraw(0, termios.TCSANOW)  # Not TCSAFLUSH, which would drop what was typed ahead.
        self._copy_size()

    def release_terminal(self) -> None:
        self.printed += self.modes.undo()
        while self.printed and self.terminal_open and select.select([], [self.screen], [], 5)[1]:
            self._print()
        with suppress(termios.error):
            termios.tcsetattr(0, termios.TCSANOW, self.attributes)  # type: ignore[arg-type]

    def run(self, signal_pipe: int) -> int:
        master = self.child.master
        while self.status is None or self.master_open:
            readers = [signal_pipe]
            if self.master_open and len(self.printed) < _CHUNK:
                readers.append(master)
            if self.terminal_open and self.status is None and len(self.typed) < _CHUNK:
                readers.append(0)
            writers = ([master] if self.typed and self.master_open else []) + ([self.screen] if self.printed else [])
            readable, _, _ = select.select(readers, writers, [], None if self.deadline is None else 0.02)
            if 0 in readable:
                self._read_keys()
            if self.typed and self.master_open:
                self._type()
            if master in readable:
                self._read_output()
            if self.printed:
                self._print()
            if signal_pipe in readable:
                for number in signals.received(signal_pipe):
                    self._on_signal(number)
            if self.deadline is not None and time.monotonic() > self.deadline:
                self._on_deadline()
        return self.status

    def _read_keys(self) -> None:
        try:
            data = os.read(0, _CHUNK)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        self.typed += data
        if not data:
            self._lose_terminal()

    def _type(self) -> None:
        try:
            del self.typed[: os.write(self.child.master, self.typed)]
        except BlockingIOError:
            pass
        except OSError:
            self.typed.clear()

    def _read_output(self) -> bool:
        try:
            data = os.read(self.child.master, _CHUNK)
        except BlockingIOError:
            return False
        except OSError:  # EIO: nothing holds the other end.
            data = b""
        self.master_open = bool(data)
        self.modes.watch(data)
        if self.terminal_open:
            self.printed += data
        return bool(data)

    def _read_rest(self) -> None:
        """Read what the kernel holds now. The bound stops a leftover process that prints for ever."""
        for _ in range(64):
            if not self.master_open or not self._read_output():
                return

    def _print(self) -> None:
        try:
            del self.printed[: os.write(self.screen, self.printed)]
        except BlockingIOError:
            pass
        except OSError:
            self._lose_terminal()

    def _lose_terminal(self) -> None:
        self.terminal_open = False
        self.printed.clear()
        self._on_signal(signal.SIGHUP)

    def _copy_size(self) -> None:
        with suppress(OSError):
            fcntl.ioctl(self.child.master, termios.TIOCSWINSZ, fcntl.ioctl(1, termios.TIOCGWINSZ, bytes(8)))

    def _signal_harness(self, number: int) -> None:
        if self.status is None:
            with suppress(OSError):
                os.killpg(self.child.harness, number)

    def _on_signal(self, number: int) -> None:
        if number == signal.SIGWINCH:
            self._copy_size()
        elif number == signal.SIGCONT:
            self.take_terminal()
        elif number == signal.SIGCHLD:
            self._on_child()
        else:
            self._signal_harness(number)
            if number in signals.ENDING and self.deadline is None:
                self.deadline = time.monotonic() + signals.GRACE_SECONDS

    def _on_child(self) -> None:
        if self.status is not None:
            return
        pid, waited = os.waitpid(self.child.shim, os.WNOHANG | os.WUNTRACED)
        if not pid:
            self.watch(self.child.harness)
        elif os.WIFSTOPPED(waited):
            self._suspend()
        else:
            self.status = signals.shell_status(waited)
            self.deadline = time.monotonic() + _DRAIN_SECONDS

    def _suspend(self) -> None:
        """Give the shell its terminal back, and go on after `fg`. With no shell above us the stop is discarded."""
        self._read_rest()
        self.release_terminal()
        os.killpg(os.getpgrp(), signal.SIGTSTP)
        self.take_terminal()
        self.printed += self.modes.redo()
        os.kill(self.child.shim, signal.SIGCONT)

    def _on_deadline(self) -> None:
        if self.status is None:
            self._signal_harness(signal.SIGKILL)
        else:
            self._read_rest()
            self.master_open = False
