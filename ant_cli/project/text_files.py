"""Reading a file as text, however it was saved."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ant_cli.problems import Failure, Location, failure

MAX_FILE_BYTES = 8 * 2**20

_CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7}) ", re.MULTILINE)


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    with reading(path), path.open("rb") as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        remedy = "make it smaller, or move it out of the project if it is not a resource"
        raise failure(f"the file is over the limit of {limit // 2**20} MiB", remedy, Location(path))
    return decode(content, path)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """For a folder, the failure names the file in it that is at fault."""
    try:
        yield
    except OSError as error:
        raise unreadable(Path(error.filename or path), error) from None


@contextmanager
def writing(path: Path, remedy: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise failure(f"cannot be written: {error.strerror}", remedy, Location(path)) from None


def unreadable(path: Path, error: OSError) -> Failure:
    return failure(f"cannot be read: {error.strerror}", "check the path and its permissions", Location(path))


def decode(content: bytes, path: Path) -> str:
    try:
        return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise failure("the file is not UTF-8 text", "save it as UTF-8", Location(path, line)) from None


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def conflict_line(text: str) -> int | None:
    marker = _CONFLICT_MARKER.search(text)
    return line_at(text, marker.start()) if marker else None


def refuse_merge_conflict(text: str, path: Path, remedy: str, first_line: int = 1) -> None:
    if line := conflict_line(text):
        location = Location(path, first_line + line - 1)
        raise failure("the file has an unresolved merge conflict", remedy, location)
