"""`aimem import`: many sessions, in commits of a few megabytes. Stopping it at any point loses nothing.

Reading and sanitizing cost up to twice as much as storing and indexing, so a large import has two more processes take
turns at them. The sessions are still stored in order.
"""

import fcntl
import gc
import os
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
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
_READERS = 2


class Load(NamedTuple):
    """The batches of one commit."""

    batches: list[tuple[Source, Batch]]
    problems: list[str]
    finished: int  # Sessions read to their end so far.


Cursors = Mapping[SessionKey, Cursor]
Loads = Generator[Load, None, None]
Share = tuple[int, Sequence[Source]]  # Sessions that one process reads in its turn, after so many others.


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
        keys = {one: pipeline.stored_key(one) for one in sources} if queries.has_cursors(index) else {}
        cursors = queries.cursors(index, keys.values())
        outdated = [one for one, key in keys.items() if key in cursors and cursors[key].is_outdated]
        for source in outdated:
            self._read_again(index, source, cursors[keys[source]])
        sources = sorted(set(sources) - set(outdated), key=lambda source: source.updated) if outdated else sources
        loads = _loads_from_children if len(sources) >= _WORTH_A_PROCESS else _loads
        finished = 0
        with closing(loads(sources, cursors)) as arriving:
            for load in arriving:
                self._commit(index, load)
                self._progress(load.finished - finished)
                finished = load.finished

    def _read_again(self, index: Index, source: Source, cursor: Cursor) -> None:
        try:
            done = rereading.read_again(
                index, source, cursor, pipeline.sanitizer_for(source.cwd, self._warn, source.came_from)
            )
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


def _loads(sources: Sequence[Source], cursors: Cursors, before: int = 0) -> Loads:
    """`before` is how many sessions come before these."""
    batches: list[tuple[Source, Batch]] = []
    problems: list[str] = []
    sanitizer_for = cache(partial(pipeline.sanitizer_for, warn=problems.append))
    size = 0
    for at, source in enumerate(discovery.reading_ahead(sources), before):
        cursor = cursors.get(pipeline.stored_key(source), Cursor())
        try:
            for batch in pipeline.batches(source, cursor, sanitizer_for(source.cwd, came_from=source.came_from)):
                batches.append((source, batch))
                size += batch.size + _SESSION_BYTES
                if size >= COMMIT_BYTES:
                    yield Load(batches, problems[:], at)
                    problems.clear()
                    batches, size = [], 0
        except Unreadable as fault:
            problems.append(str(fault))
    yield Load(batches, problems, before + len(sources))


def _loads_from_children(sources: Sequence[Source], cursors: Cursors) -> Loads:
    """`_loads`, in other processes. They write nothing but their pipes, and so end with this one however this ends."""
    shares = list(_shares(sources))
    with ExitStack() as stack:
        pipes = [stack.enter_context(_reader(shares[at::_READERS], cursors)) for at in range(_READERS)]
        for at in range(len(shares)):
            try:
                yield from iter(pipes[at % _READERS].recv, None)
            except (EOFError, OSError):
                raise AimemError(
                    "the process that reads the sessions failed.\nWhat was imported stays. Run `aimem import` again."
                ) from None


def _shares(sources: Sequence[Source]) -> Iterator[Share]:
    """Runs of sessions that each make about one commit. They are small at first, so that storing soon starts."""
    sharers = Counter(path for source in sources for path in source.paths)  # A database holds many sessions.
    first, size, limit = 0, 0, COMMIT_BYTES // 8
    for at, source in enumerate(sources, 1):
        with suppress(OSError, ValueError):
            size += sum(os.path.getsize(path) // sharers[path] for path in source.paths)
        size += _SESSION_BYTES
        if size >= limit or at == len(sources):
            yield first, sources[first:at]
            first, size, limit = at, 0, min(2 * limit, COMMIT_BYTES)


@contextmanager
def _reader(shares: Sequence[Share], cursors: Cursors) -> Iterator[Connection]:
    context = workers.spawning()
    reader, writer = context.Pipe(duplex=False)
    with suppress(OSError, AttributeError):  # Only Linux has this. It saves most of the switching between the two.
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 1 << 20)
    child = context.Process(target=_send_loads, args=(writer, shares, cursors), daemon=True)
    with writer:
        child.start()
    with reader:
        yield reader
    child.join()


def _send_loads(pipe: Connection, shares: Sequence[Share], cursors: Cursors) -> None:
    """None ends each share."""
    os.nice(5)  # Storing cannot be shared, so it gets a whole core.
    gc.freeze()
    gc.set_threshold(50_000)
    with suppress(BrokenPipeError, KeyboardInterrupt):
        for before, sources in shares:
            for load in _loads(sources, cursors, before):
                pipe.send(load)
            pipe.send(None)
