"""Projects with exactly one mistake, by a phrase from its report; and unusual projects with none."""

from tests.support.workspace import TOOLSET, roster
from tests.validation.projects import (
    ABSENT,
    MCP_TOOLSET,
    MESSAGE,
    SERVER,
    agent,
    deployment,
    environment,
    memory_store,
    skill,
    vault,
)

OFF, SELF = {"type": "disabled"}, {"type": "self"}
PDF = {"type": "anthropic", "skill_id": "pdf"}
SYSTEM = {**MESSAGE, "type": "system.message"}
OUTCOME = {"type": "user.define_outcome", "description": "d", "rubric": {"type": "text", "content": "r"}}
ADVISOR = {"type": "advisor", "model": "claude-opus-5"}
IN_US = {"id": "claude-opus-5", "inference_geo": "us"}
CUSTOM = {"type": "custom", "name": "t", "description": "d", "input_schema": {"type": "object"}}
ASKS = {"permission_policy": {"type": "always_ask"}}
WITH_SERVER = agent(mcp_servers=[SERVER], tools=[MCP_TOOLSET])


def configured(*configs, **fields):
    return agent(tools=[{**TOOLSET, "configs": list(configs)}], **fields)


def fetch(**settings):
    return configured({"name": "web_fetch", **settings})


def only(name):
    return {"type": "only", "tools": [{"type": "tool_reference", "name": name}]}


def team(*members, **fields):
    return agent(multiagent=roster(*members, **fields)) | agent("b")


def coordinator(*members, **fields):
    return agent(multiagent={"type": "coordinator", "agents": list(members), **fields}) | agent("b")


def newer(**settings):
    return agent(multiagent={"type": "multiagent_20261001", **settings})


def advised(model, advisor):
    return agent(model=model, multiagent=roster(advisor={"type": "enabled", "model": advisor}))


def cron(expression="0 9 * * *", timezone="UTC"):
    return deployment(schedule={"type": "cron", "expression": expression, "timezone": timezone})


def budget(amount, currency="USD"):
    return deployment(budget={"type": "limit", "max_list_cost": {"amount": amount, "currency": currency}})


def limited(packages=None, **networking):
    config = {"type": "cloud", "networking": {"type": "limited", **networking}, "packages": packages}
    return environment(config=config)


def mounted(**extra):
    return memory_store() | deployment(resources=[{"path": "../memory_stores/m.json", **extra}])


def many(count, make):
    return [make(f"n{number}") for number in range(count)]


