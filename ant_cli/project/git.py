"""Asking git, which the project may not have."""

import subprocess
from pathlib import Path

_SECONDS = 10
# A user's own settings would change what a log finds, or how it is printed.
_SETTINGS = ("core.quotePath=false", "log.showSignature=false", "log.follow=false")


def git(folder: Path, *arguments: str) -> str | None:
    """None if git is missing, fails or takes too long."""
    command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
    try:
        done = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=_SECONDS
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace")
