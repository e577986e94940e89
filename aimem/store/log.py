"""The one log: structlog, as lines of JSON in `logs/`. It never writes to stdout, which is a protocol or a screen.

A hook always exits 0, so its fault here is the only trace of it, and `aimem doctor` reads those back.
"""

import os
import time
from contextlib import suppress
from typing import Any, NamedTuple

from aimem import records
from aimem.errors import AimemError
from aimem.sanitizer.gate import clean, seal
from aimem.system import files, folders

_FILE_BYTES = 2 << 20
_KEPT_SECONDS = 7 * 86400
_MOST_FAULTS = 40
_CLEARED = "faults cleared"


class Fault(NamedTuple):
    agent: str
    event: str  # The problem, then perhaps its remedy.
    timestamp: float


class _File:
    def msg(self, line: bytes) -> None:
        """Append a line. One that cannot be written is dropped: a full disk must stop nothing."""
        for path in _paths():
            with suppress(OSError, AimemError):
                if files.append(path, line + b"\n") > _FILE_BYTES:
                    os.replace(path, f"{path}.1")
                return

    info = warning = error = exception = msg


def _paths() -> tuple[str, str]:
    """The log, and the one that serves when the fault is the data folder itself."""
    return folders.data_path("logs", "aimem.log"), f"{folders.xdg('XDG_CACHE_HOME', '.cache')}/aimem/aimem.log"


def configure(run_id: str = "") -> Any:
    """Send structlog's entries through the sanitizer to the file, with the run's id on each. Returns a logger."""
    import structlog  # Slow to import, so a hook or a worker loads it only once it has failed.

    processors: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(),
        structlog.processors.format_exc_info,
        lambda _logger, _method, entry: seal(dict(entry)).line,
    ]
    structlog.configure(processors, logger_factory=lambda *_: _File())
    if run_id := run_id or os.environ.get("AIMEM_RUN_ID", ""):
        structlog.contextvars.bind_contextvars(run=run_id)
    return structlog.get_logger()


def fault(agent: str, problem: str) -> None:
    """Log something that failed in the background, for `aimem doctor` to report."""
    configure().error(clean(problem)[:400], agent=clean(agent)[:40])


def clear_faults() -> None:
    if recent_faults():
        configure().info(_CLEARED, agent="")


def recent_faults() -> list[Fault]:
    """The faults of the last week since `clear_faults`, oldest first and each once."""
    lines = (line for path in _paths() for old in (".1", "") for line in files.read_bytes(path + old).splitlines())
    found = filter(None, (records.from_json(Fault, files.parse_object(line) or {}) for line in lines))
    latest = {(one.agent, one.event): one for one in sorted(found, key=lambda one: one.timestamp)}
    since = max(time.time() - _KEPT_SECONDS, latest.get(("", _CLEARED), Fault("", "", 0)).timestamp)
    recent = [one for one in latest.values() if one.timestamp > since]
    return sorted(recent, key=lambda one: one.timestamp)[-_MOST_FAULTS:]