ERRORS = {
    "`model` is missing; add `model: claude-": agent(model=ABSENT),
    "and `model` is missing; did you mean `model`?": agent(model=ABSENT, modle="claude-opus-5"),
    "`model` has no value": agent(model=None),
    "`model` is empty": agent(model=""),
    "`name` is empty": agent(name=""),
    "`name` must be text, not a number; put quotes around it": agent(name=7),
    "`metadata.beta` must be text, not true or false; put quotes": agent(metadata={"beta": True}),
    "`description` must be text, not a mapping": agent(description={"Note": "x"}),
    "`tools` must be a list, not a mapping; start each entry": agent(tools=TOOLSET, skills=[PDF]),
    "`tools` must be a list, not text": agent(tools="./tools.yaml"),
    "`tools[0]` has no value; remove the empty entry": agent(tools=[None]),
    "`tools[0].type` is missing; add `type: mcp_toolset`": agent(tools=[{"mcp_server_name": "docs"}]),
    "`tools[0].typ` is not a known field, and `type` is missing": agent(tools=[{"typ": "custom"}]),
    "`tools[0].configs[0].name` is missing": configured({"enabled": False}),
    "write `true` or `false`": configured({"name": "read", "enabled": "no"}, skills=[PDF]),
    "write `{type: always_ask}`": configured({"name": "bash", "permission_policy": "always_ask"}),
    "write `{type: disabled}`": newer(workflows=False),
    "must be a whole number, not a fraction": fetch(max_content_tokens=1.5),
    "`{type: cron, expression: ..., timezone: ...}`": deployment(schedule="0 9 * * *"),
    "Claude Code subagent": agent(tools="Read, Grep", model="sonnet", color="red"),
    "17 entries, over the limit of 16": agent(metadata=dict.fromkeys(many(17, str), "")),
    "has a key that has 65 characters": vault(metadata={"k" * 65: ""}),
    "513 characters, over the limit of 512": deployment(metadata={"k": "v" * 513}),
    "`display_name` has 256 characters": vault(display_name="v" * 256),
    "`description` has 1,025 characters": memory_store(description="d" * 1025),
    "`name` has a control character": memory_store(name="a\tb"),
    "use letters, digits, `_` and `-`": agent(tools=[CUSTOM | {"name": "look up"}]),
    "starts with `ant__`": agent(tools=[CUSTOM | {"name": "ant__t"}]),
    "already a custom tool named `t`": agent(tools=[CUSTOM, CUSTOM]),
    "257 tools": agent(tools=many(257, lambda name: CUSTOM | {"name": name})),
    "only once": agent(tools=[TOOLSET, TOOLSET]),
    "`bash` is configured twice": configured({"name": "bash"}, {"name": "bash"}),
    "`mcp_servers[0].type` is missing; add `type: url`": agent(
        mcp_servers=[{"name": "docs", "url": SERVER["url"]}], tools=[MCP_TOOLSET]
    ),
    "no toolset uses the MCP server `docs`": agent(mcp_servers=[SERVER]),
    "no MCP server is named `docs`; add it": agent(tools=[MCP_TOOLSET]),
    "did you mean `dcos`?": agent(mcp_servers=[SERVER | {"name": "dcos"}], tools=[MCP_TOOLSET]),
    "already an MCP server named": agent(mcp_servers=[SERVER, SERVER], tools=[MCP_TOOLSET]),
    "are both set": fetch(allowed_domains=["a.example"], blocked_domains=["b.example"]),
    "allowed_domains` is empty": fetch(allowed_domains=[]),
    "65 entries": fetch(blocked_domains=many(65, "{}.example".format)),
    "not a plain host name": fetch(allowed_domains=["https://a.example"]),
    "not a country code": configured(
        {"name": "web_search", "user_location": {"type": "approximate", "country": "no"}}
    ),
    "every source of URLs is `none`": fetch(
        url_sources={
            "user_input": "none",
            "client_tool_results": "none",
            "server_tool_results": {"type": "none"},
        }
    ),
    "`t` is not a custom tool": fetch(url_sources={"client_tool_results": only("t")}),
    "did you mean `web_search`?": fetch(url_sources={"server_tool_results": only("websearch")}),
    "only one level deep": team("./b.json") | agent("b", multiagent=roster()),
    "21 entries, over the limit of 20": team("./n*.json")
    | {name: fields for files in many(21, agent) for name, fields in files.items()},
    "`multiagent.agents` is empty": coordinator(),
    "predefined_agents` already lists this agent, as entry 1": team("./b.json", "./b*"),
    "`multiagent.agents` already lists this agent": coordinator("self", SELF),
    "already lists an advisor": coordinator(ADVISOR, ADVISOR),
    "a `coordinator` has no `workflows`": coordinator("./b.json", workflows=OFF),
    "an advisor is not a list entry": team(ADVISOR),
    "`multiagent.workflows` has no agent to use": team(
        "./b.json", workflows={"type": "enabled", "inline_agents": OFF}
    ),
    "`multiagent.subagents` has no agent to use": newer(
        subagents={"type": "enabled", "inline_agents": OFF, "predefined_agents": []}
    ),
    "`multiagent.subagents.type` is missing; add `type: enabled`": newer(subagents={"inline_agents": OFF}),
    "`multiagent.advisor.model` is missing": newer(advisor={"type": "enabled"}),
    "has none while ./agents/b.json has `us`": team("./b.json") | agent("b", model=IN_US),
    "./agents/b.json has none and ./agents/c.json has none": agent("b")
    | agent("c")
    | agent(model=IN_US, multiagent=roster("./b.json", "./c.json")),
    "named `anthropic.advisor`": coordinator("./b.json", ADVISOR) | agent("b", name="anthropic.advisor"),
    "`claude-sonnet-5-5` cannot advise `claude-opus-5`": advised("claude-opus-5", "claude-sonnet-5-5"),
    "cannot be an advisor": advised("claude-haiku-4-5", "claude-haiku-4-5-20251001"),
    "add `allow_package_managers: true`": limited({"pip": ["ruff"]}),
    "write the first message below the frontmatter": deployment(initial_events=ABSENT),
    "did you mean `environment_id`?": deployment(environment_id=ABSENT, environment="./e.json"),
    "`initial_events` is empty": deployment(initial_events=[]),
    "must be the last event": deployment(initial_events=[SYSTEM, MESSAGE]),
    "max_iterations` is over the limit of 20": deployment(initial_events=[OUTCOME | {"max_iterations": 21}]),
    "`resources[0].instructions` has 4,097 characters": mounted(instructions="i" * 4097),
    "amount` must be text, not a number": budget(500),
    "whole number of cents": budget("5.00"),
    "currency code in capitals": budget("500", "usd"),
    'write "0 0 * * *"': cron("@daily"),
    "needs five fields, not 6": cron("0 0 9 * * *"),
    "the hour in `schedule.expression` is not valid": cron("0 24 * * *"),
    "the minute in `schedule.expression` is not valid": cron("*/0 * * * *"),
    "uses L, W, # or ?": cron("0 9 L * *"),
    "`new york` is not a time zone": cron(timezone="new york"),
    "use lower-case letters": skill(name="My Skill"),
    "`name` has 65 characters": skill(name="s" * 65),
    "reserved word": skill(name="ask-claude"),
    "the skill has no `description`": skill(description=ABSENT),
    "did you mean `description`?": skill(description=ABSENT, descripton="Helps."),
    "over the limit of 1,024; shorten it by at least 2": skill(description="d" * 1026),
    "`title` has 256 characters": skill(title="t" * 256),
}

