"""Carrying out a plan: each write starts as soon as those that it depends on have landed."""

import asyncio
import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import groupby

from ant_cli.api.client import Api
from ant_cli.api.errors import ApiError
from ant_cli.atomic import write_atomically
from ant_cli.problems import Failure, Location, Problem
from ant_cli.project.layout import Layout
from ant_cli.project.lockfile import Entry, Lockfile, format_lockfile
from ant_cli.reconcile.changes import Change, Claim, Create, Remove, Unchanged, Update
from ant_cli.reconcile.journal import Journal
from ant_cli.reconcile.plan.decide import decide
from ant_cli.reconcile.plan.planner import Plan
from ant_cli.reconcile.records import entry_for, recorded_pin, refreshed_entry, with_source
from ant_cli.reconcile.writer import Writer
from ant_cli.values import FieldPath

_FIELD_PATH = re.compile(r"[a-z_]+(?:\.\w+|\[\d{1,6}\])*", re.ASCII)

# Saving takes longer as the lockfile grows. Resting ten times as long keeps it to a tenth of the apply.
_REST_FACTOR = 10


@dataclass(frozen=True)
class Applied:
    change: Change
    entry: Entry


@dataclass(frozen=True)
class NotNeeded:
    """An update that turned out to change nothing."""

    change: Change
    entry: Entry


@dataclass(frozen=True)
class Failed:
    change: Change
    problem: Problem


@dataclass(frozen=True)
class Skipped:
    change: Change
    because: str


Outcome = Applied | NotNeeded | Failed | Skipped


def _explain(change: Create | Update | Remove, error: ApiError) -> Problem:
    doing = f"{change.action} {change.key}"
    if isinstance(change, Remove):
        return error.problem(doing)
    # Only to point at a line: what happens next never depends on a message's words.
    paths = (_parse_path(text) for text in _FIELD_PATH.findall(error.message) if error.status == 400)
    path = next((path for path in paths if path[0] in change.resource.template), ())
    problem = error.problem(doing, change.resource.locate(path))
    if isinstance(change, Create) and error.in_doubt:
        remedy = "the server may have created it all the same; applying again from this checkout finds out"
    elif isinstance(change, Update) and error.stale:
        remedy = "this is drift: someone else changed it after the plan was made; plan again to see how"
    else:
        return problem
    return Problem(problem.message, remedy, problem.location)


def _parse_path(text: str) -> FieldPath:
    return tuple(int(step) if step.isdecimal() else step for step in re.findall(r"\w{1,100}", text))


class Ledger:
    """Saves each id within moments of its arrival, one save serving all that arrive together."""

    def __init__(self, lock: Lockfile, layout: Layout, plan: Plan) -> None:
        self.lock = lock
        recovery = plan.known.recovery
        self.journal = Journal(layout.state_file("journal"), recovery.pending.values(), recovery.overtaken)
        # Why the last save failed, if it did.
        self.problem: Problem | None = None
        self._path = layout.lockfile
        self._due: asyncio.TimerHandle | None = None
        self._rested_at = 0.0

    def record(self, key: str, entry: Entry | None) -> None:
        if entry is None:
            del self.lock.entries[key]
        else:
            self.lock.entries[key] = entry
        if self._due is None:
            self._due = asyncio.get_running_loop().call_later(self._rested_at - time.monotonic(), self.save)

    def save(self) -> None:
        if self._due:
            self._due.cancel()
        self._due = self.problem = None
        started = time.monotonic()
        try:
            write_atomically(self._path, format_lockfile(self.lock).encode())
        except OSError as error:
            remedy = "make it writable and apply again, which recovers whatever was written"
            self.problem = Problem(
                f"cannot save the lockfile: {error.strerror}", remedy, Location(self._path)
            )
        else:
            self.journal.compact()
        self._rested_at = started + (time.monotonic() - started) * (1 + _REST_FACTOR)


Write = Create | Update | Remove


