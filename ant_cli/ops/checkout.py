"""A project's folder, opened once for a command or a call: its lockfiles, its files and its connection."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from ant_cli.api.client import Api, Exchange
from ant_cli.api.credentials import Credentials, emulator_credentials, find_credentials
from ant_cli.api.github import GitHub
from ant_cli.kinds import Kind, kind_of_id
from ant_cli.ops.options import DEFAULT_CONCURRENCY, Options
from ant_cli.problems import Failure, Location, Problem, failure, has_errors, in_reading_order, notice
from ant_cli.project.documents import parse_document
from ant_cli.project.layout import LOCAL_DATABASE, LOCAL_LOCKFILE, LOCKFILE_NAME, find_layout, of_target
from ant_cli.project.loader import Project, Variation, read_project
from ant_cli.project.lockfile import Entry, Lockfile, disputes, read_lockfile, refuse_disputes
from ant_cli.project.names import Tracked
from ant_cli.project.references import with_ids_as_references
from ant_cli.project.resources import Resource
from ant_cli.redaction import Secrets

if TYPE_CHECKING:
    from ant_cli.emulator import Store
    from ant_cli.project.targets import Target


@dataclass(frozen=True)
class Counted:
    """How far long work has come, as in "Read 300 sessions"."""

    verb: str
    noun: str
    done: int
    total: int | None


def _ignore(_: object) -> None:
    pass


class Checkout:
    """`emit` is given each event of an operation, and each `Problem` that does not stop it."""

    def __init__(
        self,
        folder: Path,
        environ: Mapping[str, str],
        options: Options,
        emit: Callable[[object], object] = _ignore,
        on_request: Callable[[Exchange], None] = _ignore,
    ) -> None:
        self.environ, self.options, self.emit, self._on_request = environ, options, emit, on_request
        self.layout = find_layout(
            folder, lock_file=options.lock_file, local=options.local, target=options.target
        )
        self.target: Target | None = None
        if options.target:
            from ant_cli.project.targets import find_target

            self.target = find_target(self.layout.root, options.target)
        suffix = self.target.suffix if self.target else ""
        self.tracked = Tracked(self.layout, lambda: self.lock.entries, suffix, self._keys_of_real_ids)
        self._lockfile = cache(read_lockfile)
        # A command loads its files several times. One that has changed since is parsed again.
        self._parse = cache(parse_document)
        # Every resource that has been read, for its secrets.
        self._resources: dict[str, Resource] = {}
        self._secrets: Secrets | None = None
        self._api: Api | None = None
        self._emulator: Store | None = None
        self._to_close = ExitStack()

    async def close(self) -> None:
        with self._to_close:
            if self._api:
                await self._api.close()

    def warn(self, *problems: Problem) -> None:
        for problem in in_reading_order(problems):
            self.emit(problem)

    def raise_or_warn(self, problems: Sequence[Problem]) -> None:
        if has_errors(problems):
            raise Failure(*problems)
        self.warn(*problems)

    def counter(self, verb: str, noun: str, total: int | None = None) -> Callable[[int], None]:
        """A function to call with each number of items that are done."""
        done = 0

        def advance(number: int) -> None:
            nonlocal done
            done += number
            self.emit(Counted(verb, noun, done, total))

        advance(0)
        return advance

    @property
    def lock(self) -> Lockfile:
        return self._lockfile(self.layout.lockfile)

    @property
    def readable_entries(self) -> dict[str, Entry]:
        """For finding what else is wrong, when the lockfile is."""
        with suppress(Failure):
            return self.lock.entries
        return {}

    @cached_property
    def tracked_elsewhere(self) -> dict[str, str]:
        """By id, the name of another of the project's lockfiles that tracks it."""
        lockfiles = reversed(self.layout.other_lockfiles())
        return {entry.id: path.name for path in lockfiles for entry in self._lockfile(path).entries.values()}

    def id_to_change(self, name: str, kind: Kind) -> str:
        """A target's lockfile that began as a copy of another would lead a name to that one's resource."""
        found = self.tracked.id_of(name, kind)
        may_be_copy = self.layout.lockfile.name != LOCKFILE_NAME and not self.options.local
        if may_be_copy and not kind_of_id(name) and (owner := self.tracked_elsewhere.get(found)):
            message = f"{name} is tracked by {owner} too, so {found} is not this lockfile's to change"
            raise failure(message, "if you mean that one, give its id", Location(self.layout.lockfile))
        return found

    def load(self, paths: Sequence[str], *, with_tracked: bool = True) -> Project:
        """Raises the problems of the lockfile and of the files together."""
        project = self.read(paths, with_tracked=with_tracked)
        if has_errors(project.problems):
            raise Failure(*project.problems)
        return project

    def read(
        self, paths: Sequence[str], *, upgrade: bool = False, with_tracked: bool = True, offline: bool = False
    ) -> Project:
        """Whatever is wrong, with the lockfile too, is in the project's `problems`."""
        try:
            entries = self.lock.entries
            problems: list[Problem] = [*disputes(entries, self.layout.lockfile), *self.merge_notices()]
        except Failure as error:
            entries, problems = {}, list(error.problems)

        def fetch(url: str, location: Location) -> Resource:
            from ant_cli.project.github_skills import fetch_skill

            return fetch_skill(url, location, None if upgrade else entries.get(url), github)

        github = GitHub(self.environ, offline=offline)
        tracked = [*entries, *(key for key, _ in self._inherited_entries())]
        layout = self.layout.tracking(tracked)
        variations: list[Variation] = []
        in_target = None
        if self.target:
            from ant_cli.project.overrides import InTarget

            variations.append(in_target := InTarget(self.target, layout, self.environ))
        if self.options.local:
            variations.append(partial(with_ids_as_references, self._keys_of_real_ids()))
        project = read_project(
            layout, paths, tracked if with_tracked else (), fetch, self.environ, variations, self._parse
        )
        self._resources |= project.resources
        self._secrets = None
        unmatched = in_target.unmatched() if in_target else ()
        return replace(project, problems=[*problems, *project.problems, *unmatched])

    def merge_notices(self) -> Iterator[Problem]:
        """Of every lockfile, since `git add` would take one that nobody looked at, markers and all."""
        for path in (self.layout.lockfile, *self.layout.other_lockfiles()):
            with suppress(Failure):
                if self._lockfile(path).is_merged:
                    yield notice(
                        "this has a merge conflict, so it is read as the merge of both sides",
                        f"save that before `git add`; `{self._command_to_save(path)}` does only that",
                        Location(path),
                    )

    def _command_to_save(self, lockfile: Path) -> str:
        from ant_cli.project.targets import read_targets

        main, named = self.layout.root / LOCKFILE_NAME, self.layout.relative(lockfile)
        targets = {of_target(main, name): name for name in (None, *read_targets(self.layout.root))}
        other = Options(target=targets[lockfile]) if lockfile in targets else Options(lock_file=named)
        return (self.options if lockfile == self.layout.lockfile else other).command("apply", "--only", named)

    @property
    def secrets(self) -> Secrets:
        """Of the files that are tracked, drafted or were read, of every target, and of the connection."""
        if self._secrets is None:
            from ant_cli.project.targets import variables_of_targets
            from ant_cli.reconcile.diff.masking import project_secrets
            from ant_cli.reconcile.read.drafts import copied_files

            entries: list[tuple[str, Entry]] = []
            for path in (self.layout.lockfile, *self.layout.other_lockfiles()):
                with suppress(Failure):
                    entries += self._lockfile(path).entries.items()
            with suppress(Failure):
                self.read(sorted(copied_files(self.layout)), offline=True)
            variables = variables_of_targets(self.layout.root, self.environ)
            credentials = self._api.credentials.secrets if self._api else ()
            self._secrets = project_secrets(self._resources, entries, variables).including(*credentials)
        return self._secrets

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """For writing the lockfile, which must still be as it was read."""
        from filelock import FileLock, Timeout

        location = Location(self.layout.lockfile)
        refuse_disputes(self.lock.entries, self.layout.lockfile)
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
            if read_lockfile(self.layout.lockfile) != self.lock:
                raise failure(
                    "the lockfile changed while this plan was being made", "run the command again", location
                )
            yield

    @property
    def api(self) -> Api:
        return self._api or self.connect()

    def connect(self, project: Project | None = None, concurrency: int = DEFAULT_CONCURRENCY) -> Api:
        """Only the first call connects. The emulator is told of the ids that the project's files paste."""
        if self._api is None:
            self._api, self._secrets = Api(self._credentials(), concurrency, self._on_request), None
        if project and self._emulator:
            from ant_cli.ops.local import stand_in_for_pasted_ids

            self.warn(*stand_in_for_pasted_ids(self._emulator, project))
        return self._api

    def _credentials(self) -> Credentials:
        options = self.options
        if not options.local:
            profile = options.profile or (self.target.profile if self.target else None)
            return find_credentials(self.environ, options.base_url, profile, options.workspace_id)
        from ant_cli.ops.local import local_pace, running_emulator

        self.layout.make_state_folder()
        database = of_target(self.layout.root / LOCAL_DATABASE, options.target)
        if not database.exists():
            state = self.layout.relative(database.parent)
            said = f"using the local emulator, with its state in {state}/; nothing reaches Anthropic"
            self.warn(notice(said))
        emulator = running_emulator(database, pace=local_pace(self.environ))
        self._emulator, base_url = self._to_close.enter_context(emulator)
        return emulator_credentials(base_url)

    def _inherited_entries(self) -> list[tuple[str, Entry]]:
        """A target and the emulator both have the files that the real lockfiles track."""
        default, options = self.layout.root / LOCKFILE_NAME, self.options
        paths = {default, of_target(default, options.target)} if options.local or self.target else set()
        if options.local and self.target:
            paths.add(self.layout.root / LOCAL_LOCKFILE)
        entries: list[tuple[str, Entry]] = []
        for path in paths - {self.layout.lockfile}:
            # The emulator can do without it.
            with suppress(Failure) if options.local else nullcontext():
                entries.extend(self._lockfile(path).entries.items())
        return sorted(entries, key=lambda pair: pair[0])

    def _keys_of_real_ids(self) -> dict[str, str]:
        """To the emulator a real id means nothing, so it stands for the file that has it."""
        others = self._inherited_entries() if self.options.local else ()
        return {entry.id: key for key, entry in others if os.path.exists(self.layout.path_for(key))}
