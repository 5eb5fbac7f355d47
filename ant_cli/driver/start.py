"""Creating the session that a request describes, once, even if the reply is lost."""

import asyncio
import uuid
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from ant_cli.api import files, resources
from ant_cli.api.client import Api
from ant_cli.api.errors import ApiError, explained
from ant_cli.api.sessions import create_session, session_pages
from ant_cli.driver.request import SessionRequest, budget_of, with_defaults
from ant_cli.follow.ending import Patience
from ant_cli.follow.waiting import backoff, clock, patiently
from ant_cli.kinds import AGENT
from ant_cli.problems import Failure, Problem, failure, warning
from ant_cli.project.text_files import unreadable
from ant_cli.values import JsonObject, value_at

TAG_KEY = "ant_start"
# The server's clock is known only roughly.
_CLOCK_MARGIN_SECONDS = 600


def new_tag() -> str:
    return uuid.uuid4().hex


async def find_tagged(api: Api, agent_id: str, tag: str, since: float) -> JsonObject | None:
    """The session with this tag, whose create was sent at about `since`, in seconds since the epoch."""
    earliest = datetime.fromtimestamp(since - _CLOCK_MARGIN_SECONDS, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    async for page in session_pages(api, {"agent_id": agent_id, "created_at[gte]": earliest}):
        for session in page:
            if value_at(session, "metadata", TAG_KEY) == tag:
                return session
    return None


class Start:
    """One session's create. It outlives a cancel, so that a session it makes can still be stopped."""

    def __init__(self, api: Api, request: SessionRequest, patience: Patience) -> None:
        self._api, self._request, self._patience = api, request, patience
        self._tag, self._began_at = request.tag or new_tag(), api.server_time()
        self._sending: asyncio.Task[JsonObject] | None = None

    @property
    def may_have_landed(self) -> bool:
        """False only if it is certain that there is no session."""
        if self._sending is None or not self._sending.done() or self._sending.cancelled():
            return self._sending is not None
        error = self._sending.exception()
        return not isinstance(error, ApiError) or error.in_doubt

    @property
    def doubt(self) -> Problem:
        remedy = f"`ant sessions list` shows it if so; its metadata has {TAG_KEY}={self._tag}"
        return warning("the session may have been created, and may be running", remedy)

    async def create(self) -> JsonObject:
        send = partial(create_session, self._api, await self._body())
        self._sending = asyncio.create_task(patiently(self._api, self._patience, send, repeatable=False))
        try:
            return await asyncio.shield(self._sending)
        except ApiError as error:
            if not error.in_doubt:
                raise
            if session := await self._look_for_it():
                return session
            raise Failure(Problem(f"could not start the session: {error}"), self.doubt) from None

    async def salvage(self) -> JsonObject | None:
        """After `create` was cancelled: the session, if a moment is enough to learn of one."""
        if self._sending is None:
            return None
        await asyncio.wait([self._sending], timeout=self._patience.stop / 2)
        self._sending.cancel()
        [outcome] = await asyncio.gather(self._sending, return_exceptions=True)
        if isinstance(outcome, dict):
            return outcome
        with suppress(ApiError, TimeoutError):
            async with asyncio.timeout(self._patience.stop / 2):
                return await self._find() if self.may_have_landed else None
        return None

    async def _find(self) -> JsonObject | None:
        return await find_tagged(self._api, self._request.agent_id, self._tag, self._began_at)

    async def _look_for_it(self) -> JsonObject | None:
        """A create can land after a gateway has given up on it, so one look shows nothing."""
        patience, began = self._patience, clock()
        for delay in backoff(patience):
            try:
                if (session := await self._find()) or clock() - began >= patience.late:
                    return session
            except ApiError as error:
                limit = patience.outage if self._api.has_answered else patience.stall
                if not error.is_passing or clock() - began >= limit:
                    break
            await asyncio.sleep(delay)
        return None

    async def _body(self) -> JsonObject:
        api, request = self._api, self._request
        body: JsonObject = {
            "agent": await _agent(api, request, self._patience),
            "environment_id": request.environment_id,
            "vault_ids": list(request.vault_ids),
            "budget": request.budget_cents and budget_of(request.budget_cents),
            "title": request.title,
            "metadata": {**request.metadata, TAG_KEY: self._tag},
            "initial_events": request.message and [request.message.event],
            "resources": [
                *(store.resource for store in request.memory),
                *(repository.resource for repository in request.repositories),
                # Uploads come last, so that no other mistake leaves a file behind.
                *await _mounted(api, request.files, self._patience),
            ],
        }
        return with_defaults(body, request.defaults)


async def _agent(api: Api, request: SessionRequest, patience: Patience) -> JsonObject:
    agent: JsonObject = {"type": "agent", "id": request.agent_id}
    if request.agent_version:
        agent["version"] = request.agent_version
    if request.system is not None:
        agent |= {"type": "agent_with_overrides", "system": request.system or None}
    if request.model:
        # An override replaces `model` whole, which would quietly lift a limit on where inference runs.
        with explained(f"read {request.agent_id}"):
            read = partial(resources.read_version, api, AGENT, request.agent_id, request.agent_version)
            geo = value_at(await patiently(api, patience, read), "model", "inference_geo")
        model = {"id": request.model, **({"inference_geo": geo} if geo else {})}
        agent |= {"type": "agent_with_overrides", "model": model}
    return agent


async def _mounted(api: Api, wanted: Sequence[Path | str], patience: Patience) -> list[JsonObject]:
    paths = [file for file in wanted if isinstance(file, Path)]
    names = [path.name for path in paths]
    if len(set(names)) < len(names):
        raise failure("two files have the same name", "rename one: they are mounted in one folder")
    with ExitStack() as stack, explained("upload a file"):
        try:
            contents = [stack.enter_context(path.open("rb")) for path in paths]
        except OSError as error:
            raise unreadable(Path(error.filename), error) from None
        ids = await asyncio.gather(
            *(
                patiently(
                    api,
                    patience,
                    partial(files.upload, api, name, content),
                    repeatable=content.seekable(),
                    is_upload=True,
                )
                for name, content in zip(names, contents, strict=True)
            )
        )
    return [
        *({"type": "file", "file_id": file} for file in wanted if isinstance(file, str)),
        *(
            {"type": "file", "file_id": file_id, "mount_path": f"/mnt/session/uploads/{name}"}
            for name, file_id in zip(names, ids, strict=True)
        ),
    ]
