"""Following every session that works or waits, and answering the calls that there are rules for."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from ant_cli.api import resources
from ant_cli.api.errors import ApiError, explained
from ant_cli.api.sessions import SessionApi
from ant_cli.kinds import AGENT, DEPLOYMENT
from ant_cli.kinds.remote import trial_of
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.sessions.following import Selection, SessionEvents
from ant_cli.ops.sessions.lookup import how_to_answer
from ant_cli.ops.sessions.running import STOPPED_SHORT, check_tools, claiming
from ant_cli.problems import Failure, Problem, failure, notice, warning
from ant_cli.quantities import count, parse_moment
from ant_cli.sessions.driver.answers import Answering, Rules
from ant_cli.sessions.driver.tools import DEFAULT_SECONDS, ToolCommand
from ant_cli.sessions.follow.calls import Call
from ant_cli.sessions.follow.ending import Ending
from ant_cli.sessions.follow.events import Event, without_secrets
from ant_cli.sessions.follow.finder import Finder, Lead, Urgency, Wanted
from ant_cli.sessions.follow.follower import Follower, Scope, follow
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.follow.waiting import backoff, clock, wait_for
from ant_cli.values import JsonObject, as_object

# So few are opened at once that those already followed never queue for long behind them.
_OPENED_AT_ONCE = 8
_SECONDS_TO_OPEN = 15
# A session that waits this long for someone else gives up its stream, until it changes.
_SECONDS_OF_WAITING = 300
_SECONDS_BEHIND = 5
_SECONDS_BETWEEN_COUNTS = 0.5
_SECONDS_TO_SEND = 10


@dataclass(frozen=True, kw_only=True)
class WatchOptions:
    agents: Sequence[str] = ()
    deployments: Sequence[str] = ()
    since: str = "24h"
    types: Sequence[str] = ()


@dataclass(frozen=True)
class PickedUp:
    session: JsonObject


@dataclass(frozen=True)
class PutDown:
    state: SessionState
    # None if it never had a message.
    ending: Ending | None


@dataclass(frozen=True)
class Tally:
    """Of sessions. It is reported when the watch has begun, and whenever it changes."""

    working: int
    waiting: int
    failed: int
    # Found, and not yet read for want of requests.
    behind: int


def seconds_to_finish(rules: Rules) -> float:
    """How long a watch that is cancelled may take to answer the calls that it has begun on."""
    return (
        max((tool.seconds or DEFAULT_SECONDS for tool in rules.tools.values()), default=0) + _SECONDS_TO_SEND
    )


async def watch(checkout: Checkout, options: WatchOptions, rules: Rules, scope: Scope | None = None) -> None:
    """Goes on until it is cancelled. Tools that are running then finish and are answered."""
    answers = bool(rules.tools or any(rules.allow))
    if answers and not (options.agents or options.deployments):
        raise failure("--tool and --allow need to know whose calls to answer", "add --agent or --deployment")
    for name, tool in rules.tools.items():
        # Otherwise every call that is waiting would get an error, which cannot be taken back.
        if isinstance(tool, ToolCommand) and not tool.can_start():
            remedy = "name a program on PATH, or an executable's path as in ./lookup; there is no shell"
            raise failure(f"--tool {name} names {tool.argv[0]}, which cannot be run", remedy)
    wanted = _wanted(checkout, options, answers=answers)
    with claiming(checkout, rules, is_required=True):
        await _Watch(checkout, options, wanted, rules, scope or Scope()).run()


def _wanted(checkout: Checkout, options: WatchOptions, *, answers: bool) -> Wanted:
    tracked, oldest = checkout.tracked, partial(parse_moment, options.since)
    oldest(time.time())
    id_of = checkout.id_to_change if answers else tracked.id_of
    agents = {id_of(name, AGENT) for name in options.agents}
    deployments = {id_of(name, DEPLOYMENT) for name in options.deployments}
    if not (agents or deployments):
        entries = tracked.entries.values()
        agents = {entry.id for entry in entries if entry.kind is AGENT}
        deployments = {entry.id for entry in entries if entry.kind is DEPLOYMENT}
    return Wanted(agents, deployments, oldest)


class _Watch:
    """Gives each session that the finder turns up a task of its own."""

    def __init__(
        self, checkout: Checkout, options: WatchOptions, wanted: Wanted, rules: Rules, scope: Scope
    ) -> None:
        self.checkout, self.scope, self.rules = checkout, scope, rules
        self.filter = Selection(types=options.types).as_filter(checkout)
        self._wanted, self._finder = wanted, Finder(checkout.api, wanted, self.emit)
        self._followed: set[_Watched] = set()
        self._left_waiting: set[str] = set()
        self._failed = 0
        self._tasks: set[asyncio.Task[None]] = set()
        self._fault: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def run(self) -> None:
        with explained("list sessions"):
            await self._finder.begin(time.time())
        try:
            for work in (self._finder.run(), self._dispatch(), self._count(), self._check_rules()):
                self._spawn(work)
            await self._fault
        finally:
            if self.rules.claims:
                self.rules.claims.is_leaving = True
            if calls := sum(call.is_being_answered for it in self._followed for call in it.state.calls.open):
                self.emit(notice(f"stopping, after answering {count(calls, 'call')}"))
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def emit(self, event: object) -> None:
        """The caller's error ends the watch, and is not taken for a fault of one session."""
        try:
            self.checkout.emit(event)
        except Exception as error:
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        if not self._fault.done():
            self._fault.set_exception(error)

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self._fail(error)

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(ended)

    async def _check_rules(self) -> None:
        if self.rules.claims is None:
            return
        api, wanted = self.checkout.api, self._wanted
        with suppress(ApiError, Failure):
            stored = [await resources.read(api, DEPLOYMENT, it) for it in wanted.deployments]
            deployed = (as_object(as_object(it).get("agent")) for it in stored)
            await check_tools(self.checkout, self.rules, [*deployed, *({"id": it} for it in wanted.agents)])
        with suppress(ApiError, Failure):
            await self.rules.claims.settle_leftovers()

    async def _dispatch(self) -> None:
        slots = asyncio.Semaphore(_OPENED_AT_ONCE)

        async def free_slot(opened: asyncio.Event) -> None:
            # A session that the server is slow with keeps no other waiting for long.
            await wait_for(opened, _SECONDS_TO_OPEN)
            slots.release()

        while await slots.acquire():
            lead, opened = await self._finder.take(), asyncio.Event()
            self._spawn(self._look_into(lead, opened.set))
            self._spawn(free_slot(opened))

    async def _look_into(self, lead: Lead, opened: Callable[[], None]) -> None:
        if lead.shown_until is None:
            await self._finder.examine(lead)
            return opened()
        self._left_waiting.discard(lead.id)
        self._followed.add(watched := _Watched(self, lead, opened))
        self.emit(PickedUp(self.checkout.secrets.mask(lead.session)))
        ending = await watched.see_through()
        opened()
        self._followed.remove(watched)
        self._finder.put_down(watched.at_last_stop, watched.newest, is_missing=ending is Ending.DELETED)
        self._failed += ending in STOPPED_SHORT
        if ending is Ending.WAITING:
            self._left_waiting.add(lead.id)
        watched.state.hide(self.checkout.secrets)
        return self.emit(PutDown(watched.state, ending))

    async def _count(self) -> None:
        last = None
        while True:
            self._left_waiting = set(filter(self._finder.is_in_reach, self._left_waiting))
            waiting = sum(bool(it.state.calls.waiting) for it in self._followed)
            # Once behind, it stays so until the queue is empty.
            was_behind = bool(last and last.behind)
            behind = self._finder.behind(0 if was_behind else _SECONDS_BEHIND)
            if behind and not was_behind:
                said = f"the watch is behind, with {count(behind, 'session')} still to read"
                self.emit(notice(said, "calls that wait come first, and nothing is skipped"))
            elif was_behind and not behind:
                self.emit(notice("the watch has caught up"))
            tally = Tally(
                len(self._followed) - waiting, waiting + len(self._left_waiting), self._failed, behind
            )
            if tally != last:
                self.emit(last := tally)
            await asyncio.sleep(_SECONDS_BETWEEN_COUNTS)


