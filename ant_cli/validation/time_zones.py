"""IANA time zones, as far as this machine's copy of the database can tell."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache

from ant_cli.validation.findings import Finding, doubt, refusal
from ant_cli.validation.wording import quoted
from ant_cli.values import FieldPath

_ZONE_NAME = r"[A-Z][A-Za-z0-9_+-]{0,31}(?:/[A-Z][A-Za-z0-9_+-]{0,31}){0,2}"
# Some systems package the older names separately, and Windows has no database at all.
_AN_OLDER_NAME = "US/Eastern"
# Two names in one area are already half alike.
_TYPO_CUTOFF = 0.85


def check_time_zone(name: str, path: FieldPath) -> Iterator[Finding]:
    well_formed = re.fullmatch(_ZONE_NAME, name)
    if well_formed and (name == "UTC" or _exists(name)):
        return
    zones = _all_zones()
    if well_formed and not zones:
        return
    near = _nearest(name, zones)
    remedy = f"did you mean `{near}`?" if near else "use an IANA name, such as `Europe/London` or `UTC`"
    area, slash, _ = name.partition("/")
    may_be_new = slash and not near and any(zone.startswith(f"{area}/") for zone in zones)
    if well_formed and (may_be_new or _AN_OLDER_NAME not in zones):
        yield doubt(path, f"{quoted(name)} is not in this machine's list of time zones", remedy)
    else:
        yield refusal(path, f"{quoted(name)} is not a time zone", remedy)


def _exists(name: str) -> bool:
    # Imported here, since it is slow to import and most projects name no zone but UTC.
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return False
    return True


@cache
def _all_zones() -> frozenset[str]:
    """This opens every file in the database, so it is kept for names that are not found."""
    from zoneinfo import available_timezones

    return frozenset(available_timezones())


def _nearest(name: str, zones: frozenset[str]) -> str | None:
    by_city = {zone.rpartition("/")[2].lower(): zone for zone in sorted(zones, reverse=True)}
    spellings = by_city | {zone.lower(): zone for zone in zones}
    matches = get_close_matches(name.lower(), spellings, n=1, cutoff=_TYPO_CUTOFF)
    return spellings[matches[0]] if matches else None
