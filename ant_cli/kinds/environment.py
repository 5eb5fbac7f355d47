"""Environments: the containers that sessions run in."""

from ant_cli.kinds.types import MANAGED_AGENTS_BETA, STRINGS, Kind, Prose, Setting, Unset, plain
from ant_cli.values import Json


def _lower_cased(host: Json) -> Json:
    """A variable's name, which is shown in place of a host, keeps its case."""
    return host.lower() if isinstance(host, str) and not host.startswith("!env ") else host


def _without_blank_values(metadata: Json) -> Json:
    """An update deletes a key that is set to "", so a blank value cannot be told from none."""
    if not isinstance(metadata, dict):
        return metadata
    return {key: value for key, value in metadata.items() if value != ""}


_NETWORKING = Setting(
    {"type": "unrestricted"},
    variants={
        "limited": {
            "allowed_hosts": Setting([], item=Setting(normalize=_lower_cased)),
            "allow_mcp_servers": Setting(default=False),
            "allow_package_managers": Setting(default=False),
        }
    },
)
_PACKAGES = Setting(
    {},
    members={
        "type": Setting(default="packages"),
        **dict.fromkeys(("apt", "cargo", "gem", "go", "npm", "pip"), STRINGS),
    },
)

ENVIRONMENT = Kind(
    name="environment",
    id_prefix="env",
    beta=MANAGED_AGENTS_BETA,
    settings=Setting(
        members={
            **plain("name", "description"),
            "config": Setting(
                {"type": "cloud"}, variants={"cloud": {"networking": _NETWORKING, "packages": _PACKAGES}}
            ),
            "scope": Setting("organization", unset=Unset.KEPT),
            "metadata": Setting({}, verbatim=True, normalize=_without_blank_values),
        }
    ),
    prose=Prose("description"),
    fixed=(("config", "type"),),
)
