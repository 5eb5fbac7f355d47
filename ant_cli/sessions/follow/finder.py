"""Finding the sessions that have something to show. The API has no feed of them, so its list is polled."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from ant_cli.api.client import Api, Query
from ant_cli.api.errors import ApiError
from ant_cli.api.sessions import SessionApi, session_pages
from ant_cli.problems import Failure, Problem, notice, warning
from ant_cli.sessions.follow import follower
from ant_cli.sessions.follow.events import TURN_STARTS
from ant_cli.sessions.follow.threads import WORKING
from ant_cli.sessions.follow.waiting import clock, patiently, wait_for
from ant_cli.values import JsonObject, format_time, parse_time, value_at

# Beside the poll for new sessions, in seconds. Together they make under 60 requests a minute.
_BETWEEN_POLLS_FOR_WORK = 20
_BETWEEN_SWEEPS = 40
_BETWEEN_OLDER_PAGES = 4
# Each sweep reads so many pages of the newest sessions. The older ones take turns.
_RECENT_PAGES = 10
# A new session may be listed this many seconds after one that is newer.
_OVERLAP = 10
_TURN_EDGES: Query = {"types[]": ["session.status_idle", *TURN_STARTS], "order": "desc", "limit": 20}


class Urgency(IntEnum):
    """Sessions are read in this order, which matters once the rate limit is reached."""

    WAITING = 0
    MAY_BE_WAITING = 1
    WORKING = 2
    # What has ended is only shown, and what was idle before we began seldom waits.
    AT_REST = 3


@dataclass(frozen=True)
class Wanted:
    """The sessions of any of these or, with none, all."""

    agents: Collection[str]
    deployments: Collection[str]
    # When the oldest of them was created, given the time now.
    oldest: Callable[[float], float]

    @property
    def query(self) -> Query:
        """The server filters by one id at most. A list for each would multiply the requests."""
        named = [
            *(("agent_id", it) for it in self.agents),
            *(("deployment_id", it) for it in self.deployments),
        ]
        return dict(named) if len(named) == 1 else {}

    def admits(self, session: JsonObject) -> bool:
        is_named = (
            value_at(session, "agent", "id") in self.agents
            or session.get("deployment_id") in self.deployments
        )
        return is_named or not (self.agents or self.deployments)


@dataclass
class Lead:
    """A session that is worth a look."""

    session: JsonObject
    urgency: Urgency
    queued_at: float
    # Its events up to this time are not to be shown. None until that is known.
    shown_until: float | None = None
    # It was there before we began, and has not been seen to change.
    is_backlog: bool = False

    @property
    def id(self) -> str:
        return str(self.session.get("id"))


class _Known(NamedTuple):
    """All that is kept of a session at rest."""

    created_at: float
    # None if it is to be looked at again.
    mark: int | None
    shown_until: float


class Finder:
    """Each lead that `take` gives comes back through `examine` or `put_down`."""

    def __init__(self, api: Api, wanted: Wanted, warn: Callable[[Problem], object]) -> None:
        self._api, self._wanted, self._warn, self._patience = api, wanted, warn, follower.PATIENCE
        self._queues: dict[Urgency, dict[str, Lead]] = {urgency: {} for urgency in Urgency}
        self._taken: set[str] = set()
        self._known: dict[str, _Known] = {}
        self._has_leads = asyncio.Event()
        # By the server's clock: when the watch began, and the last poll for new sessions.
        self._began_at = self._polled_at = 0.0
        # Where a sweep of the newest sessions stopped short of the oldest.
        self._older_from: str | None = None
        self._is_in_outage = False

    @property
    def _oldest(self) -> float:
        """No session that starts during the watch is too old to be found, even after an outage."""
        unpolled = max(self._polled_at - _OVERLAP, self._wanted.oldest(self._began_at))
        return min(self._wanted.oldest(self._api.server_time()), unpolled)

    def behind(self, seconds: float) -> int:
        """How many sessions are queued, if one has been for this long."""
        leads = [lead for queue in self._queues.values() for lead in queue.values() if not lead.is_backlog]
        return len(leads) if any(clock() - lead.queued_at > seconds for lead in leads) else 0

    def is_in_reach(self, session_id: str) -> bool:
        return session_id in self._known

    async def begin(self, local_time: float) -> None:
        """Raises if sessions cannot be listed at all, as with a wrong key."""
        started, query = clock(), {**self._wanted.query, "limit": 1}
        await patiently(self._api, self._patience, lambda: anext(session_pages(self._api, query)))
        # The server tells its time in whole seconds, so ours is used as far as it agrees.
        earliest = self._api.server_time() - (clock() - started)
        self._began_at = self._polled_at = min(max(local_time, earliest), earliest + 1)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as scans:
            scans.create_task(self._every(self._patience.poll, self._poll_for_new))
            scans.create_task(self._every(_BETWEEN_POLLS_FOR_WORK, self._poll_for_work))
            scans.create_task(self._every(_BETWEEN_SWEEPS, self._sweep_recent))
            scans.create_task(self._every(_BETWEEN_OLDER_PAGES, self._sweep_older))

    async def take(self) -> Lead:
        while not (queue := next(filter(None, self._queues.values()), None)):
            await wait_for(self._has_leads, None)
        lead = queue.pop(next(iter(queue)))
        self._taken.add(lead.id)
        return lead

    async def examine(self, lead: Lead) -> None:
        """Queues it again if it has something to show. The list says `idle` whether it waits or is done."""
        known, session = self._known.get(lead.id), lead.session
        shown_until = known.shown_until if known else 0
        since, is_working = shown_until or self._began_at, session.get("status") in WORKING
        try:
            news = await _news_of(SessionApi(self._api, lead.id), since, is_working=is_working)
        except (ApiError, Failure) as error:
            if not (isinstance(error, ApiError) and (error.is_passing or error.status == 404)):
                self._warn(warning(f"{lead.id} could not be read, and will be tried again: {error}"))
            self._remember(session, None, shown_until)
            return
        finally:
            self._taken.discard(lead.id)
        if news:
            urgency, turn_began_after = news
            self._queue(
                Lead(
                    session,
                    urgency,
                    clock() if lead.is_backlog else lead.queued_at,
                    max(turn_began_after, shown_until),
                )
            )
            return
        # History can be behind the list, so a change that it does not show gets a second look.
        is_fresh = (parse_time(session.get("updated_at")) or 0) > self._began_at - _OVERLAP
        is_sure = known.mark is None if known else not is_fresh
        self._remember(session, _mark(session) if is_sure else None, shown_until)

    def put_down(self, session: JsonObject, shown_until: float, *, is_missing: bool) -> None:
        """It is found again if it changes or, if it `is_missing`, is listed all the same."""
        self._taken.discard(str(session.get("id")))
        self._remember(session, None if is_missing else _mark(session), shown_until)

    def _remember(self, session: JsonObject, mark: int | None, shown_until: float) -> None:
        self._known[str(session.get("id"))] = _Known(_created_at(session), mark, shown_until)

    def _consider(self, session: JsonObject) -> None:
        session_id, is_working = str(session.get("id")), session.get("status") in WORKING
        known = self._known.get(session_id)
        if session_id in self._taken or not self._wanted.admits(session):
            return
        if known and known.mark == _mark(session) and not is_working:
            return
        lead = Lead(session, Urgency.WORKING if is_working else Urgency.MAY_BE_WAITING, clock())
        if queued := next(
            (queue[session_id] for queue in self._queues.values() if session_id in queue), None
        ):
            is_the_same = queued.urgency is lead.urgency or _mark(queued.session) == _mark(session)
            if is_the_same or queued.urgency is Urgency.WAITING:
                return
            del self._queues[queued.urgency][session_id]
            lead.queued_at = queued.queued_at
        if known is None and _created_at(session) >= self._began_at:
            # All of it is news. Whether it waits is worth a request only if there is a queue to jump.
            lead.shown_until = 0 if is_working or not any(self._queues.values()) else None
        elif known is None and session.get("archived_at"):
            return
        elif not (known or queued or is_working):
            lead.urgency, lead.is_backlog = Urgency.AT_REST, True
        self._queue(lead)

    def _queue(self, lead: Lead) -> None:
        self._queues[lead.urgency][lead.id] = lead
        self._has_leads.set()

    async def _every(self, seconds: float, scan: Callable[[], Awaitable[None]]) -> None:
        while True:
            due = clock() + seconds
            try:
                await scan()
            # A token that cannot be renewed is a Failure.
            except (ApiError, Failure) as error:
                if not self._is_in_outage:
                    self._warn(warning(f"sessions cannot be listed: {error}", "the watch keeps trying"))
                self._is_in_outage, due = True, clock() + min(seconds, self._patience.longest_retry)
            await asyncio.sleep(due - clock())

    async def _scan(self, query: Query, since: float = 0) -> AsyncIterator[list[JsonObject]]:
        oldest = max(self._oldest, since, 0)
        async for page in session_pages(
            self._api, {**self._wanted.query, **query, "created_at[gte]": format_time(oldest)}
        ):
            if self._is_in_outage:
                self._is_in_outage = False
                self._warn(notice("sessions can be listed again"))
            for session in page:
                self._consider(session)
            yield page

    async def _poll_for_new(self) -> None:
        began_at = self._api.server_time()
        # An application may archive a session as soon as it has the answer.
        async for _ in self._scan({"include_archived": "true"}, self._polled_at - _OVERLAP):
            pass
        self._polled_at = began_at

    async def _poll_for_work(self) -> None:
        async for _ in self._scan({"statuses[]": ["running", "rescheduling"]}):
            pass

    async def _sweep_recent(self) -> None:
        """A short turn falls between two polls for work, and shows only as a change to the session."""
        oldest, pages = self._oldest, 0
        self._known = {key: known for key, known in self._known.items() if known.created_at >= oldest}
        async for page in self._scan({}):
            if (pages := pages + 1) == _RECENT_PAGES and page:
                self._older_from = page[-1].get("created_at")
                return
        self._older_from = None

    async def _sweep_older(self) -> None:
        if self._older_from is None:
            return
        async for page in self._scan({"created_at[lte]": self._older_from}):
            backlog = self._queues[Urgency.AT_REST]
            if not any(session.get("id") in backlog for session in page):
                await asyncio.sleep(_BETWEEN_OLDER_PAGES)
            # A page at a time, or a large workspace would all be in memory.
            while any(session.get("id") in backlog for session in page):
                await asyncio.sleep(self._patience.first_retry)


async def _news_of(session: SessionApi, since: float, *, is_working: bool) -> tuple[Urgency, float] | None:
    """How urgent it is, and when the last turn that is not to be shown ended. None if there is no news."""
    urgency, is_newest, has_start = Urgency.WORKING if is_working else None, True, False
    async for page in session.history(None, _TURN_EDGES):
        for event in page:
            # A message that is still queued has no time.
            time = parse_time(event.get("processed_at")) or math.inf
            is_waiting = value_at(event, "stop_reason", "type") == "requires_action"
            if is_waiting and is_newest:
                urgency = Urgency.WAITING
            elif urgency is None and time > since:
                urgency = Urgency.AT_REST
            if event.get("type") in TURN_STARTS:
                has_start = has_start or time < math.inf
                continue
            is_newest = False
            if not is_waiting and time <= since and (has_start or urgency is None):
                return None if urgency is None else (urgency, time)
    return None if urgency is None else (urgency, 0)


def _mark(session: JsonObject) -> int:
    """The API does not promise that an event moves `updated_at`, but every turn uses tokens."""
    return hash(
        (session.get("updated_at"), session.get("status"), value_at(session, "usage", "output_tokens"))
    )


def _created_at(session: JsonObject) -> float:
    return parse_time(session.get("created_at")) or 0
