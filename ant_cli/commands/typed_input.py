"""Text from the user: piped in, or typed while other work goes on."""

import asyncio
import os
import select
import sys
from contextlib import suppress

from ant_cli.problems import failure
from ant_cli.views.screen import Stream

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


async def ask(out: Stream, prompt: str) -> str | None:
    """A line from the terminal, or None at the end of input. A timeout or a signal can cut it short."""
    out.prompt(prompt)
    loop = asyncio.get_running_loop()
    readable = asyncio.Event()
    loop.add_reader(sys.stdin, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(sys.stdin)
    typed = _read_typed()
    if not typed.endswith(b"\n"):
        out.say()
    return typed.decode(errors="replace").strip() if typed else None


def _read_typed() -> bytes:
    """All that is waiting, so that a paste of several lines is one message."""
    typed = b""
    with suppress(OSError):
        while select.select([sys.stdin], [], [], 0)[0] and (chunk := os.read(sys.stdin.fileno(), 65536)):
            typed += chunk
    return typed


def discard_typeahead() -> None:
    """What was typed before a question was asked is no answer to it."""
    _read_typed()
