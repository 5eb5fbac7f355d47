"""Exit codes, which scripts rely on."""

from enum import IntEnum


class ExitCode(IntEnum):
    DONE = 0
    ERROR = 1
    INTERRUPTED = 130
