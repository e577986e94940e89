"""The supervisor's index connection: aiosqlite, which needs asyncio, on a private loop in a thread."""

import asyncio
import os
import sqlite3
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

import aiosqlite
import trio

from aimem.store import database
from aimem.store.database import Index, Stale
from aimem.store.indexer import follow
from aimem.store.registry import Project

T = TypeVar("T")


class _Connection(aiosqlite.Connection):
    async def call(self, job: Callable[[sqlite3.Connection], T]) -> T:
        """A whole transaction is one job on the connection's thread, so no cancellation can leave it half done."""
        result: T = await self._execute(job, self._conn)  # type: ignore[no-untyped-call]
        return result


class IndexBridge:
    """Runs the same plain functions that one-shot commands call, one at a time."""

    def __init__(self, project: Project, loop: asyncio.AbstractEventLoop) -> None:
        self._project, self._loop = project, loop
        self._connection: _Connection | None = None
        self._inode = 0
        self._turn = asyncio.Lock()

    async def call(self, job: Callable[[Index], T]) -> T:
        """Cancelling this abandons the wait. The job still runs to its end."""
        return await self._on_loop(self._call(job))

    async def aclose(self) -> None:
        await self._on_loop(self._close())

    async def _on_loop(self, coroutine: Coroutine[Any, Any, T]) -> T:
        done = trio.Event()
        token = trio.lowlevel.current_trio_token()

        def wake(_: object) -> None:
            with suppress(trio.RunFinishedError):
                token.run_sync_soon(done.set)

        future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        future.add_done_callback(wake)
        await done.wait()
        return future.result()

    async def _call(self, job: Callable[[Index], T]) -> T:
        async with self._turn:
            try:
                return await self._attempt(job)
            except (Stale, sqlite3.DatabaseError) as error:
                if not database.is_damage(error):
                    raise
            await self._close()
            database.discard(self._project)
            return await self._attempt(job)

    async def _attempt(self, job: Callable[[Index], T]) -> T:
        if self._current_inode() != self._inode:  # Someone deleted or rebuilt the index.
            await self._close()
        if self._connection is None:
            self._connection = await _Connection(lambda: database.connect(self._project), 64)  # type: ignore[assignment]
            self._inode = self._current_inode()
        assert self._connection is not None

        def followed(db: sqlite3.Connection) -> T:
            index = Index(db, self._project)
            follow(index)
            return job(index)

        return await self._connection.call(followed)

    def _current_inode(self) -> int:
        try:
            return os.stat(database.path_of(self._project)).st_ino
        except OSError:
            return -1

    async def _close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            await connection.close()


@asynccontextmanager
async def open_index(project: Project) -> AsyncIterator[IndexBridge]:
    loop = asyncio.new_event_loop()
    # aiosqlite's own thread is a daemon too, since this one starts it.
    threading.Thread(target=loop.run_forever, name="index", daemon=True).start()
    bridge = IndexBridge(project, loop)
    try:
        yield bridge
    finally:
        with trio.move_on_after(2, shield=True):
            await bridge.aclose()
        loop.call_soon_threadsafe(loop.stop)
