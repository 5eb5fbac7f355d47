"""How a command ends: its exit code, and stopping within seconds of a signal or of --timeout."""

import asyncio
import math
import os
import select
import signal
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from enum import IntEnum
from io import FileIO
from queue import Empty, SimpleQueue
from typing import NoReturn

# For stopping in good order. After that the process just exits.
_SECONDS_TO_STOP = 12
_SECONDS_BETWEEN_CHECKS = 0.4
# `timeout` and other wrappers send one signal both to the command and to its group.
_SECONDS_OF_ECHO = 0.1
# Ignored by default, so it is safe to send. It makes a blocked read or write start again.
_NUDGE = getattr(signal, "SIGURG", None)
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class ExitCode(IntEnum):
    DONE = 0
    ERROR = 1
    CHANGES_PENDING = 2
    PLAN_BLOCKED = 3
    WAITING_FOR_ANSWER = 4
    OVER_BUDGET = 5
    TURN_FAILED = 6
    TIMED_OUT = 7
    UNSATISFIED = 8
    INTERRUPTED = 130


@contextmanager
def on_interrupt(
    handle: Callable[[], object], on_hangup: Callable[[], object] | None = None
) -> Iterator[None]:
    # A signal that is being ignored, as under nohup, stays ignored.
    heeded = [number for number in _SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]
    special = {getattr(signal, "SIGHUP", None): on_hangup or handle}
    previous = {
        number: signal.signal(number, lambda sent, _: special.get(sent, handle)()) for number in heeded
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


class Stop:
    """Cancels `work` when the time passes or a signal comes, and says which it was in `code`.

    A thread keeps the time, since the event loop stands still while a write to a full pipe blocks.
    """

    def __init__(self, seconds: float | None = None, grace: float = 0) -> None:
        """`grace` is how much longer than usual the work may take to stop."""
        self._seconds_to_stop = _SECONDS_TO_STOP + grace
        self.code: ExitCode | None = None
        # What may still be running, for when there is no time to find out.
        self.last_words: Callable[[], str] = lambda: ""
        # Written to beside stdout and stderr. A file may be a pipe too.
        self.files: list[FileIO] = []
        self.has_dropped_output = False
        self._seconds = seconds and min(seconds, threading.TIMEOUT_MAX)
        self._cancel: Callable[[], object] | None = None
        self._signalled_at: float | None = None
        self._is_blocking = False
        # Wakes the thread. Unlike an Event, it can be used from a signal handler.
        self._news: SimpleQueue[None] = SimpleQueue()
        self._is_over = threading.Event()

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Goes around the connection too, since closing one can wait on a name lookup."""
        guard = threading.Thread(target=self._guard, daemon=True)
        with ExitStack() as stack:
            # A terminal that closes hangs up more than once, and nobody is waiting at it.
            stack.enter_context(on_interrupt(self._signalled, on_hangup=self.interrupt))
            if _NUDGE:
                stack.callback(signal.signal, _NUDGE, signal.signal(_NUDGE, lambda *_: self._unblock()))
            guard.start()
            try:
                yield
            finally:
                self._is_over.set()
                self._news.put(None)
                guard.join()

    @asynccontextmanager
    async def work(self) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()

        def expire() -> None:
            if self._cancel and not timeout.expired():
                timeout.reschedule(0)

        try:
            async with asyncio.timeout(None) as timeout:
                self._cancel = lambda: loop.call_soon_threadsafe(expire)
                if self.code:
                    expire()
                yield
        except TimeoutError:
            if self.code is None:
                raise
        finally:
            self._cancel = None

    @contextmanager
    def blocking(self) -> Iterator[None]:
        """For a step of the work that waits without the event loop, such as reading stdin."""
        self._is_blocking = True
        try:
            self._unblock()
            yield
        finally:
            self._is_blocking = False

    def interrupt(self) -> None:
        self._begin(ExitCode.INTERRUPTED)
        self._news.put(None)
        self._unblock()

    def finish(self) -> None:
        """Stops as if the time had passed."""
        self._begin(ExitCode.TIMED_OUT)
        self._news.put(None)

    def _signalled(self) -> None:
        now = time.monotonic()
        self._signalled_at = self._signalled_at or now
        if now - self._signalled_at > _SECONDS_OF_ECHO:
            self._leave(ExitCode.INTERRUPTED)
        self.interrupt()

    def _begin(self, code: ExitCode) -> None:
        self.code = self.code or code
        if cancel := self._cancel:
            cancel()

    def _unblock(self) -> None:
        if self.code and self._is_blocking:
            self._is_blocking = False
            raise TimeoutError

    def _guard(self) -> None:
        try:
            self._news.get(timeout=self._seconds)
        except Empty:
            self._begin(ExitCode.TIMED_OUT)
        stuck: set[int] = set()
        for _ in range(math.ceil(self._seconds_to_stop / _SECONDS_BETWEEN_CHECKS)):
            if self._is_over.wait(_SECONDS_BETWEEN_CHECKS):
                return
            outputs = (1, 2, *(file.fileno() for file in self.files if not file.closed))
            was_stuck, stuck = stuck, set(filter(_is_full, outputs))
            for descriptor in stuck & was_stuck:
                self.has_dropped_output = True
                with open(os.devnull, "wb") as nowhere:
                    os.dup2(nowhere.fileno(), descriptor)
            if _NUDGE and (stuck & was_stuck or self._is_blocking):
                signal.pthread_kill(threading.main_thread().ident or 0, _NUDGE)
        self._leave(self.code or ExitCode.INTERRUPTED)

    def _leave(self, code: ExitCode) -> NoReturn:
        # The streams' own objects may be in the middle of a write.
        if (words := self.last_words()) and not _is_full(2):
            with suppress(OSError):
                os.write(2, f"\nwarning: {words}\n".encode(errors="replace"))
        os._exit(code)


def _is_full(descriptor: int) -> bool:
    """Whether a write would block. Where that cannot be asked, as on Windows, the time limit still holds."""
    with suppress(OSError, ValueError):
        return not select.select([], [descriptor], [], 0)[1]
    return False
