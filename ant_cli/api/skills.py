"""Skills: uploads, versions and their content."""

import io
import zipfile
import zlib
from collections.abc import Mapping

from ant_cli.api.client import Api, Request, Upload
from ant_cli.api.errors import ApiError
from ant_cli.api.files import content_type
from ant_cli.api.resources import route, unless_missing, with_id
from ant_cli.kinds import SKILL
from ant_cli.values import JsonObject, parse_time

_LARGEST_CONTENT = 64 * 2**20


def with_current_names(skill: JsonObject) -> JsonObject:
    """Older servers spell two of the fields differently."""
    return {
        **skill,
        "display_name": skill.get("display_name") or skill.get("display_title"),
        "latest_version_id": skill.get("latest_version_id") or skill.get("latest_version"),
    }


async def upload(
    api: Api, skill_id: str | None, folder: str, title: str, files: Mapping[str, bytes]
) -> JsonObject:
    """Creates a skill, or adds a version to one. Returns the skill's `id` and `latest_version_id`."""
    parts: list[Upload] = [
        ("files[]", (f"{folder}/{name}", files[name], content_type(name))) for name in sorted(files)
    ]
    if skill_id is None:
        request = Request("POST", SKILL.route, form={"display_name": title}, files=parts, creates=True)
    else:
        request = Request("POST", route(SKILL, skill_id, "versions"), files=parts, creates=True)
    response = with_id(await api.call(request))
    version = response.get("version")
    if not isinstance(version, str):
        version = response["id"] if skill_id else with_current_names(response)["latest_version_id"]
    return {"id": skill_id or response["id"], "latest_version_id": version}


async def read_name(api: Api, skill_id: str, version: str) -> str | None:
    stored = await unless_missing(api.call(Request("GET", route(SKILL, skill_id, "versions", version))))
    return (stored or {}).get("name")


async def read_files(api: Api, skill_id: str, version: str) -> dict[str, bytes] | None:
    """A version's files, or None. They only add detail to a plan, so failing to get them is no error."""
    try:
        content = await api.download(Request("GET", route(SKILL, skill_id, "versions", version, "content")))
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            if sum(member.file_size for member in members) > _LARGEST_CONTENT:
                return None
            files = {member.filename: archive.read(member) for member in members}
    except (ApiError, zipfile.BadZipFile, zlib.error):
        return None
    return files if "SKILL.md" in files else {name.partition("/")[2]: data for name, data in files.items()}


async def delete(api: Api, skill_id: str) -> None:
    """Older servers want the versions deleted first; newer ones keep the last until the skill goes."""
    try:
        versions = [
            item async for page in api.pages(route(SKILL, skill_id, "versions"), None) for item in page
        ]
        # Oldest first, so that a delete which is cut short leaves the version that the lockfile records.
        for version in sorted(versions, key=lambda version: parse_time(version.get("created_at")) or 0):
            name = version["version"] if isinstance(version.get("version"), str) else version["id"]
            await unless_missing(api.call(Request("DELETE", route(SKILL, skill_id, "versions", name))))
    except ApiError as error:
        if error.status not in (400, 404):
            raise
    await unless_missing(api.call(Request("DELETE", route(SKILL, skill_id))))
