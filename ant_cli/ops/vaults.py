"""The credentials that a vault's file must not hold."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ant_cli.api.errors import explained
from ant_cli.api.resources import archive_credential, credentials_of, save_credential
from ant_cli.kinds import VAULT
from ant_cli.ops.checkout import Checkout
from ant_cli.ops.oauth import OAuthOptions, changed_refresh, new_refresh
from ant_cli.problems import failure
from ant_cli.project.layout import is_url
from ant_cli.project.names import join_names
from ant_cli.values import JsonObject, as_list, as_object, value_at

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
    oauth: OAuthOptions


@dataclass(frozen=True)
class Credential:
    """One that is about to be stored or removed. It has no id if it is new."""

    vault_id: str
    id: str | None
    body: JsonObject


async def list_credentials(checkout: Checkout, vault: str, limit: int | None = None) -> list[JsonObject]:
    with explained(f"list the credentials of {vault}"):
        return await credentials_of(checkout.api, checkout.tracked.id_of(vault, VAULT), limit)


async def prepare_credential(checkout: Checkout, vault: str, wanted: Wanted) -> Credential:
    """All but the secret, so that no one types one into a command that was going to fail."""
    if bool(wanted.mcp_server) == bool(wanted.variable) or (wanted.hosts and not wanted.variable):
        raise failure(
            "say what the secret is for", "give --mcp-server URL, or --variable NAME with --host HOST"
        )
    if wanted.variable and wanted.oauth.any_given:
        raise failure("the OAuth flags are only for --mcp-server", "leave them out for a variable")
    vault_id, expires_at = checkout.id_to_change(vault, VAULT), wanted.oauth.expires_at(time.time())
    subject = _subject(checkout, wanted.mcp_server, wanted.variable)
    stored = await list_credentials(checkout, vault)
    existing = next((item for item in stored if _is_for(as_object(item.get("auth")), subject)), None)
    auth, existing_id = _auth(subject, wanted.hosts, existing), value_at(existing, "id")
    if auth["type"] == "mcp_oauth" or wanted.oauth.any_given:
        removal = checkout.options.command("vaults", "remove-credential", vault, existing_id or "")
        # Always sent, since a new token would otherwise keep the old one's expiry.
        auth |= _oauth(checkout, wanted.oauth, existing, f"run `{removal}` first") | {
            "expires_at": expires_at
        }
    named = {"display_name": wanted.display_name} if wanted.display_name else {}
    return Credential(vault_id, existing_id, {"auth": auth, **named})


async def store_credential(checkout: Checkout, credential: Credential, secret: str) -> JsonObject:
    auth = credential.body["auth"]
    body = credential.body | {"auth": auth | {_SECRET_FIELDS.get(auth["type"], "token"): secret}}
    with explained("set the credential"):
        return await save_credential(checkout.api, credential.vault_id, credential.id, body)


async def find_credential(
    checkout: Checkout, vault: str, name: str | None, mcp_server: str | None, variable: str | None
) -> Credential:
    if sum(map(bool, (name, mcp_server, variable))) != 1:
        raise failure("say which credential", "give its id or name, --mcp-server URL or --variable NAME")
    vault_id = checkout.id_to_change(vault, VAULT)
    subject = None if name else _subject(checkout, mcp_server, variable)
    matches = [
        item
        for item in await list_credentials(checkout, vault)
        if (_is_for(item["auth"], subject) if subject else name in (item["id"], item.get("display_name")))
    ]
    if len(matches) != 1:
        found = f"{len(matches)} such credentials" if matches else "no such credential"
        listing = checkout.options.command("vaults", "credentials", vault)
        raise failure(f"{vault} has {found}", f"`{listing}` gives ids")
    return Credential(vault_id, matches[0]["id"], matches[0])


async def remove_credential(checkout: Checkout, credential: Credential) -> JsonObject:
    with explained("remove the credential"):
        return await archive_credential(checkout.api, credential.vault_id, str(credential.id))


def _subject(checkout: Checkout, mcp_server: str | None, variable: str | None) -> JsonObject:
    return {"mcp_server_url": _server_url(checkout, mcp_server)} if mcp_server else {"secret_name": variable}


def _oauth(
    checkout: Checkout, oauth: OAuthOptions, existing: JsonObject | None, start_over: str
) -> JsonObject:
    stored = as_object(value_at(existing, "auth"))
    if existing and stored.get("type") != "mcp_oauth":
        raise failure(
            "the server's credential is a plain token, and the API cannot make it OAuth", start_over
        )
    if not oauth.concern_refresh:
        return {"type": "mcp_oauth"}
    read = partial(secret_in_variable, checkout)
    refresh = changed_refresh(oauth, stored, read, start_over) if existing else new_refresh(oauth, read)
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


def _server_url(checkout: Checkout, given: str) -> str:
    if is_url(given):
        return given
    resources = checkout.read([], offline=True).resources.values()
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


def secret_in_variable(checkout: Checkout, flag: str, name: str) -> str:
    if secret := checkout.environ.get(name, "").strip():
        return secret
    # The name is not repeated: `--from-env $TOKEN` is an easy slip, and gives the secret in its place.
    raise failure(
        f"there is no secret: the variable that {flag} names is not set",
        "export it, and give its name without $",
    )
