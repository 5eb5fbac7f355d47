"""A credential's OAuth options, as the API's `auth` fields."""

from collections.abc import Callable
from dataclasses import astuple, dataclass

from ant_cli.problems import failure
from ant_cli.quantities import parse_deadline
from ant_cli.values import JsonObject, as_object, format_time, value_at

# Given a flag and the variable that it names, the secret in that variable.
ReadSecret = Callable[[str, str], str]


@dataclass(frozen=True)
class OAuthOptions:
    oauth: bool = False
    expires: str | None = None
    refresh_token_env: str | None = None
    token_endpoint: str | None = None
    client_id: str | None = None
    client_secret_env: str | None = None
    client_auth: str | None = None
    scope: str | None = None
    resource: str | None = None

    @property
    def any_given(self) -> bool:
        return self.oauth or self.expires is not None or self.concern_refresh

    @property
    def concern_refresh(self) -> bool:
        return any(value is not None for value in astuple(self)[2:])

    def expires_at(self, now: float) -> str | None:
        return None if self.expires is None else format_time(parse_deadline(self.expires, now))


def new_refresh(oauth: OAuthOptions, read: ReadSecret) -> JsonObject:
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
        **_changeable(oauth, method, read),
    }


def changed_refresh(oauth: OAuthOptions, stored: JsonObject, read: ReadSecret, start_over: str) -> JsonObject:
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
    return _changeable(oauth, method, read)


def _changeable(oauth: OAuthOptions, method: str, read: ReadSecret) -> JsonObject:
    fields: JsonObject = {} if oauth.scope is None else {"scope": oauth.scope}
    if oauth.refresh_token_env is not None:
        fields["refresh_token"] = read("--refresh-token-env", oauth.refresh_token_env)
    if oauth.client_secret_env is not None:
        secret = read("--client-secret-env", oauth.client_secret_env)
        fields["token_endpoint_auth"] = {"type": method, "client_secret": secret}
    return fields
