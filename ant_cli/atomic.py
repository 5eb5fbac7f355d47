"""Replacing a file so that a reader, or a crash, finds either the old content or the new."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def replacing(path: Path, mode: int | None = None) -> Iterator[IO[bytes]]:
    """Without a `mode`, a file keeps its own."""
    # Write through a symlink, which a rename would replace.
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".ant-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.chmod(mode or (stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o644))
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes, mode: int | None = None) -> None:
    with replacing(path, mode) as file:
        file.write(content)
