"""`aimem import`: many sessions, in commits of a few megabytes. Stopping it at any point loses nothing.

Reading and sanitizing cost about as much as storing and indexing, so a large import does them in a second process.
"""

import fcntl
import gc
import json
import os
import pickle
import traceback
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache, partial
from typing import NamedTuple

from aimem.capture import discovery, pipeline
from aimem.capture.catch_up import ignored_paths, import_source
from aimem.capture.pipeline import Batch
from aimem.errors import AimemError, Warn
from aimem.events import Json, SessionKey
from aimem.harness_profiles.base import Source, Unreadable
from aimem.store import queries
from aimem.store.database import Index
from aimem.store.indexer import follow

COMMIT_BYTES = 8 << 20
_SESSION_BYTES = 2000  # What a session counts for beside its events.
_WORTH_A_PROCESS = 50


class Load(NamedTuple):
    """One commit's worth."""

    batches: list[tuple[Source, Batch]]
    problems: list[str]
    finished: int  # Sessions read to their end so far.


class Importer:
    """Keeps its counts across projects, and across a retry on a rebuilt index."""

    def __init__(self, warn: Warn, progress: Callable[[int], object]) -> None:
        self.counts = Counter[str]()
        self.changed: set[SessionKey] = set()
        self._warn, self._progress = warn, progress

    def run(self, index: Index, sources: Sequence[Source]) -> None:
        # Ids land all over their index, so every commit changes much the same pages: keep them, and copy them seldom.
        index.db.execute("PRAGMA cache_size = -30000")  # In kB.
        index.db.execute("PRAGMA wal_autocheckpoint = 50000")  # In pages.
        gc.freeze()  # Or each collection walks the list of sessions, and so makes the child copy it.
        follow(index)
        loads = _loads(sources, queries.cursors(index, [pipeline.stored_key(one) for one in sources]))
        finished = 0
        with closing(_from_a_child(loads) if len(sources) >= _WORTH_A_PROCESS else loads) as arriving:
            for load in arriving:
                self._commit(index, load)
                self._progress(load.finished - finished)
                finished = load.finished

    def _commit(self, index: Index, load: Load) -> None:
        for problem in load.problems:
            self._warn(problem)
        done = pipeline.commit(index, [batch for _, batch in load.batches])
        self.counts += done.counts
        self.changed |= done.changed
        for source in {source for source, batch in load.batches if batch.key in done.outrun}:
            try:
                import_source(index, source, partial(ignored_paths, source.cwd, self._warn), source.cwd)
            except Unreadable as fault:
                self._warn(str(fault))


def _loads(sources: Sequence[Source], cursors: Mapping[SessionKey, str]) -> Generator[Load, None, None]:
    batches: list[tuple[Source, Batch]] = []
    problems: list[str] = []
    ignored = cache(lambda cwd: ignored_paths(cwd, problems.append))
    size = 0
    limit = COMMIT_BYTES // 16  # Small at first, so that the other process soon has work.
    for at, source in enumerate(discovery.reading_ahead(sources)):
        cursor: Json | None = json.loads(cursors.get(pipeline.stored_key(source), "{}"))
        while cursor is not None:
            try:
                chunk = pipeline.read(source, cursor, final=False)
            except Unreadable as fault:
                problems.append(str(fault))
                break
            batch = pipeline.sanitize(chunk, ignored(source.cwd), source.cwd)
            batches.append((source, batch))
            size += batch.size + _SESSION_BYTES
            cursor = json.loads(json.dumps(batch.cursor)) if chunk.reading.more else None  # As it will be stored.
            if size >= limit or cursor:
                yield Load(batches, problems[:], at)
                problems.clear()
                batches = []
                size = 0
                limit = min(2 * limit, COMMIT_BYTES)
    yield Load(batches, problems, len(sources))


def _from_a_child(loads: Iterator[Load]) -> Generator[Load, None, None]:
    """The child writes nothing but the pipe, and so ends with this process however that ends."""
    reader, writer = os.pipe()
    with suppress(OSError, AttributeError):  # Only Linux has this. It saves most of the switching between the two.
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 1 << 20)
    if not (child := os.fork()):
        status = 1
        try:
            os.close(reader)
            with open(writer, "wb") as pipe:
                for load in loads:
                    pipe.write(pickle.dumps(load))
                    pipe.flush()
            status = 0
        except (BrokenPipeError, KeyboardInterrupt):
            pass
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(status)
    os.close(writer)
    try:
        with open(reader, "rb") as arriving, suppress(EOFError, pickle.UnpicklingError):
            while True:
                yield pickle.load(arriving)
    finally:
        failed = os.waitpid(child, 0)[1]
    if failed:
        raise AimemError(
            "the process that reads the sessions failed.\nWhat was imported stays. Run `aimem import` again."
        )
