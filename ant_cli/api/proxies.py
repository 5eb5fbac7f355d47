"""Which proxy, if any, the way to a host goes through."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass


def proxy_for(url: str) -> str | None:
    """httpx would make a route of every entry in NO_PROXY, and fail on any that it cannot parse."""
    address, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(address.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(address.netloc):
        return None
    if any(_covers(entry.strip(), address.hostname or "") for entry in proxies.get("no", "").split(",")):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(entry: str, host: str) -> bool:
    """urllib compares names. This adds ranges, such as 10.0.0.0/8, and `*` among other entries."""
    with suppress(ValueError):
        return entry == "*" or ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    return False
