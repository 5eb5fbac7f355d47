"""The public API: the command line's operations, for a test or a service. A call is its own consent."""

import asyncio
import functools
import os
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from ant_cli.api.errors import explained
from ant_cli.evals.results import Results as Results
from ant_cli.kinds import AGENT
from ant_cli.ops.apply import apply
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.evals.evaluate import prepare_eval
from ant_cli.ops.evals.options import EvalOptions
from ant_cli.ops.options import Options
from ant_cli.ops.plan import Planned, PlanOptions, check_files
from ant_cli.ops.sessions.following import SessionEvents
from ant_cli.ops.sessions.running import TurnResult as TurnResult
from ant_cli.ops.sessions.running import running
from ant_cli.ops.sessions.starting import SessionOptions, find_subject
from ant_cli.ops.sessions.watching import WatchOptions, watch
from ant_cli.problems import Failure as Failure
from ant_cli.problems import Problem as Problem
from ant_cli.redaction import mask_text
from ant_cli.sessions.driver.answers import Rules
from ant_cli.sessions.driver.request import Message
from ant_cli.sessions.driver.tools import DEFAULT_SECONDS, ToolFunction

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
OnEvent = Callable[[Any], object] | None
Tools = Mapping[str, Callable[[Any], object]] | None


@dataclass(frozen=True)
class Change:
    key: str
    action: str
    # Why it cannot be made, if it cannot.
    blocked: Problem | None


@dataclass(frozen=True)
class Plan:
    changes: Sequence[Change]
    digest: str
    _paths: Sequence[str] = field(repr=False)
    _options: PlanOptions = field(repr=False)


class _Folder:
    def __init__(
        self,
        folder: str | Path = ".",
        *,
        target: str | None = None,
        local: bool = False,
        env: Mapping[str, str] | None = None,
    ) -> None:
        """Paths that its methods take are relative to `folder`. `env` stands in for `os.environ`."""
        self._folder, self._env = Path(os.path.abspath(folder)), os.environ if env is None else env
        self._options = Options(target=target, local=local)
        if not self._folder.is_dir():
            raise Failure(Problem(f"{folder} is not a folder", "name the project's folder"))

    @asynccontextmanager
    async def _opened(self, on_event: OnEvent) -> AsyncIterator[Checkout]:
        def emit(event: object) -> None:
            is_tick = isinstance(event, SessionEvents) and not event.events
            if on_event and not is_tick:
                on_event(_masked(event) if isinstance(event, Problem) else event)

        checkout = Checkout(self._folder, self._env, self._options, emit)
        try:
            with explained("finish"):
                yield checkout
        except Failure as error:
            raise Failure(*map(_masked, error.problems)) from None
        finally:
            await checkout.close()


def _masked(problem: Problem) -> Problem:
    """As the command prints it."""
    return replace(problem, message=mask_text(problem.message), remedy=mask_text(problem.remedy))


async def _planned(checkout: Checkout, paths: Sequence[str], options: PlanOptions) -> Planned:
    # A large project takes a second to read, and a skill may have to be downloaded.
    files = await asyncio.to_thread(check_files, checkout, paths, options)
    return files.plan(await files.read_server())


async def _plan(
    self: _Folder,
    *paths: str | Path,
    prune: bool = False,
    force: bool = False,
    adopt: bool = False,
    on_event: OnEvent = None,
) -> Plan:
    """What `apply` would change. It writes nothing."""
    named, options = list(map(str, paths)), PlanOptions(prune=prune, force=force, adopt=adopt)
    async with self._opened(on_event) as checkout:
        planned = await _planned(checkout, named, options)
        checkout.warn(*planned.plan.warnings)
    changes = [Change(it.key, it.action, it.blocked and _masked(it.blocked)) for it in planned.plan.changes]
    return Plan(changes, planned.digest, named, options)


async def _apply(self: _Folder, plan: Plan, *, on_event: OnEvent = None) -> dict[str, str]:
    """Writes that plan or, if it no longer holds, nothing. Returns the id of each tracked file."""
    async with self._opened(on_event) as checkout:
        planned = await _planned(checkout, plan._paths, plan._options)
        planned.expect(plan.digest)
        await apply(checkout, planned)
        return {key: entry.id for key, entry in checkout.lock.entries.items()}


