"""Asking git, which the project may not have."""

import subprocess
from pathlib import Path

_SECONDS = 10


def git(folder: Path, *arguments: str) -> str | None:
    """None if git is missing, fails or takes too long."""
    command = ["git", "-c", "core.quotePath=false", "-c", "log.showSignature=false", *arguments]
    try:
        done = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=_SECONDS
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace")
