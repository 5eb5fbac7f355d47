"""`ant memories push` and `pull`: plan, confirm, write."""

import asyncio
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Self

from ant_cli.api.errors import ApiError
from ant_cli.api.memories import FULL_PAGE, MemoryApi
from ant_cli.commands.context import Context
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options
from ant_cli.commands.stored.memories import open_store, reading_store
from ant_cli.editing.edited_files import among_project_files
from ant_cli.problems import Failure, Location, Problem, failure, notice, warning
from ant_cli.project.discover import has_lockfile_name
from ant_cli.project.memory_folder import MemoryFolder, is_left_out, path_fault
from ant_cli.project.names import join_names
from ant_cli.reconcile.memories import MAX_MEMORIES, MemoryPlan, Transfer, conflict_with, plan_pull, plan_push
from ant_cli.values import JsonObject
from ant_cli.views import memories as view
from ant_cli.views.progress import Progress
from ant_cli.views.screen import Screen
from ant_cli.views.text import count, display_path


@dataclass(frozen=True)
class CopyFlags:
    prune: bool
    force: bool
    yes: bool
    dry_run: bool


def push(options: Options, store: str, root: Path, flags: CopyFlags) -> ExitCode:
    context = Context(options)
    if not root.is_dir():
        raise failure("this is not a folder", "name the folder that holds the memories", Location(root))
    folder, screen = MemoryFolder(root), context.screen
    _check_each(folder.files, lambda path: _check_for_upload(folder, path))
    with context.connect() as connection:
        api = open_store(connection, store)
        with reading_store(store):
            listed = connection.run(api.listing())
            # What a push would never send is not its to prune.
            skipped = tuple(f"{path}/" for path in folder.left_out)
            memories = {
                path: memory
                for memory in listed
                if not is_left_out(path := memory["path"]) and not f"{path}/".startswith(skipped)
            }
            plan = plan_push(folder.files, memories, flags.prune)
            _check_room(plan, len(listed))
            plan = connection.run(_with_conflicts(screen, api, plan, memories))
        _note_exceptions(screen, folder.left_out, plan, "the store")
        remedy = f"`{options.command('memories', 'pull', store)} FOLDER` gets a copy; --force overwrites it"
        if not _agreed(screen, plan, f"Push {display_path(root)} to {store}", remedy, flags):
            return ExitCode.DONE
        with _Tally(screen, plan) as tally:
            connection.run(_upload(api, plan, folder, memories, tally))
    return ExitCode.DONE


def pull(options: Options, store: str, root: Path, flags: CopyFlags) -> ExitCode:
    context = Context(options)
    folder, screen = MemoryFolder(root), context.screen
    with context.connect() as connection, reading_store(store):
        api = open_store(connection, store)
        listed = connection.run(api.listing())
        hidden = [memory["path"] for memory in listed if is_left_out(memory["path"])]
        memories = {memory["path"]: memory for memory in listed if not is_left_out(memory["path"])}
        plan = plan_pull(folder.files, memories, flags.prune)
        wanted = {transfer.path: transfer for transfer in plan.transfers if transfer.action != "delete"}
        _check_each(wanted, lambda path: _check_for_download(folder, path, memories))
        _spare_the_project(context, plan, folder)
        _note_exceptions(screen, hidden, plan, "the folder")
        _warn_of_case_twins(screen, memories)
        remedy = "pull into another folder to compare them; --force overwrites or deletes the files"
        if not _agreed(screen, plan, f"Pull {store} into {display_path(root)}", remedy, flags):
            return ExitCode.DONE
        with _Tally(screen, plan) as tally:
            connection.run(_download(api, wanted, folder, memories, tally))
            for transfer in plan.transfers:
                if transfer.action == "delete":
                    with tally.doing(transfer):
                        folder.delete(transfer.path)
    return ExitCode.DONE


class _Tally:
    """Lets the other transfers go on when one fails, and says at the end what was done."""

    def __init__(self, screen: Screen, plan: MemoryPlan) -> None:
        self._screen, self._total = screen, len(plan.transfers)
        self._progress = Progress(screen.err, "Made", "change", self._total)
        self._done: list[Transfer] = []
        self._problems: list[Problem] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._progress.erase()
        view.show_transferred(self._screen.out, self._done, self._total - len(self._done))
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
        self._progress.advance()


async def _with_conflicts(
    screen: Screen, api: MemoryApi, plan: MemoryPlan, memories: Mapping[str, JsonObject]
) -> MemoryPlan:
    async def checked(transfer: Transfer) -> Transfer:
        if transfer.action != "create":
            transfer = replace(transfer, conflict=conflict_with(await api.author(memories[transfer.path])))
        progress.advance()
        return transfer

    with Progress(screen.err, "Checked", "change", len(plan.transfers)) as progress:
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


def _agreed(screen: Screen, plan: MemoryPlan, heading: str, remedy: str, flags: CopyFlags) -> bool:
    view.show_memory_plan(screen.out, plan, heading, force=flags.force)
    conflicts = [transfer.path for transfer in plan.transfers if transfer.conflict and not flags.force]
    if conflicts and flags.dry_run:
        screen.problems([warning(f"in conflict: {join_names(conflicts)}", remedy)])
    if flags.dry_run or not plan.transfers:
        return False
    if conflicts:
        raise failure(f"nothing was written, because of a conflict in {join_names(conflicts)}", remedy)
    if not flags.yes:
        screen.confirm(f"Make {count(len(plan.transfers), 'change')}?")
    return True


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


def _spare_the_project(context: Context, plan: MemoryPlan, folder: MemoryFolder) -> None:
    """`pull STORE . --prune` is an easy slip, and an agent chooses the paths that a pull writes."""
    files = {it: folder.root / it.path[1:] for it in plan.transfers}
    ours = among_project_files(context.layout, files.values())
    # Where a project lives, a file may be its script or its README, and nothing says which.
    if not ours and any(has_lockfile_name(Path(path)) for path in folder.left_out):
        ours = [file for it, file in files.items() if it.action == "delete"]
    if ours:
        message = f"this pull would change files of the project: {join_names([*map(display_path, ours)])}"
        raise failure(message, "pull into a folder of its own")


def _check_room(plan: MemoryPlan, held: int) -> None:
    actions = Counter(transfer.action for transfer in plan.transfers)
    total = held + actions["create"] - actions["delete"]
    if actions["create"] and total > MAX_MEMORIES:
        message = f"the store would hold {total:,} memories, and the limit is {MAX_MEMORIES:,}"
        raise failure(message, "join some files, or push part of them to another store")


def _note_exceptions(screen: Screen, left_out: Sequence[str], plan: MemoryPlan, target: str) -> None:
    if left_out:
        why = "hidden files, lockfiles and symlinks are never copied"
        screen.problems([notice(f"left out, since {why}: {join_names(left_out)}")])
    if plan.kept:
        screen.problems([notice(f"only in {target}: {join_names(plan.kept)}", "--prune deletes them")])


def _warn_of_case_twins(screen: Screen, paths: Collection[str]) -> None:
    spellings = Counter(path.casefold() for path in paths)
    if twins := sorted(path for path in paths if spellings[path.casefold()] > 1):
        message = f"these paths differ only in case: {join_names(twins)}"
        screen.problems([warning(message, "where file names ignore case, the pull writes one and fails")])
