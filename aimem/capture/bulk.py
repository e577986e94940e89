"""`aimem import`: many sessions, in commits of a few megabytes. Stopping it at any point loses nothing.

Reading and sanitizing cost about as much as storing and indexing, so a large import does them in a second process.
"""

import fcntl
import gc
from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache, partial
from multiprocessing.connection import Connection
from typing import NamedTuple

from aimem.capture import catch_up, discovery, pipeline, rereading
from aimem.capture.pipeline import Batch
from aimem.errors import AimemError, Warn
from aimem.events import SessionKey
from aimem.harness_profiles.base import Source, Unreadable
from aimem.store import queries
from aimem.store.database import Index
from aimem.store.indexer import follow
from aimem.store.notes import Cursor
from aimem.system import workers

COMMIT_BYTES = 8 << 20
_SESSION_BYTES = 2000  # What a session counts for beside its events.
_WORTH_A_PROCESS = 50


class Load(NamedTuple):
    """The batches of one commit."""

    batches: list[tuple[Source, Batch]]
    problems: list[str]
    finished: int  # Sessions read to their end so far.


class Importer:
    """Imports many sessions, and keeps its counts across projects and across a retry on a rebuilt index."""

    def __init__(self, warn: Warn, progress: Callable[[int], object]) -> None:
        self.counts = Counter[str]()
        self.changed: set[SessionKey] = set()
        self._warn, self._progress = warn, progress

    def run(self, index: Index, sources: Sequence[Source]) -> None:
        # Ids land all over their index, so every commit changes much the same pages: keep them, and copy them seldom.
        index.db.execute("PRAGMA cache_size = -30000")  # In kB.
        index.db.execute("PRAGMA wal_autocheckpoint = 50000")  # In pages.
        gc.freeze()  # Or each collection walks the list of sessions.
        follow(index)
        cursors = queries.cursors(index, [pipeline.stored_key(one) for one in sources])
        outdated = [one for one in sources if cursors.get(pipeline.stored_key(one), Cursor()).is_outdated]
        for source in outdated:
            self._read_again(index, source, cursors[pipeline.stored_key(source)])
        sources = sorted(set(sources) - set(outdated), key=lambda source: source.updated) if outdated else sources
        loads = _loads_from_a_child if len(sources) >= _WORTH_A_PROCESS else _loads
        finished = 0
        with closing(loads(sources, cursors)) as arriving:
            for load in arriving:
                self._commit(index, load)
                self._progress(load.finished - finished)
                finished = load.finished

    def _read_again(self, index: Index, source: Source, cursor: Cursor) -> None:
        try:
            done = rereading.read_again(index, source, cursor, pipeline.sanitizer_for(source.cwd, self._warn))
        except Unreadable as fault:
            self._warn(str(fault))
        else:
            self.counts += done.counts
            self.changed |= done.changed
        self._progress(1)

    def _commit(self, index: Index, load: Load) -> None:
        for problem in load.problems:
            self._warn(problem)
        done = pipeline.commit(index, [batch for _, batch in load.batches])
        self.counts += done.counts
        self.changed |= done.changed
        for source in {source for source, batch in load.batches if batch.key in done.outrun}:
            catch_up.import_sources(index, [source], source.cwd, self._warn)


def _loads(sources: Sequence[Source], cursors: Mapping[SessionKey, Cursor]) -> Generator[Load, None, None]:
    batches: list[tuple[Source, Batch]] = []
    problems: list[str] = []
    sanitizer_for = cache(partial(pipeline.sanitizer_for, warn=problems.append))
    size, limit = 0, COMMIT_BYTES // 16  # Small at first, so that the other process soon has work.
    for at, source in enumerate(discovery.reading_ahead(sources)):
        cursor = cursors.get(pipeline.stored_key(source), Cursor())
        try:
            for batch in pipeline.batches(source, cursor, sanitizer_for(source.cwd)):
                batches.append((source, batch))
                size += batch.size + _SESSION_BYTES
                if size >= limit:
                    yield Load(batches, problems[:], at)
                    problems.clear()
                    batches, size, limit = [], 0, min(2 * limit, COMMIT_BYTES)
        except Unreadable as fault:
            problems.append(str(fault))
    yield Load(batches, problems, len(sources))


def _loads_from_a_child(sources: Sequence[Source], cursors: Mapping[SessionKey, Cursor]) -> Generator[Load, None, None]:
    """`_loads`, in a second process. That writes nothing but the pipe, and so ends with this one however this ends."""
    context = workers.spawning()
    reader, writer = context.Pipe(duplex=False)
    with suppress(OSError, AttributeError):  # Only Linux has this. It saves most of the switching between the two.
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 1 << 20)
    child = context.Process(target=_send_loads, args=(writer, sources, cursors), daemon=True)
    with writer:
        child.start()
    with reader, suppress(EOFError, OSError):
        while True:
            yield reader.recv()
    child.join()
    if child.exitcode:
        raise AimemError(
            "the process that reads the sessions failed.\nWhat was imported stays. Run `aimem import` again."
        )


def _send_loads(pipe: Connection, sources: Sequence[Source], cursors: Mapping[SessionKey, Cursor]) -> None:
    gc.freeze()
    with suppress(BrokenPipeError, KeyboardInterrupt):
        for load in _loads(sources, cursors):
            pipe.send(load)
