"""Starting a session, a trial run or a turn exactly once, even if the reply is lost."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import IO

from ant_cli.api import resources
from ant_cli.api.client import Api, Query, first_items
from ant_cli.api.errors import ApiError, explained
from ant_cli.api.sessions import UPLOAD_SECONDS, create_session, session_pages, upload_file
from ant_cli.kinds import AGENT
from ant_cli.problems import Failure, Problem, failure, warning
from ant_cli.project.text_files import unreadable
from ant_cli.sessions.driver.request import SessionRequest, budget_of, with_defaults
from ant_cli.sessions.follow.ending import Patience
from ant_cli.sessions.follow.waiting import backoff, clock, patiently
from ant_cli.values import JsonObject, format_time, value_at

# Given the event that its request takes as `undone`.
Write = Callable[[asyncio.Event], Awaitable[JsonObject]]
TAG_KEY = "ant_start"
# The server's clock is known only roughly.
_CLOCK_MARGIN_SECONDS = 600


class Sending:
    """A write that sets an agent to work. It outlives a cancel, so that the work can still be stopped."""

    def __init__(self, api: Api, patience: Patience, write: Write) -> None:
        self._undone = asyncio.Event()
        self._undone.set()
        attempt = partial(write, self._undone)
        self._task = asyncio.create_task(patiently(api, patience, attempt, repeatable=False))

    @property
    def may_have_landed(self) -> bool:
        return not self._undone.is_set()

    async def reply(self) -> JsonObject:
        return await asyncio.shield(self._task)

    async def withdraw(self, seconds: float) -> JsonObject | None:
        """Makes no further attempt. One that is on its way has this long to bring its reply."""
        refused = asyncio.create_task(self._undone.wait())
        try:
            if self.may_have_landed:
                await asyncio.wait(
                    [self._task, refused], timeout=seconds, return_when=asyncio.FIRST_COMPLETED
                )
        finally:
            refused.cancel()
            self._task.cancel()
        [outcome] = await asyncio.gather(self._task, return_exceptions=True)
        return outcome if isinstance(outcome, dict) else None


def new_tag() -> str:
    return uuid.uuid4().hex


async def find_tagged(api: Api, agent_id: str, tag: str, since: float) -> JsonObject | None:
    """The session with this tag, whose create was sent at about `since`, in seconds since the epoch."""
    async for page in session_pages(api, {"agent_id": agent_id, **_created_since(since)}):
        for session in page:
            if value_at(session, "metadata", TAG_KEY) == tag:
                return session
    return None


def _created_since(moment: float) -> Query:
    return {"created_at[gte]": format_time(moment - _CLOCK_MARGIN_SECONDS)}


class Start(Sending):
    """The one write that makes a session, and the search for what it made if its reply does not come."""

    def __init__(
        self,
        api: Api,
        patience: Patience,
        write: Write,
        find: Callable[[], Awaitable[JsonObject | None]],
        *,
        id_field: str,
        where_to_look: str,
    ) -> None:
        super().__init__(api, patience, write)
        self._api, self._patience, self._find, self._id_field = api, patience, find, id_field
        self.doubt = warning("the session may have been created, and may be running", where_to_look)

    def session_id(self, made: JsonObject) -> str:
        """Blank if what the write made has no session."""
        return str(made.get(self._id_field) or "")

    async def create(self) -> JsonObject:
        try:
            return await self.reply()
        except ApiError as error:
            if not error.in_doubt:
                raise
            if made := await self._look_for_it():
                return made
            raise Failure(Problem(f"could not start the session: {error}"), self.doubt) from None

    async def salvage(self) -> str | None:
        """After `create` was cancelled: the session's id, blank if there is none, or None if in doubt."""
        moment = self._patience.stop / 2
        made = await self.withdraw(moment)
        if made is None and self.may_have_landed:
            with suppress(ApiError, TimeoutError):
                async with asyncio.timeout(moment):
                    made = await self._find()
        return None if made is None and self.may_have_landed else self.session_id(made or {})

    async def _look_for_it(self) -> JsonObject | None:
        """A create can land after a gateway has given up on it, so one look shows nothing."""
        patience, began = self._patience, clock()
        for delay in backoff(patience):
            try:
                if (made := await self._find()) or clock() - began >= patience.late:
                    return made
            except ApiError as error:
                limit = patience.outage if self._api.has_answered else patience.stall
                if not error.is_passing or clock() - began >= limit:
                    break
            await asyncio.sleep(delay)
        return None


