"""`ant vaults`: the credentials that a vault's file must not hold."""

import getpass
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass

from ant_cli.api.errors import explained
from ant_cli.api.resources import archive_credential, credentials_of, save_credential
from ant_cli.commands.context import Connection, Context, connected
from ant_cli.commands.exits import ExitCode
from ant_cli.commands.options import Options
from ant_cli.commands.stored.oauth import OAuthFlags, changed_refresh, new_refresh
from ant_cli.commands.typed_input import piped_text, stdin_is_terminal
from ant_cli.kinds import VAULT
from ant_cli.problems import failure
from ant_cli.project.layout import is_url
from ant_cli.project.names import join_names
from ant_cli.values import JsonObject, as_list, as_object, value_at
from ant_cli.views.vaults import credential_subject, show_credentials

_SECRET_FIELDS = {
    "static_bearer": "token",
    "mcp_oauth": "access_token",
    "environment_variable": "secret_value",
}


@dataclass(frozen=True)
class Wanted:
    mcp_server: str | None
    variable: str | None
    hosts: Sequence[str]
    display_name: str | None
    oauth: OAuthFlags


@connected
async def list_credentials(connection: Connection, vault: str, limit: int | None) -> None:
    vault_id, screen = connection.tracked.id_of(vault, VAULT), connection.screen
    with explained(f"list the credentials of {vault}"):
        found = await credentials_of(connection.api, vault_id, limit)
    screen.listing(found, "credentials", lambda: show_credentials(screen.out, screen.secrets().mask(found)))


def set_credential(options: Options, vault: str, wanted: Wanted, from_env: str | None) -> ExitCode:
    if bool(wanted.mcp_server) == bool(wanted.variable) or (wanted.hosts and not wanted.variable):
        raise failure(
            "say what the secret is for", "give --mcp-server URL, or --variable NAME with --host HOST"
        )
    if wanted.variable and wanted.oauth.any_given:
        raise failure("the OAuth flags are only for --mcp-server", "leave them out for a variable")
    context = Context(options)
    vault_id, expires_at = context.tracked.id_of(vault, VAULT), wanted.oauth.expires_at(time.time())
    subject = _subject(context, wanted.mcp_server, wanted.variable)
    with context.connect() as connection, explained(f"set the credential in {vault}"):
        stored = connection.run(credentials_of(connection.api, vault_id))
        existing = next((item for item in stored if _is_for(as_object(item.get("auth")), subject)), None)
        auth = _auth(subject, wanted.hosts, existing)
        if auth["type"] == "mcp_oauth" or wanted.oauth.any_given:
            removal = options.command(
                "vaults", "remove-credential", vault, existing["id"] if existing else ""
            )
            # Always sent, since a new token would otherwise keep the old one's expiry.
            auth |= _oauth(wanted.oauth, existing, f"run `{removal}` first") | {"expires_at": expires_at}
        # Asked for last, so that no one types a secret into a command that was going to fail.
        auth[_SECRET_FIELDS.get(auth["type"], "token")] = _secret(from_env)
        body = {"auth": auth, **({"display_name": wanted.display_name} if wanted.display_name else {})}
        saved = connection.run(
            save_credential(connection.api, vault_id, existing["id"] if existing else None, body)
        )
        connection.screen.report(
            saved, f"{'Replaced the secret of' if existing else 'Created'} {saved.get('id')} in {vault}."
        )
    return ExitCode.DONE


def remove_credential(
    options: Options, vault: str, name: str | None, mcp_server: str | None, variable: str | None, yes: bool
) -> ExitCode:
    if sum(map(bool, (name, mcp_server, variable))) != 1:
        raise failure("say which credential", "give its id or name, --mcp-server URL or --variable NAME")
    context = Context(options)
    vault_id, screen = context.tracked.id_of(vault, VAULT), context.screen
    subject = None if name else _subject(context, mcp_server, variable)
    with context.connect() as connection, explained(f"remove the credential from {vault}"):
        matches = [
            item
            for item in connection.run(credentials_of(connection.api, vault_id))
            if (_is_for(item["auth"], subject) if subject else name in (item["id"], item.get("display_name")))
        ]
        if len(matches) != 1:
            found = f"{len(matches)} such credentials" if matches else "no such credential"
            raise failure(
                f"{vault} has {found}", f"`{options.command('vaults', 'credentials', vault)}` gives ids"
            )
        purpose = credential_subject(screen.secrets().mask(matches[0]))
        described = f"{matches[0]['id']} ({purpose}) from {vault}"
        if not yes:
            screen.confirm(f"Remove {described}, and destroy its secret?")
        removed = connection.run(archive_credential(connection.api, vault_id, matches[0]["id"]))
    screen.report(removed, f"Removed {described}. The secret stays valid until its issuer revokes it.")
    return ExitCode.DONE


