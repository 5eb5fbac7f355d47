"""When a request is sent: pacing under the API's limits, and retrying failures."""

import asyncio
import math
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from ant_cli.api.errors import ApiError

MAX_FAILURES = 4
# Most 409s that outlast a moment are for good, such as a name that is taken.
MAX_CONFLICTS = 3
# How long one request may spend, in all, on waits that the server asked for.
MAX_WAIT_SECONDS = 600
MAX_UNASKED_WAIT_SECONDS = 60
_LONGEST_BACKOFF = 8
_SHORTEST_WAIT_SECONDS = 0.01
# The documented limits are 1,200 and 300 for the whole organization. The rest is left for its other clients.
READS_A_MINUTE = 1100
CREATES_A_MINUTE = 275
# Files have a limit of their own, of about 500, for requests of every sort.
FILE_REQUESTS_A_MINUTE = 450


@dataclass
class Retries:
    """The retries of one request. `repeatable` is false where acting twice would make two resources."""

    repeatable: bool
    _tries: int = 0
    _failures: int = 0
    _waited: float = 0

    def delay_after(self, error: ApiError, now: float) -> float | None:
        """Seconds to wait, or None to give up."""
        if not self._is_worth_retrying(error):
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
        most = MAX_CONFLICTS if error.status == 409 else MAX_FAILURES
        return delay if self._failures < most and self._waited <= patience else None

    def _is_worth_retrying(self, error: ApiError) -> bool:
        advice = error.headers.get("x-should-retry")
        if advice == "false" or error.stale or (error.in_doubt and not self.repeatable):
            return False
        # The API also answers 409 when it could not get a lock in time, and has then done nothing.
        return advice == "true" or error.is_passing or error.status == 409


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


class Pace:
    """A token bucket, as the API's limits are: a minute's worth at once, refilled continuously."""

    def __init__(self, a_minute: int) -> None:
        self._interval = 60 / a_minute
        self._full_at = -math.inf

    def reserve(self, now: float) -> float:
        """How long to wait before the next request."""
        self._full_at = max(self._full_at, now) + self._interval
        return max(self._full_at - 60 - now, 0)

    async def wait(self) -> None:
        if delay := self.reserve(asyncio.get_running_loop().time()):
            await asyncio.sleep(delay)
