"""Short-lived tokens: those in the official tool's profiles, and a workload's, by federation."""

import asyncio
import json
import math
import os
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from ant_cli.api.errors import ApiError
from ant_cli.api.transport import LOOPBACK, NETWORK_ERRORS, make_client, no_answer, send
from ant_cli.atomic import write_atomically
from ant_cli.problems import Failure, Location, closest, failure
from ant_cli.values import JsonObject, as_object

_LOG_IN = "log in again with the official tool's `ant auth login`"
OAUTH_BETA = "oauth-2025-04-20"
_FEDERATION_BETA = "oidc-federation-2026-04-01"
_AUDIENCE = "https://api.anthropic.com"
_RENEW_SECONDS = 120
RETRY_SECONDS = 10

# Gets a new token, given the stored one, through a client for the API.
Grant = Callable[[httpx.AsyncClient, JsonObject], Awaitable[JsonObject]]


@dataclass(frozen=True)
class Profile:
    name: str
    config_path: Path
    config: JsonObject

    @property
    def authentication(self) -> JsonObject:
        return as_object(self.config.get("authentication"))

    @property
    def token_path(self) -> Path:
        default = self.config_path.parents[1] / "credentials" / self.config_path.name
        return Path(str(self.authentication.get("credentials_path") or default)).expanduser()

    def read_token(self) -> JsonObject:
        return _read_json(self.token_path, 0o077, "read", "600") if os.path.exists(self.token_path) else {}

    def write_token(self, token: JsonObject) -> None:
        try:
            write_atomically(self.token_path, json.dumps(token, indent=2).encode() + b"\n", mode=0o600)
        except OSError as error:
            message = f"the renewed token cannot be saved: {error.strerror}"
            raise failure(message, f"make it writable, and {_LOG_IN}", Location(self.token_path)) from None


def named_profile(environment: Mapping[str, str], name: str) -> Profile:
    configs = _config_folder(environment) / "configs"
    path = configs / f"{name}.json"
    if not re.fullmatch(r"[^/\\.\0][^/\\\0]*", name) or not os.path.exists(path):
        names = sorted(file.stem for file in configs.glob("*.json"))
        near = closest(name, names)
        remedy = f"did you mean {near}?" if near else f"the profiles are: {', '.join(names) or 'none'}"
        raise failure(f"there is no profile called {name} in {configs}", remedy)
    return Profile(name, path, _read_json(path, 0o022, "write", "644"))


def active_profile(environment: Mapping[str, str]) -> Profile | None:
    folder = _config_folder(environment)
    try:
        name = (folder / "active_config").read_text("utf-8-sig", errors="replace").strip()
    except OSError:
        name = ""
    if not name and not os.path.exists(folder / "configs/default.json"):
        return None
    return named_profile(environment, name or "default")


def _config_folder(environment: Mapping[str, str]) -> Path:
    if folder := environment.get("ANTHROPIC_CONFIG_DIR"):
        return Path(folder)
    if os.name == "nt" and (roaming := environment.get("APPDATA")):
        return Path(roaming, "Anthropic")
    return Path(environment.get("HOME") or Path.home()) / ".config" / "anthropic"


def _read_json(path: Path, forbidden_bits: int, verb: str, mode: str) -> JsonObject:
    try:
        if os.name == "posix" and path.stat().st_mode & forbidden_bits:
            raise failure(
                f"other users can {verb} this file, so it is not used", f"chmod {mode} it", Location(path)
            )
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise failure(f"cannot be read: {error.strerror}", "check its permissions", Location(path)) from None
    except ValueError as error:
        raise failure(
            "the file is not valid JSON", _LOG_IN, Location(path, getattr(error, "lineno", None))
        ) from None
    return as_object(data)


