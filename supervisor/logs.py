"""structlog, to a rotated file. Never to stdout, which is the line to the launcher, or to the harness's screen."""

import logging
import logging.handlers
import os
from contextlib import suppress

import structlog

from aimem.errors import AimemError
from aimem.sanitizer.gate import seal
from aimem.system import folders

_FILE_BYTES = 1 << 20
_OLD_FILES = 3


def _render(_logger: object, _method: str, entry: structlog.typing.EventDict) -> str:
    """A log line is stored text like any other, so it passes the sanitizer."""
    fields = {key: value if isinstance(value, int | float) else str(value) for key, value in entry.items()}
    return seal(fields).line.decode()


def configure(run_id: str) -> None:
    logger = logging.getLogger("aimem")
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logging.raiseExceptions = False  # A full disk must not stop the supervisor.
    with suppress(AimemError):
        path = os.path.join(folders.make(folders.data_path("logs")), "supervisor.log")
        logger.addHandler(logging.handlers.RotatingFileHandler(path, "a", _FILE_BYTES, _OLD_FILES, "utf-8", delay=True))
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            structlog.processors.format_exc_info,
            _render,
        ],
        logger_factory=lambda *_: logger,
        context_class=dict,
    )
    structlog.get_logger().info("supervisor started", run=run_id)
