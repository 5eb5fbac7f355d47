"""Timestamps in the API's format. They have a fixed width, so they sort as text."""

from datetime import UTC, datetime, timedelta


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def later_than(previous: str, now: datetime) -> str:
    """`now`, unless the clock is too coarse or has been set back."""
    return timestamp(max(now, datetime.fromisoformat(previous) + timedelta(microseconds=1)))
