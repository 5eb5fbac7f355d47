"""Staying under the API's read limit, rather than running into it."""

import asyncio
import time
from collections import deque

# The documented limit is 1,200 for the whole organization. The rest is left for its other clients.
READS_A_MINUTE = 1100


class ReadPace:
    def __init__(self) -> None:
        self._turns: deque[float] = deque(maxlen=READS_A_MINUTE)

    def reserve(self, now: float) -> float:
        """How long to wait before the next read."""
        turn = max(now, self._turns[0] + 60) if len(self._turns) == READS_A_MINUTE else now
        self._turns.append(turn)
        return turn - now

    async def wait(self) -> None:
        if delay := self.reserve(time.monotonic()):
            await asyncio.sleep(delay)
