"""Connections, for the API's client and for GitHub's."""

import asyncio
import socket
import ssl
import sys
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib import import_module
from ipaddress import ip_address, ip_network
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit
from urllib.request import getproxies, proxy_bypass, proxy_bypass_environment  # type: ignore[attr-defined]

import httpx
from socksio import SOCKSError

from ant_cli import __version__
from ant_cli.problems import Failure, Problem, failure

USER_AGENT = f"ant-cli/{__version__}"
LOOPBACK = ("127.0.0.1", "localhost", "::1")
CONNECT_SECONDS = 5
TIMEOUT = httpx.Timeout(120, connect=CONNECT_SECONDS)
# httpx lets a SOCKS proxy's error through as it is.
NETWORK_ERRORS = (httpx.HTTPError, SOCKSError)
NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, SOCKSError)
NOT_UTF8 = Problem(
    "an argument or a file's name has a byte that is not UTF-8, which the API cannot take",
    "convert it to UTF-8, with iconv for example",
)
_IMPORTED_BY_A_REQUEST = ("httpcore", "anyio._backends._asyncio")

Client = TypeVar("Client", httpx.Client, httpx.AsyncClient)


class Lanes:
    """A pool with one httpx client for each request in flight, each keeping its connection alive.

    httpx's own pool compares every connection with every other on each request, which with 64 streams open
    costs more than the request does.
    """

    def __init__(self, base_url: str, headers: dict[str, str], environment: Mapping[str, str]) -> None:
        self._settings = base_url, headers, environment
        self._all: list[httpx.AsyncClient] = []
        self._free: list[httpx.AsyncClient] = []

    def take(self) -> httpx.AsyncClient:
        if self._free:
            return self._free.pop()
        self._all.append(lane := make_client(httpx.AsyncClient, *self._settings))
        return lane

    def give_back(self, lane: httpx.AsyncClient) -> None:
        self._free.append(lane)

    async def close(self) -> None:
        for lane in self._all:
            await lane.aclose()


def make_client(
    client_type: type[Client], base_url: str, headers: dict[str, str], environment: Mapping[str, str]
) -> Client:
    """A client for one host, since the choice of a proxy is made here."""
    try:
        # A proxy cannot reach this machine's loopback. Plain HTTP needs no certificates, which load slowly.
        local = base_url.startswith("http:") and is_loopback(base_url)
        tls = _trusting_nobody() if local else _tls(environment)
        return client_type(
            base_url=base_url,
            headers={"user-agent": USER_AGENT, **headers},
            timeout=TIMEOUT,
            trust_env=False,
            proxy=None if local else _proxy(base_url, tls, environment),
            verify=tls,
        )
    except (ValueError, httpx.InvalidURL) as error:
        raise failure(f"cannot set up a connection: {error}", "check the base URL") from None


async def send(
    http: httpx.AsyncClient,
    request: httpx.Request,
    *,
    stream: bool = False,
    sent: asyncio.Event | None = None,
) -> httpx.Response:
    """`sent` is set once there is nothing left to do but wait for the response."""

    async def trace(event: str, details: object) -> None:
        if sent and event.endswith("receive_response_headers.started"):
            sent.set()
        # httpx puts no time limit on a SOCKS proxy's greeting, which a dead tunnel never gives.
        elif event.endswith("setup_socks5_connection.started"):
            deadline.reschedule(asyncio.get_running_loop().time() + CONNECT_SECONDS)
        elif event.endswith("setup_socks5_connection.complete") and not deadline.expired():
            deadline.reschedule(None)

    request.extensions["trace"] = trace
    try:
        async with asyncio.timeout(None) as deadline:
            return await http.send(request, stream=stream)
    except TimeoutError:
        raise httpx.ConnectTimeout("the proxy did not answer") from None


def send_blocking(http: httpx.Client, request: httpx.Request) -> httpx.Response:
    """As `send`, for a streamed response. Only shutting its socket ends a wait for the SOCKS greeting."""
    greeting: list[socket.socket] = []

    def give_up() -> None:
        with suppress(OSError):
            greeting[0].shutdown(socket.SHUT_RDWR)

    def trace(event: str, details: dict[str, Any]) -> None:
        if event.endswith("setup_socks5_connection.started"):
            greeting.append(details["stream"].get_extra_info("socket"))
            deadline.start()
        elif "setup_socks5_connection" in event:
            deadline.cancel()

    deadline = threading.Timer(CONNECT_SECONDS, give_up)
    request.extensions["trace"] = trace
    return http.send(request, stream=True)


