"""Connections, for the API's client and for GitHub's."""

import ssl
from functools import cache
from typing import TypeVar
from urllib.parse import quote, urlsplit

import httpx

from ant_cli import __version__
from ant_cli.problems import Failure, Problem, failure

USER_AGENT = f"ant-cli/{__version__}"
LOOPBACK = ("127.0.0.1", "localhost", "::1")
TIMEOUT = httpx.Timeout(120, connect=5)
NOT_UTF8 = Problem(
    "an argument or a file's name has a byte that is not UTF-8, which the API cannot take",
    "convert it to UTF-8, with iconv for example",
)

Client = TypeVar("Client", httpx.Client, httpx.AsyncClient)


class Lanes:
    """A pool with one httpx client for each request in flight, each keeping its connection alive.

    httpx's own pool compares every connection with every other on each request, which with 64 streams open
    costs more than the request does.
    """

    def __init__(self, base_url: str, headers: dict[str, str]) -> None:
        self._base_url, self._headers = base_url, headers
        self._all: list[httpx.AsyncClient] = []
        self._free: list[httpx.AsyncClient] = []

    def take(self) -> httpx.AsyncClient:
        if self._free:
            return self._free.pop()
        self._all.append(lane := make_client(httpx.AsyncClient, self._base_url, self._headers))
        return lane

    def give_back(self, lane: httpx.AsyncClient) -> None:
        self._free.append(lane)

    async def close(self) -> None:
        for lane in self._all:
            await lane.aclose()


def make_client(client_type: type[Client], base_url: str, headers: dict[str, str]) -> Client:
    address = urlsplit(base_url)
    local = address.scheme == "http" and address.hostname in LOOPBACK
    try:
        return client_type(
            base_url=base_url,
            headers={"user-agent": USER_AGENT, **headers},
            timeout=TIMEOUT,
            # A proxy cannot reach this machine's loopback.
            trust_env=not local,
            verify=_tls(local),
        )
    except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
        remedy = "check the base URL, HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE"
        raise failure(f"cannot set up a connection: {error}", remedy) from None


@cache
def _tls(local: bool) -> ssl.SSLContext:
    """Loading certificates is slow, and plain HTTP needs none: its context trusts no one."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if local else httpx.create_ssl_context()


def segment(text: str) -> str:
    """Text as one segment of a path, whatever slashes or dots it holds."""
    try:
        return quote(text, safe="").replace("..", "%2E%2E") if text != "." else "%2E"
    except UnicodeEncodeError:
        raise Failure(NOT_UTF8) from None


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in LOOPBACK


def certificate_remedy(error: BaseException | None) -> str:
    """Empty unless the error came of a certificate that could not be verified."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    if error is None:
        return ""
    return (
        "check the address; if your company signs its own certificates, add its authority to the system's"
        " store, or set SSL_CERT_FILE to a PEM file that holds it"
    )


def describe(error: httpx.HTTPError) -> str:
    if isinstance(error, httpx.TimeoutException):
        return "it timed out"
    return str(error) or "the connection broke"
