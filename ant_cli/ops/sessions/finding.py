"""The sessions that match some filters. The server applies those that it can."""

import asyncio
import math
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing, nullcontext, suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from ant_cli.api.client import PAGE_SIZE, Query
from ant_cli.api.errors import explained
from ant_cli.api.resources import endpoint, read_each, unless_missing
from ant_cli.api.sessions import SessionApi, session_pages
from ant_cli.kinds import AGENT, DEPLOYMENT
from ant_cli.kinds.remote import without_draft_suffix
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.sessions.lookup import absorb_page, period
from ant_cli.problems import Failure, closest, failure
from ant_cli.sessions.follow.ending import ARCHIVED, STATES, STATUSES, STOPS, Ending, state_word, stop_of
from ant_cli.sessions.follow.events import TURN_STARTS
from ant_cli.sessions.follow.filters import Search
from ant_cli.sessions.follow.state import SessionState
from ant_cli.sessions.follow.threads import WORKING, primary_id
from ant_cli.values import JsonObject, parse_time

Match = TypeVar("Match")

# Enough to tell how the last turn stopped, unless it had an error.
_LAST_WORDS: Query = {
    "types[]": [
        *("session.status_idle", "session.status_running", "session.error", "span.outcome_evaluation_end"),
        *("user.interrupt", *sorted(TURN_STARTS)),
    ],
    "order": "desc",
    "limit": 10,
}


class Found(NamedTuple):
    state: SessionState
    # The text around what was searched for.
    match: str = ""


@dataclass(frozen=True)
class Filters:
    agent: str | None = None
    deployment: str | None = None
    states: Sequence[str] = ()
    statuses: Sequence[str] = ()
    since: str | None = None
    older_than: str | None = None
    grep: str | None = None
    archived: bool = False

    def __post_init__(self) -> None:
        named_states(self.states)
        for status in self.statuses:
            _check_status(status)

    def query(self, states: set[str]) -> Query:
        implied = () if ARCHIVED in states else {"idle" if state in STOPS else state for state in states}
        return {
            **({"include_archived": "true"} if self.archived or ARCHIVED in states else {}),
            **period(self.since, self.older_than),
            "statuses[]": sorted(self.statuses or implied),
        }


def named_states(texts: Sequence[str], known: Sequence[str] = STATES) -> set[str]:
    """A state may also be spelled as a table prints it."""
    states = set()
    for text in texts:
        state = text.lower().removesuffix(" for an answer").replace(" ", "_").replace("-", "_")
        if state not in known:
            near = closest(state, known)
            remedy = f"did you mean {near}?" if near else f"use {', '.join(known)}"
            raise failure(f"{text or 'an empty value'} is not a state", remedy)
        states.add(state)
    return states


def _check_status(text: str) -> None:
    if text in STATUSES:
        return
    by_state = f"`--state {text if text in STATES else 'STATE'}` to choose by how it ended"
    raise failure(
        f"{text} is not a status: the API calls a session idle however its work ended",
        f"use {by_state}" if text in STATES else f"use one of {', '.join(STATUSES)}, or {by_state}",
    )


def find_sessions(
    checkout: Checkout, filters: Filters, limit: int | None, *, with_calls: bool
) -> AsyncGenerator[list[Found], None]:
    """Newest first."""
    api, states = checkout.api, named_states(filters.states)
    query, search = filters.query(states), Search(filters.grep) if filters.grep else None
    unused_since = parse_time(query.get("created_at[lt]"))
    if limit and not (states or search or filters.older_than):
        query = {**query, "limit": min(limit, PAGE_SIZE)}

    async def examine(session: JsonObject) -> Found | None:
        session_api, state = SessionApi(api, session["id"]), SessionState(session, [])
        if unused_since is not None and await _was_used_since(session_api, session, unused_since):
            return None
        if not session.get("archived_at"):
            state = await last_state(session_api, session, with_calls=with_calls)
        if states and state_word(state) not in states:
            return None
        match = await _search(session_api, session, search) if search else ""
        return Found(state, checkout.secrets.scrub(match)) if match or not search else None

    pages = pages_of(checkout, filters.agent, filters.deployment, query)
    # A session can be deleted after it is listed.
    return examine_each(checkout, "session", pages, lambda it: unless_missing(examine(it)), limit)


