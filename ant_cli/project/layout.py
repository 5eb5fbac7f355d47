"""Where a project's root and lockfile are, and what a file's path says: its key, kind and default name."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ant_cli.kinds import KINDS, SKILL, Kind
from ant_cli.project.text_files import writing

LOCKFILE_NAME = "claude-lock.json"
# Each target, and by custom each workspace, has one of these beside the main lockfile.
NAMED_LOCKFILES = "claude-lock.*.json"
STATE_FOLDER = ".ant"
TARGETS_FILE = "ant.yaml"
LOCAL_LOCKFILE = Path(STATE_FOLDER, "local-lock.json")
LOCAL_DATABASE = Path(STATE_FOLDER, "emulator.sqlite3")

SKILL_FILE = "SKILL.md"
CASES_FOLDER = "evals"
# Marks an eval's results folder, where what agents wrote may have any name.
RESULTS_MARKER = "ant-eval.json"
FILE_KINDS = {name: kind for name, kind in KINDS.items() if kind is not SKILL}

_BY_FOLDER = {kind.folder: kind for kind in FILE_KINDS.values()}
_KIND_STEM = re.compile(
    rf"({'|'.join(kind.name for kind in KINDS.values() if kind.named_by_stem)})(?:[-_.](.+))?",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True)
class Layout:
    root: Path
    lockfile: Path
    # What the paths that a user gives are relative to.
    cwd: Path

    def named(self, text: str | Path) -> Path:
        return absolute(self.cwd, text)

    def relative(self, path: Path | str) -> str:
        """As the user would name it."""
        return os.path.relpath(self.named(path), self.cwd)

    def key_for(self, path: Path) -> str:
        return relative_path(self.reached(path), self.root)

    def reached(self, path: Path) -> Path:
        return _reached_from(self.root, path)

    def tracking(self, keys: Iterable[str]) -> "Layout":
        return _TrackingLayout(self.root, self.lockfile, self.cwd, set(keys))

    def path_for(self, key: str) -> Path:
        return absolute(self.root, key)

    def other_lockfiles(self) -> list[Path]:
        paths = (self.root / LOCKFILE_NAME, *sorted(self.root.glob(NAMED_LOCKFILES)))
        return [path for path in paths if path != self.lockfile and os.path.isfile(path)]

    def local_lockfiles(self) -> list[Path]:
        """The emulator has one for each target too."""
        return sorted((self.root / STATE_FOLDER).glob(f"{LOCAL_LOCKFILE.stem}*.json"))

    def state_file(self, purpose: str) -> Path:
        """Kept for each lockfile, since each stands for another workspace."""
        return self.root / STATE_FOLDER / f"{self.lockfile.name}.{purpose}"

    def make_state_folder(self) -> None:
        folder = self.root / STATE_FOLDER
        with writing(folder, "run from a folder that you can write to"):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / ".gitignore").write_text("*\n")


@dataclass(frozen=True)
class _TrackingLayout(Layout):
    """Gives a file one key however it is reached: the one that it is tracked by, or was first met by."""

    keys: set[str]

    def key_for(self, path: Path) -> str:
        if (key := relative_path(path, self.root)) in self.keys:
            return key
        key = super().key_for(path)
        return self._keys_by_file.setdefault(identity, key) if (identity := _identity(path)) else key

    @cached_property
    def _keys_by_file(self) -> dict[object, str]:
        return {_identity(self.path_for(key)): key for key in sorted(self.keys, reverse=True)}


def _identity(path: Path) -> object:
    """The same through a symlink, and in another case where case is ignored, but not for a hard link."""
    try:
        return path.stat().st_ino, os.path.realpath(path).casefold()
    except (OSError, ValueError):
        return None


def absolute(base: Path, path: str | Path) -> Path:
    """Symlinks stay unresolved, as in the official tool's keys."""
    return Path(os.path.normpath(base / path))


def relative_path(path: Path, folder: Path) -> str:
    """As a key or a reference spells it."""
    relative = Path(os.path.relpath(path, folder)).as_posix()
    return relative if relative.startswith("../") else f"./{relative}"


def _reached_from(base: Path, path: Path) -> Path:
    """Resolves only the symlinks that lead to `base`, as those in $PWD do, or into it from outside."""
    if path.is_relative_to(base):
        return path
    reached = Path(path.anchor)
    for part in path.parts[1:]:
        is_outside, reached = not reached.is_relative_to(base), reached / part
        if is_outside and not base.is_relative_to(reached) and os.path.islink(reached):
            real = Path(os.path.realpath(reached))
            reached = real if base.is_relative_to(real) or real.is_relative_to(base) else reached
    return reached


def is_url(text: str) -> bool:
    return text.startswith(("http://", "https://"))


def find_layout(
    start: Path, *, lock_file: str | None = None, local: bool = False, target: str | None = None
) -> Layout:
    if lock_file is not None:
        named = absolute(start, lock_file)
        lockfile = _reached_from(start, named.parent) / named.name
        return Layout(lockfile.parent, lockfile, start)
    root = find_root(start, LOCKFILE_NAME, *[LOCAL_LOCKFILE] * local, *([TARGETS_FILE] if target else []))
    return Layout(root, of_target(root / (LOCAL_LOCKFILE if local else LOCKFILE_NAME), target), start)


def of_target(path: Path, target: str | None) -> Path:
    """A target's own lockfile or database, as in claude-lock.staging.json."""
    return path.parent / f"{path.stem}.{target}{path.suffix}" if target else path


def find_root(start: Path, *markers: str | Path) -> Path:
    """The nearest folder of the repository that has one of these files, or else `start`."""
    for folder in (start, *start.parents):
        if any(os.path.exists(folder / marker) for marker in markers):
            return folder
        if os.path.exists(folder / ".git"):
            break
    return start


@dataclass(frozen=True)
class Inferred:
    kind: Kind
    default_name: str


def is_in_kind_folder(path: Path) -> bool:
    return path.parent.name.lower() in _BY_FOLDER


def infer_from_path(path: Path) -> Inferred | None:
    if kind := _BY_FOLDER.get(path.parent.name.lower()):
        return Inferred(kind, path.stem)
    if match := _KIND_STEM.fullmatch(path.stem):
        return Inferred(KINDS[match[1].lower()], match[2] or path.parent.name)
    return None
