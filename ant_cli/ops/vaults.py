"""The credentials that a vault's file must not hold."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from ant_cli.api.errors import explained
from ant_cli.api.resources import archive_credential, credentials_of, save_credential
from ant_cli.kinds import VAULT
from ant_cli.ops.checkout import Checkout
from ant_cli.problems import failure
from ant_cli.project.layout import is_url
from ant_cli.project.names import join_names
from ant_cli.quantities import parse_deadline
from ant_cli.values import JsonObject, as_list, as_object, format_time, value_at

_SECRET_FIELDS = {
    "static_bearer": "token",
    "mcp_oauth": "access_token",
    "environment_variable": "secret_value",
}


@dataclass(frozen=True, kw_only=True)
class CredentialOptions:
    mcp_server: str | None
    variable: str | None
    hosts: Sequence[str]
    from_env: str | None
    name: str | None
    oauth: bool
    expires: str | None
    refresh_token_env: str | None
    token_endpoint: str | None
    client_id: str | None
    client_secret_env: str | None
    client_auth: str | None
    scope: str | None
    resource: str | None

    @property
    def is_oauth(self) -> bool:
        return self.oauth or self.expires is not None or self.has_refresh

    @property
    def has_refresh(self) -> bool:
        client = self.client_id, self.client_secret_env, self.client_auth
        return any((self.refresh_token_env, self.token_endpoint, *client, self.scope, self.resource))


@dataclass(frozen=True)
class Credential:
    """One that is about to be stored or removed. It has no id if it is new."""

    vault_id: str
    id: str | None
    body: JsonObject


async def list_credentials(checkout: Checkout, vault: str, limit: int | None = None) -> list[JsonObject]:
    with explained(f"list the credentials of {vault}"):
        return await credentials_of(checkout.api, checkout.tracked.id_of(vault, VAULT), limit)


async def prepare_credential(checkout: Checkout, vault: str, options: CredentialOptions) -> Credential:
    """All but the secret, so that no one types one into a command that was going to fail."""
    if bool(options.mcp_server) == bool(options.variable) or (options.hosts and not options.variable):
        raise failure(
            "say what the secret is for", "give --mcp-server URL, or --variable NAME with --host HOST"
        )
    if options.variable and options.is_oauth:
        raise failure("the OAuth flags are only for --mcp-server", "leave them out for a variable")
    vault_id = checkout.id_to_change(vault, VAULT)
    expires_at = options.expires and format_time(parse_deadline(options.expires, time.time()))
    subject = _subject(checkout, options.mcp_server, options.variable)
    stored = await list_credentials(checkout, vault)
    existing = next((item for item in stored if _is_for(as_object(item.get("auth")), subject)), None)
    auth, existing_id = _auth(subject, options.hosts, existing), value_at(existing, "id")
    if auth["type"] == "mcp_oauth" or options.is_oauth:
        removal = checkout.options.command("vaults", "remove-credential", vault, existing_id or "")
        start_over = f"run `{removal}` first"
        if existing and auth["type"] != "mcp_oauth":
            said = "the server's credential is a plain token, and the API cannot make it OAuth"
            raise failure(said, start_over)
        # The expiry is always sent, since a new token would otherwise keep the old one's.
        auth |= {"type": "mcp_oauth", "expires_at": expires_at}
        if options.has_refresh and existing:
            auth["refresh"] = _changed_refresh(checkout, options, existing["auth"], start_over)
        elif options.has_refresh:
            auth["refresh"] = _new_refresh(checkout, options)
    named = {"display_name": options.name} if options.name else {}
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


def _new_refresh(checkout: Checkout, oauth: CredentialOptions) -> JsonObject:
    if not (oauth.refresh_token_env and oauth.token_endpoint and oauth.client_id):
        raise failure(
            "a token that is refreshed needs three flags",
            "give --refresh-token-env NAME, --token-endpoint URL and --client-id ID",
        )
    if oauth.client_auth and oauth.client_secret_env is None:
        raise failure("--client-auth says how a client secret is sent", "add --client-secret-env NAME")
    method = f"client_secret_{oauth.client_auth or 'basic'}"
    return {
        "client_id": oauth.client_id,
        "token_endpoint": oauth.token_endpoint,
        "token_endpoint_auth": {"type": "none"},
        **({"resource": oauth.resource} if oauth.resource else {}),
        **_changeable(checkout, oauth, method),
    }


def _changed_refresh(
    checkout: Checkout, oauth: CredentialOptions, stored: JsonObject, start_over: str
) -> JsonObject:
    """Flags that repeat what is stored are fine, so that the command that created a credential rotates it."""
    refresh = as_object(stored.get("refresh"))
    method = str(value_at(refresh, "token_endpoint_auth", "type"))
    fixed = {
        "--client-id": oauth.client_id not in (None, refresh.get("client_id")),
        "--token-endpoint": oauth.token_endpoint not in (None, refresh.get("token_endpoint")),
        "--resource": oauth.resource not in (None, refresh.get("resource")),
        "--client-auth": oauth.client_auth not in (None, method.removeprefix("client_secret_")),
        "--client-secret-env": oauth.client_secret_env is not None and method == "none",
    }
    if not refresh:
        raise failure("the API cannot add refreshing to a credential that was made without it", start_over)
    if differing := [flag for flag, differs in fixed.items() if differs]:
        raise failure(f"the API cannot change what {', '.join(differing)} set at creation", start_over)
    return _changeable(checkout, oauth, method)


def _changeable(checkout: Checkout, oauth: CredentialOptions, method: str) -> JsonObject:
    fields: JsonObject = {} if oauth.scope is None else {"scope": oauth.scope}
    if oauth.refresh_token_env is not None:
        fields["refresh_token"] = secret_in_variable(checkout, "--refresh-token-env", oauth.refresh_token_env)
    if oauth.client_secret_env is not None:
        secret = secret_in_variable(checkout, "--client-secret-env", oauth.client_secret_env)
        fields["token_endpoint_auth"] = {"type": method, "client_secret": secret}
    return fields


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
