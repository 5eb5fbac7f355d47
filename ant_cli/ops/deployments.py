"""What a deployment's file cannot declare."""

from collections.abc import AsyncGenerator, Sequence

from ant_cli.api.client import PAGE_SIZE, Query
from ant_cli.api.errors import explained
from ant_cli.api.resources import deployment_run_pages, list_all, switch_deployment, unless_missing
from ant_cli.api.sessions import SessionApi
from ant_cli.kinds import DEPLOYMENT
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.sessions.finding import examine_each, last_state, named_states
from ant_cli.ops.sessions.lookup import period
from ant_cli.sessions.follow.ending import STATUSES, STOPS, Ending, work_word
from ant_cli.values import JsonObject


async def list_deployments(checkout: Checkout, archived: bool, limit: int | None) -> list[JsonObject]:
    with explained("list deployments"):
        return await list_all(checkout.api, DEPLOYMENT, archived=archived, limit=limit)


async def switch(checkout: Checkout, name: str, verb: str) -> JsonObject:
    deployment_id = checkout.id_to_change(name, DEPLOYMENT)
    listing = (
        f"`{checkout.options.command('deployments', 'list', '--archived')}` shows each deployment's state"
    )
    with explained(f"{verb} {name}", {400: listing, 404: listing}):
        return await switch_deployment(checkout.api, deployment_id, verb)


def list_runs(
    checkout: Checkout,
    name: str | None,
    never_started: bool,
    state_names: Sequence[str],
    since: str | None,
    limit: int | None,
) -> AsyncGenerator[list[JsonObject], None]:
    api, tracked = checkout.api, checkout.tracked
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

    return examine_each(checkout, "run", deployment_run_pages(api, query), with_state, limit)


async def _work_of(session: SessionApi) -> str:
    return work_word(await last_state(session, await session.read()))
