"""The files of a skill upload: what makes them a skill, and the archive they download as."""

import io
import re
import zipfile
from dataclasses import dataclass
from typing import Any

import yaml

from ..bodies import Upload
from ..errors import invalid
from ..shapes import Json, array, matching, refuse_repeats, text

_FRONTMATTER = re.compile(r"\s*---[ \t]*\r?\n(.*?)^---[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_XML_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_MAX_MEGABYTES = 30
_NAME = matching(
    r"(?!.*(claude|anthropic))[a-z0-9-]{1,64}",
    'at most 64 lower-case letters, digits and hyphens, without "claude" or "anthropic"',
)


@dataclass(frozen=True)
class Bundle:
    name: str
    description: str
    files: tuple[Upload, ...]

    def zipped(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for file in self.files:
                archive.writestr(file.filename, file.data)
        return buffer.getvalue()


def bundle(value: Any, path: str) -> Bundle:
    """The shape of `files[]`."""
    files: list[Upload] = array(_file, 1)(value, path)
    refuse_repeats((f"{path}[{index}]", file.filename) for index, file in enumerate(files))
    folder, *others = {file.filename.partition("/")[0] for file in files}
    if others:
        raise invalid(path, "must all be under one top-level folder")
    manifest = next((file for file in files if file.filename == f"{folder}/SKILL.md"), None)
    if manifest is None:
        raise invalid(path, "the top-level folder must hold SKILL.md")
    if sum(file.filename.endswith("/SKILL.md") for file in files) > 1:
        raise invalid(path, "must hold only one SKILL.md")
    if sum(len(file.data) for file in files) >= _MAX_MEGABYTES * 2**20:
        raise invalid(path, f"must come to less than {_MAX_MEGABYTES} MB")
    fields = _frontmatter(manifest.data, f"{path}: SKILL.md")
    name = _NAME(fields.get("name") or folder, f"{path}: SKILL.md name")
    if name != folder:
        raise invalid(path, "the top-level folder must have the name that SKILL.md gives")
    description = text(1, 1024)(fields.get("description", ""), f"{path}: SKILL.md description")
    if _XML_TAG.search(description):
        raise invalid(f"{path}: SKILL.md description", "must not contain XML tags")
    return Bundle(name, description, tuple(files))


def _file(value: Any, path: str) -> Upload:
    if not isinstance(value, Upload):
        raise invalid(path, "must be a file")
    parts = value.filename.split("/")
    if len(parts) < 2 or {"", ".", ".."} & set(parts) or re.search(r"[\\\x00]", value.filename):
        raise invalid(path, "its name must be a plain path under the skill's folder, such as triage/SKILL.md")
    return value


def _frontmatter(data: bytes, path: str) -> Json:
    try:
        match = _FRONTMATTER.match(data.decode("utf-8-sig"))
        # This loader builds only strings, lists and dicts, so `name: 2024` is a name.
        fields = yaml.load(match[1], yaml.BaseLoader) if match else None
    except (ValueError, yaml.YAMLError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise invalid(path, "must be UTF-8 and start with YAML frontmatter")
    return fields