async def _was_used_since(api: SessionApi, session: JsonObject, moment: float) -> bool:
    """The API does not promise that an event moves `updated_at`, so the newest event is read too."""
    if (parse_time(session.get("updated_at")) or 0) >= moment:
        return True
    newest = await anext(api.history(None, {"order": "desc", "limit": 1}))
    # A message that is still queued has no time.
    return any((parse_time(event.get("processed_at")) or math.inf) >= moment for event in newest)


def pages_of(
    checkout: Checkout, agent: str | None, deployment: str | None, query: Query
) -> AsyncIterator[list[JsonObject]]:
    if deployment:
        query = {**query, "deployment_id": checkout.tracked.id_of(deployment, DEPLOYMENT)}
    return _pages_of_agent(checkout, agent, query) if agent else session_pages(checkout.api, query)


async def _pages_of_agent(checkout: Checkout, agent: str, query: Query) -> AsyncIterator[list[JsonObject]]:
    """A file names its copies in drafts too. The server filters by one id, so theirs are merged in."""
    api, name = checkout.api, checkout.tracked.name_on_server(agent)
    stored = await endpoint(api, AGENT).read_all() if name else []
    ids = [copy.id for copy in stored if copy.draft and without_draft_suffix(copy.name) == name]
    with suppress(Failure) if ids else nullcontext():
        ids.insert(0, checkout.tracked.id_of(agent, AGENT))

    async def whole(agent_id: str) -> list[JsonObject]:
        return [
            session async for page in session_pages(api, {**query, "agent_id": agent_id}) for session in page
        ]

    others = [session for found in await asyncio.gather(*map(whole, ids[1:])) for session in found]
    async for page in session_pages(api, {**query, "agent_id": ids[0]}):
        oldest = _created_at(page[-1]) if page else math.inf
        yield sorted([*page, *(s for s in others if _created_at(s) >= oldest)], key=_created_at, reverse=True)
        others = [session for session in others if _created_at(session) < oldest]
    yield sorted(others, key=_created_at, reverse=True)


def _created_at(session: JsonObject) -> float:
    return parse_time(session.get("created_at")) or 0


async def examine_each(
    checkout: Checkout,
    noun: str,
    pages: AsyncIterator[list[JsonObject]],
    examine: Callable[[JsonObject], Awaitable[Match | None]],
    limit: int | None = None,
) -> AsyncGenerator[list[Match], None]:
    """The first `limit` results that are not None, in the listing's order, in batches as they come."""
    advance = checkout.counter("Read", noun)
    with explained(f"list {noun}s"):
        async with aclosing(read_each(pages, examine, checkout.api.concurrency)) as batches:
            async for batch in batches:
                if found := [match for match in batch if match is not None][:limit]:
                    yield found
                if limit is not None and (limit := limit - len(found)) == 0:
                    return
                advance(len(batch))


async def last_state(api: SessionApi, session: JsonObject, *, with_calls: bool = False) -> SessionState:
    """How a session stands, in one request for most. `with_calls` also finds the calls that wait."""
    state, is_working = SessionState(session, []), session.get("status") in WORKING
    newest = []
    if session.get("status") == "idle" or session.get("archived_at"):
        newest = await anext(api.history(None, _LAST_WORDS))
        absorb_page(state, newest[::-1])
    # Whether the agent got past an error shows only in all that followed it.
    had_error = any(event.get("type") == "session.error" for event in newest)
    if had_error or (with_calls and (is_working or stop_of(state) is Ending.WAITING)):
        state = SessionState(session, await api.threads())
        async for page in api.history(None):
            absorb_page(state, page)
    return state


async def _search(api: SessionApi, session: JsonObject, search: Search) -> str:
    async def in_log(thread: str | None) -> str:
        async for page in api.history(thread):
            if match := next(filter(None, map(search.in_event, page)), ""):
                return match
        return ""

    if match := search.in_text(str(session.get("title") or "")) or await in_log(None):
        return match
    threads = await api.threads()
    primary = primary_id(session, threads)
    children = (thread["id"] for thread in threads if thread["id"] != primary)
    return next(filter(None, await asyncio.gather(*map(in_log, children))), "")
