"""Which host to call, and as whom."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from ant_cli.api.tokens import Federation, Profile, Tokens, active_profile, named_profile, user_tokens
from ant_cli.problems import Location, failure
from ant_cli.values import JsonObject, value_at

DEFAULT_BASE_URL = "https://api.anthropic.com"

_KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_CUSTOM_HEADERS = "ANTHROPIC_CUSTOM_HEADERS"
_WORKSPACE_VARIABLE = "ANTHROPIC_WORKSPACE_ID"
_WORKSPACE_HEADER = "anthropic-workspace-id"
_HEADER_LINE = re.compile(r"([\w!#$%&'*+.^`|~-]+)\s*:\s*([ -~]*)", re.ASCII)

# What `ant emulator serve` suggests as a key. It is no secret, and is a common word in its answers.
EMULATOR_KEY = "emulator"


@dataclass(frozen=True)
class Credentials:
    base_url: str
    # Where they came from, to tell the user: never the secret itself.
    source: str
    headers: Mapping[str, str] = field(repr=False)
    # Where the key comes from, if it is not among the headers.
    tokens: Tokens | None = None
    # For the proxy and the certificates to trust.
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def secrets(self) -> list[str]:
        fixed = [
            value.removeprefix("Bearer ") for name, value in self.headers.items() if name != _WORKSPACE_HEADER
        ]
        return [key for key in fixed if key != EMULATOR_KEY] + (self.tokens.secrets if self.tokens else [])


def find_credentials(
    environment: Mapping[str, str],
    base_url: str | None,
    profile_name: str | None = None,
    workspace_id: str | None = None,
) -> Credentials:
    """The first of: --profile, a key, ANTHROPIC_PROFILE, federation, the active profile."""
    return replace(_first_found(environment, base_url, profile_name, workspace_id), environment=environment)


def _first_found(
    environment: Mapping[str, str], base_url: str | None, profile_name: str | None, workspace_id: str | None
) -> Credentials:
    base_url = base_url or environment.get("ANTHROPIC_BASE_URL", "").strip()
    custom = _custom_headers(environment.get(_CUSTOM_HEADERS, ""))
    if workspace_id:
        custom[_WORKSPACE_HEADER] = _sendable(workspace_id, "--workspace-id")
    if not profile_name:
        headers = _with_workspace(custom, {}, environment)
        for variable in _KEY_VARIABLES:
            if key := header_safe(environment, variable):
                return Credentials(
                    _checked_url(base_url), variable, {"authorization": f"Bearer {key}", **headers}
                )
        if "authorization" in custom or "x-api-key" in custom:
            return Credentials(_checked_url(base_url), _CUSTOM_HEADERS, headers)
    if name := profile_name or environment.get("ANTHROPIC_PROFILE"):
        return _from_profile(named_profile(environment, name), environment, base_url, custom)
    if environment.get("ANTHROPIC_FEDERATION_RULE_ID"):
        return _federated(_checked_url(base_url), "workload identity federation", None, environment, custom)
    if profile := active_profile(environment):
        return _from_profile(profile, environment, base_url, custom)
    raise failure(
        "no credentials were found",
        "set ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN, log in with the official tool's `ant auth login`,"
        " or add --local to use the emulator",
    )


def _with_workspace(
    custom: Mapping[str, str], config: JsonObject, environment: Mapping[str, str]
) -> dict[str, str]:
    """The first of: --workspace-id or a custom header, the profile's workspace, ANTHROPIC_WORKSPACE_ID."""
    workspace = _sendable(str(config.get("workspace_id") or ""), "the profile's workspace_id")
    workspace = workspace or header_safe(environment, _WORKSPACE_VARIABLE)
    return {_WORKSPACE_HEADER: workspace, **custom} if workspace else dict(custom)


def _from_profile(
    profile: Profile, environment: Mapping[str, str], base_url: str, custom: dict[str, str]
) -> Credentials:
    url = _checked_url(base_url or str(profile.config.get("base_url") or ""))
    source, kind = f"the profile {profile.name}", profile.authentication.get("type")
    if kind == "oidc_federation":
        return _federated(url, source, profile, environment, custom)
    if kind != "user_oauth":
        message = "`authentication.type` is neither user_oauth nor oidc_federation"
        raise failure(message, "correct it", Location(profile.config_path))
    return Credentials(
        url, source, _with_workspace(custom, profile.config, environment), user_tokens(profile)
    )


def _federated(
    url: str, source: str, profile: Profile | None, environment: Mapping[str, str], custom: dict[str, str]
) -> Credentials:
    """The workspace is named in the exchange, and the token is good for that one alone."""
    config = {**profile.config, **profile.authentication} if profile else {}
    usual = _with_workspace({}, config, environment).get(_WORKSPACE_HEADER, "")
    workspace = custom.get(_WORKSPACE_HEADER, usual)
    location = Location(profile.config_path) if profile else None
    federation = _federation({**config, "workspace_id": workspace}, environment, location)
    # A profile's cache holds the token of its usual workspace.
    cache = profile if workspace == usual else None
    return Credentials(url, source, custom, Tokens(federation.exchange, cache, federated=True))


def _federation(config: JsonObject, environment: Mapping[str, str], location: Location | None) -> Federation:
    """Variables fill only what a profile leaves empty."""
    names = ("federation_rule_id", "organization_id", "service_account_id", "workspace_id")
    ids = {
        name: str(config.get(name) or environment.get(f"ANTHROPIC_{name.upper()}", "")).strip()
        for name in names
    }
    for name in names[:2]:
        if not ids[name]:
            raise failure(f"federation needs `{name}`", f"set ANTHROPIC_{name.upper()}", location)
    file = value_at(config, "identity_token", "path") or environment.get("ANTHROPIC_IDENTITY_TOKEN_FILE", "")
    return Federation({name: value for name, value in ids.items() if value}, str(file), environment)


def emulator_credentials(base_url: str) -> Credentials:
    return Credentials(base_url, "the emulator", {"authorization": "Bearer none"})


def header_safe(environment: Mapping[str, str], variable: str) -> str:
    return _sendable(environment.get(variable, ""), variable)


def _sendable(value: str, name: str) -> str:
    """Checked here because an HTTP library's own complaint would quote the secret."""
    value = value.strip()
    if not (value.isascii() and value.isprintable()):
        raise failure(f"{name} holds a character that cannot be sent", "copy the value again, on one line")
    return value


def _custom_headers(text: str) -> dict[str, str]:
    headers = {}
    for number, line in enumerate(text.splitlines(), 1):
        if match := _HEADER_LINE.fullmatch(line.strip()):
            headers[match[1].lower()] = match[2]
        elif line.strip():
            remedy = "write one `Name: value` on each line, in ASCII"
            raise failure(f"line {number} of {_CUSTOM_HEADERS} is not a header", remedy)
    return headers


def _checked_url(url: str) -> str:
    url = url or DEFAULT_BASE_URL
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url:
        remedy = f"give --base-url or ANTHROPIC_BASE_URL a value such as {DEFAULT_BASE_URL}"
        raise failure("the base URL is not an http or https URL", remedy)
    if "@" in parts.netloc or parts.query or parts.fragment:
        remedy = f"the base URL is saved in the lockfile, so put a proxy's credentials in {_CUSTOM_HEADERS}"
        raise failure("the base URL holds a user name, a password or a query", remedy)
    return url.rstrip("/")
