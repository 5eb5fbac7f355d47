"""`ant vaults`."""

from typing import Annotated

import typer

from ant_cli.cli.completion import tracked_names
from ant_cli.cli.options import LISTING, OBJECT, Limit, with_options
from ant_cli.commands.options import Options
from ant_cli.problems import failure

app = typer.Typer(name="vaults", help="Manage the credentials in a vault.")

Vault = Annotated[
    str, typer.Argument(metavar="VAULT", help="Its path, name or id.", autocompletion=tracked_names("vault"))
]


@app.command(epilog="Example: ant vaults credentials github")
@with_options(LISTING)
def credentials(options: Options, vault: Vault, limit: Limit = None) -> int:
    """List a vault's credentials. Their secrets cannot be read."""
    from ant_cli.commands.stored import vaults

    return vaults.list_credentials(options, vault, limit)


@app.command(epilog="Example: ant vaults set-credential github --mcp-server github --from-env GITHUB_TOKEN")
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
    from ant_cli.commands.stored import vaults

    if stray:
        remedy = "pipe it in, type it at the prompt or use --from-env; your shell's history may now hold it"
        raise failure("a secret is never taken as an argument", remedy)
    return vaults.set_credential(
        options, vault, vaults.Wanted(mcp_server, variable, host or (), name), from_env
    )
