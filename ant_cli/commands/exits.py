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
