"""What a resource lets a session do. `ant access`, a create's warnings and the widenings all read this."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ant_cli.kinds import AGENT, DEPLOYMENT, ENVIRONMENT, Kind
from ant_cli.kinds.agent import BUILT_IN_TOOLS, BUILT_IN_TOOLSET, ROSTERS
from ant_cli.kinds.types import element_name
from ant_cli.project.resources import Pin, Resource
from ant_cli.reconcile.diff.masking import shown_settings
from ant_cli.values import Json, JsonObject, as_list, as_object, value_at

# The settings that grant access. A plan never cuts these short.
GRANTS: dict[Kind, tuple[str, ...]] = {
    AGENT: ("tools", "mcp_servers", "skills", "multiagent"),
    ENVIRONMENT: ("config",),
    DEPLOYMENT: ("resources", "vault_ids", "budget"),
}
OFF = "off"
# As a tool's name: those of its MCP server that have no settings of their own.
THE_REST = "*"

_FREEDOM = (OFF, "always_ask", "auto", "always_allow")


def freedom(policy: str) -> int:
    """A policy that is not known here counts as the freest."""
    return _FREEDOM.index(policy if policy in _FREEDOM else "always_allow")


@dataclass(frozen=True)
class Tool:
    # `built_in`, `mcp`, `custom`, or a type that is newer than these.
    type: str
    name: str
    policy: str
    server: str = ""
    allowed_domains: Sequence[str] = ()
    blocked_domains: Sequence[str] = ()


@dataclass(frozen=True)
class AgentAccess:
    # Those that are off too, since one may be an exception to `THE_REST`.
    tools: Sequence[Tool]
    # Addresses by name.
    mcp_servers: Mapping[str, str]
    skills: Sequence[str]
    delegates_to: Sequence[str]
    # It may make up agents, which get its own tools.
    inline_agents: bool
    role: str | None


@dataclass(frozen=True)
class Network:
    # `unrestricted`, `limited`, `self_hosted`, or `unknown` for an environment that has no file.
    type: str
    allowed_hosts: Sequence[str] = ()
    allow_mcp_servers: bool = False
    allow_package_managers: bool = False


@dataclass(frozen=True)
class DeploymentAccess:
    agent: str
    environment: str
    vaults: Sequence[str]
    repositories: Sequence[str]
    # And any mount of a type that is newer than these.
    files: Sequence[str]
    writable_stores: Sequence[str]
    read_only_stores: Sequence[str]
    budget_cents: str | None

    @property
    def mounts(self) -> list[str]:
        return [*self.repositories, *self.files, *self.writable_stores, *self.read_only_stores]


Access = AgentAccess | Network | DeploymentAccess


@dataclass
class ProjectAccess:
    """Each by its key, and with keys for what it refers to."""

    agents: dict[str, AgentAccess] = field(default_factory=dict)
    environments: dict[str, Network] = field(default_factory=dict)
    deployments: dict[str, DeploymentAccess] = field(default_factory=dict)

    def network_of(self, deployment: DeploymentAccess) -> Network:
        return self.environments.get(deployment.environment, Network("unknown"))


def project_access(resources: Iterable[Resource]) -> ProjectAccess:
    project = ProjectAccess()
    for resource in sorted(resources, key=lambda resource: resource.key):
        match found := access_of(resource):
            case AgentAccess():
                project.agents[resource.key] = found
            case Network():
                project.environments[resource.key] = found
            case DeploymentAccess():
                project.deployments[resource.key] = found
    return project


def access_of(resource: Resource) -> Access | None:
    """With secrets masked. A kind that grants nothing by itself has none."""
    settings = shown_settings(resource, {key: Pin(key) for key in resource.dependencies})
    if resource.kind is AGENT:
        return agent_access(settings)
    if resource.kind is ENVIRONMENT:
        return network_access(settings)
    return deployment_access(settings) if resource.kind is DEPLOYMENT else None


def agent_access(agent: JsonObject) -> AgentAccess:
    """Like the two below, it takes settings that have their defaults filled in."""
    members = (element_name(member) for path in ROSTERS for member in as_list(value_at(agent, *path)))
    return AgentAccess(
        tools=[tool for entry in as_list(agent.get("tools")) for tool in _tools(as_object(entry))],
        mcp_servers={element_name(s): str(value_at(s, "url")) for s in as_list(agent.get("mcp_servers"))},
        skills=_names(agent.get("skills")),
        delegates_to=[name for name in dict.fromkeys(members) if name != "advisor"],
        inline_agents=any(
            value_at(agent, "multiagent", way, "inline_agents", "type") not in (None, "disabled")
            for way in ("subagents", "workflows")
        ),
        role=value_at(agent, "execution_identity", "role_arn"),
    )


def network_access(environment: JsonObject) -> Network:
    networking = as_object(value_at(environment, "config", "networking"))
    return Network(
        str(networking.get("type") or value_at(environment, "config", "type")),
        _names(networking.get("allowed_hosts")),
        bool(networking.get("allow_mcp_servers")),
        bool(networking.get("allow_package_managers")),
    )


def deployment_access(deployment: JsonObject) -> DeploymentAccess:
    mounts = [as_object(mount) for mount in as_list(deployment.get("resources"))]
    stores = [mount for mount in mounts if mount.get("type") == "memory_store"]
    cents = value_at(deployment, "budget", "max_list_cost", "amount")
    return DeploymentAccess(
        agent=element_name(deployment.get("agent")),
        environment=str(deployment.get("environment_id")),
        vaults=_names(deployment.get("vault_ids")),
        repositories=_names([mount for mount in mounts if mount.get("type") == "github_repository"]),
        files=_names([m for m in mounts if m.get("type") not in ("github_repository", "memory_store")]),
        writable_stores=_names([store for store in stores if store.get("access") != "read_only"]),
        read_only_stores=_names([store for store in stores if store.get("access") == "read_only"]),
        budget_cents=None if cents is None else str(cents),
    )


def _tools(entry: JsonObject) -> Iterator[Tool]:
    if entry.get("type") not in (BUILT_IN_TOOLSET, "mcp_toolset"):
        yield Tool(str(entry.get("type")), element_name(entry), _policy(entry))
        return
    is_built_in, server = entry["type"] == BUILT_IN_TOOLSET, str(entry.get("mcp_server_name") or "")
    names = BUILT_IN_TOOLS if is_built_in else (THE_REST,)
    configs = dict.fromkeys(names, as_object(entry["default_config"]))
    configs |= {element_name(config): config for config in entry["configs"]}
    for name, config in configs.items():
        limits = _names(config.get("allowed_domains")), _names(config.get("blocked_domains"))
        yield Tool("built_in" if is_built_in else "mcp", name, _policy(config), server, *limits)


def _policy(config: JsonObject) -> str:
    stated = value_at(config, "permission_policy", "type") or "unknown"
    return OFF if config.get("enabled") is False else str(stated)


def _names(elements: Json) -> list[str]:
    return [element_name(element) for element in as_list(elements)]
