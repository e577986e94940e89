"""The two ways in which actors talk: a request that gets a reply, and news that may be dropped."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

import trio

Argument = TypeVar("Argument")
Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Request(Generic[Argument, Result]):
    argument: Argument
    reply: trio.MemorySendChannel[Result]  # It closes with nothing in it if the actor crashes.


async def call(actor: trio.MemorySendChannel[Request[Argument, Result]], argument: Argument) -> Result:
    """Send a request and wait for its reply. Asks again if the actor crashed on the way."""
    while True:
        reply, replies = trio.open_memory_channel[Result](1)
        await actor.send(Request(argument, reply))
        async for result in replies:
            return result


def notify(actor: trio.MemorySendChannel[Argument], news: Argument) -> None:
    """Send news without waiting. An actor whose inbox is full has such news to act on already."""
    with suppress(trio.WouldBlock):
        actor.send_nowait(news)
