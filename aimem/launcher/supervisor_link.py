"""The launcher's end of the supervisor, a second process, so that importing never slows typing.

The supervisor's stdin is a pipe from the launcher. It gets `ended` when the harness has; closing without that says
that the launcher died. The supervisor answers with one line of JSON, when the last import is done.
"""

import os
import select
import time
from contextlib import suppress

from aimem import records
from aimem.store.runs import Report, Run
from aimem.system import programs
from aimem.system.files import parse_object
from aimem.system.own_commands import own_command

_EXIT_WAIT_SECONDS = 3.0
_PATIENT_SECONDS = 120.0  # When what happens next depends on the report.
_RESTARTS = 3
_FAILED = "the supervisor failed; see logs/ in the data folder. The next command imports what it missed."


class SupervisorLink:
    def __init__(self, run: Run) -> None:
        self._run, self._starts = run, 0
        self._pid = self._to = self._from = -1

    def start(self) -> None:
        """Start the supervisor unless it is running. A failure is reported at the end, and never stops the harness."""
        if self._pid > 0:
            if os.waitpid(self._pid, os.WNOHANG)[0] == 0:
                return
            self._close()
        if self._starts > _RESTARTS:
            return
        self._starts += 1
        their_input, self._to = os.pipe()
        self._from, their_output = os.pipe()
        with suppress(OSError):
            self._pid = programs.start_detached(own_command("supervise", self._run.folder), their_input, their_output)
        os.close(their_input)
        os.close(their_output)

    def finish(self, *, patient: bool) -> Report:
        """Say that the harness has ended, and wait for the report. A late one is empty, and the supervisor goes on."""
        data = b""
        deadline = time.monotonic() + (_PATIENT_SECONDS if patient else _EXIT_WAIT_SECONDS)
        with suppress(OSError, ValueError):
            os.write(self._to, b"ended\n")
            while not data.endswith(b"\n") and select.select([self._from], [], [], deadline - time.monotonic())[0]:
                if not (chunk := os.read(self._from, 65536)):
                    return Report((_FAILED,))
                data += chunk
        self._close()
        return records.from_json(Report, parse_object(data) or {}) or Report()

    def _close(self) -> None:
        for descriptor in (self._to, self._from):
            with suppress(OSError):
                os.close(descriptor)
        self._pid = self._to = self._from = -1
