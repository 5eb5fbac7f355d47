"""Where and when sessions run: an environment's networking, and a deployment's schedule, events and reach."""

import shlex
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from itertools import chain
from urllib.parse import urlsplit

from ant_cli.project.resources import Reference
from ant_cli.validation.findings import UNKNOWN, Finding, doubt, quoted, refusal, remark
from ant_cli.validation.multiagent import listed_files
from ant_cli.validation.schedules import check_cron, check_time_zone
from ant_cli.validation.tools import awaited_answers
from ant_cli.values import EnvValue, Json, JsonObject, as_list, as_object, value_at

_WAITING_TOOLS = {"--tool": "a custom tool", "--allow": "a tool that asks for approval"}


def check_deployment(own_key: str, bodies: Mapping[str, JsonObject]) -> Iterator[Finding]:
    deployment = bodies[own_key]
    if isinstance(expression := value_at(deployment, "schedule", "expression"), str):
        yield from check_cron(expression, ("schedule", "expression"))
    if isinstance(zone := value_at(deployment, "schedule", "timezone"), str):
        yield from check_time_zone(zone, ("schedule", "timezone"))
    yield from _event_order(as_list(deployment["initial_events"]))
    agent, environment = value_at(deployment, "agent", "id"), deployment["environment_id"]
    if not isinstance(agent, Reference):
        return
    team = {key: bodies.get(key, {}) for key in (agent.key, *listed_files(bodies.get(agent.key, {})))}
    if isinstance(environment, Reference):
        yield from _blocked_servers(team, environment.key, bodies)
    if isinstance(deployment.get("schedule"), dict):
        yield from _unattended(own_key, team)


def _unattended(deployment: str, team: Mapping[str, JsonObject]) -> Iterator[Finding]:
    """One watch serves the whole team, so every notice gives the same command."""
    awaited = {key: list(awaited_answers(agent)) for key, agent in team.items()}
    rules = dict.fromkeys(chain(*awaited.values()))
    watch = shlex.join(["--deployment", deployment.removeprefix("./"), *chain(*rules)])
    remedy = f"keep `ant sessions watch {watch}` running, or leave only tools that need no answer"
    for key, answers in awaited.items():
        if tools := " and ".join(dict.fromkeys(_WAITING_TOOLS[flag] for flag, _ in answers)):
            message = f"{key} has {tools}, and on a schedule nobody may be there to answer"
            yield remark(("schedule",), message, remedy)


def _event_order(events: list[Json]) -> Iterator[Finding]:
    types = [value_at(event, "type") for event in events]
    for index, name in enumerate(types):
        path = ("initial_events", index)
        if name == "user.define_outcome" and name in types[:index]:
            # A session takes only one; for a deployment that is not documented.
            yield doubt(path, "an earlier event already defines the outcome", "keep one of the two")
        elif name == "system.message":
            # An event of unknown type is given the benefit of the doubt.
            accompanies = index > 0 and types[index - 1] in ("user.message", "system.message", None)
            if index < len(types) - 1 or not accompanies:
                message = "a `system.message` must be the last event, directly after a `user.message`"
                yield refusal(path, message, "move it there, or put its text in the agent's `system`")


def _blocked_servers(
    team: Mapping[str, JsonObject], environment: str, bodies: Mapping[str, JsonObject]
) -> Iterator[Finding]:
    """The deployment is saved all the same. It is each of its sessions that fails to start."""
    networking = value_at(bodies.get(environment), "config", "networking")
    if value_at(networking, "type") != "limited" or networking.get("allow_mcp_servers"):
        return
    allowed = networking.get("allowed_hosts", [])
    if allowed is UNKNOWN or UNKNOWN in allowed:
        return
    for key, agent in team.items():
        for server in as_list(agent.get("mcp_servers")):
            url = value_at(server, "url")
            host = _host(url)
            if host and not any(fnmatchcase(host, entry.partition(":")[0].lower()) for entry in allowed):
                shown = quoted(url if isinstance(url, EnvValue) else host)
                message = f"sessions will fail to start: {environment} blocks {shown}, an MCP server of {key}"
                remedy = (
                    "add that host to the environment's `allowed_hosts`, or set `allow_mcp_servers: true`"
                )
                yield doubt(("environment_id",), message, remedy)


def _host(url: Json) -> str | None:
    try:
        return urlsplit(url).hostname if isinstance(url, str) else None
    except ValueError:
        return None


def check_environment(environment: JsonObject) -> Iterator[Finding]:
    networking = as_object(value_at(environment, "config", "networking"))
    blocks_registries = networking.get("type") == "limited" and not networking.get("allow_package_managers")
    if blocks_registries and any(map(as_list, as_object(environment["config"].get("packages")).values())):
        message = "`limited` networking blocks the registries that `packages` come from"
        yield refusal(("config", "packages"), message, "add `allow_package_managers: true` to `networking`")
    if environment.get("scope") == "account":
        message = "an API organization cannot have an environment with `scope: account`"
        yield doubt(("scope",), message, "delete the line, unless yours is another kind of organization")
