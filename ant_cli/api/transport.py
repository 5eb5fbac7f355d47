"""What the API client and the GitHub client have in common."""

import ssl
from typing import TypeVar
from urllib.parse import quote, urlsplit

import httpx

from ant_cli import __version__
from ant_cli.problems import failure

USER_AGENT = f"ant-cli/{__version__}"
LOOPBACK = ("127.0.0.1", "localhost", "::1")
TIMEOUT = httpx.Timeout(120, connect=5)

Client = TypeVar("Client", httpx.Client, httpx.AsyncClient)


def make_client(client_type: type[Client], base_url: str, headers: dict[str, str]) -> Client:
    address = urlsplit(base_url)
    local = address.scheme == "http" and address.hostname in LOOPBACK
    try:
        return client_type(
            base_url=base_url,
            headers={"user-agent": USER_AGENT, **headers},
            timeout=TIMEOUT,
            # Callers bound their own requests: httpx's queue for connections slows down as it grows.
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
            # A proxy cannot reach this machine's loopback.
            trust_env=not local,
            # Loading the CA bundle is slow, and plain HTTP needs none. This context trusts no one.
            verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if local else True,
        )
    except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
        remedy = "check the base URL, HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE"
        raise failure(f"cannot set up a connection: {error}", remedy) from None


def segment(text: str) -> str:
    """Text as one segment of a path, whatever slashes or dots it holds."""
    return quote(text, safe="").replace("..", "%2E%2E") if text != "." else "%2E"


def describe(error: httpx.HTTPError) -> str:
    return (
        "it timed out" if isinstance(error, httpx.TimeoutException) else str(error) or "the connection broke"
    )
