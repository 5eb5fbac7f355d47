"""Stored agents and their history."""

from ant_cli.api import resources
from ant_cli.api.errors import explained
from ant_cli.kinds import AGENT
from ant_cli.ops.checkout import Checkout
from ant_cli.problems import failure
from ant_cli.reconcile.content.fields import Revision, between, stored_settings
from ant_cli.reconcile.diff.masking import Concealer
from ant_cli.redaction import Secrets
from ant_cli.values import JsonObject


async def list_agents(checkout: Checkout, archived: bool, limit: int | None) -> list[JsonObject]:
    with explained("list agents"):
        return await resources.list_all(checkout.api, AGENT, archived=archived, limit=limit)


async def list_versions(checkout: Checkout, name: str, limit: int | None) -> list[JsonObject]:
    agent_id = checkout.tracked.id_of(name, AGENT)
    with explained(f"list the versions of {agent_id}", _unknown(checkout)):
        return await resources.versions_of(checkout.api, AGENT, agent_id, limit)


async def compare_versions(checkout: Checkout, name: str, old: int | None, new: int | None) -> Revision:
    after = await read_agent(checkout, name, new)
    if old is None and after["version"] == 1:
        show = checkout.options.command("agents", "show", name)
        raise failure(f"{name} has only one version", f"`{show}` shows it")
    before = await read_agent(checkout, after["id"], old or after["version"] - 1)
    return between(before, after, checkout.tracked.keys_by_id, _concealer(checkout.secrets, before, after))


async def read_agent(checkout: Checkout, name: str, version: int | None) -> JsonObject:
    agent_id = checkout.tracked.id_of(name, AGENT)
    listing = f"`{checkout.options.command('agents', 'versions', agent_id)}` lists its versions"
    with explained(f"read {agent_id}", {404: listing} if version else _unknown(checkout)):
        return await resources.read_version(checkout.api, AGENT, agent_id, version)


def _unknown(checkout: Checkout) -> dict[int | str, str]:
    return {404: f"`{checkout.options.command('agents', 'list')}` shows this workspace's agents"}


def _concealer(secrets: Secrets, *versions: JsonObject) -> Concealer:
    fields = (secrets.fields_of(versions[0]) if secrets.fields_of else None) or ()
    return Concealer([*map(stored_settings, versions)], secrets.variables, fields, secrets.written)
