"""The limits on single fields that the SDK's types do not carry, as data."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ant_cli.kinds import AGENT, DEPLOYMENT, ENVIRONMENT, MEMORY_STORE, VAULT, Kind
from ant_cli.kinds.agent import ROSTERS
from ant_cli.problems import Severity
from ant_cli.validation.findings import UNKNOWN, Finding, field
from ant_cli.values import FieldPath, Json, JsonObject


class Size(NamedTuple):
    """Bounds on a number, or on the length of a text, list or mapping."""

    least: int = 0
    most: int | None = None

    def fault(self, value: Json) -> tuple[str, str] | None:
        if isinstance(value, int | float):
            return self._number_fault(value)
        if len(value) < self.least:
            return "is empty", "give it a value" if isinstance(value, str) else "add at least one entry"
        if self.most is None or len(value) <= self.most:
            return None
        unit, verb = ("characters", "shorten it by") if isinstance(value, str) else ("entries", "remove")
        excess = len(value) - self.most
        return f"has {len(value):,} {unit}, over the limit of {self.most:,}", f"{verb} at least {excess:,}"

    def _number_fault(self, number: float) -> tuple[str, str] | None:
        if number < self.least:
            return f"is less than {self.least}", f"use {self.least} or more"
        if self.most is not None and number > self.most:
            return f"is over the limit of {self.most}", f"use {self.most} or less"
        return None


class Form(NamedTuple):
    """A pattern that text must match."""

    pattern: str
    complaint: str
    remedy: str

    def fault(self, value: str) -> tuple[str, str] | None:
        return None if re.fullmatch(self.pattern, value) else (self.complaint, self.remedy)


class KeySize(NamedTuple):
    """Bounds on the length of a mapping's keys."""

    size: Size

    def fault(self, value: JsonObject) -> tuple[str, str] | None:
        fault = next(filter(None, map(self.size.fault, value)), None)
        return fault and (f"has a key that {fault[0]}", "rename that key")


Rule = Size | Form | KeySize


class Limit(NamedTuple):
    # `*` stands for each element of a list or value of a mapping.
    steps: tuple[str, ...]
    rule: Rule
    severity: Severity


def _stated(path: str, rule: Rule) -> Limit:
    """The SDK or the current documentation gives this limit."""
    return Limit(tuple(path.split(".")), rule, Severity.ERROR)


def _likely(path: str, rule: Rule) -> Limit:
    """Only older guides give this limit, or it follows from what a field is for."""
    return Limit(tuple(path.split(".")), rule, Severity.WARNING)


_METADATA = [
    _stated("metadata", Size(most=16)),
    _stated("metadata", KeySize(Size(most=64))),
    _stated("metadata.*", Size(most=512)),
]
_TOOL_NAME = Form(
    r"[A-Za-z0-9_-]*", "has a character that is not allowed", "use letters, digits, `_` and `-`"
)
_UNRESERVED = Form(r"(?s)(?!ant__).*", "starts with `ant__`, which is reserved", "rename the tool")
_COUNTRY = Form(r"[A-Z]{2}", "is not a country code", "write two capital letters, such as `US`")
_WEB_URL = Form(r"(?i)https?://\S+", "is not a web address", "write it in full, from `https://` on")
_HOST = Form(r"[^/\s]+", "is not a host name", "write it as `api.example.com`, with no scheme or path")
_ONE_LINE = Form(r"[^\x00-\x1f\x7f-\x9f]*", "has a control character", "remove line breaks and tabs from it")
_CENTS = Form(
    r"[1-9][0-9]*",
    "is not a whole number of cents above zero",
    'write $25.00 as "2500", with no leading zero',
)
_CURRENCY = Form(r"[A-Z]{3}", "is not a currency code in capitals", "write `USD`")
_COMMIT = Form(r"[0-9a-fA-F]{40,64}", "is not a full commit hash", "write all of it, as `git rev-parse` does")

