"""Ids and timestamps in the API's formats. A timestamp has a fixed width, so it sorts as text."""

import random
import string
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from hashlib import blake2b

_TICK = timedelta(microseconds=1)
SECOND = 1_000_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_ALPHABET = string.ascii_letters + string.digits
# Not the shared generator: a test that seeds it would get the same ids twice.
_RANDOM = random.SystemRandom()


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def later_than(previous: str, now: datetime) -> str:
    """`now`, unless the clock is too coarse or has been set back."""
    return timestamp(max(now, datetime.fromisoformat(previous) + _TICK))


def to_micros(stamp: str) -> int:
    return (datetime.fromisoformat(stamp) - _EPOCH) // _TICK


def from_micros(micros: int) -> str:
    return timestamp(_EPOCH + micros * _TICK)


def shifted(stamp: str, micros: int) -> str:
    return from_micros(to_micros(stamp) + micros)


def new_id(prefix: str) -> str:
    return f"{prefix}_{''.join(_RANDOM.choices(_ALPHABET, k=24))}"


def derived_id(prefix: str, seed: str) -> str:
    """The same seed gives the same id, in any process."""
    digest = blake2b(seed.encode(), digest_size=18).digest()
    return f"{prefix}_{b64encode(digest, altchars=b'01').decode()}"
