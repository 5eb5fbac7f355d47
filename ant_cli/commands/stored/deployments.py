"""`ant deployments`: what a deployment's file cannot declare."""

from ant_cli.api.client import Query
from ant_cli.api.errors import explained
from ant_cli.api.resources import deployment_runs, list_all, operate_deployment
from ant_cli.commands.context import Connection, connected
from ant_cli.kinds import DEPLOYMENT
from ant_cli.views.deployments import show_deployments, show_runs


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
        stored = await operate_deployment(connection.api, deployment_id, verb)
    connection.screen.report(stored, f"{name} is {stored.get('status')}.")


@connected
async def runs(connection: Connection, name: str | None, failed: bool, limit: int | None) -> None:
    tracked, screen = connection.tracked, connection.screen
    query: Query = {
        **({"deployment_id": tracked.id_of(name, DEPLOYMENT)} if name else {}),
        **({"has_error": "true"} if failed else {}),
    }
    with explained("list runs"):
        found = await deployment_runs(connection.api, query, limit)
    screen.listing(
        found,
        "runs",
        lambda: show_runs(screen.out, found, tracked.keys_by_id),
    )
