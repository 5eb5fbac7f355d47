"""Making sure that a lockfile's ids are used only where they were made."""

from urllib.parse import urlsplit

from ant_cli.problems import Location, Problem
from ant_cli.project.lockfile import Lockfile, Origin


def origin_problems(lock: Lockfile, current: Origin, location: Location) -> list[Problem]:
    """A value that either side does not know passes."""
    if not lock.entries:
        return []
    pairs = {
        "host": (_host(lock.origin.base_url), _host(current.base_url)),
        "organization": (lock.origin.organization_id, current.organization_id),
        "workspace": (lock.origin.workspace_id, current.workspace_id),
    }
    return [
        Problem(
            f"the lockfile belongs to the {what} {recorded}, but this run is for {actual}",
            f"use the {'base URL' if what == 'host' else 'credentials'} that it was made with,"
            f" or give this {what} a lockfile of its own with --lock-file",
            location,
        )
        for what, (recorded, actual) in pairs.items()
        if recorded and actual and recorded != actual
    ]


def origin_to_record(lock: Lockfile, current: Origin) -> Origin:
    """A recorded origin is never refreshed, unless no id depends on it."""
    return lock.origin if lock.entries and lock.origin != Origin() else current


def _host(url: str) -> str:
    try:
        return urlsplit(url).netloc.lower().removesuffix(":443" if url.startswith("https:") else ":80")
    except ValueError:
        return url
