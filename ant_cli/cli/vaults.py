"""`ant vaults`."""

import getpass

import click

from ant_cli.cli import flags
from ant_cli.cli.invocation import Invocation
from ant_cli.cli.parsing import LISTING, OBJECT, Group, argument, bundle, choice, option, switch
from ant_cli.cli.stdin import piped_text, stdin_is_terminal
from ant_cli.ops import vaults
from ant_cli.problems import failure
from ant_cli.views.vaults import credential_subject, show_credentials

commands = Group("vaults")

_vault = flags.tracked("vault", "vault")
_mcp_server = option(
    "--mcp-server", metavar="URL", help="A token for this MCP server: its URL, or its name in an agent."
)
_variable = option("--variable", metavar="NAME", help="A secret that sessions get as this variable.")


@commands.command(example="ant vaults credentials github", formats=LISTING)
@_vault
@flags.limit
async def credentials(cli: Invocation, vault: str, limit: int | None) -> None:
    """List a vault's credentials. Their secrets cannot be read."""
    found, screen = await vaults.list_credentials(cli.checkout, vault, limit), cli.screen
    screen.listing(
        found, "credentials", lambda: show_credentials(screen.out, cli.checkout.secrets.mask(found))
    )


@commands.command(
    example="ant vaults set-credential github --mcp-server github --from-env GITHUB_TOKEN",
    formats=OBJECT,
    # So that a secret given as an argument is refused without being repeated in the message.
    context_settings={"allow_extra_args": True},
)
@_vault
@bundle(
    "options",
    vaults.CredentialOptions,
    _mcp_server,
    _variable,
    option(
        "--host",
        "hosts",
        metavar="HOST",
        multiple=True,
        help="Where that variable may be sent; * is anywhere.",
    ),
    option("--from-env", metavar="NAME", help="Take the secret from this variable, not stdin or a prompt."),
    option("--name", metavar="TEXT", may_be_blank=True, help="The credential's display name."),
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
def set_credential(cli: Invocation, vault: str, options: vaults.CredentialOptions) -> None:
    """Create a credential, or replace its secret."""
    if click.get_current_context().args:
        remedy = "pipe it in, type it at the prompt or use --from-env; your shell's history may now hold it"
        raise failure("a secret is never taken as an argument", remedy)
    credential = cli.run(vaults.prepare_credential(cli.checkout, vault, options))
    variable = options.from_env
    secret = vaults.secret_in_variable(cli.checkout, "--from-env", variable) if variable else _typed_secret()
    saved = cli.run(vaults.store_credential(cli.checkout, credential, secret))
    did = "Replaced the secret of" if credential.id else "Created"
    cli.screen.report(saved, f"{did} {saved.get('id')} in {vault}.")


@commands.command(example="ant vaults remove-credential github --mcp-server github", formats=OBJECT)
@_vault
@argument("credential", required=False, help="Its id or name. Or use --mcp-server or --variable.")
@_mcp_server
@_variable
@flags.yes
def remove_credential(
    cli: Invocation, vault: str, credential: str | None, mcp_server: str | None, variable: str | None
) -> None:
    """Take a credential out of use, and destroy its secret."""
    found = cli.run(vaults.find_credential(cli.checkout, vault, credential, mcp_server, variable))
    described = f"{found.id} ({credential_subject(cli.checkout.secrets.mask(found.body))}) from {vault}"
    cli.confirm(f"Remove {described}, and destroy its secret?")
    removed = cli.run(vaults.remove_credential(cli.checkout, found))
    cli.screen.report(removed, f"Removed {described}. The secret stays valid until its issuer revokes it.")


def _typed_secret() -> str:
    if stdin_is_terminal():
        secret, source = getpass.getpass("Secret (not shown): "), "nothing was typed"
    else:
        secret, source = piped_text(), "stdin is empty"
    if not secret.strip():
        raise failure(
            f"there is no secret: {source}", "pipe it in, type it at the prompt, or use --from-env NAME"
        )
    return secret.strip()
