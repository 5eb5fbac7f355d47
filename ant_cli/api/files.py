"""Files that go into a session, and those that come out of it."""

import mimetypes
from typing import IO

from ant_cli.api.client import Api, Request
from ant_cli.api.resources import with_id
from ant_cli.api.transport import segment
from ant_cli.kinds.types import MANAGED_AGENTS_BETA
from ant_cli.values import JsonObject

_FILES = "/v1/files"
# A session mounts a copy of its own, so an upload is needed only until the session starts.
UPLOAD_SECONDS = 24 * 3600


def content_type(name: str) -> str:
    return mimetypes.guess_type(name)[0] or "application/octet-stream"


async def upload(api: Api, name: str, content: IO[bytes]) -> str:
    parts, form = (
        [("file", (name, content, content_type(name)))],
        {"expires_in_seconds": str(UPLOAD_SECONDS)},
    )
    # A second copy would just expire, but a pipe cannot be read twice.
    request = Request("POST", _FILES, form=form, files=parts, creates=not content.seekable())
    return str(with_id(await api.call(request))["id"])


async def of_session(api: Api, session_id: str, limit: int | None) -> list[JsonObject]:
    # Files take no beta header, except for this filter.
    return await api.listing(_FILES, MANAGED_AGENTS_BETA, {"scope_id": session_id}, limit)


async def download(api: Api, file_id: str, destination: IO[bytes]) -> None:
    async with api.stream(Request("GET", f"{_FILES}/{segment(file_id)}/content")) as chunks:
        async for chunk in chunks:
            destination.write(chunk)
