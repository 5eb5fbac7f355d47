"""The rules that tie an environment's settings together."""

from collections.abc import Iterator

from ant_cli.validation.findings import Finding, doubt, refusal
from ant_cli.values import JsonObject, as_list, as_object, value_at


def check_environment(environment: JsonObject) -> Iterator[Finding]:
    networking = as_object(value_at(environment, "config", "networking"))
    blocks_registries = networking.get("type") == "limited" and not networking.get("allow_package_managers")
    if blocks_registries and any(map(as_list, as_object(environment["config"].get("packages")).values())):
        message = "`limited` networking blocks the registries that `packages` come from"
        yield refusal(("config", "packages"), message, "add `allow_package_managers: true` to `networking`")
    if environment.get("scope") == "account":
        message = "an API organization cannot have an environment with `scope: account`"
        yield doubt(("scope",), message, "delete the line, unless yours is another kind of organization")
