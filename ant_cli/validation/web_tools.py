"""The settings of `web_fetch` and `web_search`."""

import re
from collections.abc import Iterator

from ant_cli.problems import Severity
from ant_cli.validation.findings import UNKNOWN, Finding, doubt, refusal, repeats
from ant_cli.validation.limits import Size
from ant_cli.validation.time_zones import check_time_zone
from ant_cli.validation.wording import did_you_mean, field, quoted
from ant_cli.values import FieldPath, Json, JsonObject, as_list, as_object, value_at

_WEB_TOOLS = ("web_fetch", "web_search")
_DOMAIN_LISTS = ("allowed_domains", "blocked_domains")
_DOMAIN_COUNT = Size(most=64)
_URL_SOURCES = ("client_tool_results", "server_tool_results", "user_input")
_DOMAIN_FORMS = {
    "web_fetch": (r"[^/:\s]+/?", "scheme, port or path"),
    "web_search": (r"[^/:\s]+(/.*)?", "scheme or port"),
}


def check_web_tool(config: Json, path: FieldPath, custom_names: list[Json]) -> Iterator[Finding]:
    if value_at(config, "name") not in _WEB_TOOLS:
        return
    for name in _DOMAIN_LISTS:
        if isinstance(domains := config.get(name), list):
            yield from _domains(domains, (*path, name), config["name"])
    if all(as_list(config.get(name)) for name in _DOMAIN_LISTS):
        message = "`allowed_domains` and `blocked_domains` are both set"
        yield refusal((*path, "blocked_domains"), message, "keep one of the two")
    if isinstance(zone := value_at(config, "user_location", "timezone"), str):
        # Only a schedule's time zone is said to be checked.
        for finding in check_time_zone(zone, (*path, "user_location", "timezone")):
            yield finding._replace(severity=Severity.WARNING)
    yield from _url_sources(as_object(config.get("url_sources")), (*path, "url_sources"), custom_names)


def _domains(domains: list[Json], path: FieldPath, tool: str) -> Iterator[Finding]:
    if not domains:
        yield refusal(path, f"{field(path)} is empty", "add a domain, or delete the line")
    elif fault := _DOMAIN_COUNT.fault(domains):
        yield refusal(path, f"{field(path)} {fault[0]}", fault[1])
    pattern, forbidden = _DOMAIN_FORMS[tool]
    for index, domain in enumerate(domains):
        at = (*path, index)
        if domain is UNKNOWN:
            continue
        if not re.fullmatch(pattern, domain):
            remedy = f"write it as `docs.example.com`, with no {forbidden}"
            yield refusal(at, f"{field(at)} is not a plain host name", remedy)
        elif domain.startswith("*"):
            yield doubt(at, f"{field(at)} has a wildcard", "remove it, since a domain covers its subdomains")


def _url_sources(sources: JsonObject, path: FieldPath, custom_names: list[Json]) -> Iterator[Finding]:
    if all("none" in (sources.get(name), value_at(sources, name, "type")) for name in _URL_SOURCES):
        remedy = "allow one source, or turn the tool off with `enabled: false`"
        yield refusal(path, "every source of URLs is `none`", remedy)
    yield from _named_tools(sources, path, "server_tool_results", list(_WEB_TOOLS), "a web tool")
    yield from _named_tools(sources, path, "client_tool_results", custom_names, "a custom tool of this agent")


def _named_tools(
    sources: JsonObject, path: FieldPath, source: str, allowed: list[Json], description: str
) -> Iterator[Finding]:
    names = [value_at(entry, "name") for entry in as_list(value_at(sources, source, "tools"))]
    for index, _, name in repeats(names):
        yield refusal((*path, source, "tools", index), f"{quoted(name)} is listed twice", "remove one")
    for index, name in enumerate(names):
        if isinstance(name, str) and name not in allowed and UNKNOWN not in allowed:
            remedy = did_you_mean(name, filter(None, allowed)) or "remove it from the list"
            yield refusal(
                (*path, source, "tools", index, "name"), f"{quoted(name)} is not {description}", remedy
            )
