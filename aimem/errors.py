"""Faults that a user can mend. The command line prints these without a traceback."""

from collections.abc import Callable


class AimemError(Exception):
    """A fault whose message says what happened, then what to do about it."""

    status = 1


class UsageError(AimemError):
    """The command line is wrong."""

    status = 2


class HarnessMissing(AimemError):
    """The program to launch cannot be found. The status is a shell's for the same fault."""

    status = 127


Warn = Callable[[str], None]
