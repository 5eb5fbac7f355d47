"""Agents: their settings, the defaults the server fills in, and where they refer to other resources."""

from ant_cli.kinds.types import (
    MANAGED_AGENTS_BETA,
    METADATA,
    PLAIN,
    STRINGS,
    Kind,
    Prose,
    ReferenceForm,
    Setting,
    Site,
    Unset,
    plain,
)
from ant_cli.values import Json, JsonObject, as_list, as_object

BUILT_IN_TOOLSET = "agent_toolset_20260401"
BUILT_IN_TOOLS = ("bash", "edit", "glob", "grep", "read", "web_fetch", "web_search", "write")
_TOOLSET_POLICIES = {BUILT_IN_TOOLSET: "always_allow", "mcp_toolset": "always_ask"}

# Only the models whose default is published or has been seen on the wire.
DEFAULT_EFFORT = {
    "claude-opus-5": "high",
    "claude-fable-5-2": "high",
    "claude-opus-5-5": "medium",
    "claude-haiku-5-5": "medium",
}


def _with_default_effort(model: Json) -> Json:
    effort = DEFAULT_EFFORT.get(str(as_object(model).get("id")))
    return {**model, "effort": {"type": effort}} if effort and not model.get("effort") else model


def _with_inherited_configs(tool: Json) -> Json:
    """An entry in `configs` takes what it does not say from `default_config`, or from that one's defaults."""
    policy = _TOOLSET_POLICIES.get(str(as_object(tool).get("type")))
    if policy is None:
        return tool
    defaults = {"enabled": True, "permission_policy": {"type": policy}} | _stated(tool.get("default_config"))
    configs = [defaults | _stated(config) for config in as_list(tool.get("configs"))]
    return {**tool, "default_config": defaults, "configs": configs}


def _stated(config: Json) -> JsonObject:
    return {key: value for key, value in as_object(config).items() if value is not None}


def _with_type_from_name(config: Json) -> Json:
    return {"type": config.get("name"), **config} if isinstance(config, dict) else config


def _without_empty_schema_members(schema: Json) -> Json:
    """These two are the only members that the API models, so it may drop them, or add them, when empty."""
    if not isinstance(schema, dict):
        return schema
    return {key: value for key, value in schema.items() if value or key not in ("properties", "required")}


def _with_advisor_last(roster: Json) -> Json:
    if not isinstance(roster, list):
        return roster
    return sorted(roster, key=lambda entry: as_object(entry).get("type") == "advisor")


def _toolset(config: Setting) -> dict[str, Setting]:
    return {"default_config": Setting(members=_PERMISSION), "configs": Setting([], item=config)}


_MODEL = Setting(
    shorthand="id",
    members={
        **plain("id", "inference_geo"),
        "speed": Setting(default="standard"),
        "effort": Setting(
            shorthand="type", unset=Unset.KEPT, usual=tuple({"type": e} for e in DEFAULT_EFFORT.values())
        ),
    },
    normalize=_with_default_effort,
)

_URL_SOURCE = Setting({"type": "all"}, shorthand="type", members=plain("tools"))
_PERMISSION = plain("enabled", "permission_policy")
_TOOL_CONFIG = {"name": PLAIN, **_PERMISSION}
_BUILT_IN_CONFIG = Setting(
    members={
        **_TOOL_CONFIG,
        **plain("max_content_tokens"),
        "allowed_domains": STRINGS,
        "blocked_domains": STRINGS,
        "user_location": Setting(members=plain("city", "country", "region", "timezone")),
    },
    variants={
        "web_fetch": {
            "url_sources": Setting(
                {},
                members=dict.fromkeys(
                    ("client_tool_results", "server_tool_results", "user_input"), _URL_SOURCE
                ),
            )
        }
    },
    normalize=_with_type_from_name,
)
_TOOL = Setting(
    variants={
        BUILT_IN_TOOLSET: _toolset(_BUILT_IN_CONFIG),
        "mcp_toolset": {"mcp_server_name": PLAIN, **_toolset(Setting(members=_TOOL_CONFIG))},
        "custom": {
            **plain("name", "description"),
            "input_schema": Setting(verbatim=True, normalize=_without_empty_schema_members),
            "permission_policy": Setting({"type": "always_allow"}),
        },
    },
    normalize=_with_inherited_configs,
)

PINNED_VERSION = Setting(unset=Unset.LATEST)
AGENT_PIN = Setting(variants={"agent": {"id": PLAIN, "version": PINNED_VERSION}, "advisor": plain("model")})
_ENABLED = {"type": "enabled"}
_DELEGATION = Setting(
    _ENABLED,
    variants={
        "enabled": {"inline_agents": Setting(_ENABLED), "predefined_agents": Setting([], item=AGENT_PIN)}
    },
)
_MULTIAGENT = Setting(
    variants={
        "coordinator": {"agents": Setting([], item=AGENT_PIN, normalize=_with_advisor_last)},
        "multiagent_20261001": {
            "subagents": _DELEGATION,
            "workflows": _DELEGATION,
            "advisor": Setting({"type": "disabled"}, variants={"enabled": plain("model")}),
        },
    }
)

AGENT_FORM = ReferenceForm("agent", "id", versioned=True)
ROSTERS = (
    ("multiagent", "agents"),
    ("multiagent", "subagents", "predefined_agents"),
    ("multiagent", "workflows", "predefined_agents"),
)

AGENT = Kind(
    name="agent",
    id_prefix="agent",
    beta=MANAGED_AGENTS_BETA,
    settings=Setting(
        members={
            **plain("name", "description"),
            "model": _MODEL,
            "system": PLAIN,
            "tools": Setting([], item=_TOOL),
            "mcp_servers": Setting([], item=Setting(members=plain("name", "url"))),
            "skills": Setting([], item=Setting(members={"skill_id": PLAIN, "version": PINNED_VERSION})),
            "multiagent": _MULTIAGENT,
            "execution_identity": Setting({"type": "service_account"}, members=plain("role_arn")),
            "metadata": METADATA,
        }
    ),
    longest_name=256,
    prose=Prose("system"),
    includes=("tools", "mcp_servers"),
    sites=(
        Site(("skills",), "skill", ReferenceForm("custom", "skill_id", versioned=True), many=True),
        *(Site(path, "agent", AGENT_FORM, many=True) for path in ROSTERS),
    ),
    version_field="version",
    unhashed=(("version",),),
)
