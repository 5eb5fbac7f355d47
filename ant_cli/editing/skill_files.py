"""A skill's files, between a version on the server and a folder."""

from collections.abc import Mapping
from pathlib import Path, PureWindowsPath

from ant_cli.editing.changes import Source
from ant_cli.editing.rewrite import rewrite
from ant_cli.kinds.remote import Remote
from ant_cli.problems import Location, failure
from ant_cli.project.documents import parse_document
from ant_cli.project.layout import LOCKFILE_NAME, SKILL_FILE
from ant_cli.project.resources import Bundle
from ant_cli.project.skills import SkillFiles, is_bundled, skill_resource
from ant_cli.reconcile.content.files import bundle_in


def bundle_of(folder: Path, files: Mapping[str, bytes]) -> Bundle:
    """What loading a folder with these files would give."""
    collected = SkillFiles(Location(folder))
    for name, content in files.items():
        *folders, last = name.split("/")
        if is_bundled(folders, last) and name != LOCKFILE_NAME:
            collected.check_limits(name, len(content))
            collected.contents[name] = content
        else:
            collected.left_out.append(name)
    return bundle_in(skill_resource("", folder / SKILL_FILE, folder.name, collected))


def bundle_for(folder: Path, skill: Remote) -> Bundle:
    """The skill in this folder. Its name and title cannot change, so SKILL.md is made to give both."""
    if (files := skill.files) is None:
        raise failure(f"could not download the files of {skill.id}", "run again with --debug to see why")
    _refuse_unsafe_names(folder, files)
    bundle = bundle_of(folder, files)
    if (name := skill.body.get("name")) and bundle.folder != name:
        bundle = bundle_of(folder, _with_field(folder, files, "name", name))
    if skill.name.strip() and bundle.title != skill.name.strip():
        manifest = {SKILL_FILE: bundle.files[SKILL_FILE]}
        bundle = bundle_of(folder, {**files, **_with_field(folder, manifest, "display_name", skill.name)})
    return bundle


def _with_field(folder: Path, files: Mapping[str, bytes], key: str, value: str) -> dict[str, bytes]:
    source = Source(folder / SKILL_FILE, files[SKILL_FILE])
    fields = parse_document(source.text, source.path).data
    fields = {key: value, **fields} if key == "name" else dict(fields)
    return {**files, SKILL_FILE: source.saved(rewrite(source.text, source.path, fields | {key: value}))}


def _refuse_unsafe_names(folder: Path, files: Mapping[str, bytes]) -> None:
    for name in files:
        if {"", ".", ".."} & set(name.split("/")) or "\\" in name or PureWindowsPath(name).drive:
            message = f"the server's copy has a file called {name}, which is not a path inside the skill"
            raise failure(message, "upload a version without that file", Location(folder))
