"""The actors' own queries, through aiosqlite. That needs asyncio, so it runs on a private loop in a thread."""

import asyncio
import os
import sqlite3
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar
from urllib.parse import quote

import aiosqlite
import trio

from aimem.store import database
from aimem.store.database import Query
from aimem.store.indexer import follow
from aimem.store.registry import Project
from aimem.system import locks

T = TypeVar("T")


class IndexReader:
    """One connection, opened again whenever the index has been deleted, rebuilt or damaged."""

    def __init__(self, project: Project, loop: asyncio.AbstractEventLoop) -> None:
        self._project, self._loop, self._path = project, loop, database.path_of(project)
        self._db: aiosqlite.Connection | None = None
        self._inode, self._turn = 0, trio.Lock()

    async def ask(self, query: Query[T]) -> T:
        async with self._turn:
            try:
                return await self._attempt(query)
            except sqlite3.DatabaseError as error:
                if not database.is_damage(error):
                    raise
            await self.aclose()
            await trio.to_thread.run_sync(database.discard, self._project)
            return await self._attempt(query)

    async def aclose(self) -> None:
        db, self._db = self._db, None
        if db is not None:
            await self._on_loop(db.close)

    async def _attempt(self, query: Query[T]) -> T:
        if self._db is None or self._current_inode() != self._inode:
            await self.aclose()
            await trio.to_thread.run_sync(database.using, self._project, follow)  # This builds it, if need be.
            self._inode, address = self._current_inode(), f"file:{quote(os.fsencode(self._path))}?mode=rw"
            self._db = await self._on_loop(
                partial(aiosqlite.connect, address, uri=True, timeout=locks.PATIENCE_SECONDS)
            )
        return query.result(await self._on_loop(partial(self._db.execute_fetchall, query.sql, query.values)))

    async def _on_loop(self, call: Callable[[], Awaitable[T]]) -> T:
        async def awaited() -> T:
            return await call()

        future = asyncio.run_coroutine_threadsafe(awaited(), self._loop)
        return await trio.to_thread.run_sync(future.result, abandon_on_cancel=True)

    def _current_inode(self) -> int:
        try:
            return os.stat(self._path).st_ino
        except OSError:
            return -1


@asynccontextmanager
async def open_index(project: Project) -> AsyncIterator[IndexReader]:
    loop = asyncio.new_event_loop()
    # aiosqlite's own thread is a daemon too, since this one starts it.
    threading.Thread(target=loop.run_forever, name="index", daemon=True).start()
    reader = IndexReader(project, loop)
    try:
        yield reader
    finally:
        with trio.move_on_after(2, shield=True):
            await reader.aclose()
        loop.call_soon_threadsafe(loop.stop)
