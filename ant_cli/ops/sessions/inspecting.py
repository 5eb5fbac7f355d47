"""Reading a session's threads and files, and what the workspace's sessions cost."""

import asyncio
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ant_cli.api.client import Api
from ant_cli.api.resources import read_version, unless_missing
from ant_cli.api.sessions import SessionApi
from ant_cli.kinds import AGENT
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.sessions.finding import examine_each, last_state, pages_of
from ant_cli.ops.sessions.lookup import (
    about_session,
    absorb_page,
    find_thread,
    open_session,
    period,
    read_session,
)
from ant_cli.sessions.driver.outputs import download_outputs, downloadable, list_outputs
from ant_cli.sessions.follow.ending import Ending, work_word
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.follow.threads import Thread
from ant_cli.sessions.trace.spending import Grouping, Reading, Spending
from ant_cli.values import Json, JsonObject, as_list, as_object, value_at

_OVERRIDABLE = ("model", "system", "tools", "mcp_servers", "skills")


@dataclass(frozen=True, kw_only=True)
class UsageOptions:
    by: str
    agent: str | None = None
    deployment: str | None = None
    since: str | None = None
    until: str | None = None
    states: bool = False


async def overrides(api: Api, agent: JsonObject) -> list[str]:
    """The fields in which a session's agent differs from the version that it was started from."""

    def compared(version: JsonObject, name: str) -> Json:
        if name == "skills":
            # A session may name the version that `latest` stood for.
            return [value_at(skill, "skill_id") for skill in as_list(version.get(name))]
        return version.get(name) or None

    stored = await read_version(api, AGENT, str(agent.get("id")), agent.get("version"))
    return [name for name in _OVERRIDABLE if compared(agent, name) != compared(stored, name)]


async def list_threads(
    checkout: Checkout, name: str, limit: int | None, *, with_events: bool
) -> tuple[list[JsonObject], SessionState]:
    """Only events name the workflow runs, and say why a thread is idle."""
    session = await open_session(checkout, name)
    with about_session(checkout, f"list the threads of {session.id}"):
        resource, threads = await asyncio.gather(session.read(), session.threads(limit))
        state = SessionState(resource, threads)
        if with_events:
            types = ["workflow_run.created", "session.thread_status_idle"]
            async for page in session.history(None, {"types[]": types}):
                absorb_page(
                    state, [it for it in page if it.get("session_thread_id", state.root) in state.threads]
                )
            state.threads.add_listed(threads)
    return threads, state


async def read_thread(checkout: Checkout, name: str, thread_name: str) -> tuple[Thread, JsonObject]:
    session, state = await read_session(checkout, name)
    thread = find_thread(checkout, state, thread_name)
    with about_session(checkout, f"read {thread.id}"):
        return thread, await session.read(thread.id)


async def session_files(
    checkout: Checkout, name: str, limit: int | None, download_to: Path | None, *, force: bool
) -> tuple[list[JsonObject], list[Path]]:
    session = await open_session(checkout, name)
    with about_session(checkout, f"get the files of {session.id}"):
        found = await list_outputs(checkout.api, await session.read(), limit)
        if download_to is None:
            return found, []
        return downloadable(found), await download_outputs(checkout.api, found, download_to, force=force)


async def usage(checkout: Checkout, options: UsageOptions) -> Spending:
    spending = Spending(options.by, checkout.tracked.keys_by_id)
    api, key = checkout.api, spending.metadata_key

    def label_in(resource: JsonObject | None) -> str:
        has_one = resource and value_at(resource, "metadata", key)
        return str(checkout.secrets.mask(resource)["metadata"][key]) if has_one else ""

    @cache
    def read_agent(agent_id: str, version: int | None) -> asyncio.Task[JsonObject | None]:
        return asyncio.create_task(unless_missing(read_version(api, AGENT, agent_id, version)))

    async def label_of(session: JsonObject) -> str:
        """A session has no copy of its agent's metadata. A key that is new counts for old versions too."""
        agent = as_object(session.get("agent"))
        if (own := label_in(session)) or not agent.get("id"):
            return own
        as_it_ran = await read_agent(agent["id"], agent.get("version"))
        return label_in(as_it_ran) or label_in(await read_agent(agent["id"], None))

    async def read(session: JsonObject) -> Reading:
        session_api, threads, state = SessionApi(api, session["id"]), None, ""
        # A session that was deleted after it was listed counts whole, for its lead.
        if spending.needs_threads(session):
            threads = await unless_missing(session_api.threads())
        if options.states:
            last = await unless_missing(last_state(session_api, session))
            state = work_word(last) if last else Ending.DELETED.value
        if options.by == Grouping.MODEL:
            session, threads = checkout.secrets.mask([session, threads])
        return Reading(session, threads or [], state, await label_of(session) if key else "")

    query = {"include_archived": "true", **period(options.since, options.until)}
    pages = pages_of(checkout, options.agent, options.deployment, query)
    async for batch in examine_each(checkout, "session", pages, read):
        for reading in batch:
            spending.add(reading)
    return spending
