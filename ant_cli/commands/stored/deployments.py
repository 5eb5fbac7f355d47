"""`ant deployments`: what a deployment's file cannot declare."""

from collections.abc import Sequence
from contextlib import aclosing

from ant_cli.api.client import PAGE_SIZE, Query
from ant_cli.api.errors import explained
from ant_cli.api.resources import deployment_run_pages, list_all, read_each, switch_deployment, unless_missing
from ant_cli.api.sessions import SessionApi
from ant_cli.commands.context import Connection, connected
from ant_cli.commands.sessions.finding import last_state, matches, named_states
from ant_cli.commands.sessions.lookup import period
from ant_cli.follow.ending import STATUSES, STOPS, Ending, work_word
from ant_cli.kinds import DEPLOYMENT
from ant_cli.values import JsonObject
from ant_cli.views.deployments import RUN_HEADINGS, run_row, show_deployments
from ant_cli.views.progress import Progress
from ant_cli.views.tables import GrowingListing


@connected
async def list_deployments(connection: Connection, archived: bool, limit: int | None) -> None:
    with explained("list deployments"):
        found = await list_all(connection.api, DEPLOYMENT, archived=archived, limit=limit)
    screen, names = connection.screen, connection.tracked.keys_by_id
    screen.listing(
        found,
        "deployments",
        lambda: show_deployments(screen.out, found, names),
    )


@connected
async def switch(connection: Connection, name: str, verb: str) -> None:
    deployment_id = connection.tracked.id_of(name, DEPLOYMENT)
    listing = (
        f"`{connection.options.command('deployments', 'list', '--archived')}` shows each deployment's state"
    )
    with explained(f"{verb} {name}", {400: listing, 404: listing}):
        stored = await switch_deployment(connection.api, deployment_id, verb)
    connection.screen.report(stored, f"{name} is {stored.get('status')}.")


@connected
async def runs(
    connection: Connection,
    name: str | None,
    never_started: bool,
    state_names: Sequence[str],
    since: str | None,
    limit: int | None,
) -> None:
    api, tracked, screen = connection.api, connection.tracked, connection.screen
    states = named_states(state_names, (*STOPS, *STATUSES, Ending.DELETED))
    query: Query = {
        **({"deployment_id": tracked.id_of(name, DEPLOYMENT)} if name is not None else {}),
        **({"has_error": "false"} if states and Ending.FAILED not in states else {}),
        **({"has_error": "true"} if never_started else {}),
        **({"limit": min(limit, PAGE_SIZE)} if limit and not states else {}),
        **period(since),
    }

    async def with_state(run: JsonObject) -> JsonObject | None:
        state: str = Ending.FAILED
        if run.get("session_id"):
            state = await unless_missing(_work_of(SessionApi(api, run["session_id"]))) or Ending.DELETED
        return run | {"ant": {"state": state}} if state in states or not states else None

    listing, names = GrowingListing(screen, RUN_HEADINGS), tracked.keys_by_id
    examined = read_each(deployment_run_pages(api, query), with_state, api.concurrency)
    with explained("list runs"), Progress(screen.err, "Read", "run") as progress:
        async with aclosing(matches(examined, limit, progress)) as batches:
            async for batch in batches:
                listing.add(batch, (run_row(run, names) for run in batch))
                if screen.out.quiet:
                    return
    listing.end("such runs" if states or since else "runs")


async def _work_of(session: SessionApi) -> str:
    return work_word(await last_state(session, await session.read()))