def _proxy(url: str, tls: ssl.SSLContext, environment: Mapping[str, str]) -> httpx.Proxy | None:
    if not (proxy := proxy_for(url, environment)):
        return None
    # The library's complaint is left out, since it may quote the proxy's password.
    with suppress(ValueError, httpx.InvalidURL):
        address = httpx.URL(proxy)
        if address.host and (address.port or 0) < 2**16:
            return httpx.Proxy(address, ssl_context=tls if address.scheme == "https" else None)
    raise failure(
        "the proxy's address is not an http, https, socks5 or socks5h URL",
        "correct HTTPS_PROXY, HTTP_PROXY or ALL_PROXY; in a password, percent-encode any of / ? # @",
    )


def _tls(environment: Mapping[str, str]) -> ssl.SSLContext:
    try:
        return _trusting(environment.get("SSL_CERT_FILE") or None, environment.get("SSL_CERT_DIR") or None)
    except OSError as error:
        remedy = "set SSL_CERT_FILE to a PEM file of certificates, or unset it to use the system's"
        raise failure(f"the trusted certificates cannot be read: {error.strerror}", remedy) from None


@cache
def _trusting_nobody() -> ssl.SSLContext:
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@cache
def _trusting(file: str | None, folder: str | None) -> ssl.SSLContext:
    """OpenSSL takes 50 ms to read the certificates, and lets Python get on with other work meanwhile."""
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(_read_certificates, file, folder)
        for module in _IMPORTED_BY_A_REQUEST:
            with suppress(ImportError):
                import_module(module)
    return reading.result()


def _read_certificates(file: str | None, folder: str | None) -> ssl.SSLContext:
    """The certificates that are named, or else the system's."""
    # Where OpenSSL's store is the system's, truststore would only read it again for every connection.
    if file or folder or (sys.platform == "linux" and ssl.get_default_verify_paths().cafile):
        return ssl.create_default_context(cafile=file, capath=folder)

    import certifi
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # A slim container may have no store at all.
    context.load_verify_locations(certifi.where())
    return context


def segment(text: str) -> str:
    """Text as one segment of a path, whatever slashes or dots it holds."""
    try:
        return quote(text, safe="").replace("..", "%2E%2E") if text != "." else "%2E"
    except UnicodeEncodeError:
        raise Failure(NOT_UTF8) from None


def no_answer(message: str, error: Exception) -> Failure:
    return failure(
        f"{message}: {describe(error)}", certificate_remedy(error) or "check the network and any proxy"
    )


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


def describe(error: Exception) -> str:
    if isinstance(error, SOCKSError):
        return "the proxy did not answer as a SOCKS5 proxy does"
    if isinstance(error, httpx.ProxyError):
        return f"the proxy refused: {error}"
    if isinstance(error, httpx.TimeoutException):
        return "it timed out"
    return str(error) or "the connection broke"


def proxy_for(url: str, environment: Mapping[str, str]) -> str | None:
    """httpx would make a route of every entry in NO_PROXY, and fail on any that it cannot parse."""
    # Sorted, since a name in lower case counts for more than one in capitals.
    named = {name.lower(): environment[name] for name in sorted(environment)}
    proxies = {
        name.removesuffix("_proxy"): it for name, it in named.items() if name.endswith("_proxy") and it
    }
    address, is_system_wide = urlsplit(url), not proxies and sys.platform in ("darwin", "win32")
    if is_system_wide and not proxy_bypass(address.netloc):
        proxies = getproxies()
    proxy = proxies.get(address.scheme) or proxies.get("all")
    if not proxy or proxy_bypass_environment(address.netloc, proxies):
        return None
    if any(_covers(entry.strip(), address.hostname or "") for entry in proxies.get("no", "").split(",")):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(entry: str, host: str) -> bool:
    """urllib compares names. This adds ranges, such as 10.0.0.0/8, and `*` among other entries."""
    with suppress(ValueError):
        return entry == "*" or ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    return False
