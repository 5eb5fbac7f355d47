"""Which host to call, and as whom."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ant_cli.problems import failure

DEFAULT_BASE_URL = "https://api.anthropic.com"

_KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_CUSTOM_HEADERS = "ANTHROPIC_CUSTOM_HEADERS"
_HEADER_LINE = re.compile(r"([\w!#$%&'*+.^`|~-]+)\s*:\s*([ -~]*)", re.ASCII)


@dataclass(frozen=True)
class Credentials:
    base_url: str
    # Where they came from, to tell the user: never the secret itself.
    source: str
    headers: Mapping[str, str] = field(repr=False)

    @property
    def secrets(self) -> list[str]:
        return [value.removeprefix("Bearer ") for value in self.headers.values()]


def find_credentials(environment: Mapping[str, str], base_url: str | None) -> Credentials:
    url = _checked_url(base_url or environment.get("ANTHROPIC_BASE_URL", "").strip() or DEFAULT_BASE_URL)
    custom = _custom_headers(environment.get(_CUSTOM_HEADERS, ""))
    for variable in _KEY_VARIABLES:
        if key := header_safe(environment, variable):
            return Credentials(url, variable, {"authorization": f"Bearer {key}", **custom})
    if "authorization" in custom or "x-api-key" in custom:
        return Credentials(url, _CUSTOM_HEADERS, custom)
    raise failure(
        "no credentials were found",
        "set ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN, or add --local to use the built-in emulator",
    )


def emulator_credentials(base_url: str) -> Credentials:
    return Credentials(base_url, "the emulator", {"authorization": "Bearer none"})


def header_safe(environment: Mapping[str, str], variable: str) -> str:
    """Checked here because an HTTP library's own complaint would quote the secret."""
    value = environment.get(variable, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise failure(
            f"{variable} holds a character that cannot be sent", "copy the value again, on one line"
        )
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