class Tokens:
    """Holds a token, and renews it once however many requests find it spent."""

    def __init__(self, grant: Grant, profile: Profile | None, *, federated: bool) -> None:
        """A federated token can be had again at will: it is renewed early, and its file is only a cache."""
        self._grant, self._profile, self._federated = grant, profile, federated
        self._margin = _RENEW_SECONDS if federated else 0
        self._token: JsonObject = {}
        self._renewing = asyncio.Lock()
        self._attempt: asyncio.Task[None] | None = None
        self._failure: Failure | None = None
        self._retry_at = -math.inf

    @property
    def secrets(self) -> list[str]:
        return [str(self._token[name]) for name in ("access_token", "refresh_token") if self._token.get(name)]

    async def current(self, http: httpx.AsyncClient, rejected: str | None = None) -> str:
        async with self._renewing:
            await self._finish_attempt()
            if not self._is_good(self._margin, rejected) and self._profile:
                # Another process may have renewed it, which spends the refresh token that we hold.
                self._token = self._profile.read_token()
            if not self._is_good(self._margin, rejected):
                await self._renew(http, rejected)
            return str(self._token["access_token"])

    async def _renew(self, http: httpx.AsyncClient, rejected: str | None) -> None:
        if time.monotonic() >= self._retry_at:
            self._attempt = asyncio.create_task(self._ask(http))
            await self._finish_attempt()
        # An early renewal is only tried: the old token is used to its end.
        if self._failure and not self._is_good(0, rejected):
            raise self._failure

    async def _finish_attempt(self) -> None:
        """It outlives a request that is cancelled, since only its reply has the next refresh token."""
        if attempt := self._attempt:
            await asyncio.wait([attempt])
            self._attempt = None
            attempt.result()

    async def _ask(self, http: httpx.AsyncClient) -> None:
        try:
            granted = await self._grant(http, self._token)
        except Failure as error:
            # The pause spares the issuer an attempt from every request that is waiting.
            self._failure, self._retry_at = error, time.monotonic() + RETRY_SECONDS
        else:
            self._failure = None
            self._keep(granted)

    def _keep(self, granted: JsonObject) -> None:
        lifetime = granted["expires_in"] if isinstance(granted.get("expires_in"), int | float) else 3600
        self._margin = min(_RENEW_SECONDS, lifetime // 2) if self._federated else 0
        renewed = {name: granted[name] for name in ("access_token", "refresh_token") if granted.get(name)}
        self._token = {"version": "1.0", "type": "oauth_token", **self._token, **renewed}
        self._token["expires_at"] = int(time.time() + lifetime)
        if self._profile:
            try:
                self._profile.write_token(self._token)
            except Failure:
                if not self._federated:
                    raise
                # What the file holds is now older than what we do.
                self._profile = None

    def _is_good(self, margin: float, rejected: str | None) -> bool:
        token, expires_at = self._token.get("access_token"), self._token.get("expires_at")
        left = expires_at - time.time() if isinstance(expires_at, int | float) else math.inf
        return _is_sendable(token) and token != rejected and left > margin


def user_tokens(profile: Profile) -> Tokens:
    remedy = f"{_LOG_IN}, or set ANTHROPIC_API_KEY"

    async def refresh(http: httpx.AsyncClient, stored: JsonObject) -> JsonObject:
        client_id, refresh_token = profile.authentication.get("client_id"), stored.get("refresh_token")
        if not (client_id and refresh_token):
            message = f"the profile {profile.name} has no usable token, and no way to renew one"
            raise failure(message, remedy, Location(profile.token_path))
        body = {"grant_type": "refresh_token", "refresh_token": refresh_token, "client_id": client_id}
        return await _exchange(http, body, OAUTH_BETA, remedy)

    return Tokens(refresh, profile, federated=False)


@dataclass(frozen=True)
class Federation:
    # The rule, organization, service account and workspace, under the names that the grant takes.
    ids: Mapping[str, str]
    token_file: str
    environment: Mapping[str, str] = field(repr=False)

    async def exchange(self, http: httpx.AsyncClient, stored: JsonObject) -> JsonObject:
        body = {
            "grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer",
            "assertion": await self._assertion(),
        }
        remedy = (
            "check that the federation rule matches this workload and has the scope workspace:developer;"
            " an identity token can be exchanged only once"
        )
        return await _exchange(http, {**body, **self.ids}, f"{OAUTH_BETA},{_FEDERATION_BETA}", remedy)

    async def _assertion(self) -> str:
        """Got afresh for each exchange, since a file is rotated and GitHub's tokens work only once."""
        if self.token_file:
            try:
                return Path(self.token_file).read_text(errors="replace").strip()
            except OSError as error:
                message = f"the identity token cannot be read: {error.strerror}"
                raise failure(message, "check the path", Location(Path(self.token_file))) from None
        if token := self.environment.get("ANTHROPIC_IDENTITY_TOKEN", "").strip():
            return token
        url, bearer = (
            self.environment.get(f"ACTIONS_ID_TOKEN_REQUEST_{part}", "") for part in ("URL", "TOKEN")
        )
        remedy = "set ANTHROPIC_IDENTITY_TOKEN_FILE, or in GitHub Actions give the job `id-token: write`"
        if not (url and _is_sendable(bearer)):
            raise failure("federation is set up, but there is no identity token", remedy)
        async with make_client(
            httpx.AsyncClient, url, {"authorization": f"Bearer {bearer}"}, self.environment
        ) as github:
            request = github.build_request("GET", httpx.URL(url).copy_add_param("audience", _AUDIENCE))
            return str(
                (await _answer(github, request, "value", "an identity token from GitHub", remedy))["value"]
            )


async def _exchange(http: httpx.AsyncClient, body: JsonObject, beta: str, remedy: str) -> JsonObject:
    request = http.build_request("POST", "/v1/oauth/token", json=body, headers={"anthropic-beta": beta})
    return await _answer(http, request, "access_token", "an access token", remedy)


async def _answer(
    http: httpx.AsyncClient, request: httpx.Request, key: str, what: str, remedy: str
) -> JsonObject:
    """Never retried, since what it sends may be spent; never quoted, since the reply may repeat it."""
    if request.url.scheme != "https" and request.url.host not in LOOPBACK:
        raise failure(f"will not ask for {what} over plain HTTP", "use an https URL")
    try:
        response = await send(http, request)
    except NETWORK_ERRORS as error:
        raise no_answer(f"could not get {what}", error) from None
    try:
        answer = as_object(response.json())
    except ValueError:
        answer = {}
    if response.is_success and _is_sendable(answer.get(key)):
        return answer
    refusal = ApiError("it was refused", response.status_code, response.headers.get("request-id", ""))
    raise failure(f"could not get {what}: {refusal}", remedy)


def _is_sendable(token: object) -> bool:
    return isinstance(token, str) and bool(token) and token.isascii() and token.isprintable()
