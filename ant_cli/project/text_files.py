"""Reading a file as text, however it was saved."""

import re
from pathlib import Path

from ant_cli.problems import Failure, Location, failure

MAX_FILE_BYTES = 8 * 2**20

_CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7}) ", re.MULTILINE)


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise unreadable(path, error) from None
    if len(content) > limit:
        remedy = "make it smaller, or move it out of the project if it is not a resource"
        raise failure(f"the file is over the limit of {limit // 2**20} MiB", remedy, Location(path))
    return decode(content, path)


def unreadable(path: Path, error: OSError) -> Failure:
    return failure(f"cannot be read: {error.strerror}", "check the path and its permissions", Location(path))


def decode(content: bytes, path: Path) -> str:
    try:
        return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise failure("the file is not UTF-8 text", "save it as UTF-8", Location(path, line)) from None


def conflict_line(text: str, first_line: int = 1) -> int | None:
    marker = _CONFLICT_MARKER.search(text)
    return first_line + text.count("\n", 0, marker.start()) if marker else None


def refuse_merge_conflict(text: str, path: Path, remedy: str, first_line: int = 1) -> None:
    if line := conflict_line(text, first_line):
        raise failure("the file has an unresolved merge conflict", remedy, Location(path, line))