def _subject(context: Context, mcp_server: str | None, variable: str | None) -> JsonObject:
    return {"mcp_server_url": _server_url(context, mcp_server)} if mcp_server else {"secret_name": variable}


def _oauth(flags: OAuthFlags, existing: JsonObject | None, start_over: str) -> JsonObject:
    stored = as_object(value_at(existing, "auth"))
    if existing and stored.get("type") != "mcp_oauth":
        raise failure(
            "the server's credential is a plain token, and the API cannot make it OAuth", start_over
        )
    if not flags.concern_refresh:
        return {"type": "mcp_oauth"}
    refresh = (
        changed_refresh(flags, stored, _from_variable, start_over)
        if existing
        else new_refresh(flags, _from_variable)
    )
    return {"type": "mcp_oauth", "refresh": refresh}


def _auth(subject: JsonObject, hosts: Sequence[str], existing: JsonObject | None) -> JsonObject:
    networking = (
        {"type": "unrestricted"} if "*" in hosts else {"type": "limited", "allowed_hosts": list(hosts)}
    )
    limits = {"networking": networking} if hosts else {}
    if existing:
        return {"type": value_at(existing, "auth", "type"), **limits}
    if "mcp_server_url" in subject:
        return {"type": "static_bearer", **subject}
    if not hosts:
        raise failure(
            "a new variable needs the hosts that it may be sent to", "add --host HOST, or --host '*'"
        )
    return {"type": "environment_variable", **subject, **limits}


def _is_for(auth: JsonObject, subject: JsonObject) -> bool:
    if url := subject.get("mcp_server_url"):
        return _normalized(str(auth.get("mcp_server_url"))) == _normalized(url)
    return bool(auth.get("secret_name") == subject["secret_name"])


def _normalized(url: str) -> str:
    """To the API, the host's case, a default port and a last slash make no difference."""
    scheme, _, rest = url.partition("://")
    host, slash, path = rest.partition("/")
    default_port = ":443" if scheme.lower() == "https" else ":80"
    return f"{scheme}://{host}".lower().removesuffix(default_port) + (slash + path).rstrip("/")


def _server_url(context: Context, given: str) -> str:
    if is_url(given):
        return given
    resources = context.read([], offline=True)[1].resources.values()
    servers = [
        as_object(item) for resource in resources for item in as_list(resource.template.get("mcp_servers"))
    ]
    urls = {
        server["url"]
        for server in servers
        if server.get("name") == given and isinstance(server.get("url"), str)
    }
    if len(urls) == 1:
        return str(urls.pop())
    names = join_names(sorted({str(server.get("name")) for server in servers})) or "none"
    raise failure(
        "--mcp-server names no one server of the tracked agents", f"give its URL; their servers are: {names}"
    )


def _from_variable(flag: str, name: str) -> str:
    if secret := os.environ.get(name, "").strip():
        return secret
    # The name is not repeated: `--from-env $TOKEN` is an easy slip, and gives the secret in its place.
    raise failure(
        f"there is no secret: the variable that {flag} names is not set",
        "export it, and give its name without $",
    )


def _secret(variable: str | None) -> str:
    if variable is not None:
        return _from_variable("--from-env", variable)
    if stdin_is_terminal():
        secret, source = getpass.getpass("Secret (not shown): "), "nothing was typed"
    else:
        secret, source = piped_text(), "stdin is empty"
    if not secret.strip():
        raise failure(
            f"there is no secret: {source}", "pipe it in, type it at the prompt, or use --from-env NAME"
        )
    return secret.strip()