WARNINGS = {
    "`colour` is not a known field; remove it": agent(colour="red"),
    "did you mean `tools`?": agent(tols=[MCP_TOOLSET], mcp_servers=[SERVER], skills=[PDF]),
    "did you mean `name`?": agent(nmae="x"),
    "move it under `model`": agent(effort="low"),
    "move it under `config`": environment(networking={"type": "limited"}),
    "known only where `type` is `multiagent_20261001`": agent(
        multiagent={"type": "coordinator", "agents": [SELF], "advisor": None}
    ),
    "known only where `name` is `web_fetch`": configured({"name": "bash", "max_content_tokens": 1}),
    "`tools` has no value": agent(tools=None),
    "`metadata.k` has no value": agent(metadata={"k": None}),
    "did you mean `agent_toolset_20260401`?": agent(tools=[{"type": "agent_toolset_20270101"}], skills=[PDF]),
    "`find` is not a known value": configured({"name": "find"}),
    "did you mean `high`?": agent(model={"id": "claude-opus-5", "effort": "hihg"}),
    "use `read_write` or `read_only`": mounted(access="read-only"),
    "`EUR` is not a known value": budget("500", "EUR"),
    "`claude-opus-9` is not a known model": advised("claude-opus-9", "claude-sonnet-4-6"),
    "`claude-sonnet-9` is not a known model": advised("claude-opus-5", "claude-sonnet-9"),
    "did you mean `claude-sonnet-": agent(model="sonnet"),
    "over the limit of 256": agent(name="n" * 257),
    "over the limit of 100,000": agent(system="s " * 50_001),
    "`skills` has 501 entries": agent(tools=[TOOLSET], skills=[PDF] * 501),
    "`read` tool, which this agent does not have; add": agent(skills=[PDF]),
    "`read` tool, which this agent does not have; turn": agent(
        skills=[PDF], tools=[{**TOOLSET, "default_config": {"enabled": False}, "configs": [{"name": "read"}]}]
    ),
    "entry 1 is also a skill named `s`": agent(tools=[TOOLSET], skills=["../skills/*"])
    | skill()
    | skill("t", name="s"),
    "entry 1 is also a skill named `pdf`": agent(tools=[TOOLSET], skills=[PDF, "../skills/pdf"])
    | skill("pdf"),
    "looks like an XML tag": skill(description="Builds a <Panel> from a sketch."),
    "old/SKILL.md is a second SKILL.md": skill() | {"skills/s/old/SKILL.md": skill()["skills/s/SKILL.md"]},
    "over the limit of 512": environment(metadata={"k": "v" * 513}),
    "does not describe an object": agent(tools=[CUSTOM | {"input_schema": {}}]),
    "already has a toolset": agent(mcp_servers=[SERVER], tools=[MCP_TOOLSET, MCP_TOOLSET]),
    "has a wildcard": fetch(allowed_domains=["*.a.example"]),
    "already lists this agent": team(SELF, SELF),
    "is not a host name": limited(allowed_hosts=["https://a.example"]),
    "`scope: account`": environment(scope="account"),
    "blocks `mcp.example.com`, an MCP server of ./agents/a.json": deployment() | limited() | WITH_SERVER,
    "an MCP server of ./agents/b.json": deployment()
    | limited(allowed_hosts=["other.example.com"])
    | team("./b.json")
    | agent("b", mcp_servers=[SERVER], tools=[MCP_TOOLSET]),
    "already defines the outcome": deployment(initial_events=[OUTCOME, OUTCOME]),
    "runs backwards": cron("0 9 * * 5-1"),
    "never fires": cron("0 9 30,31 2 *"),
    "there is no `name`": skill("My_Skill", name=ABSENT),
    "`description` must be text, not a list": skill(description=["x"]),
}

