"""A write that sets an agent to work, and so is never sent twice."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from ant_cli.api.client import Api
from ant_cli.follow.ending import Patience
from ant_cli.follow.waiting import patiently
from ant_cli.values import JsonObject

# Given the event that its request takes as `undone`.
Write = Callable[[asyncio.Event], Awaitable[JsonObject]]


class Sending:
    """It outlives a cancel, so that the work which it begins can still be stopped."""

    def __init__(self, api: Api, patience: Patience, write: Write) -> None:
        self._undone = asyncio.Event()
        self._undone.set()
        attempt = partial(write, self._undone)
        self._task = asyncio.create_task(patiently(api, patience, attempt, repeatable=False))

    @property
    def may_have_landed(self) -> bool:
        return not self._undone.is_set()

    async def reply(self) -> JsonObject:
        return await asyncio.shield(self._task)

    async def withdraw(self, seconds: float) -> JsonObject | None:
        """Makes no further attempt. One that is on its way has this long to bring its reply."""
        refused = asyncio.create_task(self._undone.wait())
        try:
            if self.may_have_landed:
                await asyncio.wait(
                    [self._task, refused], timeout=seconds, return_when=asyncio.FIRST_COMPLETED
                )
        finally:
            refused.cancel()
            self._task.cancel()
        [outcome] = await asyncio.gather(self._task, return_exceptions=True)
        return outcome if isinstance(outcome, dict) else None
