"""Exit codes, which scripts rely on."""

from enum import IntEnum


class ExitCode(IntEnum):
    DONE = 0
    ERROR = 1
    CHANGES_PENDING = 2
    PLAN_BLOCKED = 3
    WAITING_FOR_ANSWER = 4
    OVER_BUDGET = 5
    TURN_FAILED = 6
    TIMED_OUT = 7
    INTERRUPTED = 130
