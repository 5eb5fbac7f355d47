"""Creating the session that a request describes."""

import asyncio
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from ant_cli.api import files, resources
from ant_cli.api.client import Api
from ant_cli.api.errors import explained
from ant_cli.api.sessions import create_session
from ant_cli.driver.request import SessionRequest, budget_of
from ant_cli.kinds import AGENT
from ant_cli.problems import failure
from ant_cli.project.text_files import unreadable
from ant_cli.values import JsonObject, value_at


async def create(api: Api, request: SessionRequest) -> JsonObject:
    body: JsonObject = {
        "agent": await _agent(api, request),
        "environment_id": request.environment_id,
        "vault_ids": list(request.vault_ids),
        "budget": request.budget_cents and budget_of(request.budget_cents),
        "title": request.title,
        "initial_events": request.message and [request.message.event],
        # Uploads come last, so that no other mistake leaves a file behind.
        "resources": [*(store.resource for store in request.memory), *await _mounted(api, request.files)],
    }
    return await create_session(api, {name: value for name, value in body.items() if value})


async def _agent(api: Api, request: SessionRequest) -> JsonObject:
    agent: JsonObject = {"type": "agent", "id": request.agent_id}
    if request.agent_version:
        agent["version"] = request.agent_version
    if request.system is not None:
        agent |= {"type": "agent_with_overrides", "system": request.system or None}
    if request.model:
        # An override replaces `model` whole, which would quietly lift a limit on where inference runs.
        with explained(f"read {request.agent_id}"):
            geo = value_at(await resources.read(api, AGENT, request.agent_id), "model", "inference_geo")
        model = {"id": request.model, **({"inference_geo": geo} if geo else {})}
        agent |= {"type": "agent_with_overrides", "model": model}
    return agent


async def _mounted(api: Api, wanted: Sequence[Path | str]) -> list[JsonObject]:
    paths = [file for file in wanted if isinstance(file, Path)]
    names = [path.name for path in paths]
    if len(set(names)) < len(names):
        raise failure("two files have the same name", "rename one: they are mounted in one folder")
    with ExitStack() as stack, explained("upload a file"):
        try:
            contents = [stack.enter_context(path.open("rb")) for path in paths]
        except OSError as error:
            raise unreadable(Path(error.filename), error) from None
        ids = await asyncio.gather(*map(partial(files.upload, api), names, contents))
    return [
        *({"type": "file", "file_id": file} for file in wanted if isinstance(file, str)),
        *(
            {"type": "file", "file_id": file_id, "mount_path": f"/mnt/session/uploads/{name}"}
            for name, file_id in zip(names, ids, strict=True)
        ),
    ]
