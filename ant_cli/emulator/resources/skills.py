"""Skills and their versions. They are uploaded and deleted, never updated or archived, so no `Kind` fits."""

import io
import re
import zipfile
from dataclasses import dataclass
from typing import Any

import yaml
from starlette.responses import Response

from ..endpoints import Call, Endpoint, Upload, read_form, uploaded_file
from ..errors import Refusal, found, invalid
from ..formats import new_id
from ..store import Selection, Tables
from ..validators import Json, array, matching, record, refuse_repeats, text

SKILLS = "skill"
_VERSIONS = "skill_version"
_FRONTMATTER = re.compile(r"\s*---[ \t]*\r?\n(.*?)^---[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_XML_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_MAX_MEGABYTES = 30
_NAME = matching(
    r"(?!.*(claude|anthropic))[a-z0-9-]{1,64}",
    'at most 64 lower-case letters, digits and hyphens, without "claude" or "anthropic"',
)
_MAX_PAGE = 1000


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


def _bundle(value: Any, path: str) -> Bundle:
    """The validator of `files[]`."""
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
    file = uploaded_file(value, path)
    parts = file.filename.split("/")
    if len(parts) < 2 or {"", ".", ".."} & set(parts) or re.search(r"[\\\x00]", file.filename):
        raise invalid(path, "its name must be a plain path under the skill's folder, such as triage/SKILL.md")
    return file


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


_CREATE = record(
    {"files": _bundle}, {"display_name": matching(r"[^\r\n]{0,255}", "one line of at most 255 characters")}
)
_NEW_VERSION = record({"files": _bundle})

PLACEHOLDER = _bundle(
    [Upload("placeholder/SKILL.md", b"---\ndescription: Stands in for a skill kept elsewhere.\n---\n")],
    "files",
)


def insert(tables: Tables, skill_id: str, files: Bundle, display_name: str) -> Json:
    skill = {
        "id": skill_id,
        "type": "skill",
        "display_name": display_name,
        "source": {"type": "custom"},
        "created_at": tables.now,
    }
    return _point_at(tables, skill, _add_version(tables, skill_id, files))


def referenced_version(tables: Tables, reference: Json, path: str) -> Json | None:
    """None for a placeholder or one of Anthropic's own skills, of which nothing is known here."""
    skill_id, version_id = reference["skill_id"], reference["version"]
    if reference["type"] == "anthropic" or tables.is_placeholder(skill_id):
        return None
    skill = tables.get(SKILLS, skill_id)
    if skill is None:
        raise invalid(f"{path}.skill_id", f"skill {skill_id} not found")
    version = _version_of(
        tables, skill_id, skill["latest_version_id"] if version_id == "latest" else version_id
    )
    if version is None:
        raise invalid(f"{path}.version", f"skill {skill_id} has no such version")
    return version


def names_of(tables: Tables, references: list[Json], path: str) -> list[str]:
    """One for each skill that is stored here, however often it is listed."""
    versions = (referenced_version(tables, reference, path) for reference in references)
    return list({version["skill_id"]: version["name"] for version in versions if version}.values())


def _add_version(tables: Tables, skill_id: str, files: Bundle) -> Json:
    version_id = new_id("skver")
    version = {
        "id": version_id,
        "type": "skill_version",
        "skill_id": skill_id,
        "name": files.name,
        "description": files.description,
        "created_at": tables.now,
    }
    tables.put(_VERSIONS, version_id, version, parent=skill_id)
    tables.put_content(version_id, files.zipped())
    return version


def _point_at(tables: Tables, skill: Json, latest: Json) -> Json:
    saved = skill | {"latest_version_id": latest["id"], "updated_at": tables.now}
    tables.put(SKILLS, saved["id"], saved)
    return saved


def _version_of(tables: Tables, skill_id: str, version_id: str) -> Json | None:
    version = tables.get(_VERSIONS, version_id)
    return version if version and version["skill_id"] == skill_id else None


def _versions_of(skill: Json) -> Selection:
    return Selection(_VERSIONS, parent=skill["id"])


def _find(call: Call) -> Json:
    return found(call.tables.get(SKILLS, call.path["id"]), f"skill {call.path['id']}")


def _find_version(tables: Tables, skill: Json, version_id: str) -> Json:
    version = _version_of(tables, skill["id"], version_id)
    if version is None:
        raise Refusal(404, f"skill {skill['id']} has no version with the id {version_id}")
    return version


def _create(call: Call) -> Json:
    form = _CREATE(call.body, "")
    return insert(call.tables, new_id("skill"), form["files"], form.get("display_name") or form["files"].name)


def _listing(call: Call) -> Json:
    source = call.choice("source", "custom", "anthropic", "anthropic_example", "plugin")
    if source not in (None, "custom"):
        return {"data": [], "next_page": None}
    return call.page(Selection(SKILLS), _MAX_PAGE)


def _delete(call: Call) -> Json:
    skill = _find(call)
    call.tables.delete_children(_VERSIONS, skill["id"])
    call.tables.delete(skill["id"])
    return {"id": skill["id"], "skill_id": skill["id"], "type": "skill_deleted"}


def _create_version(call: Call) -> Json:
    skill = _find(call)
    files = _NEW_VERSION(call.body, "")["files"]
    name = _find_version(call.tables, skill, skill["latest_version_id"])["name"]
    if files.name != name:
        raise invalid("files", f"the skill's name is fixed by its first upload, as {name}")
    version = _add_version(call.tables, skill["id"], files)
    _point_at(call.tables, skill, version)
    return version


def _list_versions(call: Call) -> Json:
    return call.page(_versions_of(_find(call)), _MAX_PAGE)


def _retrieve_version(call: Call) -> Json:
    skill, named = _find(call), call.path["version"]
    return _find_version(call.tables, skill, skill["latest_version_id"] if named == "latest" else named)


def _delete_version(call: Call) -> Json:
    skill = _find(call)
    version_id = _find_version(call.tables, skill, call.path["version"])["id"]
    others = [other for other in call.tables.newest(_versions_of(skill), 2) if other["id"] != version_id]
    if not others:
        raise Refusal(400, "cannot delete a skill's only version; delete the skill instead")
    call.tables.delete(version_id)
    if version_id == skill["latest_version_id"]:
        _point_at(call.tables, skill, others[0])
    return {"id": version_id, "skill_version_id": version_id, "type": "skill_version_deleted"}


def _download(call: Call) -> Response:
    version = _find_version(call.tables, _find(call), call.path["version"])
    headers = {"content-disposition": f'attachment; filename="{version["name"]}.zip"'}
    return Response(call.tables.content(version["id"]), media_type="application/zip", headers=headers)


ENDPOINTS = [
    Endpoint("POST", "/v1/skills", _create, read_body=read_form),
    Endpoint("GET", "/v1/skills", _listing),
    Endpoint("GET", "/v1/skills/{id}", _find),
    Endpoint("DELETE", "/v1/skills/{id}", _delete),
    Endpoint("POST", "/v1/skills/{id}/versions", _create_version, read_body=read_form),
    Endpoint("GET", "/v1/skills/{id}/versions", _list_versions),
    Endpoint("GET", "/v1/skills/{id}/versions/{version}", _retrieve_version),
    Endpoint("DELETE", "/v1/skills/{id}/versions/{version}", _delete_version),
    Endpoint("GET", "/v1/skills/{id}/versions/{version}/content", _download),
]
