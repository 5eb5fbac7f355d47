"""A folder that mirrors a memory store, and what it takes to make either like the other.

The file `notes/a.md` is the memory `/notes/a.md`.
"""

import codecs
import os
import re
import stat
import unicodedata
from collections.abc import Mapping, Set
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Literal

from ant_cli.atomic import write_atomically
from ant_cli.problems import Location, failure
from ant_cli.project.text_files import decode, reading, unreadable, writing
from ant_cli.values import JsonObject

MAX_BYTES = 102_400
_MAX_PATH_BYTES = 1024
_MAX_SEGMENTS = 20
_MAX_NAME_BYTES = 255
_INVISIBLE = ("Cc", "Cf", "Cs", "Zl", "Zp")
# An agent chooses the paths, and must not get to write .git/hooks or a lockfile.
_LEFT_OUT = re.compile(r"/\.(?!\.?(/|$))|/claude-lock[^/]*\.json$", re.IGNORECASE)

MAX_MEMORIES = 10_000


def is_left_out(path: str) -> bool:
    return _LEFT_OUT.search(path) is not None


def path_fault(path: str) -> str:
    """Why no memory can have this path, if none can."""
    root, *segments = path.split("/")
    if root or not segments or {"", ".", ".."} & set(segments):
        return "has an empty, `.` or `..` part"
    if any(unicodedata.category(character) in _INVISIBLE for character in path):
        return "has a character that is invisible or not UTF-8"
    if len(segments) > _MAX_SEGMENTS:
        return f"is over the limit of {_MAX_SEGMENTS} levels"
    return f"is over the limit of {_MAX_PATH_BYTES:,} bytes" if len(path.encode()) > _MAX_PATH_BYTES else ""


@dataclass(frozen=True)
class MemoryFile:
    file: Path
    # As it was when the folder was read. It stops one byte past the largest that a memory can be.
    content: bytes

    def text(self) -> str:
        """What to upload."""
        content = self.content.removeprefix(codecs.BOM_UTF8)
        if len(content) > MAX_BYTES:
            message = f"the file is over the limit of {MAX_BYTES:,} bytes for a memory"
            raise failure(message, "split it, or move it out of the folder", Location(self.file))
        if "\0" in decode(content, self.file):
            raise failure("the file is not text", "save it as UTF-8, or move it out", Location(self.file))
        return content.decode()

    def has_content_of(self, digest: str) -> bool:
        """An editor's BOM, or a checkout's line endings, are no difference."""
        bare = self.content.removeprefix(codecs.BOM_UTF8)
        with_lf = bare.replace(b"\r\n", b"\n")
        spellings = (self.content, bare, with_lf, with_lf.replace(b"\n", b"\r\n"))
        return len(bare) <= MAX_BYTES and any(sha256(it).hexdigest() == digest for it in spellings)


