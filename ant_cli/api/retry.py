"""When a request is sent: pacing reads under the API's limit, and retrying failures."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from ant_cli.api.errors import ApiError

MAX_FAILURES = 4
# How long one request may spend, in all, on waits that the server asked for.
MAX_WAIT_SECONDS = 600
MAX_UNASKED_WAIT_SECONDS = 60
_LONGEST_BACKOFF = 8
_SHORTEST_WAIT_SECONDS = 0.01
# The documented limit is 1,200 for the whole organization. The rest is left for its other clients.
READS_A_MINUTE = 1100


@dataclass
class Retries:
    """The retries of one request. `repeatable` is false where acting twice would make two resources."""

    repeatable: bool
    _tries: int = 0
    _failures: int = 0
    _waited: float = 0

    def delay_after(self, error: ApiError, now: float) -> float | None:
        """Seconds to wait, or None to give up."""
        advice = error.headers.get("x-should-retry")
        if (
            advice == "false"
            or not (error.is_passing or advice == "true")
            or (error.in_doubt and not self.repeatable)
        ):
            return None
        asked = _asked_delay(error.headers, now)
        self._tries += 1
        delay = (
            min(0.25 * 2 ** min(self._tries, 10), _LONGEST_BACKOFF)
            if asked is None
            else max(asked, _SHORTEST_WAIT_SECONDS)
        )
        self._waited += delay
        # A rate limit is pacing, not failure. One that names no time may be a spend cap, which no wait lifts.
        self._failures += error.status != 429
        patience = MAX_WAIT_SECONDS if asked is not None else MAX_UNASKED_WAIT_SECONDS
        return delay if self._failures < MAX_FAILURES and self._waited <= patience else None


def _asked_delay(headers: Mapping[str, str], now: float) -> float | None:
    if (milliseconds := _number(headers.get("retry-after-ms", ""))) is not None:
        return milliseconds / 1000
    after = headers.get("retry-after", "")
    try:
        return parsedate_to_datetime(after).timestamp() - now
    except ValueError:
        return _number(after)


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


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
