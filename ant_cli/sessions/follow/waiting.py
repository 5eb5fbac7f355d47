"""Waiting, by the event loop's clock, which a test can control."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from typing import TypeVar

from ant_cli.api.client import Api
from ant_cli.api.errors import ApiError
from ant_cli.sessions.follow.ending import Patience

Result = TypeVar("Result")

# A session polls 40 times a minute. So many can do that at full rate; more share those reads among them.
_SESSIONS_AT_FULL_RATE = 5
# Polling slows by one interval for each this many that pass in silence, up to a limit.
_SILENT_POLLS_A_STEP = 10
_SLOWEST_IN_SILENCE = 5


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


def poll_slowdown(api: Api) -> float:
    """How many times longer than usual each session waits between polls."""
    return max(api.followed / _SESSIONS_AT_FULL_RATE, 1)


async def wait_to_poll(
    signal: asyncio.Event, api: Api, interval: float, heard_at: float, share: float = 1
) -> bool:
    """`wait_for`, stretched by other sessions or a long silence. A larger `share` yields less to them."""
    started = clock()
    silence = min((started - heard_at) / (interval * _SILENT_POLLS_A_STEP), _SLOWEST_IN_SILENCE)
    waited = 0.0
    # Sessions come and go meanwhile.
    while (left := interval * max(poll_slowdown(api) / share, silence, 1) - waited) > 0:
        if await wait_for(signal, min(left, interval)):
            return True
        waited += interval
    return False


async def patiently(
    api: Api,
    patience: Patience,
    attempt: Callable[[], Awaitable[Result]],
    *,
    repeatable: bool = True,
    is_upload: bool = False,
) -> Result:
    """Outlasts an outage. What is not `repeatable` is tried again only if it certainly did nothing."""
    began, delays = clock(), backoff(patience)
    deadline = began + patience.outage
    while True:
        is_last = clock() >= deadline
        # A silent network gives no error for minutes.
        limit = max(deadline - clock(), patience.late) if repeatable and not is_upload else None
        try:
            async with asyncio.timeout(limit):
                return await attempt()
        except TimeoutError:
            if is_last:
                raise ApiError(
                    f"no answer from {api.credentials.base_url}: it timed out", in_doubt=True
                ) from None
        except ApiError as error:
            # A 429 that the client gave up on may be a spend cap, which would refuse new work for good.
            is_final = not repeatable and (error.in_doubt or error.status == 429)
            # Until a request has succeeded the address may be wrong, so only an error reply gets a moment.
            is_there = api.has_answered or (
                error.status is not None and clock() - began < patience.first_answer
            )
            if is_last or is_final or not (error.is_passing and is_there):
                raise
        await asyncio.sleep(next(delays))