async def trial_start(api: Api, deployment_id: str, patience: Patience) -> Start:
    """A deployment's run by hand. It can carry no tag, so it is known by being the only new one."""
    query = {"deployment_id": deployment_id, "trigger_type": "manual", **_created_since(api.server_time())}

    async def recent_runs() -> list[JsonObject]:
        return await first_items(resources.deployment_run_pages(api, query), None)

    async def find() -> JsonObject | None:
        new = [] if earlier is None else [run for run in await recent_runs() if run["id"] not in earlier]
        return new[0] if len(new) == 1 else None

    # None if they cannot be read, and then no run can be told to be new.
    earlier = None
    with suppress(ApiError):
        earlier = {run["id"] for run in await recent_runs()}
    write = partial(resources.run_deployment, api, deployment_id)
    where = f"`ant deployments runs {deployment_id}` shows it if so"
    return Start(api, patience, write, find, id_field="session_id", where_to_look=where)


async def session_start(api: Api, request: SessionRequest, patience: Patience) -> Start:
    tag = request.tag or new_tag()
    find = partial(find_tagged, api, request.agent_id, tag, api.server_time())
    body: JsonObject = {
        "agent": await _agent(api, request, patience),
        "environment_id": request.environment_id,
        "vault_ids": list(request.vault_ids),
        "budget": request.budget_cents and budget_of(request.budget_cents),
        "title": request.title,
        "metadata": {**request.metadata, TAG_KEY: tag},
        "initial_events": request.message and [request.message.event],
        "resources": [
            *(store.resource for store in request.memory),
            *(repository.resource for repository in request.repositories),
            # Uploads come last, so that no other mistake leaves a file behind.
            *await _mounted(api, request, patience),
        ],
    }
    write = partial(create_session, api, with_defaults(body, request.defaults))
    where = f"`ant sessions list` shows it if so; its metadata has {TAG_KEY}={tag}"
    return Start(api, patience, write, find, id_field="id", where_to_look=where)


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


async def _mounted(api: Api, request: SessionRequest, patience: Patience) -> list[JsonObject]:
    wanted, sent = request.files, request.uploads.sent

    async def uploaded(path: Path, content: IO[bytes]) -> str:
        async with request.uploads.locks[path]:
            # An upload expires, and a long eval can outlast it.
            if path not in sent or api.server_time() - sent[path][1] > UPLOAD_SECONDS / 2:
                send = partial(upload_file, api, path.name, content)
                file_id = await patiently(api, patience, send, repeatable=content.seekable(), is_upload=True)
                sent[path] = file_id, api.server_time()
        return sent[path][0]

    paths = [file for file in wanted if isinstance(file, Path)]
    names = [path.name for path in paths]
    if len(set(names)) < len(names):
        raise failure("two files have the same name", "rename one: they are mounted in one folder")
    with ExitStack() as stack, explained("upload a file"):
        try:
            contents = [stack.enter_context(path.open("rb")) for path in paths]
        except OSError as error:
            raise unreadable(Path(error.filename), error) from None
        ids = await asyncio.gather(*map(uploaded, paths, contents))
    return [
        *({"type": "file", "file_id": file} for file in wanted if isinstance(file, str)),
        *(
            {"type": "file", "file_id": file_id, "mount_path": f"/mnt/session/uploads/{name}"}
            for name, file_id in zip(names, ids, strict=True)
        ),
    ]
