"""`ant vaults`."""

from collections.abc import Sequence

import click

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import LISTING, OBJECT, Group, argument, bundle, choice, option, switch
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.stored import vaults
from ant_cli.commands.stored.oauth import OAuthFlags
from ant_cli.problems import failure

commands = Group("vaults")

_vault = flags.tracked("vault", "vault")
_mcp_server = option(
    "--mcp-server", metavar="URL", help="A token for this MCP server: its URL, or its name in an agent."
)
_variable = option("--variable", metavar="NAME", help="A secret that sessions get as this variable.")
_oauth_flags = bundle(
    "oauth",
    OAuthFlags,
    switch("--oauth", help="The secret is an OAuth access token. The flags below imply it."),
    option(
        "--expires",
        "--expires-at",
        "expires",
        metavar="TIME",
        help="When it expires, such as 1h. Else no expiry is stored.",
    ),
    option("--refresh-token-env", metavar="NAME", help="The variable that holds the refresh token."),
    option("--token-endpoint", metavar="URL", help="Where to refresh it."),
    option("--client-id", metavar="ID", help="The OAuth client's id."),
    option("--client-secret-env", metavar="NAME", help="The variable that holds the client's secret."),
    choice(
        "--client-auth", among=("basic", "post"), help="How the client's secret is sent. By default basic."
    ),
    option("--scope", metavar="TEXT", help="The scope to ask for in a refresh."),
    option("--resource", metavar="URL", help="The OAuth resource indicator."),
)


@commands.command(example="ant vaults credentials github", formats=LISTING)
@_vault
@flags.limit
def credentials(cli: Invocation, vault: str, limit: int | None) -> ExitCode:
    """List a vault's credentials. Their secrets cannot be read."""
    return vaults.list_credentials(cli.options, vault, limit)


@commands.command(
    example="ant vaults set-credential github --mcp-server github --from-env GITHUB_TOKEN",
    formats=OBJECT,
    # So that a secret given as an argument is refused without being repeated in the message.
    context_settings={"allow_extra_args": True},
)
@_vault
@_mcp_server
@_variable
@option(
    "--host", "hosts", metavar="HOST", multiple=True, help="Where that variable may be sent; * is anywhere."
)
@option("--from-env", metavar="NAME", help="Take the secret from this variable, not stdin or a prompt.")
@option("--name", metavar="TEXT", may_be_blank=True, help="The credential's display name.")
@_oauth_flags
def set_credential(
    cli: Invocation,
    vault: str,
    mcp_server: str | None,
    variable: str | None,
    hosts: Sequence[str],
    from_env: str | None,
    name: str | None,
    oauth: OAuthFlags,
) -> ExitCode:
    """Create a credential, or replace its secret."""
    if click.get_current_context().args:
        remedy = "pipe it in, type it at the prompt or use --from-env; your shell's history may now hold it"
        raise failure("a secret is never taken as an argument", remedy)
    return vaults.set_credential(
        cli.options, vault, vaults.Wanted(mcp_server, variable, hosts, name, oauth), from_env
    )


@commands.command(example="ant vaults remove-credential github --mcp-server github", formats=OBJECT)
@_vault
@argument("credential", required=False, help="Its id or name. Or use --mcp-server or --variable.")
@_mcp_server
@_variable
@flags.yes
def remove_credential(
    cli: Invocation,
    vault: str,
    credential: str | None,
    mcp_server: str | None,
    variable: str | None,
    yes: bool,
) -> ExitCode:
    """Take a credential out of use, and destroy its secret."""
    return vaults.remove_credential(cli.options, vault, credential, mcp_server, variable, yes)