NOTICES = {
    "does not rank `claude-opus-5-6`": advised("claude-opus-5-6", "claude-sonnet-4-6"),
    "does not rank `claude-sonnet-5-6`": advised("claude-opus-5", "claude-sonnet-5-6"),
    "./agents/a.json has a custom tool": cron() | agent(tools=[CUSTOM]),
    "./agents/a.json has a tool that asks": cron() | WITH_SERVER,
    "./agents/b.json has a tool that asks": cron()
    | team("./b.json")
    | agent("b", tools=[{**TOOLSET, "configs": [{"name": "bash", **ASKS}]}]),
}

VALID = {
    "nulls where the API takes them": agent(description=None, multiagent=None, system=None),
    "a path in a search domain": configured({"name": "web_search", "allowed_domains": ["a.example/docs"]}),
    "only read turned on": agent(
        skills=[PDF],
        tools=[
            {**TOOLSET, "default_config": {"enabled": False}, "configs": [{"name": "read", "enabled": True}]}
        ],
    ),
    "one member in both lists": team(
        "./b.json", SELF, workflows={"type": "enabled", "predefined_agents": ["./b.json", SELF]}
    ),
    "an advisor alone": coordinator(ADVISOR),
    "an advisor of the same rank": advised("claude-opus-4-8", "claude-opus-4-7"),
    "a model with no rank as its own advisor": advised("claude-opus-5-6", "claude-opus-5-6"),
    "a model with no rank and the best advisor": advised("claude-opus-5-6", "claude-fable-5-2"),
    "an older model": agent(model="claude-sonnet-4-5") | agent("b", model="claude-sonnet-4-5-20250929"),
    "21 skills": agent(tools=[TOOLSET], skills=["../skills/*"])
    | {name: text for files in many(21, skill) for name, text in files.items()},
    "comparisons in a skill's description": skill(description="For sizes < 5 or > 9, and a -> b."),
    "a custom tool with no schedule": deployment() | agent(tools=[CUSTOM]),
    "a schedule, and tools that ask but are off": cron()
    | agent(
        mcp_servers=[SERVER],
        tools=[
            {**TOOLSET, "configs": [{"name": "bash", "enabled": False, **ASKS}]},
            {**MCP_TOOLSET, "default_config": {"permission_policy": {"type": "always_allow"}}},
        ],
    ),
    "the advisor's name with no advisor": team("./b.json") | agent("b", name="anthropic.advisor"),
    "a shared geo": agent(model=IN_US, multiagent=roster("./b.json")) | agent("b", model=IN_US),
    "no packages to block": limited({"pip": []}),
    "a listed MCP host": deployment() | limited(allowed_hosts=["MCP.example.com"]) | WITH_SERVER,
    "a wildcard MCP host": deployment() | limited(allowed_hosts=["*.example.com"]) | WITH_SERVER,
    "all MCP hosts": deployment() | limited(allow_mcp_servers=True) | WITH_SERVER,
    "a system message": deployment(initial_events=[MESSAGE, SYSTEM]),
    "lists, ranges and steps": cron("0,30 8-18/2 */3 1-12 0-7"),
    "names with an L or a W": cron("0 9 * JUL WED"),
    "a leap day": cron("0 9 29 2 *", "Europe/London"),
    "values at their limits": skill(name="s" * 64, description="d" * 1024) | memory_store(name="m" * 255),
}
