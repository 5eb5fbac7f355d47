"""A folder with a SKILL.md to the bundle that is uploaded."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ant_cli.kinds import SKILL
from ant_cli.problems import Location, failure
from ant_cli.project.discover import TOOLING_FOLDERS
from ant_cli.project.documents import parse_document
from ant_cli.project.layout import SKILL_FILE
from ant_cli.project.resources import Bundle, Resource
from ant_cli.project.text_files import decode, reading
from ant_cli.project.yaml.located import LocatedMapping
from ant_cli.values import EnvValue

MAX_FILES = 1000
MAX_FILE_BYTES = 16 * 2**20
MAX_TOTAL_BYTES = 32 * 2**20

_NOT_WORTH_MENTIONING = frozenset({".git", ".gitignore", ".gitkeep", ".DS_Store", "__pycache__"})


@dataclass
class SkillFiles:
    """Collects a skill's files, and refuses one that is over a limit before it is read."""

    location: Location
    contents: dict[str, bytes] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    _total_bytes: int = 0

    def check_limits(self, name: str, size: int) -> None:
        self._total_bytes += size
        if not name.isprintable():
            raise failure(f"the file name {name!a} cannot be uploaded", "rename the file", self.location)
        if size > MAX_FILE_BYTES:
            fault = f"{name} is over the limit of {MAX_FILE_BYTES // 2**20} MiB for a file in a skill"
        elif self._total_bytes > MAX_TOTAL_BYTES:
            fault = f"the skill is over the limit of {MAX_TOTAL_BYTES // 2**20} MiB"
        elif len(self.contents) >= MAX_FILES:
            fault = f"the skill is over the limit of {MAX_FILES:,} files"
        else:
            return
        raise failure(fault, "move what the skill does not need out of its folder", self.location)


def is_bundled(folders: Iterable[str], name: str) -> bool:
    hidden = name.startswith(".") or any(folder.startswith(".") for folder in folders)
    return not hidden and TOOLING_FOLDERS.isdisjoint(folders)


def read_skill(key: str, folder: Path, lockfiles: Collection[Path]) -> Resource:
    """`lockfiles` are left out: a skill that held its own lockfile would change with every apply."""
    files = SkillFiles(Location(folder))
    with reading(folder):
        for path in _bundled_paths(folder, files.left_out):
            if path not in lockfiles:
                name = path.relative_to(folder).as_posix()
                files.check_limits(name, path.stat().st_size)
                files.contents[name] = path.read_bytes()
    return skill_resource(key, folder / SKILL_FILE, folder.name, files)


def _bundled_paths(top: Path, left_out: list[str]) -> Iterator[Path]:
    pending = [top]
    while pending:
        with os.scandir(pending.pop()) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and is_bundled([entry.name], ""):
                pending.append(Path(entry))
            elif entry.is_file(follow_symlinks=False) and is_bundled([], entry.name):
                yield Path(entry)
            elif entry.name not in _NOT_WORTH_MENTIONING:
                left_out.append(Path(entry).relative_to(top).as_posix())


def skill_resource(key: str, manifest: Path, folder_name: str, files: SkillFiles) -> Resource:
    if SKILL_FILE not in files.contents:
        remedy = "a skill needs that file in its own folder, spelled exactly so, and not as a symlink"
        raise failure(f"there is no {SKILL_FILE} to upload", remedy, files.location)
    document = parse_document(decode(files.contents[SKILL_FILE], manifest), manifest)
    fields = document.data
    if not isinstance(fields, LocatedMapping) or not fields:
        remedy = "start the file with `---`, a `name:` and a `description:`, and `---`"
        raise failure("the skill has no frontmatter fields", remedy, Location(manifest, 1))

    name = _first_text(fields, "name")
    if name in (".", "..") or "/" in name or "\\" in name or not name.isprintable():
        remedy = "use lower-case letters, digits and hyphens"
        raise failure("`name` cannot be used as the name of a folder", remedy, fields.at["name"])
    folder = name or folder_name
    title = _first_text(fields, "display_name", "display_title", "title") or folder
    template = LocatedMapping([("display_name", title, Location(manifest, 1))])
    if name:
        template.put("name", name, fields.at["name"])
    bundle = Bundle(folder, title, files.contents, tuple(files.left_out))
    return Resource(key, SKILL, manifest, template, bundle)


def _first_text(fields: Mapping[str, object], *keys: str) -> str:
    # The file is uploaded as it is, so `!env` means nothing in it.
    values = (value.name if isinstance(value := fields.get(key), EnvValue) else value for key in keys)
    return next(filter(None, (value.strip() for value in values if isinstance(value, str))), "")
