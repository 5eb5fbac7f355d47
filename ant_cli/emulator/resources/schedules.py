"""A deployment's `schedule`."""

from datetime import UTC, datetime, tzinfo
from itertools import islice
from zoneinfo import ZoneInfo, available_timezones

from ..errors import invalid
from ..validators import Json, record, tagged, text
from .cron import BadCron, parse_cron

SCHEDULE = tagged({"cron": record({"expression": text(1), "timezone": text(1)})})


def upcoming_runs(schedule: Json, now: datetime) -> list[str]:
    """The next five. Refuses a schedule that cannot be read or would never fire."""
    try:
        cron = parse_cron(schedule["expression"])
    except BadCron as error:
        raise invalid("schedule.expression", str(error)) from None
    runs = list(islice(cron.occurrences(now, _zone(schedule["timezone"])), 5))
    if not runs:
        raise invalid("schedule.expression", "never fires")
    return [f"{run:%Y-%m-%dT%H:%M:%SZ}" for run in runs]


def _zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        if available_timezones():
            raise invalid("schedule.timezone", "must be an IANA time zone, such as Europe/Paris") from None
        return UTC  # This machine has no zone database to judge by.
