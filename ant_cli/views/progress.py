"""A running count on stderr, for work that turns out to be long."""

import time
from typing import Self

from ant_cli.views.screen import Stream
from ant_cli.views.text import count

# Until the first report, and between reports.
_SECONDS_AT_A_TERMINAL = 0.4
_SECONDS_IN_A_LOG = 10
_CLEAR_LINE = "\r\x1b[K"


class Progress:
    """At a terminal it is one line that is rewritten, and in a log a line now and then."""

    def __init__(self, err: Stream, verb: str, noun: str, total: int | None = None) -> None:
        self._err, self._verb, self._noun, self._total = err, verb, noun, total
        self._interval = _SECONDS_AT_A_TERMINAL if err.is_interactive else _SECONDS_IN_A_LOG
        self._done, self._shown_at, self._is_drawn = 0, time.monotonic(), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.erase()

    def advance(self, number: int = 1) -> None:
        self._done += number
        if time.monotonic() - self._shown_at < self._interval:
            return
        self._shown_at, self._is_drawn = time.monotonic(), self._err.is_interactive
        amount = count(self._done, self._noun)
        if self._total is not None:
            amount = f"{self._done:,} of {count(self._total, self._noun)}"
        line = self._err.fitted(f"{self._verb} {amount}…")
        self._err.write(f"{_CLEAR_LINE}{line}" if self._is_drawn else f"{line}\n")

    def erase(self) -> None:
        """Call it before printing anything else."""
        if self._is_drawn:
            self._err.write(_CLEAR_LINE)
            self._is_drawn = False
