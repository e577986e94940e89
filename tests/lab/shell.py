"""A real interactive bash on a pseudo-terminal."""

import os
import select
import termios

from ptyprocess import PtyProcess


class Shell:
    def __init__(self, world):
        env = {**world.env, "PS1": "prompt> "}
        self.process = PtyProcess.spawn(
            ["bash", "--norc", "--noediting"], cwd=str(world.project), env=env, dimensions=(31, 97)
        )
        self.fd, self.unread = self.process.fd, b""
        os.set_blocking(self.fd, False)
        self.expect("prompt> ")
        self.settings = termios.tcgetattr(self.fd)

    def pump(self, data=b""):
        readable, writable, _ = select.select([self.fd], [self.fd] * bool(data), [], 30)
        assert readable or writable, f"stuck after {self.unread[-300:]!r}"
        self.unread += os.read(self.fd, 65536) if readable else b""
        return data[os.write(self.fd, data) :] if writable else data

    def send(self, data):
        data = data.encode() if isinstance(data, str) else data
        while data:
            data = self.pump(data)

    def expect(self, text):
        """Returns all that came before it."""
        while text.encode() not in self.unread:
            self.pump()
        before, _, self.unread = self.unread.partition(text.encode())
        return before

    def status(self):
        self.expect("prompt> ")
        self.send("echo status=$?.\n")
        self.expect("$?.")
        self.expect("status=")
        return int(self.expect("."))
