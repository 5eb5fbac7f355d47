"""Keeping a command going when its output has nowhere to go: a closed pipe or terminal, or a full disk."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

from ant_cli.problems import Problem


class Output:
    """A standard stream whose failure is kept for later, so that it stops no apply halfway."""

    def __init__(self, stream: TextIO, name: str) -> None:
        self._stream, self._name = stream, name
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except OSError as error:
            self._give_up(error)
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError as error:
            self._give_up(error)

    @property
    def problem(self) -> Problem | None:
        """A closed pipe is none: its reader, such as `head`, has seen enough."""
        if self.error is None or isinstance(self.error, BrokenPipeError):
            return None
        return Problem(f"{self._name} could not be written, so it is incomplete: {self.error.strerror}")

    def _give_up(self, error: OSError) -> None:
        self.error = self.error or error
        # What is still buffered would fail again as Python exits, and make the exit code 120.
        with suppress(OSError), open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def guarded_output() -> Iterator[tuple[Output, Output]]:
    # A stream is None if the process was started with it closed.
    with open(os.devnull, "w", encoding="utf-8") as nowhere:
        out, err = Output(sys.stdout or nowhere, "stdout"), Output(sys.stderr or nowhere, "stderr")
        with redirect_stdout(out), redirect_stderr(err):
            yield out, err
