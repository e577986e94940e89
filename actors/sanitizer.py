"""Stands between the native store and the ledger: sanitizes each chunk that the tail importer has read."""

import trio

from aimem.actors.channels import Request
from aimem.actors.run_info import RunInfo
from aimem.capture import pipeline
from aimem.capture.pipeline import Batch, Chunk


async def sanitize(info: RunInfo, inbox: trio.MemoryReceiveChannel[Request[Chunk, Batch]]) -> None:
    """Reply to each chunk with its batch, until cancelled. An edit of the settings counts at once."""

    def clean(chunk: Chunk) -> Batch:
        return pipeline.sanitizer_for(info.run.cwd, info.warn)(chunk)

    async for request in inbox:
        with request.reply:
            request.reply.send_nowait(await trio.to_thread.run_sync(clean, request.argument))
