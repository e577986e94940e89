"""Opening a WAL database where nothing may be written: another program's, or ours from inside a sandbox."""

import os
import sqlite3


def connect_read_only(path: str) -> sqlite3.Connection:
    """Open a database without changing or creating a file, not even `-shm`. Rows in the WAL are seen."""
    path = os.path.realpath(path)
    if not os.path.exists(f"{path}-wal"):
        options = "immutable=1"  # A plain read-only open would leave -wal and -shm files behind.
    elif os.path.exists(f"{path}-shm"):
        options = "readonly_shm=1"
    else:
        options = "vfs=unix-none" if os.path.getsize(f"{path}-wal") else "immutable=1"
    escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    connection = sqlite3.connect(f"file:{escaped}?mode=ro&{options}", uri=True, timeout=2, isolation_level=None)
    if options == "vfs=unix-none":
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # Keeps the WAL's index in memory; takes no lock.
    return connection
