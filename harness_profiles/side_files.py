"""Files that a transcript only names: a plan, or output that was too large for it."""

import os
import re
from contextlib import suppress

from aimem.events import Draft

_END_BYTES = 1 << 20


def read(path: str, place: str) -> str:
    """The file's text, or both ends of a huge one. Empty if it is gone, or its real path does not end in `place`.

    An agent in a jail can write its own transcript, and must not be able to name just any file outside.
    """
    with suppress(OSError, ValueError):
        real = os.path.realpath(path)
        if os.path.isabs(path) and re.search(f"/(?:{place})$", real) and os.path.isfile(real):
            with open(real, "rb") as file:
                start = file.read(_END_BYTES)
                file.seek(max(len(start), os.path.getsize(real) - _END_BYTES))
                return (start + file.read(_END_BYTES)).decode("utf-8", "replace")
    return ""


def with_output(result: Draft, path: str, place: str, ending: str = "") -> Draft:
    """The result with all of its output, if the file that holds that is still there. `ending` follows it."""
    return result._replace(text=whole + ending, reading=2) if (whole := read(path, place)) else result