async def _run(
    self: _Folder,
    agent: str | Path,
    message: str | None = None,
    *,
    draft: bool = False,
    tools: Tools = None,
    allow: Sequence[str] = (),
    environment: str | None = None,
    vaults: Sequence[str] = (),
    memory: Sequence[str] = (),
    files: Sequence[str | Path] = (),
    budget: float | None = None,
    timeout: float | None = None,
    on_event: OnEvent = None,
) -> TurnResult:
    """Starts a session of an agent or a deployment, and sees its turn to the end."""
    options = SessionOptions(
        draft=draft,
        environment=environment,
        vaults=_listed(vaults),
        memory=_listed(memory),
        files=_listed(files),
        budget=_dollars(budget),
    )
    async with self._opened(on_event) as checkout, running(checkout, _rules(tools, allow)) as run:
        subject = await find_subject(checkout, str(agent), options)
        if not (message and message.strip()) and subject.kind is AGENT:
            raise Failure(Problem("there is no message", "only a deployment has one of its own"))
        await run.start(subject, options, Message(message) if message else None)
        return await run.finish_turn(timeout)


async def _watch(
    self: _Folder,
    *,
    agents: Sequence[str] = (),
    deployments: Sequence[str] = (),
    tools: Tools = None,
    allow: Sequence[str] = (),
    since: float | str = WatchOptions.since,
    tool_timeout: float = DEFAULT_SECONDS,
    timeout: float | None = None,
    on_event: OnEvent = None,
) -> None:
    """Follows sessions and answers their calls, until it is cancelled or the `timeout` passes."""
    options = WatchOptions(agents=_listed(agents), deployments=_listed(deployments), since=str(since))
    async with self._opened(on_event) as checkout:
        try:
            async with asyncio.timeout(timeout) as limit:
                await watch(checkout, options, _rules(tools, allow, tool_timeout))
        except TimeoutError:
            if not limit.expired():
                raise


async def _evaluate(
    self: _Folder,
    *paths: str | Path,
    against: str | Path | None = None,
    deployed: bool = False,
    tags: Sequence[str] = (),
    cases: Sequence[str] = (),
    failed: str | Path | None = None,
    pass_rate: float | None = None,
    runs: int | None = None,
    max_cost: float | None = None,
    out: str | Path | None = None,
    on_event: OnEvent = None,
) -> Results:
    """Runs the cases, as `ant eval --yes` does."""
    options = EvalOptions(
        paths=list(map(str, paths)),
        against=_text(against),
        deployed=deployed,
        tags=_listed(tags),
        cases=_listed(cases),
        failed=_text(failed),
        pass_rate=pass_rate,
        runs=runs,
        max_cost=_dollars(max_cost),
        out=_text(out),
    )
    async with self._opened(on_event) as checkout:
        return (await (await prepare_eval(checkout, options)).run()).results


def _rules(tools: Tools, allow: Sequence[str], seconds: float | None = None) -> Rules:
    return Rules(
        _listed(allow), {name: ToolFunction(function, seconds) for name, function in (tools or {}).items()}
    )


def _listed(names: Sequence[str | Path]) -> list[str]:
    """One name is not taken letter by letter, where a `*` would allow everything."""
    return [str(names)] if isinstance(names, str | Path) else list(map(str, names))


def _text(path: str | Path | None) -> str | None:
    return None if path is None else str(path)


def _dollars(amount: float | None) -> str | None:
    return None if amount is None else f"{amount:.2f}"


def _is_in_event_loop() -> bool:
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False


def _blocking(
    method: Callable[Concatenate[_Folder, Arguments], Coroutine[None, None, Result]],
) -> Callable[Concatenate[_Folder, Arguments], Result]:
    @functools.wraps(method)
    def call(self: _Folder, /, *arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        work = method(self, *arguments, **named)
        if not _is_in_event_loop():
            return asyncio.run(work)
        # As in a notebook, whose own loop cannot be entered again.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, work).result()

    return call


class AsyncProject(_Folder):
    """A project's folder. Cancelling a call stops what it started."""

    plan = _plan
    apply = _apply
    run = _run
    watch = _watch
    evaluate = _evaluate


class Project(_Folder):
    """A project's folder. Its methods are those of `AsyncProject`, and return when they are done."""

    plan = _blocking(_plan)
    apply = _blocking(_apply)
    run = _blocking(_run)
    watch = _blocking(_watch)
    evaluate = _blocking(_evaluate)
