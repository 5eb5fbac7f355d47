"""The memories in one store. Every write names the content that it expects to replace."""

from collections.abc import AsyncIterator
from dataclasses import replace
from hashlib import sha256

from ant_cli.api.client import Api, Request
from ant_cli.api.errors import ApiError
from ant_cli.api.resources import route, unless_missing, with_id
from ant_cli.kinds import MEMORY_STORE
from ant_cli.values import JsonObject, as_object

FULL_PAGE = 20


class MemoryApi:
    def __init__(self, api: Api, store_id: str) -> None:
        self._api, self._store_id = api, store_id

    async def listing(self, limit: int | None = None) -> list[JsonObject]:
        """Hashes and sizes, without content."""
        return await self._api.listing(self._path(), MEMORY_STORE.beta, {}, limit)

    def full_pages(self) -> AsyncIterator[list[JsonObject]]:
        return self._api.pages(self._path(), MEMORY_STORE.beta, {"view": "full", "limit": FULL_PAGE})

    async def read(self, memory: JsonObject) -> JsonObject | None:
        return await unless_missing(self._api.call(Request("GET", self._path(memory), MEMORY_STORE.beta)))

    async def author(self, memory: JsonObject) -> JsonObject:
        """Who wrote the version that was listed. Empty if the server does not say."""
        path = route(MEMORY_STORE, self._store_id, "memory_versions", str(memory.get("memory_version_id")))
        request = Request("GET", path, MEMORY_STORE.beta, {"view": "basic"})
        return as_object((await unless_missing(self._api.call(request)) or {}).get("created_by"))

    async def save(self, path: str, content: str, replaced: JsonObject | None) -> None:
        body: JsonObject = {"content": content}
        if replaced:
            body["precondition"] = {"type": "content_sha256", "content_sha256": replaced["content_sha256"]}
        else:
            body["path"] = path
        request = Request("POST", self._path(replaced), MEMORY_STORE.beta, json=body, creates=not replaced)
        try:
            await self._write(request)
        except ApiError as error:
            # After a lost reply, the retry conflicts with our own write.
            digest = sha256(content.encode()).hexdigest()
            if error.status != 409 or (await self._at(path) or {}).get("content_sha256") != digest:
                raise

    async def delete(self, memory: JsonObject) -> None:
        query = {"expected_content_sha256": memory["content_sha256"]}
        request = Request("DELETE", self._path(memory), MEMORY_STORE.beta, query)
        if (response := await unless_missing(self._api.call(request))) is not None:
            with_id(response)

    async def _write(self, request: Request) -> None:
        try:
            with_id(await self._api.call(request))
        except ApiError as error:
            if not (request.creates and error.in_doubt):
                raise
            # A path is unique, so this create, unlike others, is safe to send again.
            with_id(await self._api.call(replace(request, creates=False)))

    async def _at(self, path: str) -> JsonObject | None:
        query = {"path_prefix": f"{path.rpartition('/')[0]}/", "depth": "1"}
        siblings = await self._api.listing(self._path(), MEMORY_STORE.beta, query, None)
        return next((memory for memory in siblings if memory.get("path") == path), None)

    def _path(self, memory: JsonObject | None = None) -> str:
        return route(MEMORY_STORE, self._store_id, "memories", *([memory["id"]] if memory else []))
