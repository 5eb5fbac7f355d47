"""Keeping a command going when its output has nowhere to go: a closed pipe or terminal, or a full disk."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import IO, Any, TextIO, cast

from ant_cli.problems import Problem

_CHUNK_BYTES = 2**16
_SPOOLED_IN_MEMORY = 2**22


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


class _Spool(Output):
    """Written to at once, and passed on by a thread as fast as the reader takes it."""

    def __init__(self, output: Output, backlog: IO[bytes]) -> None:
        super().__init__(output._stream, output._name)
        self._output, self._backlog = output, backlog
        self._passed_on, self._is_closed = 0, False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._pass_on, args=[output.fileno()], daemon=True)
        self._thread.start()

    def write(self, text: str) -> int:
        with self._changed:
            try:
                self._backlog.seek(0, os.SEEK_END)
                self._backlog.write(b"" if self.error else text.encode(self.encoding, self.errors))
            except OSError as error:
                self._give_up(error)
            self._changed.notify()
        return len(text)

    def flush(self) -> None:
        pass

    def drain(self, gives_up: Callable[[], bool]) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()
        self._thread.join(0.1)
        while self._thread.is_alive() and not gives_up():
            self._thread.join(0.1)

    def _give_up(self, error: OSError) -> None:
        self.error = error
        self._output._give_up(error)

    def _pass_on(self, descriptor: int) -> None:
        # A ValueError says that the backlog was given up on, and closed.
        with suppress(ValueError):
            try:
                while chunk := self._next_chunk():
                    # Not through the stream, whose lock a blocked write would hold as Python exits.
                    self._passed_on += os.write(descriptor, chunk)
            except OSError as error:
                self._give_up(error)

    def _next_chunk(self) -> bytes:
        with self._changed:
            while True:
                self._backlog.seek(self._passed_on)
                if (chunk := self._backlog.read(_CHUNK_BYTES)) or self._is_closed:
                    return chunk
                self._passed_on = 0
                self._backlog.truncate(0)
                self._changed.wait()


@contextmanager
def spooled_output(gives_up: Callable[[], bool]) -> Iterator[None]:
    """No write waits for a reader. Leaving does, until it has read all or `gives_up` says so."""
    from tempfile import SpooledTemporaryFile

    with ExitStack() as stack:
        # Two streams with one destination share a spool, to stay in order.
        spools: dict[object, _Spool] = {}
        for stream, redirect in ((sys.stdout, redirect_stdout), (sys.stderr, redirect_stderr)):
            # One that has no descriptor is in memory, and cannot block.
            with suppress(OSError):
                status = os.fstat(stream.fileno())
                destination = (status.st_dev, status.st_ino or stream.fileno())
                if destination not in spools and isinstance(output := cast(object, stream), Output):
                    backlog = stack.enter_context(SpooledTemporaryFile(_SPOOLED_IN_MEMORY))
                    spools[destination] = _Spool(output, backlog)
                    stack.callback(spools[destination].drain, gives_up)
                stack.enter_context(redirect(spools.get(destination, stream)))
        yield


@contextmanager
def guarded_output() -> Iterator[tuple[Output, Output]]:
    # A stream is None if the process was started with it closed.
    with open(os.devnull, "w", encoding="utf-8") as nowhere:
        out, err = Output(sys.stdout or nowhere, "stdout"), Output(sys.stderr or nowhere, "stderr")
        with redirect_stdout(out), redirect_stderr(err):
            yield out, err
