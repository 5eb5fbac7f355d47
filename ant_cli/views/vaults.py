"""A vault's credentials."""

import time

from ant_cli.values import JsonObject, as_list, as_object, parse_time, value_at
from ant_cli.views.screen import Stream
from ant_cli.views.tables import Cell, show_table
from ant_cli.views.text import local_time


def show_credentials(out: Stream, credentials: list[JsonObject]) -> None:
    rows = (
        (
            str(credential.get("id")),
            str(credential.get("display_name") or ""),
            str(value_at(credential, "auth", "type")),
            credential_subject(credential),
            _expiry(as_object(credential.get("auth"))),
            local_time(credential.get("updated_at")),
        )
        for credential in credentials
    )
    show_table(out, ("id", "name", "type", "for", "expires", "updated"), rows)


def _expiry(auth: JsonObject) -> Cell:
    when, moment = local_time(auth.get("expires_at")), parse_time(auth.get("expires_at"))
    if auth.get("refresh"):
        return f"{when} (refreshed)".lstrip()
    return (f"{when} (expired)", "red") if moment and moment < time.time() else when


def credential_subject(credential: JsonObject) -> str:
    auth = as_object(credential.get("auth"))
    if "secret_name" not in auth:
        return str(auth.get("mcp_server_url"))
    hosts = ", ".join(map(str, as_list(value_at(auth, "networking", "allowed_hosts"))))
    is_open = value_at(auth, "networking", "type") == "unrestricted"
    return f"${auth['secret_name']} → {'any host' if is_open else hosts or 'no host'}"
