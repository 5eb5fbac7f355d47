"""`ant deployments`: what a deployment's file cannot declare."""

from ant_cli.api.client import Query, Request
from ant_cli.api.errors import explained
from ant_cli.api.resources import list_all, route
from ant_cli.commands.lookup import Tracked
from ant_cli.commands.target import Connection, connected
from ant_cli.kinds import DEPLOYMENT
from ant_cli.views.deployments import show_deployments, show_runs
from ant_cli.views.tables import show_listing


@connected
async def list_deployments(connection: Connection, archived: bool, limit: int | None) -> None:
    with explained("list deployments"):
        found = await list_all(connection.api, DEPLOYMENT, archived=archived, limit=limit)
    screen, names = connection.screen, Tracked(connection.target).keys_by_id
    show_listing(
        screen,
        connection.options.format,
        found,
        "deployments",
        lambda: show_deployments(screen.out, found, names),
    )


@connected
async def switch(connection: Connection, name: str, verb: str) -> None:
    deployment_id = Tracked(connection.target).id_of(name, DEPLOYMENT)
    listing = (
        f"`{connection.options.command('deployments', 'list', '--archived')}` shows each deployment's state"
    )
    with explained(f"{verb} {name}", {400: listing, 404: listing}):
        stored = await connection.api.call(
            Request("POST", route(DEPLOYMENT, deployment_id, verb), DEPLOYMENT.beta)
        )
    connection.report(stored, f"{name} is {stored.get('status')}.")


@connected
async def runs(connection: Connection, name: str | None, failed: bool, limit: int | None) -> None:
    tracked, screen = Tracked(connection.target), connection.screen
    query: Query = {
        **({"deployment_id": tracked.id_of(name, DEPLOYMENT)} if name else {}),
        **({"has_error": "true"} if failed else {}),
    }
    with explained("list runs"):
        found = await connection.api.listing("/v1/deployment_runs", DEPLOYMENT.beta, query, limit)
    show_listing(
        screen,
        connection.options.format,
        found,
        "runs",
        lambda: show_runs(screen.out, found, tracked.keys_by_id),
    )