class _Watched:
    """One session, from when it is picked up until it is at rest."""

    def __init__(self, watch: _Watch, lead: Lead, opened: Callable[[], None]) -> None:
        self.state = SessionState(lead.session, [])
        # The session as its events bore it out. A later read can be ahead of them.
        self.at_last_stop = lead.session
        self.newest = self._shown_until = lead.shown_until or 0
        # What is at rest is read to its end before it makes way, or those last reads would pile up.
        self._is_at_rest = lead.urgency is Urgency.AT_REST
        self._watch, self._opened, self._patience = watch, opened, watch.scope.patience
        self._session = SessionApi(watch.checkout.api, lead.id)
        # An eval's tools are canned, and ours have real effects.
        ours = replace(
            watch.rules, otherwise=self._explain, warn=self._warn, scrub=watch.checkout.secrets.scrub
        )
        self._rules = Rules() if trial_of(lead.session) == "eval" else ours
        self._explained: set[object] = set()
        # By log, how many events have been read: in any attempt, and in this one.
        self._ever_read: Counter[str | None] = Counter()
        self._read: Counter[str | None] = Counter()

    async def see_through(self) -> Ending | None:
        delays, said = backoff(replace(self._patience, longest_retry=self._patience.stall)), None
        while True:
            try:
                return await self._follow()
            except Exception as error:
                status = error.status if isinstance(error, ApiError) else None
                if isinstance(error, ApiError) and status == 404 and error.is_from_api:
                    return Ending.DELETED
                if said != (said := (type(error), status)):
                    why = self._watch.checkout.secrets.scrub(str(error) or type(error).__name__)
                    self._watch.emit(
                        warning(f"could not follow {self._session.id}: {why}", "the watch keeps trying")
                    )
            self._opened()
            await asyncio.sleep(next(delays))

    async def _follow(self) -> Ending | None:
        watch, session = self._watch, self._session
        self.state = SessionState(self.state.session, await session.threads())
        self._read.clear()
        async with (
            follow(session, self.state, watch.scope) as follower,
            Answering(session, follower, self._rules, self._warn) as answering,
        ):
            try:
                while True:
                    async for events in follower.batches():
                        self._take(events, follower, answering)
                    self.at_last_stop = self.state.session
                    is_over = follower.ending is not Ending.WAITING and not self.state.never_started
                    if is_over or follower.closed_as:
                        return follower.ending
                    if not await self._wait_for_news(follower, answering):
                        return None if self.state.never_started else Ending.WAITING
            finally:
                await answering.finish(seconds_to_finish(self._rules))

    async def _wait_for_news(self, follower: Follower, answering: Answering) -> bool:
        """False if none came, and nothing that waits is ours to answer."""
        began, rules = clock(), self._rules
        async for events in follower.batches(forever=True):
            self._take(events, follower, answering)
            if events:
                break
            # Such a call still waits only if its answer could not be sent.
            if any(rules.allows(call) or rules.has_tool_for(call) for call in self.state.calls.waiting):
                if clock() - began > self._patience.stall:
                    answering.try_again()
                    break
            elif clock() - began > _SECONDS_OF_WAITING:
                return False
        return True

    def _take(self, events: list[Event], follower: Follower, answering: Answering) -> None:
        watch, state = self._watch, self.state
        news = [it for it in events if self._is_new(it) and watch.filter.admits(it, state.threads)]
        if news:
            watch.emit(SessionEvents(state, without_secrets(news, watch.checkout.secrets), follower.is_live))
        if follower.is_live and not (self._is_at_rest and state.stop_reason):
            self._opened()
        answering.keep_up()

    def _is_new(self, event: Event) -> bool:
        """A log only grows, so what an earlier attempt read is its beginning."""
        log = None if event.log == self.state.root else event.log
        self._read[log] += 1
        if self._read[log] <= self._ever_read[log]:
            return False
        self._ever_read[log] += 1
        self.newest = max(self.newest, event.time)
        return event.time > self._shown_until

    def _warn(self, problem: Problem) -> None:
        self._watch.emit(replace(problem, message=f"{self._session.id}: {problem.message}"))

    async def _explain(self, call: Call, state: SessionState) -> None:
        if (call.id, call.need) not in self._explained:
            self._explained.add((call.id, call.need))
            self._watch.emit(how_to_answer(self._watch.checkout.options, state, call))
