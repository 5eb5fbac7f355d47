"""Amounts, durations and times as people type them."""

import re
from datetime import datetime

from ant_cli.problems import failure

_DOLLARS = re.compile(r"\$?([0-9]{0,9})(?:\.([0-9]{1,2}))?")
_DURATION = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)([smhd]?)")
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_cents(dollars: str) -> int:
    match = _DOLLARS.fullmatch(dollars.strip())
    cents = int(match[1] or 0) * 100 + int((match[2] or "").ljust(2, "0")) if match else 0
    if not cents:
        raise failure(f"{dollars} is not a budget", "give dollars above zero, such as 5 or 0.50")
    return cents


def parse_seconds(duration: str) -> float:
    match = _DURATION.fullmatch(duration.strip())
    if not match or not float(match[1]):
        raise failure(f"{duration} is not a length of time", "write it like 90, 90s, 10m or 2h")
    return float(match[1]) * _UNITS[match[2]]


def parse_moment(text: str, now: float) -> float:
    """A time, which is local unless it says otherwise, or how long ago it was."""
    if match := _DURATION.fullmatch(text.strip()):
        return now - float(match[1]) * _UNITS[match[2]]
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError):
        raise failure(
            f"{text or 'an empty value'} is not a time", "write it like 10m, 2h or 2026-03-04T09:30"
        ) from None


def parse_deadline(text: str, now: float) -> float:
    """A time to come, or how long it is until then."""
    moment = now + parse_seconds(text) if _DURATION.fullmatch(text.strip()) else parse_moment(text, now)
    if moment <= now:
        raise failure(f"{text} has passed", "give a time to come, or a length of time such as 1h")
    return moment


def money(cents: float | None) -> str:
    return "" if cents is None else f"${cents / 100:,.2f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
