"""`ant vaults`."""

from typing import Annotated, Literal

import typer

from ant_cli.cli.completion import tracked_names
from ant_cli.cli.options import LISTING, OBJECT, Limit, Yes, with_options
from ant_cli.commands.options import Options
from ant_cli.problems import failure

app = typer.Typer(name="vaults", help="Manage the credentials in a vault.")

Vault = Annotated[
    str, typer.Argument(metavar="VAULT", help="Its path, name or id.", autocompletion=tracked_names("vault"))
]
McpServer = Annotated[
    str | None,
    typer.Option(metavar="URL", help="A token for this MCP server: its URL, or its name in an agent."),
]
Variable = Annotated[
    str | None, typer.Option(metavar="NAME", help="A secret that sessions get as this variable.")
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
    mcp_server: McpServer = None,
    variable: Variable = None,
    host: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST", help="Where that variable may be sent; * is anywhere. Repeatable."),
    ] = None,
    from_env: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Take the secret from this variable, not stdin or a prompt."),
    ] = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="The credential's display name.")] = None,
    oauth: Annotated[
        bool, typer.Option("--oauth", help="The secret is an OAuth access token. The flags below imply it.")
    ] = False,
    expires: Annotated[
        str | None,
        typer.Option(
            "--expires",
            "--expires-at",
            metavar="TIME",
            help="When it expires, such as 1h. Else no expiry is stored.",
        ),
    ] = None,
    refresh_token_env: Annotated[
        str | None, typer.Option(metavar="NAME", help="The variable that holds the refresh token.")
    ] = None,
    token_endpoint: Annotated[str | None, typer.Option(metavar="URL", help="Where to refresh it.")] = None,
    client_id: Annotated[str | None, typer.Option(metavar="ID", help="The OAuth client's id.")] = None,
    client_secret_env: Annotated[
        str | None, typer.Option(metavar="NAME", help="The variable that holds the client's secret.")
    ] = None,
    client_auth: Annotated[
        Literal["basic", "post"] | None,
        typer.Option(help="How the client's secret is sent. By default basic."),
    ] = None,
    scope: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The scope to ask for in a refresh.")
    ] = None,
    resource: Annotated[str | None, typer.Option(metavar="URL", help="The OAuth resource indicator.")] = None,
) -> int:
    """Create a credential, or replace its secret."""
    from ant_cli.commands.stored import vaults
    from ant_cli.commands.stored.oauth import OAuthFlags

    if stray:
        remedy = "pipe it in, type it at the prompt or use --from-env; your shell's history may now hold it"
        raise failure("a secret is never taken as an argument", remedy)
    flags = OAuthFlags(
        oauth,
        expires,
        refresh_token_env,
        token_endpoint,
        client_id,
        client_secret_env,
        client_auth,
        scope,
        resource,
    )
    return vaults.set_credential(
        options, vault, vaults.Wanted(mcp_server, variable, host or (), name, flags), from_env
    )


@app.command(epilog="Example: ant vaults remove-credential github --mcp-server github")
@with_options(OBJECT)
def remove_credential(
    options: Options,
    vault: Vault,
    credential: Annotated[
        str | None,
        typer.Argument(metavar="CREDENTIAL", help="Its id or name. Or use --mcp-server or --variable."),
    ] = None,
    mcp_server: McpServer = None,
    variable: Variable = None,
    yes: Yes = False,
) -> int:
    """Take a credential out of use, and destroy its secret."""
    from ant_cli.commands.stored import vaults

    return vaults.remove_credential(options, vault, credential, mcp_server, variable, yes)
