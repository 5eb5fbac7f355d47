"""Routes, and the calls about one kind alone: an agent's versions, credentials, a deployment's runs."""

import asyncio
import mimetypes
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from itertools import takewhile
from typing import TypeVar

from ant_cli.api.client import Api, Query, Request, first_items, page_of
from ant_cli.api.errors import ApiError
from ant_cli.api.transport import segment
from ant_cli.kinds import AGENT, DEPLOYMENT, VAULT, Kind
from ant_cli.values import JsonObject

Result = TypeVar("Result")
_BATCH_SECONDS = 0.5


def route(kind: Kind, resource_id: str, *rest: str) -> str:
    return "/".join((kind.route, *map(segment, (resource_id, *rest))))


def content_type(name: str) -> str:
    return mimetypes.guess_type(name)[0] or "application/octet-stream"


async def unless_missing(call: Awaitable[Result]) -> Result | None:
    try:
        return await call
    except ApiError as error:
        if error.status == 404 and error.is_from_api:
            return None
        raise


async def none_without_route(kind: Kind, pages: AsyncIterator[Result]) -> AsyncIterator[Result]:
    """Every server has agents. One without the list of another kind has none of that kind."""
    has_list = kind is AGENT
    try:
        async for page in pages:
            has_list = True
            yield page
    except ApiError as error:
        # A self-hosted server has no deployments, and its 404 may come in any form.
        if error.status != 404 or has_list or not (error.is_from_api or kind is DEPLOYMENT):
            raise


async def read(api: Api, kind: Kind, resource_id: str) -> JsonObject | None:
    return await unless_missing(api.call(Request("GET", route(kind, resource_id), kind.beta)))


async def read_version(api: Api, kind: Kind, resource_id: str, version: int | str | None) -> JsonObject:
    query = {"version": version} if version else {}
    return with_id(await api.call(Request("GET", route(kind, resource_id), kind.beta, query)))


async def versions_of(api: Api, kind: Kind, resource_id: str, limit: int | None = None) -> list[JsonObject]:
    return await api.listing(route(kind, resource_id, "versions"), kind.beta, {}, limit)


async def list_all(
    api: Api, kind: Kind, *, archived: bool = False, limit: int | None = None
) -> list[JsonObject]:
    query = {**page_of(limit), **({"include_archived": "true"} if archived else {})}
    return await first_items(none_without_route(kind, api.pages(kind.route, kind.beta, query)), limit)


async def credentials_of(api: Api, vault_id: str, limit: int | None = None) -> list[JsonObject]:
    return await api.listing(route(VAULT, vault_id, "credentials"), VAULT.beta, {}, limit)


async def save_credential(api: Api, vault_id: str, existing_id: str | None, body: JsonObject) -> JsonObject:
    path = route(VAULT, vault_id, "credentials", *([existing_id] if existing_id else []))
    return with_id(await api.call(Request("POST", path, VAULT.beta, json=body, creates=not existing_id)))


async def archive_credential(api: Api, vault_id: str, credential_id: str) -> JsonObject:
    """Archiving destroys the secret, and keeps the record that there was one."""
    path = route(VAULT, vault_id, "credentials", credential_id, "archive")
    return as_archived(await api.call(Request("POST", path, VAULT.beta)))


async def switch_deployment(api: Api, deployment_id: str, verb: str) -> JsonObject:
    """`verb` is pause or unpause."""
    return with_id(await api.call(Request("POST", route(DEPLOYMENT, deployment_id, verb), DEPLOYMENT.beta)))


async def run_deployment(api: Api, deployment_id: str, undone: asyncio.Event) -> JsonObject:
    path = route(DEPLOYMENT, deployment_id, "run")
    return with_id(await api.call(Request("POST", path, DEPLOYMENT.beta, creates=True, undone=undone)))


def deployment_run_pages(api: Api, query: Query) -> AsyncIterator[list[JsonObject]]:
    pages = api.pages("/v1/deployment_runs", DEPLOYMENT.beta, query)
    return pages if "deployment_id" in query else none_without_route(DEPLOYMENT, pages)


def with_id(response: JsonObject) -> JsonObject:
    if not isinstance(response.get("id"), str):
        raise ApiError("the response has no id", in_doubt=True)
    return response


def as_archived(response: JsonObject) -> JsonObject:
    if not with_id(response).get("archived_at"):
        raise ApiError("the response does not show it as archived", in_doubt=True)
    return response


async def read_each(
    pages: AsyncIterator[list[JsonObject]], read: Callable[[JsonObject], Awaitable[Result]], at_once: int
) -> AsyncGenerator[list[Result], None]:
    """Reads more about each item of a listing, side by side, without waiting for the whole of it.

    Results are in the listing's order, in batches as they come. Closing it stops the reads that are left.
    """
    # Without a bound, every item would get its first request before any got its second.
    slots = asyncio.Semaphore(at_once)

    async def in_turn(item: JsonObject) -> Result:
        async with slots:
            return await read(item)

    async for page in pages:
        tasks = [asyncio.create_task(in_turn(item)) for item in page]
        try:
            while tasks:
                await asyncio.wait(tasks, timeout=_BATCH_SECONDS)
                results = [task.result() for task in takewhile(asyncio.Task.done, tasks)]
                del tasks[: len(results)]
                yield results
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
