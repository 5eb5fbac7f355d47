"""Waiting, by the event loop's clock, which a test can control."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from ant_cli.follow.ending import Patience


def clock() -> float:
    return asyncio.get_running_loop().time()


def backoff(patience: Patience) -> Iterator[float]:
    delay = patience.first_retry
    while True:
        yield delay
        delay = min(delay * 2, patience.longest_retry)


async def wait_for(signal: asyncio.Event, seconds: float | None) -> bool:
    """Returns false if the time ran out."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await signal.wait()
    was_set = signal.is_set()
    signal.clear()
    return was_set
