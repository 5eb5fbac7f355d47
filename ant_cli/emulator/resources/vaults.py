"""Vaults and their credentials. Nothing here uses a secret, so each is checked and then thrown away."""

from dataclasses import replace
from functools import partial
from typing import Any

from ..endpoints import Call, Endpoint, read_json
from ..errors import Refusal, invalid
from ..formats import new_id
from ..store import Selection, Tables
from ..validators import Json, array, boolean, instant, matching, record, tagged, text
from .kind import MAX_PAGE, Handler, Kind, Revision, merged

VAULT = Kind(
    name="vault",
    prefix="vlt",
    required={"display_name": text(1, 255)},
    archives_children=("vault_credential",),
    deletes_children=("vault_credential",),
)

_MAX_LIVE = 20
_SECRETS = ("access_token", "client_secret", "refresh_token", "secret_value", "token")
_SECRET_METHODS = ("client_secret_basic", "client_secret_post")

_SECRET = text(1)
_URL = matching(r"https?://[^\s/]+(/\S*)?", "an http or https URL")
_HOST = matching(r"(\*\.)?[A-Za-z0-9.-]+", "a host name, an IPv4 address or a *. wildcard")
_NETWORKING = tagged({"unrestricted": record(), "limited": record({"allowed_hosts": array(_HOST, most=16)})})
_LOCATION = record(optional={"body": boolean, "header": boolean})
_REFRESH = record(
    {
        "client_id": text(1),
        "refresh_token": _SECRET,
        "token_endpoint": _URL,
        "token_endpoint_auth": tagged(
            {"none": record(), **dict.fromkeys(_SECRET_METHODS, record({"client_secret": _SECRET}))}
        ),
    },
    {"resource": text(), "scope": text()},
)
_AUTH = tagged(
    {
        "static_bearer": record({"mcp_server_url": _URL, "token": _SECRET}),
        "mcp_oauth": record(
            {"mcp_server_url": _URL, "access_token": _SECRET}, {"expires_at": instant, "refresh": _REFRESH}
        ),
        "environment_variable": record(
            {"secret_name": text(1), "secret_value": _SECRET, "networking": _NETWORKING},
            {"injection_location": _LOCATION},
        ),
    }
)
_REFRESH_CHANGE = record(
    optional={
        "refresh_token": _SECRET,
        "scope": text(),
        "token_endpoint_auth": tagged(dict.fromkeys(_SECRET_METHODS, record({}, {"client_secret": _SECRET}))),
    }
)
_AUTH_CHANGE = tagged(
    {
        "static_bearer": record(optional={"token": _SECRET}),
        "mcp_oauth": record(
            optional={"access_token": _SECRET, "expires_at": instant, "refresh": _REFRESH_CHANGE},
            keep_nulls=True,
        ),
        "environment_variable": record(
            optional={"secret_value": _SECRET, "networking": _NETWORKING, "injection_location": _LOCATION}
        ),
    }
)


def _normalize(tables: Tables, revision: Revision) -> Json:
    stored, sent = revision.before.get("auth"), _without_secrets(revision.sent.get("auth"))
    if sent is None:
        return revision.after
    if sent.get("expires_at") and sent["expires_at"] <= tables.now:
        raise invalid("auth.expires_at", "must be in the future")
    auth = _changed(stored, sent) if stored else sent
    if auth["type"] == "environment_variable":
        chosen = auth.get("injection_location", {"body": True, "header": True})
        auth = auth | {"injection_location": {"body": False, "header": False} | chosen}
        if not any(chosen.values()):
            raise invalid("auth.injection_location", "must enable the body or the header")
    return revision.after | {"auth": auth}


def _changed(stored: Json, sent: Json) -> Json:
    if sent["type"] != stored["type"]:
        raise invalid("auth.type", "cannot change after creation")
    sent = {name: value for name, value in sent.items() if value is not None or name == "expires_at"}
    auth: Json = merged(stored, sent)
    if "refresh" in sent:
        if "refresh" not in stored:
            raise invalid("auth.refresh", "this credential was created without one")
        method = stored["refresh"]["token_endpoint_auth"]
        if "token_endpoint_auth" in sent["refresh"] and method["type"] not in _SECRET_METHODS:
            raise invalid("auth.refresh.token_endpoint_auth", "this credential has no client secret")
        auth["refresh"] |= {"token_endpoint_auth": method, "scope": auth["refresh"].get("scope") or None}
    return auth


def _without_secrets(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {name: _without_secrets(member) for name, member in value.items() if name not in _SECRETS}


_CREDENTIAL = Kind(
    name="vault_credential",
    prefix="vcrd",
    required={"auth": _AUTH},
    optional={"display_name": text(most=255)},
    defaults={"display_name": None},
    normalize=_normalize,
    parent=lambda credential: credential["vault_id"],
)
_CHANGES = replace(_CREDENTIAL, required={}, optional={"auth": _AUTH_CHANGE, "display_name": text(1, 255)})


def _create(call: Call) -> Json:
    tables, vault_id = call.tables, VAULT.find_live(call)["id"]
    creation = _CREDENTIAL.creation(new_id(_CREDENTIAL.prefix), call.body, tables.now)
    credential = _normalize(tables, creation) | {"vault_id": vault_id}
    others = tables.newest(Selection(_CREDENTIAL.name, parent=vault_id))
    key = "secret_name" if "secret_name" in credential["auth"] else "mcp_server_url"
    for other in others:
        if other["auth"].get(key) == credential["auth"][key]:
            raise Refusal(409, f"auth.{key}: credential {other['id']} in this vault already has it")
    if len(others) >= _MAX_LIVE:
        raise Refusal(400, f"a vault can have at most {_MAX_LIVE} credentials; archive one first")
    return _CREDENTIAL.save(tables, credential)


def _listing(call: Call) -> Json:
    selection = replace(_CREDENTIAL.selection(call), parent=VAULT.find(call)["id"])
    return call.page(selection, MAX_PAGE)


def _update(call: Call) -> Json:
    # Always saved: a new secret is a change, though nothing that is kept shows it.
    revision = _CHANGES.revision(_CREDENTIAL.find_live(call), call.body)
    return _CREDENTIAL.save(call.tables, _normalize(call.tables, revision))


def _in_its_vault(handle: Handler, call: Call) -> Json:
    if _CREDENTIAL.find(call)["vault_id"] != call.path["vault"]:
        raise Refusal(404, f"vault {call.path['vault']} has no credential {call.path['id']}")
    return handle(call)


_ALL, _ONE = "/v1/vaults/{id}/credentials", "/v1/vaults/{vault}/credentials/{id}"

ENDPOINTS = [
    *VAULT.endpoints(),
    Endpoint("POST", _ALL, _create, VAULT.beta, read_json),
    Endpoint("GET", _ALL, _listing, VAULT.beta),
    Endpoint("GET", _ONE, partial(_in_its_vault, _CREDENTIAL.retrieve), VAULT.beta),
    Endpoint("POST", _ONE, partial(_in_its_vault, _update), VAULT.beta, read_json),
    Endpoint("POST", f"{_ONE}/archive", partial(_in_its_vault, _CREDENTIAL.archive), VAULT.beta),
    Endpoint("DELETE", _ONE, partial(_in_its_vault, _CREDENTIAL.delete), VAULT.beta),
]
