"""The headers that a request must carry."""

import re

from starlette.datastructures import Headers

from .errors import Refusal, invalid
from .validators import id_with, one_of

AGENTS_BETA = "managed-agents-2026-04-01"
MEMORY_BETA = "agent-memory-2026-07-22"

_UNSCOPED_KEY = "emulator-unscoped"
_BETA = one_of(
    AGENTS_BETA,
    MEMORY_BETA,
    "files-api-2025-04-14",
    "oauth-2025-04-20",
    "oidc-federation-2026-04-01",
    "skills-2025-10-02",
)
_VERSION = one_of("2023-06-01", "2026-10-21")
_LOOPBACK = re.compile(r"(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?", re.IGNORECASE)


def check_caller(headers: Headers) -> None:
    # Any key is accepted, so this is what stops a web page that points its own name at 127.0.0.1.
    if not _LOOPBACK.fullmatch(headers.get("host", "")):
        raise Refusal(403, "host: the emulator answers only to a loopback name, such as 127.0.0.1")
    if not api_key(headers):
        raise Refusal(401, "send a key in x-api-key or as a bearer token; the emulator accepts any")
    if "anthropic-version" not in headers:
        raise invalid("anthropic-version", "this header is required")
    _VERSION(headers["anthropic-version"], "anthropic-version")


def api_key(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return headers.get("x-api-key") or (token.strip() if scheme.lower() == "bearer" else "")


def chosen_workspace(headers: Headers) -> str | None:
    if "anthropic-workspace-id" in headers:
        return str(id_with("wrkspc")(headers["anthropic-workspace-id"], "anthropic-workspace-id"))
    if api_key(headers) == _UNSCOPED_KEY:
        raise invalid("anthropic-workspace-id", "this header is required for a key that spans workspaces")
    return None


def check_betas(headers: Headers, needed: str | None) -> None:
    names = (name.strip() for line in headers.getlist("anthropic-beta") for name in line.split(","))
    sent = {_BETA(name, "anthropic-beta") for name in names if name}
    if needed and needed not in sent:
        raise invalid("anthropic-beta", f"this endpoint needs {needed}")
    if needed == MEMORY_BETA and AGENTS_BETA in sent:
        raise invalid("anthropic-beta", f"this endpoint takes {MEMORY_BETA} instead of {AGENTS_BETA}")