class MemoryFolder:
    """The folder's files as they were on construction, by the path of their memory."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files: dict[str, MemoryFile] = {}
        # Hidden files, lockfiles, symlinks and devices. A folder here stands for all that it holds.
        self.left_out: list[str] = []
        pending = [(root, "")] if os.path.lexists(root) else []
        while pending:
            folder, prefix = pending.pop()
            with reading(folder):
                for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
                    # macOS can hand out names decomposed.
                    path = f"{prefix}/{unicodedata.normalize('NFC', entry.name)}"
                    if is_left_out(path) or entry.is_symlink() or not (entry.is_dir() or entry.is_file()):
                        self.left_out.append(path)
                    elif entry.is_dir():
                        pending.append((Path(entry), path))
                    else:
                        self._add(path, Path(entry))

    def file_for(self, path: str) -> Path:
        """Where a memory may be written. Raises if that could touch anything but its own file."""
        names = path.split("/")[1:]
        fault = path_fault(path)
        if not fault and any(Path(name).name != name or "\\" in name for name in names):
            fault = "would mean another folder on Windows"
        if not fault and any(len(name.encode()) > _MAX_NAME_BYTES for name in names):
            fault = "has a part that is too long for a file name"
        if fault:
            raise failure(f"the memory's path {path} {fault}", "rename or delete it in the Console")
        known = self.files.get(path)
        file = known.file if known else self.root.joinpath(*names)
        # The file system is asked, since only it knows which spellings it takes for the same name.
        for step in reversed([file, *file.parents][: len(names)]):
            try:
                mode = step.lstat().st_mode
            except FileNotFoundError:
                break
            except OSError as error:
                raise unreadable(step, error) from None
            if not (known and stat.S_ISREG(mode) if step == file else stat.S_ISDIR(mode)):
                what = "this symlink" if stat.S_ISLNK(mode) else "this"
                remedy = "move it, or pull into another folder"
                raise failure(f"{what} is in the way of the memory {path}", remedy, Location(step))
        return file

    def write(self, path: str, content: bytes) -> None:
        file = self.file_for(path)
        with writing(file, "check its permissions"):
            self._refuse_if_edited(path)
            write_atomically(file, content)

    def delete(self, path: str) -> None:
        file = self.files[path].file
        with writing(file, "check its permissions"):
            self._refuse_if_edited(path)
            file.unlink()
        with suppress(OSError):
            for folder in file.parents[: path.count("/") - 1]:
                folder.rmdir()

    def _add(self, path: str, file: Path) -> None:
        if path in self.files:
            message = "another file's name differs from this one's only in how its accents are encoded"
            raise failure(message, "rename one of them", Location(file))
        self.files[path] = MemoryFile(file, _start_of(file))

    def _refuse_if_edited(self, path: str) -> None:
        if (known := self.files.get(path)) and _start_of(known.file) != known.content:
            raise failure("the file changed after the plan was made", "pull again", Location(known.file))


def _start_of(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(len(codecs.BOM_UTF8) + MAX_BYTES + 1)


@dataclass(frozen=True)
class Transfer:
    action: Literal["create", "update", "delete"]
    path: str
    # Whose work this would destroy. Only --force lets it.
    conflict: str = ""


@dataclass(frozen=True)
class MemoryPlan:
    transfers: list[Transfer]
    unchanged: int
    # What only the receiving side has, and keeps for want of --prune.
    kept: list[str]


def plan_push(files: Mapping[str, MemoryFile], memories: Mapping[str, JsonObject], prune: bool) -> MemoryPlan:
    return _plan(files.keys(), memories.keys(), _alike(files, memories), prune, conflicts={})


def plan_pull(files: Mapping[str, MemoryFile], memories: Mapping[str, JsonObject], prune: bool) -> MemoryPlan:
    conflicts = {"update": "the file differs", "delete": "the store has no copy of it"}
    return _plan(memories.keys(), files.keys(), _alike(files, memories), prune, conflicts)


def conflict_with(author: JsonObject) -> str:
    """Why a memory that this author wrote last is not a push's to replace."""
    if author.get("type") == "session_actor":
        return f"last written by session {author.get('session_id')}"
    if author.get("type") == "user_actor":
        return f"last written by a person, {author.get('user_id')}"
    return "" if author.get("type") else "the server does not say who wrote it last"


def _alike(files: Mapping[str, MemoryFile], memories: Mapping[str, JsonObject]) -> set[str]:
    shared = files.keys() & memories.keys()
    return {path for path in shared if files[path].has_content_of(memories[path]["content_sha256"])}


def _plan(
    source: Set[str], target: Set[str], alike: Set[str], prune: bool, conflicts: Mapping[str, str]
) -> MemoryPlan:
    extra = sorted(target - source)
    writes = [
        Transfer("update", path, conflicts.get("update", "")) if path in target else Transfer("create", path)
        for path in sorted(source - alike)
    ]
    deletes = [Transfer("delete", path, conflicts.get("delete", "")) for path in extra if prune]
    return MemoryPlan([*writes, *deletes], len(alike), [] if prune else extra)
