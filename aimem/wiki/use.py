"""Which pages are read, found and followed on this machine. Use keeps a page warm."""

import time
from contextlib import suppress
from typing import Literal

from aimem.errors import AimemError
from aimem.store.registry import Project
from aimem.system import files, folders
from aimem.wiki import paths

How = Literal["read", "found", "followed"]

WEIGHTS = {"read": 1.0, "followed": 0.5, "found": 0.25}
_LOG_BYTES = 2 << 20


def log_path(project_id: str) -> str:
    return folders.data_path("state", "use", f"{project_id}.log")


def note(project: Project, path: str, how: How) -> None:
    """Count a use of a page, by its id so that the log holds no text. A read-only folder counts nothing."""
    with suppress(OSError, AimemError):
        log = log_path(project.id)
        if files.append(log, f"{int(time.time())} {paths.page_id(project, path)} {how}\n".encode()) > _LOG_BYTES:
            files.replace(log, files.read_bytes(log)[_LOG_BYTES // 2 :].partition(b"\n")[2], durable=False)
