"""From the global options to a place to work: the project's folder, its lockfile, and a connection."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from ant_cli.api.client import Api
from ant_cli.api.credentials import Credentials, emulator_credentials, find_credentials
from ant_cli.api.github import GitHub
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import DEFAULT_CONCURRENCY, Options
from ant_cli.problems import Failure, Location, failure, has_errors, notice
from ant_cli.project.layout import (
    LOCAL_DATABASE,
    LOCAL_LOCKFILE,
    LOCKFILE_NAME,
    STATE_FOLDER,
    Layout,
    find_layout,
    of_target,
)
from ant_cli.project.loader import Project, Variation, read_project
from ant_cli.project.lockfile import Entry, Lockfile, read_lockfile
from ant_cli.project.names import Tracked
from ant_cli.project.references import with_ids_as_references
from ant_cli.project.resources import Resource
from ant_cli.redaction import Secrets
from ant_cli.views.requests import RequestLog
from ant_cli.views.text import display_path

if TYPE_CHECKING:
    from ant_cli.project.targets import Target
    from ant_cli.views.screen import Screen

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Connection:
    context: "Context"
    api: Api
    # One event loop for the command, entered once for each step, so that prompts can come between.
    runner: asyncio.Runner
    # Tells the emulator of the ids that a project's files paste. The API knows them already.
    know_of: Callable[[Project], None]

    @property
    def options(self) -> Options:
        return self.context.options

    @property
    def screen(self) -> "Screen":
        return self.context.screen

    def run(self, step: Coroutine[None, None, Result], importing: Sequence[str] = ()) -> Result:
        """`importing` are modules for later steps, loaded while the server answers the first requests."""
        # Restoring the SIGINT handler makes Python 3.11 repr() the task's result, however large.
        results = []

        async def without_result() -> None:
            meanwhile = asyncio.create_task(self._import_when_idle(importing))
            try:
                results.append(await step)
            finally:
                meanwhile.cancel()

        self.runner.run(without_result())
        return results[0]

    async def _import_when_idle(self, modules: Sequence[str]) -> None:
        for module in modules:
            await self.api.until_requests_have_left()
            import_module(module)

    @property
    def tracked(self) -> Tracked:
        return self.context.tracked


def connected(
    steps: Callable[Concatenate[Connection, Parameters], Coroutine[None, None, ExitCode | None]],
) -> Callable[Concatenate[Options, Parameters], ExitCode]:
    """Makes a command of steps that need only a connection."""

    def command(options: Options, /, *arguments: Parameters.args, **named: Parameters.kwargs) -> ExitCode:
        with Context(options).connect() as connection:
            return connection.run(steps(connection, *arguments, **named)) or ExitCode.DONE

    return command


class Context:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.layout: Layout = find_layout(
            Path.cwd(), lock_file=options.lock_file, local=options.local, target=options.target
        )
        self._named: set[str] = set()
        self._credentials: list[str] = []
        self.target: Target | None = None
        if options.target:
            from ant_cli.project.targets import find_target

            self.target = find_target(self.layout.root, options.target)
        self.tracked = Tracked(self.layout, self.target.suffix if self.target else "", self._rehearsed_keys)

    @cached_property
    def screen(self) -> "Screen":
        from ant_cli.views.screen import Screen

        return Screen(self.options.format, lambda: self.secrets)

    @cached_property
    def secrets(self) -> Secrets:
        """Of the tracked files, of those that were named or drafted, and of every target."""
        from ant_cli.project.targets import variables_of_targets
        from ant_cli.reconcile.diff.masking import project_secrets
        from ant_cli.reconcile.read.drafts import copied_files

        lock, project = self.read(sorted(self._named | copied_files(self.layout)), offline=True)
        entries = [*lock.entries.items()]
        for path in self.layout.other_lockfiles():
            with suppress(Failure):
                entries += read_lockfile(path).entries.items()
        variables = variables_of_targets(self.layout.root, os.environ)
        return project_secrets(project.resources, entries, variables).including(*self._credentials)

    def _also_tracked(self) -> list[tuple[str, Entry]]:
        """A target and a rehearsal are both of the project that the real lockfiles track."""
        default = self.layout.root / LOCKFILE_NAME
        paths = (
            {default, of_target(default, self.options.target)} if self.options.local or self.target else set()
        )
        if self.options.local and self.target:
            paths.add(self.layout.root / LOCAL_LOCKFILE)
        entries: list[tuple[str, Entry]] = []
        for path in paths - {self.layout.lockfile}:
            # A rehearsal can do without it.
            with suppress(Failure) if self.options.local else nullcontext():
                entries.extend(read_lockfile(path).entries.items())
        return sorted(entries, key=lambda pair: pair[0])

    def _rehearsed_keys(self) -> dict[str, str]:
        """With --local, a real id means nothing, so it stands for the file that has it."""
        others = self._also_tracked() if self.options.local else ()
        return {entry.id: key for key, entry in others if os.path.exists(self.layout.path_for(key))}

    def load(self, paths: Sequence[str], *, with_tracked: bool = True) -> tuple[Lockfile, Project]:
        """Raises the problems of the lockfile and of the files together."""
        lock, project = self.read(paths, with_tracked=with_tracked)
        if has_errors(project.problems):
            raise Failure(*project.problems)
        return lock, project

    def read(
        self, paths: Sequence[str], *, upgrade: bool = False, with_tracked: bool = True, offline: bool = False
    ) -> tuple[Lockfile, Project]:
        """Whatever is wrong, with the lockfile too, is in the project's `problems`."""
        try:
            lock, problems = read_lockfile(self.layout.lockfile), []
        except Failure as error:
            lock, problems = Lockfile(), list(error.problems)

        def fetch(url: str, location: Location) -> Resource:
            from ant_cli.project.github_skills import fetch_skill

            return fetch_skill(url, location, None if upgrade else lock.entries.get(url), github)

        if not self._named.issuperset(paths):
            self._named.update(paths)
            vars(self).pop("secrets", None)
        github = GitHub(os.environ, offline=offline)
        others = self._also_tracked()
        tracked = [*lock.entries, *(key for key, _ in others)]
        layout = self.layout.tracking(tracked)
        variations: list[Variation] = []
        in_target = None
        if self.target:
            from ant_cli.project.overrides import InTarget

            variations.append(in_target := InTarget(self.target, layout, os.environ))
        if self.options.local:
            variations.append(partial(with_ids_as_references, self._rehearsed_keys()))
        project = read_project(
            layout, Path.cwd(), paths, tracked if with_tracked else (), fetch, os.environ, variations
        )
        unmatched = in_target.unmatched() if in_target else ()
        return lock, replace(project, problems=[*problems, *project.problems, *unmatched])

    @contextmanager
    def exclusive(self, lock: Lockfile) -> Iterator[None]:
        """For writing the lockfile, which must still be as `lock` was read."""
        from filelock import FileLock, Timeout

        location = Location(self.layout.lockfile)
        self.layout.make_state_folder()
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self.layout.state_file("lock"), blocking=False))
            except Timeout:
                raise failure(
                    "another ant is writing this lockfile", "let it finish, then run again", location
                ) from None
            except OSError as error:
                raise failure(
                    f"cannot be locked: {error.strerror}", "check the folder's permissions", location
                ) from None
            if read_lockfile(self.layout.lockfile) != lock:
                raise failure(
                    "the lockfile changed while this plan was being made", "run the command again", location
                )
            yield

    @contextmanager
    def connect(
        self, project: Project | None = None, concurrency: int = DEFAULT_CONCURRENCY
    ) -> Iterator[Connection]:
        with ExitStack() as stack:
            if self.options.local:
                credentials, know_of = stack.enter_context(self._emulator())
            else:
                know_of = _ignore
                profile = self.options.profile or (self.target.profile if self.target else None)
                credentials = find_credentials(
                    os.environ, self.options.base_url, profile, self.options.workspace_id
                )
            self._credentials = credentials.secrets
            runner = stack.enter_context(asyncio.Runner())
            api = Api(credentials, concurrency, RequestLog(lambda: self.screen, debug=self.options.debug))
            stack.callback(lambda: runner.run(api.close()))
            if project:
                know_of(project)
            yield Connection(self, api, runner, know_of)

    @contextmanager
    def _emulator(self) -> Iterator[tuple[Credentials, Callable[[Project], None]]]:
        from ant_cli.commands.local import local_pace, running_emulator, stand_in_for_pasted_ids

        self.layout.make_state_folder()
        database = of_target(self.layout.root / LOCAL_DATABASE, self.options.target)
        with running_emulator(database, pace=local_pace()) as (store, base_url):
            state = display_path(self.layout.root / STATE_FOLDER)
            in_use = notice(
                f"using the local emulator, with its state in {state}/; nothing reaches Anthropic"
            )
            self.screen.problems([in_use])
            yield (
                emulator_credentials(base_url),
                lambda project: self.screen.problems(stand_in_for_pasted_ids(store, project)),
            )


def _ignore(project: Project) -> None:
    pass
