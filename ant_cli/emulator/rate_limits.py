"""The API's limits on requests a minute, as token buckets that refill continuously."""

import math
from time import monotonic

from .endpoints import Endpoint
from .errors import Refusal

_A_MINUTE = {"create": 300, "read": 1200, "file": 500}


class RateLimited(Refusal):
    def __init__(self, bucket: str, seconds: float) -> None:
        super().__init__(429, f"over the limit of {_A_MINUTE[bucket]} {bucket} requests a minute")
        self.headers = {"retry-after": str(math.ceil(seconds))}


class RateLimits:
    """Each bucket starts full, and holds one minute's requests."""

    def __init__(self) -> None:
        self._levels = {bucket: (float(limit), monotonic()) for bucket, limit in _A_MINUTE.items()}

    def admit(self, endpoint: Endpoint) -> None:
        if bucket := _bucket_of(endpoint):
            limit, (left, since), now = _A_MINUTE[bucket], self._levels[bucket], monotonic()
            left = min(limit, left + (now - since) * limit / 60)
            if left < 1:
                raise RateLimited(bucket, (1 - left) * 60 / limit)
            self._levels[bucket] = (left - 1, now)


def _bucket_of(endpoint: Endpoint) -> str | None:
    """Updates, archives, deletes and event sends have no stated limit."""
    if endpoint.path.startswith("/v1/files"):
        return "file"
    if endpoint.method == "GET":
        return "read"
    last = endpoint.path.rpartition("/")[2]
    return "create" if last == "run" or (last.endswith("s") and last != "events") else None
