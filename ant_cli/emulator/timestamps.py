"""Timestamps in the API's format. They have a fixed width, so they sort as text."""

from datetime import UTC, datetime, timedelta

TICK = timedelta(microseconds=1)
SECOND = 1_000_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def later_than(previous: str, now: datetime) -> str:
    """`now`, unless the clock is too coarse or has been set back."""
    return timestamp(max(now, datetime.fromisoformat(previous) + TICK))


def to_micros(stamp: str) -> int:
    return (datetime.fromisoformat(stamp) - _EPOCH) // TICK


def from_micros(micros: int) -> str:
    return timestamp(_EPOCH + micros * TICK)