class Execution:
    def __init__(self, plan: Plan, api: Api, ledger: Ledger, report: Callable[[Outcome], object]) -> None:
        self.interrupted = False
        self._plan = plan
        self._api = api
        self._ledger = ledger
        self._report = report
        self._writer = Writer(api, plan.known, ledger.journal)
        self._pins = dict(plan.pins)
        self._outcomes: dict[str, Outcome] = {}
        self._running: dict[asyncio.Task[Outcome], Write] = {}

    async def run(self) -> list[Outcome]:
        for key in self._plan.known.recorded_later.keys() & self._plan.known.entries.keys():
            self._ledger.record(key, self._plan.known.entries[key])
        claims = [change for change in self._plan.changes if isinstance(change, Claim)]
        for claim in claims:
            self._ledger.record(claim.key, claim.entry)
            if claim in self._plan.known.recovery.claims:
                self._ledger.journal.settle(claim.key)
            else:
                self._ledger.journal.overtake(claim.key)
            if claim.old_key:
                self._ledger.record(claim.old_key, None)
        for unchanged in self._plan.unchanged:
            self._refresh(unchanged)
        # Saved first, so that nothing is created whose id could not be recorded.
        self._ledger.save()
        claimed = [Applied(claim, claim.entry) for claim in claims if not self._ledger.problem]
        for outcome in claimed:
            self._report(outcome)
        try:
            await self._run_stage({c.key: c for c in self._plan.changes if isinstance(c, Create | Update)})
            # Each kind goes before the kinds that it can refer to.
            removals = (change for change in self._plan.changes if isinstance(change, Remove))
            for _, stage in groupby(removals, key=lambda change: change.kind):
                await self._run_stage(
                    {change.key: change for change in stage}, all(map(self._landed, self._outcomes))
                )
        finally:
            # Anything is still running only if this was cancelled. The journal has a note of it.
            for task in self._running:
                task.cancel()
            await asyncio.gather(*self._running, return_exceptions=True)
            self._ledger.save()
        return [*claimed, *self._outcomes.values()]

    def interrupt(self) -> None:
        """The first call lets the writes in flight land, to record their ids. The second abandons them."""
        if self.interrupted:
            for task in self._running:
                task.cancel()
        self.interrupted = True

    async def _run_stage(self, changes: Mapping[str, Write], may_start: bool = True) -> None:
        needs = {key: [need for need in _needs(change) if need in changes] for key, change in changes.items()}
        sorter = TopologicalSorter(needs)
        sorter.prepare()
        ready: deque[str] = deque()
        while sorter.is_active():
            ready.extend(sorter.get_ready())
            if ready and len(self._running) < self._api.concurrency:
                change = changes[ready.popleft()]
                if because := self._obstacle(needs[change.key], may_start):
                    self._finish(Skipped(change, because), sorter)
                else:
                    self._running[asyncio.create_task(self._perform(change))] = change
                continue
            done, _ = await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)
            for task in sorted(done, key=lambda task: self._running[task].key):
                change = self._running.pop(task)
                self._finish(_abandoned(change) if task.cancelled() else task.result(), sorter)

    def _obstacle(self, needs: Iterable[str], may_start: bool) -> str:
        if self.interrupted:
            return "interrupted"
        if self._ledger.problem:
            return "the lockfile cannot be saved"
        if not may_start:
            # Removal is final, and what failed may still use the resource, or be its replacement.
            return "nothing is removed after a failure"
        return next((f"needs {key}" for key in needs if not self._landed(key)), "")

    def _landed(self, key: str) -> bool:
        return isinstance(self._outcomes[key], Applied | NotNeeded)

    def _finish(self, outcome: Outcome, sorter: TopologicalSorter[str]) -> None:
        self._outcomes[outcome.change.key] = outcome
        sorter.done(outcome.change.key)
        self._report(outcome)

    async def _perform(self, change: Write) -> Outcome:
        try:
            if not isinstance(change, Remove):
                return await self._write(change)
            await self._writer.remove(change)
        except ApiError as error:
            return Failed(change, _explain(change, error))
        except Failure as error:
            return Failed(change, error.problems[0])
        self._ledger.record(change.key, None)
        self._ledger.journal.settle(change.key)
        return Applied(change, change.entry)

    async def _write(self, planned: Create | Update) -> Outcome:
        resource, previous = planned.resource, self._plan.known.entries.get(planned.key)
        # Decided again with the real pins: a dependency may have kept its version after all.
        change = decide(resource, self._plan.known, self._pins, force=self._plan.force)
        if isinstance(change, Unchanged):
            self._pins[change.key] = recorded_pin(change.remote)
            return NotNeeded(planned, self._refresh(change))
        response = await self._writer.write(change, self._pins)
        entry = with_source(entry_for(response, resource.hash(self._pins), previous), resource)
        self._ledger.record(change.key, entry)
        self._pins[change.key] = recorded_pin(entry)
        kept_version = previous and entry.version and recorded_pin(previous) == recorded_pin(entry)
        return NotNeeded(planned, entry) if kept_version else Applied(planned, entry)

    def _refresh(self, unchanged: Unchanged) -> Entry:
        entry = refreshed_entry(self._plan.known.entries[unchanged.key], unchanged, self._pins)
        self._ledger.record(unchanged.key, entry)
        return entry


def _needs(change: Write) -> Iterable[str]:
    return () if isinstance(change, Remove) else change.resource.dependencies


def _abandoned(change: Write) -> Failed:
    return Failed(change, _explain(change, ApiError("interrupted before the reply came", in_doubt=True)))


async def execute_quietly(plan: Plan, api: Api, ledger: Ledger) -> list[Outcome]:
    """For a plan that is a step of something else, and so lands whole or raises."""
    outcomes = await Execution(plan, api, ledger, lambda outcome: None).run()
    if problems := problems_of(outcomes, ledger):
        raise Failure(*problems)
    return outcomes


def problems_of(outcomes: Iterable[Outcome], ledger: Ledger) -> list[Problem]:
    failures = (outcome.problem for outcome in outcomes if isinstance(outcome, Failed))
    return [*failures, *filter(None, [ledger.problem])]
