"""Making text from files and servers safe and short enough to print."""

import os
import re
import time
from collections.abc import Mapping
from pathlib import Path

from rich.cells import cell_len, set_cell_size

from ant_cli.redaction import mask_text
from ant_cli.values import Json, is_empty, parse_time

# Controls, line separators, bidirectional overrides and lone surrogates: what could forge or hide a line.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_NEEDS_QUOTES = re.compile(r"\s.*|.*\s|true|false|null|-?[\d.]+|", re.DOTALL)
_NUMBER_AT_END = re.compile(r" [#×][0-9,]{1,9}$")
_PIN_KEYS = ("id", "skill_id")


def printable(text: str) -> str:
    """One line, with secrets masked and control characters spelled out."""
    return _UNPRINTABLE.sub(_spelled_out, mask_text(text))


def harmless(text: str) -> str:
    """Text that is data: it keeps its lines and tabs, and loses only the power to control a terminal."""
    return _CONTROLS.sub(_spelled_out, text.replace("\r\n", "\n"))


def _spelled_out(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


def version_label(version: str) -> str:
    return f"v{version}" if version.isdecimal() else version


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def local_time(timestamp: Json) -> str:
    moment = parse_time(timestamp)
    return "" if moment is None else time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


def cut_to(label: str, width: int) -> str:
    """Exactly this many cells. A number at the end is kept, since it tells an agent's threads apart."""
    if cell_len(label) <= width:
        return set_cell_size(label, width)
    end = "".join(_NUMBER_AT_END.findall(label))[-width // 2 :]
    return f"{set_cell_size(label, width - len(end) - 1)}…{end}"


def display_path(path: Path) -> str:
    """Relative to the working directory, where a terminal or an editor can open it."""
    return os.path.relpath(path)


def inline(value: Json, names: Mapping[str, str]) -> str:
    """A value as someone would write it in YAML, with ids replaced by their `names`."""
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case str():
            return f'"{value}"' if _NEEDS_QUOTES.fullmatch(value) else names.get(value, value)
        case list():
            return f"[{', '.join(inline(item, names) for item in value)}]"
        case dict():
            return _inline_object(
                {key: member for key, member in value.items() if not is_empty(member)}, names
            )
    return str(value)


def _inline_object(members: dict[str, Json], names: Mapping[str, str]) -> str:
    if members.keys() == {"type"}:
        return inline(members["type"], names)
    for key in _PIN_KEYS:
        if {"type", key} <= members.keys() <= {"type", key, "version"}:
            version = members.get("version")
            return inline(members[key], names) + (f" v{version}" if isinstance(version, int) else "")
    return "{" + ", ".join(f"{key}: {inline(member, names)}" for key, member in members.items()) + "}"
