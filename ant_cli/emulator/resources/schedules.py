"""A deployment's `schedule`."""

import re
from datetime import UTC, datetime, tzinfo
from itertools import islice
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from ..errors import invalid
from ..validators import Json, record, tagged, text

SCHEDULE = tagged({"cron": record({"expression": text(1), "timezone": text(1)})})

# The API takes plain POSIX cron. The library would also take seconds, L, W and #.
_VALUE = "([0-9]{1,2}|[A-Za-z]{3})"
_TERM = rf"(\*|{_VALUE}(-{_VALUE})?)(/[0-9]{{1,2}})?"
_FIELD = re.compile(f"{_TERM}(,{_TERM})*")


def upcoming_runs(schedule: Json, now: datetime) -> list[str]:
    """The next five. Refuses a schedule that cannot be read or would never fire."""
    fields, zone = schedule["expression"].split(), _zone(schedule["timezone"])
    if len(fields) != 5 or not all(map(_FIELD.fullmatch, fields)):
        raise invalid("schedule.expression", "must have five fields of values, ranges, lists and steps")
    try:
        # Given no zone, it fires once at a local time that the clocks repeat.
        wall_times = CronSim(" ".join(fields), now.astimezone(zone).replace(tzinfo=None))
    except CronSimError as error:
        raise invalid("schedule.expression", str(error).lower()) from None
    moments = ((wall, wall.replace(tzinfo=zone).astimezone(UTC)) for wall in wall_times)
    not_skipped = (at for wall, at in moments if at > now and at.astimezone(zone).time() == wall.time())
    runs = [f"{run:%Y-%m-%dT%H:%M:%SZ}" for run in islice(not_skipped, 5)]
    if not runs:
        raise invalid("schedule.expression", "never fires")
    return runs


def _zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        if available_timezones():
            raise invalid("schedule.timezone", "must be an IANA time zone, such as Europe/Paris") from None
        return UTC  # This machine has no zone database to judge by.
