"""Keeping actors alive. The restart policy is data, as in Erlang's supervisors."""

from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from enum import Enum

import structlog
import trio

log = structlog.get_logger()


class Restart(Enum):
    PERMANENT = "whenever it ends"
    TRANSIENT = "only after a crash"
    TEMPORARY = "never"


@dataclass(frozen=True, slots=True)
class Child:
    name: str
    actor: Callable[[], Awaitable[None]]
    restart: Restart = Restart.PERMANENT
    max_restarts: int = 10  # Within `period`. One more fails the supervisor itself.
    period: float = 60.0
    first_delay: float = 0.05  # Doubles with each restart in the period.
    max_delay: float = 2.0


class GaveUp(Exception):
    """An actor failed more often than its policy allows."""


@asynccontextmanager
async def supervising(children: Sequence[Child]) -> AsyncIterator[None]:
    """Run children during the block, started in order and cancelled in reverse. GaveUp escapes in a group."""
    async with AsyncExitStack() as stack:
        for child in children:
            nursery = await stack.enter_async_context(trio.open_nursery())
            stack.callback(nursery.cancel_scope.cancel)
            nursery.start_soon(keep_alive, child, name=child.name)
        yield


async def keep_alive(child: Child) -> None:
    restarts: deque[float] = deque()
    while True:
        try:
            await child.actor()
        except Exception:
            log.exception("actor crashed", actor=child.name)
            if child.restart is Restart.TEMPORARY:
                return
        else:
            if child.restart is not Restart.PERMANENT:
                return
        while restarts and restarts[0] < trio.current_time() - child.period:
            restarts.popleft()
        if len(restarts) >= child.max_restarts:
            raise GaveUp(child.name)
        await trio.sleep(min(child.first_delay * 2 ** len(restarts), child.max_delay))
        restarts.append(trio.current_time())
