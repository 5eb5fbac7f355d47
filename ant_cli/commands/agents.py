"""`ant agents`: stored agents and their history."""

from ant_cli.api.client import Request
from ant_cli.api.errors import explained
from ant_cli.api.resources import list_all, route, with_id
from ant_cli.commands.lookup import Tracked
from ant_cli.commands.target import Connection, connected
from ant_cli.kinds import AGENT
from ant_cli.problems import failure
from ant_cli.reconcile.history import between
from ant_cli.redaction import conceal
from ant_cli.values import JsonObject, as_object
from ant_cli.views import agents as view
from ant_cli.views.plan_reports import edits_as_json
from ant_cli.views.tables import show_listing


@connected
async def list_agents(connection: Connection, archived: bool, limit: int | None) -> None:
    with explained("list agents"):
        agents = await list_all(connection.api, AGENT, archived=archived, limit=limit)
    screen, names = connection.screen, Tracked(connection.target).keys_by_id
    show_listing(
        screen,
        connection.options.format,
        agents,
        "agents",
        lambda: view.show_agents(screen.out, agents, names),
    )


@connected
async def show(connection: Connection, name: str, version: int | None) -> None:
    tracked = Tracked(connection.target)
    agent = await _read(connection, tracked.id_of(name, AGENT), version)
    if connection.options.format == "text":
        [shown] = _concealed(connection, tracked, agent)
        view.show_agent(connection.screen.out, shown, tracked.keys_by_id)
    else:
        connection.screen.out.json(agent)


@connected
async def versions(connection: Connection, name: str, limit: int | None) -> None:
    tracked, screen = Tracked(connection.target), connection.screen
    agent_id = tracked.id_of(name, AGENT)
    with explained(f"list the versions of {agent_id}", _unknown(connection)):
        # One more than is shown, to say what the last one changed.
        found = await connection.api.listing(
            route(AGENT, agent_id, "versions"), AGENT.beta, {}, limit and limit + 1
        )
    entry = tracked.entries.get(tracked.keys_by_id.get(agent_id, ""))
    show_listing(
        screen,
        connection.options.format,
        found[:limit],
        "versions",
        lambda: view.show_versions(screen.out, found, limit, entry.version if entry else ""),
    )


@connected
async def diff(connection: Connection, name: str, old: int | None, new: int | None, verbose: bool) -> None:
    tracked = Tracked(connection.target)
    after = await _read(connection, tracked.id_of(name, AGENT), new)
    if old is None and after["version"] == 1:
        raise failure(
            f"{name} has only one version", f"`{connection.options.command('agents', 'show', name)}` shows it"
        )
    before = await _read(connection, after["id"], old or after["version"] - 1)
    names = tracked.keys_by_id
    shown_before, shown_after = _concealed(connection, tracked, before, after)
    revision = between(shown_before, shown_after, names)
    span = before["version"], after["version"]
    if connection.options.format == "text":
        view.show_revision(connection.screen.out, after["id"], span, revision, names, verbose=verbose)
    else:
        edits = edits_as_json(revision.edits, names)
        connection.screen.out.json(
            {"format_version": 1, "id": after["id"], "from": span[0], "to": span[1], "edits": edits}
        )


async def _read(connection: Connection, agent_id: str, version: int | None) -> JsonObject:
    request = Request("GET", route(AGENT, agent_id), AGENT.beta, {"version": version} if version else {})
    listing = f"`{connection.options.command('agents', 'versions', agent_id)}` lists its versions"
    with explained(f"read {agent_id}", {404: listing} if version else _unknown(connection)):
        return with_id(await connection.api.call(request))


def _unknown(connection: Connection) -> dict[int | str, str]:
    return {404: f"`{connection.options.command('agents', 'list')}` shows this workspace's agents"}


def _concealed(connection: Connection, tracked: Tracked, *versions: JsonObject) -> list[JsonObject]:
    """Values that the agent's file takes from `!env` are shown by name, as in a plan."""
    target, key = connection.target, tracked.keys_by_id.get(versions[0]["id"])
    paths = [str(target.layout.path_for(key))] if key else []
    resource = target.read(paths, with_tracked=False, offline=True)[1].resources.get(key or "")
    return [as_object(conceal(version, resource.variables if resource else ())) for version in versions]
