"""Reading a memory store, and copying between one and a folder."""

import asyncio
from collections import Counter
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Collection,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Self

from ant_cli.api.errors import ApiError, explained
from ant_cli.api.memories import FULL_PAGE, MemoryApi
from ant_cli.editing.changes import among_project_files
from ant_cli.kinds import MEMORY_STORE
from ant_cli.ops.checkout import Checkout
from ant_cli.problems import Failure, Location, Problem, closest, failure, notice, warning
from ant_cli.project.discover import has_lockfile_name
from ant_cli.project.memory_folder import (
    MAX_MEMORIES,
    MemoryFolder,
    MemoryPlan,
    Transfer,
    conflict_with,
    is_left_out,
    path_fault,
    plan_pull,
    plan_push,
)
from ant_cli.project.names import join_names
from ant_cli.values import JsonObject


@dataclass(frozen=True)
class Copying:
    """A push or a pull that has been planned."""

    plan: MemoryPlan
    # The way round a conflict.
    remedy: str
    _transfer: Callable[["_Tally"], Awaitable[None]]

    def conflict(self, *, force: bool) -> Problem | None:
        paths = [transfer.path for transfer in self.plan.transfers if transfer.conflict and not force]
        return Problem(f"a conflict in {join_names(paths)}", self.remedy) if paths else None

    async def carry_out(self, checkout: Checkout) -> None:
        with _Tally(checkout, self.plan) as tally:
            await self._transfer(tally)


@dataclass(frozen=True)
class Copied:
    done: Sequence[Transfer]
    not_done: int


async def list_memories(checkout: Checkout, store: str, limit: int | None) -> list[JsonObject]:
    with _reading(store):
        return await _open(checkout, store).listing(limit)


async def read_memories(checkout: Checkout, store: str) -> AsyncIterator[list[JsonObject]]:
    with _reading(store):
        async for page in _open(checkout, store).full_pages():
            yield page


async def read_memory(checkout: Checkout, store: str, name: str) -> JsonObject:
    api = _open(checkout, store)
    with _reading(store):
        listed = await api.listing()
        match = next((m for m in listed if name in (m["id"], m["path"], m["path"].removeprefix("/"))), None)
        if memory := match and await api.read(match):
            return memory
    near = closest(name, (memory["path"] for memory in listed))
    listing = f"`{checkout.options.command('memories', 'list', store)}` shows the paths"
    raise failure(f"{store} has no memory {name}", f"did you mean {near}?" if near else listing)


async def prepare_push(checkout: Checkout, store: str, root: Path, *, prune: bool) -> Copying:
    if not root.is_dir():
        raise failure("this is not a folder", "name the folder that holds the memories", Location(root))
    folder = MemoryFolder(root)
    _check_each(folder.files, lambda path: _check_for_upload(folder, path))
    api = MemoryApi(checkout.api, checkout.id_to_change(store, MEMORY_STORE))
    with _reading(store):
        listed = await api.listing()
        # What a push would never send is not its to prune.
        skipped = tuple(f"{path}/" for path in folder.left_out)
        memories = {
            path: memory
            for memory in listed
            if not is_left_out(path := memory["path"]) and not f"{path}/".startswith(skipped)
        }
        plan = plan_push(folder.files, memories, prune)
        _check_room(plan, len(listed))
        plan = await _with_conflicts(checkout, api, plan, memories)
    _note_exceptions(checkout, folder.left_out, plan, "the store")
    pull = checkout.options.command("memories", "pull", store)
    remedy = f"`{pull} FOLDER` gets a copy; --force overwrites it"
    return Copying(plan, remedy, lambda tally: _upload(api, plan, folder, memories, tally))


async def prepare_pull(checkout: Checkout, store: str, root: Path, *, prune: bool) -> Copying:
    folder, api = MemoryFolder(root), _open(checkout, store)
    with _reading(store):
        listed = await api.listing()
    hidden = [memory["path"] for memory in listed if is_left_out(memory["path"])]
    memories = {memory["path"]: memory for memory in listed if not is_left_out(memory["path"])}
    plan = plan_pull(folder.files, memories, prune)
    wanted = {transfer.path: transfer for transfer in plan.transfers if transfer.action != "delete"}
    _check_each(wanted, lambda path: _check_for_download(folder, path, memories))
    _spare_the_project(checkout, plan, folder)
    _note_exceptions(checkout, hidden, plan, "the folder")
    _warn_of_case_twins(checkout, memories)

    async def transfer(tally: _Tally) -> None:
        with _reading(store):
            await _download(api, wanted, folder, memories, tally)
        for deletion in (it for it in plan.transfers if it.action == "delete"):
            with tally.doing(deletion):
                folder.delete(deletion.path)

    remedy = "pull into another folder to compare them; --force overwrites or deletes the files"
    return Copying(plan, remedy, transfer)


def _open(checkout: Checkout, store: str) -> MemoryApi:
    return MemoryApi(checkout.api, checkout.tracked.id_of(store, MEMORY_STORE))


def _reading(store: str) -> AbstractContextManager[None]:
    return explained(f"read the memories of {store}")


