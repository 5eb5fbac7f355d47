"""A skill's files, between a version on the server and a folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from ant_cli.editing.changes import Source
from ant_cli.editing.rewrite import rewrite
from ant_cli.problems import Location, failure
from ant_cli.project.documents import parse_document
from ant_cli.project.layout import LOCKFILE_NAME
from ant_cli.project.places import SKILL_FILE
from ant_cli.project.resources import Bundle
from ant_cli.project.skills import SkillFiles, is_bundled, skill_resource


@dataclass(frozen=True)
class StoredSkill:
    name: str
    title: str
    files: Mapping[str, bytes]


def bundle_of(folder: Path, files: Mapping[str, bytes]) -> Bundle:
    """What loading a folder with these files would give."""
    collected = SkillFiles(Location(folder))
    for name, content in files.items():
        *folders, last = name.split("/")
        if is_bundled(folders, last) and name != LOCKFILE_NAME:
            collected.make_room(name, len(content))
            collected.contents[name] = content
        else:
            collected.left_out.append(name)
    bundle = skill_resource("", folder / SKILL_FILE, folder.name, collected).bundle
    assert bundle is not None
    return bundle


def bundle_for(folder: Path, skill: StoredSkill) -> Bundle:
    """The skill in this folder. Its name and title cannot change, so SKILL.md is made to give both."""
    _refuse_unsafe_names(folder, skill.files)
    bundle = bundle_of(folder, skill.files)
    if skill.name and bundle.folder != skill.name:
        bundle = bundle_of(folder, _stating(folder, skill.files, "name", skill.name))
    if skill.title.strip() and bundle.title != skill.title.strip():
        manifest = {SKILL_FILE: bundle.files[SKILL_FILE]}
        bundle = bundle_of(folder, {**skill.files, **_stating(folder, manifest, "display_name", skill.title)})
    return bundle


def _stating(folder: Path, files: Mapping[str, bytes], key: str, value: str) -> dict[str, bytes]:
    source = Source(folder / SKILL_FILE, files[SKILL_FILE])
    fields = parse_document(source.text, source.path).data
    fields = {key: value, **fields} if key == "name" else dict(fields)
    return {**files, SKILL_FILE: source.saved(rewrite(source.text, source.path, fields | {key: value}))}


def _refuse_unsafe_names(folder: Path, files: Mapping[str, bytes]) -> None:
    for name in files:
        if {"", ".", ".."} & set(name.split("/")) or "\\" in name or PureWindowsPath(name).drive:
            message = f"the server's copy has a file called {name}, which is not a path inside the skill"
            raise failure(message, "upload a version without that file", Location(folder))
