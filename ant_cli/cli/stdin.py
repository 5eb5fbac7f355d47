"""Text from the user that is piped in."""

import os
import sys
from contextlib import suppress

from ant_cli.problems import failure

MAX_PIPED_BYTES = 16 * 2**20


def stdin_is_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def piped_text() -> str:
    content = sys.stdin.buffer.read(MAX_PIPED_BYTES + 1) if sys.stdin else b""
    if len(content) > MAX_PIPED_BYTES:
        raise failure(f"stdin is over the limit of {MAX_PIPED_BYTES // 2**20} MiB", "attach it with --file")
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise failure("stdin is not UTF-8 text", "convert it to UTF-8") from None


def given_or_piped(text: str | None, what: str) -> str:
    if text is None or text == "-":
        text = "" if text is None and stdin_is_terminal() else piped_text().strip("\n")
    if not text.strip():
        raise failure(f"there is no {what}", "give it as an argument, or on stdin")
    return text


def is_data_waiting() -> bool:
    """Whether stdin has something to read, found without taking any of it: a shell loop may own it."""
    if not sys.stdin or stdin_is_terminal():
        return False
    with suppress(OSError, ImportError):
        stream = sys.stdin.buffer
        if stream.seekable():
            position, end = stream.tell(), stream.seek(0, os.SEEK_END)
            return stream.seek(position) < end
        import fcntl
        import termios

        return any(fcntl.ioctl(stream, termios.FIONREAD, bytes(4)))
    return False
