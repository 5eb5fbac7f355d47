"""`ant agents`, `ant deployments` and `ant vaults`: what the server has."""

from typing import Annotated

import typer

from ant_cli.cli.options import LISTING, OBJECT, Limit, with_options
from ant_cli.commands.options import Options
from ant_cli.problems import failure

agents = typer.Typer(help="Look at stored agents and their history.")
deployments = typer.Typer(help="List, pause and check on deployments.")
vaults = typer.Typer(help="Manage the credentials in a vault.")

_NAMED = "Its path, tracked name or id."
Agent = Annotated[str, typer.Argument(metavar="AGENT", help=_NAMED)]
Deployment = Annotated[str, typer.Argument(metavar="DEPLOYMENT", help=_NAMED)]
Vault = Annotated[str, typer.Argument(metavar="VAULT", help=_NAMED)]
Archived = Annotated[bool, typer.Option("--archived", help="Include archived ones.")]


@agents.command("list", epilog="Example: ant agents list --format jsonl")
@with_options(LISTING)
def list_agents(options: Options, archived: Archived = False, limit: Limit = None) -> int:
    """List the workspace's agents, with the file of each that is tracked."""
    from ant_cli.commands import agents

    return agents.list_agents(options, archived, limit)


@agents.command(epilog="Example: ant agents show reviewer --version 2")
@with_options(OBJECT)
def show(
    options: Options,
    agent: Agent,
    version: Annotated[int | None, typer.Option(min=1, metavar="N", help="Not the latest, but this.")] = None,
) -> int:
    """Show an agent as the server has it."""
    from ant_cli.commands import agents

    return agents.show(options, agent, version)


@agents.command(epilog="Example: ant agents versions reviewer")
@with_options(LISTING)
def versions(options: Options, agent: Agent, limit: Limit = None) -> int:
    """List an agent's versions, with what each changed."""
    from ant_cli.commands import agents

    return agents.versions(options, agent, limit)


@agents.command(epilog="Example: ant agents diff reviewer 2 5")
@with_options(OBJECT)
def diff(
    options: Options,
    agent: Agent,
    old: Annotated[
        int | None, typer.Argument(min=1, metavar="OLD", help="By default the one before NEW.")
    ] = None,
    new: Annotated[int | None, typer.Argument(min=1, metavar="NEW", help="By default the latest.")] = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show values whole.")] = False,
) -> int:
    """Show what changed between two versions of an agent."""
    from ant_cli.commands import agents

    return agents.diff(options, agent, old, new, verbose)


@deployments.command("list", epilog="Example: ant deployments list")
@with_options(LISTING)
def list_deployments(options: Options, archived: Archived = False, limit: Limit = None) -> int:
    """List deployments, with their status and next run."""
    from ant_cli.commands import deployments

    return deployments.list_deployments(options, archived, limit)


@deployments.command(epilog="Example: ant deployments pause weekly")
@with_options(OBJECT)
def pause(options: Options, deployment: Deployment) -> int:
    """Stop a deployment's scheduled runs. Applying does not undo this."""
    from ant_cli.commands import deployments

    return deployments.switch(options, deployment, "pause")


@deployments.command(epilog="Example: ant deployments unpause weekly")
@with_options(OBJECT)
def unpause(options: Options, deployment: Deployment) -> int:
    """Let a deployment's scheduled runs go on."""
    from ant_cli.commands import deployments

    return deployments.switch(options, deployment, "unpause")


@deployments.command(epilog="Example: ant deployments runs weekly --limit 5")
@with_options(LISTING)
def runs(
    options: Options,
    deployment: Annotated[
        str | None, typer.Argument(metavar="DEPLOYMENT", help=f"{_NAMED} By default all.")
    ] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only runs that started no session.")] = False,
    limit: Limit = None,
) -> int:
    """List runs, each with its session or its error."""
    from ant_cli.commands import deployments

    return deployments.runs(options, deployment, failed, limit)


@vaults.command(epilog="Example: ant vaults credentials github")
@with_options(LISTING)
def credentials(options: Options, vault: Vault, limit: Limit = None) -> int:
    """List a vault's credentials. Their secrets cannot be read."""
    from ant_cli.commands import vaults

    return vaults.list_credentials(options, vault, limit)


@vaults.command(
    epilog="Example: ant vaults set-credential github --mcp-server github --from-env GITHUB_TOKEN"
)
@with_options(OBJECT)
def set_credential(
    options: Options,
    vault: Vault,
    # Declared so that a secret given here is refused without being repeated in the message.
    stray: Annotated[list[str] | None, typer.Argument(metavar="", hidden=True)] = None,
    mcp_server: Annotated[
        str | None,
        typer.Option(metavar="URL", help="A token for this MCP server: its URL, or its name in an agent."),
    ] = None,
    variable: Annotated[
        str | None, typer.Option(metavar="NAME", help="A secret that sessions get as this variable.")
    ] = None,
    host: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST", help="Where that variable may be sent; * is anywhere. Repeatable."),
    ] = None,
    from_env: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Take the secret from this variable, not stdin or a prompt."),
    ] = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="The credential's display name.")] = None,
) -> int:
    """Create a credential, or replace its secret."""
    from ant_cli.commands import vaults

    if stray:
        remedy = "pipe it in, type it at the prompt or use --from-env; your shell's history may now hold it"
        raise failure("a secret is never taken as an argument", remedy)
    return vaults.set_credential(
        options, vault, vaults.Wanted(mcp_server, variable, host or (), name), from_env
    )
