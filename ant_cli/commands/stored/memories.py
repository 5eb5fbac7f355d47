"""`ant memories list` and `show`."""

from contextlib import AbstractContextManager

from ant_cli.api.errors import explained
from ant_cli.api.memories import MemoryApi
from ant_cli.commands.context import Connection, connected
from ant_cli.kinds import MEMORY_STORE
from ant_cli.problems import closest, failure
from ant_cli.views import memories as view
from ant_cli.views.screen import Screen


@connected
async def list_memories(connection: Connection, store: str, limit: int | None) -> None:
    screen = connection.screen
    with reading_store(store):
        found = await open_store(connection, store).listing(limit)
    screen.listing(found, "memories", lambda: view.show_memories(screen.out, found))


@connected
async def show(connection: Connection, store: str, name: str | None) -> None:
    api, screen = open_store(connection, store), connection.screen
    with reading_store(store):
        if name is None:
            return await _show_all(screen, api)
        listed = await api.listing()
        match = next((m for m in listed if name in (m["id"], m["path"], m["path"].removeprefix("/"))), None)
        memory = match and await api.read(match)
    if not memory:
        near = closest(name, (memory["path"] for memory in listed))
        listing = f"`{connection.options.command('memories', 'list', store)}` shows the paths"
        raise failure(f"{store} has no memory {name}", f"did you mean {near}?" if near else listing)
    return screen.show(memory, lambda: view.show_content(screen.out, memory, headed=False))


async def _show_all(screen: Screen, api: MemoryApi) -> None:
    collected = []
    async for page in api.full_pages():
        collected.extend(page)
        for memory in page if screen.wants_text else ():
            view.show_content(screen.out, memory, headed=True)
        if screen.out.quiet:
            return
    screen.listing(collected, "memories", lambda: None)


def open_store(connection: Connection, store: str) -> MemoryApi:
    return MemoryApi(connection.api, connection.tracked.id_of(store, MEMORY_STORE))


def reading_store(store: str) -> AbstractContextManager[None]:
    return explained(f"read the memories of {store}")
