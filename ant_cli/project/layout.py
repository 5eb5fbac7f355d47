"""Where a project's root and lockfile are, and how its files are named in the lockfile."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ant_cli.problems import Location, failure

LOCKFILE_NAME = "claude-lock.json"
STATE_FOLDER = ".ant"
LOCAL_LOCKFILE = Path(STATE_FOLDER, "local-lock.json")
LOCAL_DATABASE = Path(STATE_FOLDER, "emulator.sqlite3")


@dataclass(frozen=True)
class Layout:
    root: Path
    lockfile: Path

    def key_for(self, path: Path) -> str:
        relative = Path(os.path.relpath(path, self.root)).as_posix()
        return relative if relative.startswith("../") else f"./{relative}"

    def path_for(self, key: str) -> Path:
        return absolute(self.root, key)

    def state_file(self, purpose: str) -> Path:
        """Kept for each lockfile, since each stands for another workspace."""
        return self.root / STATE_FOLDER / f"{self.lockfile.name}.{purpose}"

    def make_state_folder(self) -> None:
        folder = self.root / STATE_FOLDER
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / ".gitignore").write_text("*\n")
        except OSError as error:
            remedy = "run from a folder that you can write to"
            raise failure(f"cannot be written: {error.strerror}", remedy, Location(folder)) from None


def absolute(base: Path, path: str | Path) -> Path:
    """Symlinks stay unresolved, because the path as written is the resource's identity."""
    return Path(os.path.normpath(base / path))


def is_url(text: str) -> bool:
    return text.startswith(("http://", "https://"))


def find_layout(start: Path, *, lock_file: str | None = None, local: bool = False) -> Layout:
    if lock_file is not None:
        lockfile = absolute(start, lock_file)
        return Layout(lockfile.parent, lockfile)
    markers = (LOCKFILE_NAME, LOCAL_LOCKFILE) if local else (LOCKFILE_NAME,)
    marked = (folder for folder in _upwards(start) if any(os.path.exists(folder / name) for name in markers))
    root = next(marked, start)
    return Layout(root, root / (LOCAL_LOCKFILE if local else LOCKFILE_NAME))


def _upwards(start: Path) -> Iterator[Path]:
    for folder in (start, *start.parents):
        yield folder
        if os.path.exists(folder / ".git"):
            return
