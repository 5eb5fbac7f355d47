"""`ant agents`: stored agents and their history."""

from ant_cli.api import resources
from ant_cli.api.errors import explained
from ant_cli.commands.context import Connection, connected
from ant_cli.kinds import AGENT
from ant_cli.problems import failure
from ant_cli.reconcile.diff.history import between, stored_settings
from ant_cli.reconcile.diff.masking import Concealer
from ant_cli.redaction import Secrets
from ant_cli.values import JsonObject
from ant_cli.views import agents as view
from ant_cli.views.plan_reports import edits_as_json


@connected
async def list_agents(connection: Connection, archived: bool, limit: int | None) -> None:
    with explained("list agents"):
        agents = await resources.list_all(connection.api, AGENT, archived=archived, limit=limit)
    screen, names = connection.screen, connection.tracked.keys_by_id
    screen.listing(
        agents,
        "agents",
        lambda: view.show_agents(screen.out, agents, names),
    )


@connected
async def show(connection: Connection, name: str, version: int | None) -> None:
    tracked = connection.tracked
    agent = await _read(connection, tracked.id_of(name, AGENT), version)
    out, names = connection.screen.out, tracked.keys_by_id
    connection.screen.show(agent, lambda: view.show_agent(out, connection.context.secrets.mask(agent), names))


@connected
async def versions(connection: Connection, name: str, limit: int | None) -> None:
    tracked, screen = connection.tracked, connection.screen
    agent_id = tracked.id_of(name, AGENT)
    with explained(f"list the versions of {agent_id}", _unknown(connection)):
        # One more than is shown, to say what the last one changed.
        found = await resources.versions_of(connection.api, AGENT, agent_id, limit and limit + 1)
    entry = tracked.entries.get(tracked.keys_by_id.get(agent_id, ""))
    screen.listing(
        found[:limit],
        "versions",
        lambda: view.show_versions(screen.out, found, limit, entry.version if entry else ""),
    )


@connected
async def diff(connection: Connection, name: str, old: int | None, new: int | None, verbose: bool) -> None:
    tracked = connection.tracked
    after = await _read(connection, tracked.id_of(name, AGENT), new)
    if old is None and after["version"] == 1:
        raise failure(
            f"{name} has only one version", f"`{connection.options.command('agents', 'show', name)}` shows it"
        )
    before = await _read(connection, after["id"], old or after["version"] - 1)
    names = tracked.keys_by_id
    revision = between(before, after, names, _concealer(connection.context.secrets, before, after))
    span = before["version"], after["version"]
    edits, screen = edits_as_json(revision.edits, names), connection.screen
    screen.show(
        {"format_version": 1, "id": after["id"], "from": span[0], "to": span[1], "edits": edits},
        lambda: view.show_revision(screen.out, after["id"], span, revision, names, verbose=verbose),
    )


async def _read(connection: Connection, agent_id: str, version: int | None) -> JsonObject:
    listing = f"`{connection.options.command('agents', 'versions', agent_id)}` lists its versions"
    with explained(f"read {agent_id}", {404: listing} if version else _unknown(connection)):
        return await resources.read_version(connection.api, AGENT, agent_id, version)


def _unknown(connection: Connection) -> dict[int | str, str]:
    return {404: f"`{connection.options.command('agents', 'list')}` shows this workspace's agents"}


def _concealer(secrets: Secrets, *versions: JsonObject) -> Concealer:
    fields = (secrets.fields_of(versions[0]) if secrets.fields_of else None) or ()
    return Concealer([*map(stored_settings, versions)], secrets.variables, fields, secrets.written)
