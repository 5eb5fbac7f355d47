"""Reading more about each item of a listing, side by side, without waiting for the whole of it."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from itertools import takewhile
from typing import TypeVar

from ant_cli.values import JsonObject

Result = TypeVar("Result")

_BATCH_SECONDS = 0.5


async def read_each(
    pages: AsyncIterator[list[JsonObject]], read: Callable[[JsonObject], Awaitable[Result]], at_once: int
) -> AsyncGenerator[list[Result], None]:
    """Results in the listing's order, in batches as they come. Closing it stops the reads that are left."""
    # Without a bound, every item would get its first request before any got its second.
    slots = asyncio.Semaphore(at_once)

    async def in_turn(item: JsonObject) -> Result:
        async with slots:
            return await read(item)

    async for page in pages:
        tasks = [asyncio.create_task(in_turn(item)) for item in page]
        try:
            while tasks:
                await asyncio.wait(tasks, timeout=_BATCH_SECONDS)
                results = [task.result() for task in takewhile(asyncio.Task.done, tasks)]
                del tasks[: len(results)]
                yield results
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