class _Tally:
    """Lets the other transfers go on when one fails, and says at the end what was done."""

    def __init__(self, checkout: Checkout, plan: MemoryPlan) -> None:
        self._checkout, self._total = checkout, len(plan.transfers)
        self._advance = checkout.counter("Made", "change", self._total)
        self._done: list[Transfer] = []
        self._problems: list[Problem] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._checkout.emit(Copied(self._done, self._total - len(self._done)))
        if self._problems and error is None:
            raise Failure(*self._problems)

    @contextmanager
    def doing(self, transfer: Transfer) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            if error.status == 409 or (error.status == 404 and transfer.action == "update"):
                message = f"{transfer.path} changed on the server after the plan was made, and was left alone"
                self._problems.append(Problem(message, "run the command again to see a new plan"))
            else:
                self._problems.append(error.problem(f"{transfer.action} {transfer.path}"))
        except Failure as error:
            self._problems.extend(error.problems)
        else:
            self._done.append(transfer)
        self._advance(1)


async def _with_conflicts(
    checkout: Checkout, api: MemoryApi, plan: MemoryPlan, memories: Mapping[str, JsonObject]
) -> MemoryPlan:
    async def checked(transfer: Transfer) -> Transfer:
        if transfer.action != "create":
            transfer = replace(transfer, conflict=conflict_with(await api.author(memories[transfer.path])))
        advance(1)
        return transfer

    advance = checkout.counter("Checked", "change", len(plan.transfers))
    return replace(plan, transfers=await asyncio.gather(*map(checked, plan.transfers)))


async def _upload(
    api: MemoryApi, plan: MemoryPlan, folder: MemoryFolder, memories: Mapping[str, JsonObject], tally: _Tally
) -> None:
    async def send(transfer: Transfer) -> None:
        with tally.doing(transfer):
            if transfer.action == "delete":
                await api.delete(memories[transfer.path])
            else:
                await api.save(transfer.path, folder.files[transfer.path].text(), memories.get(transfer.path))

    # Deletes go first, to make room in a full store.
    await asyncio.gather(*(send(transfer) for transfer in plan.transfers if transfer.action == "delete"))
    await asyncio.gather(*(send(transfer) for transfer in plan.transfers if transfer.action != "delete"))


async def _download(
    api: MemoryApi,
    wanted: Mapping[str, Transfer],
    folder: MemoryFolder,
    memories: Mapping[str, JsonObject],
    tally: _Tally,
) -> None:
    missing = dict(wanted)

    async def write(transfer: Transfer, memory: JsonObject | None = None) -> None:
        with tally.doing(transfer):
            content = (memory or await api.read(memories[transfer.path]) or {}).get("content")
            if not isinstance(content, str):
                raise failure(f"{transfer.path} was deleted after the plan was made", "pull again")
            folder.write(transfer.path, content.encode(errors="replace"))

    # Pages are read when that takes fewer requests than reading each memory.
    if len(wanted) * FULL_PAGE > len(memories):
        async for page in api.full_pages():
            for memory in page:
                if transfer := missing.pop(memory["path"], None):
                    await write(transfer, memory)
    await asyncio.gather(*map(write, missing.values()))


def _check_each(paths: Iterable[str], check: Callable[[str], object]) -> None:
    problems: list[Problem] = []
    for path in paths:
        try:
            check(path)
        except Failure as error:
            problems.extend(error.problems)
    if problems:
        raise Failure(*problems)


def _check_for_upload(folder: MemoryFolder, path: str) -> None:
    source = folder.files[path]
    if fault := path_fault(path):
        raise failure(f"no memory can have this path, which {fault}", "rename it", Location(source.file))
    source.text()


def _check_for_download(folder: MemoryFolder, path: str, memories: Collection[str]) -> None:
    folder.file_for(path)
    for parent in map(str, PurePosixPath(path).parents):
        if parent in memories:
            message = f"the memory {parent} would be both a file and the folder of {path}"
            raise failure(message, "rename or delete one of them in the Console")


def _spare_the_project(checkout: Checkout, plan: MemoryPlan, folder: MemoryFolder) -> None:
    """`pull STORE . --prune` is an easy slip, and an agent chooses the paths that a pull writes."""
    files = {it: folder.root / it.path[1:] for it in plan.transfers}
    ours = among_project_files(checkout.layout, files.values())
    # Where a project lives, a file may be its script or its README, and nothing says which.
    if not ours and any(has_lockfile_name(Path(path)) for path in folder.left_out):
        ours = [file for it, file in files.items() if it.action == "delete"]
    if ours:
        names = join_names(map(checkout.layout.relative, ours))
        message = f"this pull would change files of the project: {names}"
        raise failure(message, "pull into a folder of its own")


def _check_room(plan: MemoryPlan, held: int) -> None:
    actions = Counter(transfer.action for transfer in plan.transfers)
    total = held + actions["create"] - actions["delete"]
    if actions["create"] and total > MAX_MEMORIES:
        message = f"the store would hold {total:,} memories, and the limit is {MAX_MEMORIES:,}"
        raise failure(message, "join some files, or push part of them to another store")


def _note_exceptions(checkout: Checkout, left_out: Sequence[str], plan: MemoryPlan, target: str) -> None:
    if left_out:
        why = "hidden files, lockfiles and symlinks are never copied"
        checkout.warn(notice(f"left out, since {why}: {join_names(left_out)}"))
    if plan.kept:
        checkout.warn(notice(f"only in {target}: {join_names(plan.kept)}", "--prune deletes them"))


def _warn_of_case_twins(checkout: Checkout, paths: Collection[str]) -> None:
    spellings = Counter(path.casefold() for path in paths)
    if twins := sorted(path for path in paths if spellings[path.casefold()] > 1):
        message = f"these paths differ only in case: {join_names(twins)}"
        checkout.warn(warning(message, "where file names ignore case, the pull writes one and fails"))
