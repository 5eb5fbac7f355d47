"""How a command ends: the exit codes that scripts rely on, and the signals that cut it short."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum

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
def on_interrupt(handle: Callable[[], object]) -> Iterator[None]:
    # A signal that is being ignored, as under nohup, stays ignored.
    heeded = [number for number in _SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]
    previous = {number: signal.signal(number, lambda *_: handle()) for number in heeded}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