_LIMITS = {
    AGENT: [
        _stated("name", Size(least=1)),
        _likely("name", Size(most=256)),
        _likely("description", Size(most=2048)),
        _likely("system", Size(most=100_000)),
        _stated("execution_identity.role_arn", Size(most=2048)),
        _stated("mcp_servers", Size(most=20)),
        _stated("mcp_servers.*.name", Size(1, 255)),
        _stated("mcp_servers.*.url", Size(most=2048)),
        _likely("mcp_servers.*.url", _WEB_URL),
        _stated("tools.*.name", Size(1, 128)),
        _stated("tools.*.name", _TOOL_NAME),
        _stated("tools.*.name", _UNRESERVED),
        _stated("tools.*.configs.*.name", Size(1, 128)),
        _stated("tools.*.configs.*.user_location.country", _COUNTRY),
        _stated("tools.*.configs.*.url_sources.*.tools", Size(1, 128)),
        # The limit is a session's, so the agent itself is saved.
        _likely("skills", Size(most=500)),
        _stated("multiagent.agents", Size(least=1)),
        *(_stated(".".join(roster), Size(most=20)) for roster in ROSTERS),
        *(_stated(".".join((*roster, "*", "version")), Size(least=1)) for roster in ROSTERS),
        *_METADATA,
    ],
    DEPLOYMENT: [
        _stated("name", Size(least=1)),
        _stated("agent.version", Size(least=1)),
        _stated("initial_events", Size(1, 50)),
        _stated("initial_events.*.max_iterations", Size(most=20)),
        _likely("initial_events.*.max_iterations", Size(least=1)),
        _likely("initial_events.*.content", Size(least=1)),
        _stated("initial_events.*.rubric.content", Size(most=262_144)),
        _stated("budget.max_list_cost.amount", _CENTS),
        _stated("budget.max_list_cost.currency", _CURRENCY),
        _stated("resources", Size(most=500)),
        _stated("resources.*.instructions", Size(most=4096)),
        _likely("resources.*.url", _WEB_URL),
        _likely("resources.*.checkout.sha", _COMMIT),
        _stated("vault_ids", Size(most=50)),
        *_METADATA,
    ],
    ENVIRONMENT: [
        _likely("name", Size(least=1)),
        _likely("config.networking.allowed_hosts.*", _HOST),
        # Every other kind states these.
        *(limit._replace(severity=Severity.WARNING) for limit in _METADATA),
    ],
    MEMORY_STORE: [
        _stated("name", Size(1, 255)),
        _stated("name", _ONE_LINE),
        _stated("description", Size(most=1024)),
        _stated("metadata", KeySize(Size(least=1))),
        *_METADATA,
    ],
    VAULT: [_stated("display_name", Size(most=255)), *_METADATA],
}


def check_limits(body: JsonObject, kind: Kind) -> Iterator[Finding]:
    for steps, rule, severity in _LIMITS[kind]:
        if steps[0] not in body:
            continue
        for path, value in _values_at(body, steps):
            if value is not UNKNOWN:
                yield from violations(value, path, rule, severity=severity)


def violations(
    value: Json, path: FieldPath, *rules: Rule, severity: Severity = Severity.ERROR
) -> list[Finding]:
    faults = filter(None, (rule.fault(value) for rule in rules))
    return [Finding(path, f"{field(path)} {complaint}", remedy, severity) for complaint, remedy in faults]


def _values_at(body: JsonObject, steps: tuple[str, ...]) -> list[tuple[FieldPath, Json]]:
    found: list[tuple[FieldPath, Json]] = [((), body)]
    for step in steps:
        holders, found = found, []
        for path, holder in holders:
            if step == "*" and isinstance(holder, list | dict):
                members = enumerate(holder) if isinstance(holder, list) else holder.items()
                found += [((*path, key), member) for key, member in members]
            elif isinstance(holder, dict) and step in holder:
                found.append(((*path, step), holder[step]))
    return found
