"""Hypothesis strategies for projects that the API accepts, in which any optional line may be absent."""

import json

from hypothesis import strategies as st


def typed(name, /, required=None, **optional):
    return st.fixed_dictionaries({"type": st.just(name), **(required or {})}, optional=optional)


def some_of(*values, at_least=0):
    return st.lists(st.sampled_from(values), unique_by=repr, min_size=at_least)


def one(*values):
    return st.sampled_from(values)


TEXT = one("One.", "Two <é> & more.\nA second line.")
METADATA = st.dictionaries(one("a", "b", "type"), one("1", "on"))
SWITCH = typed("enabled") | typed("disabled")
POLICY = one("always_allow", "always_ask", "auto").map(lambda name: {"type": name})
PERMISSION = {"enabled": st.booleans(), "permission_policy": POLICY}


def config(name, **optional):
    return st.fixed_dictionaries({"name": st.just(name)}, optional=PERMISSION | optional)


def configs(*choices):
    return st.lists(st.one_of(choices), unique_by=lambda chosen: chosen["name"], max_size=3)


# Only models whose default effort is known: the API cannot reset the others'.
MODEL = one("claude-opus-5", "claude-opus-5-5").flatmap(
    lambda name: (
        st.just(name)
        | st.fixed_dictionaries(
            {"id": st.just(name)},
            optional={"effort": one("low", {"type": "max"}), "speed": one("fast", "standard")},
        )
    )
)
BUILT_IN = typed(
    "agent_toolset_20260401",
    default_config=st.fixed_dictionaries({}, optional={"permission_policy": POLICY}),
    configs=configs(
        config("bash"),
        config("web_search", user_location=typed("approximate", city=one("Oslo"), country=one("NO"))),
        config(
            "web_fetch",
            allowed_domains=some_of("a.example", "b.example", at_least=1),
            max_content_tokens=one(100),
            url_sources=st.fixed_dictionaries({}, optional={"user_input": one("none", {"type": "all"})}),
        ),
    ),
)
_PROPERTY = typed("string", default=one("", None, "x"), enum=some_of("x", "y"))
CUSTOM = typed(
    "custom",
    {
        "name": one("lookup"),
        "description": TEXT,
        "input_schema": typed("object", properties=st.dictionaries(one("id", "type"), _PROPERTY, min_size=1)),
    },
    permission_policy=one({"type": "always_ask"}, {"type": "auto"}),
)
MCP = typed(
    "mcp_toolset",
    {"mcp_server_name": one("docs")},
    default_config=st.fixed_dictionaries({}, optional=PERMISSION),
    configs=configs(config("search"), config("fetch")),
)

_MEMBERS = ("./a.json", {"path": "./b.json", "version": "latest"}, {"type": "self"})
_ADVISORS = one("claude-opus-5", "claude-fable-5-2")
_DELEGATION = (
    typed("disabled")
    | typed("enabled", predefined_agents=some_of(*_MEMBERS))
    | typed("enabled", {"predefined_agents": some_of(*_MEMBERS, at_least=1), "inline_agents": SWITCH})
)
MULTIAGENT = typed(
    "coordinator", {"agents": some_of(*_MEMBERS, {"type": "advisor", "model": "claude-opus-5"}, at_least=1)}
) | typed(
    "multiagent_20261001",
    subagents=_DELEGATION,
    workflows=_DELEGATION,
    advisor=typed("disabled") | typed("enabled", {"model": _ADVISORS}),
)


@st.composite
def agents(draw, **more):
    optional = {
        "name": one("Renamed"),
        "description": TEXT,
        "system": TEXT,
        "metadata": METADATA,
        "execution_identity": typed("aws_role", {"role_arn": one("arn:aws:iam::1:role/a")}),
    }
    agent = draw(st.fixed_dictionaries({"model": MODEL}, optional=optional | more))
    tools = draw(st.lists(BUILT_IN | CUSTOM | MCP, unique_by=lambda tool: tool["type"], max_size=3))
    types = {tool["type"] for tool in tools}
    if tools:
        agent["tools"] = tools
    if "mcp_toolset" in types:
        agent["mcp_servers"] = [
            {"type": "url", "name": "docs", "url": draw(one("https://a.example", "https://b.example"))}
        ]
    if "agent_toolset_20260401" in types and draw(st.booleans()):
        pdf = {"type": "anthropic", "skill_id": "pdf"}
        agent["skills"] = [
            draw(
                one("../skills/s", {"path": "../skills/s", "version": "latest"}, pdf, pdf | {"version": "1"})
            )
        ]
    return agent


_HOSTS = {"allowed_hosts": some_of("A.example", "b.example"), "allow_mcp_servers": st.booleans()}
_PACKAGES = st.fixed_dictionaries({}, optional={"pip": some_of("x", "y"), "apt": some_of("z")})
_OPEN_TO_PACKAGES = typed("unrestricted") | typed("limited", {"allow_package_managers": one(True)}, **_HOSTS)
_COMMON = {"description": TEXT, "metadata": METADATA}
ENVIRONMENT = st.fixed_dictionaries(
    {"name": one("box")},
    optional={
        **_COMMON,
        "config": typed("cloud", networking=_OPEN_TO_PACKAGES, packages=_PACKAGES)
        | typed("cloud", networking=typed("limited", **_HOSTS)),
    },
)

_EVENT = typed("user.message", {"content": TEXT.map(lambda text: [{"type": "text", "text": text}])}) | typed(
    "user.define_outcome",
    {"description": TEXT, "rubric": typed("text", {"content": TEXT})},
    max_iterations=one(5),
)
_MOUNT = st.fixed_dictionaries(
    {"path": one("../memory_stores/m.json")}, optional={"access": one("read_only"), "instructions": TEXT}
) | typed(
    "github_repository",
    {"url": one("https://github.com/o/r")},
    checkout=typed("branch", {"name": one("main", "next")}),
    mount_path=one("/workspace/other"),
)
DEPLOYMENT = st.fixed_dictionaries(
    {
        "agent": one(
            "../agents/lead.json", "../agents/a.json", {"path": "../agents/lead.json", "version": "latest"}
        ),
        "environment_id": one("../environments/e.json"),
        "initial_events": st.lists(_EVENT, min_size=1, max_size=2, unique_by=lambda event: event["type"]),
    },
    optional={
        **_COMMON,
        "schedule": typed("cron", {"expression": one("0 2 * * *", "0 3 * * 1"), "timezone": one("UTC")}),
        "budget": typed(
            "limit", {"max_list_cost": one("100", "200").map(lambda n: {"amount": n, "currency": "USD"})}
        ),
        "async_tools": SWITCH,
        "vault_ids": some_of("../vaults/v.json"),
        "resources": st.lists(_MOUNT, unique_by=lambda mount: "path" in mount, max_size=2),
    },
)

FILES = st.fixed_dictionaries(
    {
        "agents/a.json": agents(),
        "agents/b.json": st.fixed_dictionaries({"model": MODEL}),
        "agents/lead.json": agents(multiagent=MULTIAGENT),
        "environments/e.json": ENVIRONMENT,
        "deployments/d.json": DEPLOYMENT,
        "memory_stores/m.json": st.fixed_dictionaries({"name": one("m", "n")}, optional=_COMMON),
        "vaults/v.json": st.fixed_dictionaries(
            {"display_name": one("v", "w")}, optional={"metadata": METADATA}
        ),
        "skills/s/SKILL.md": TEXT.map("---\nname: s\ndescription: Helps.\n---\n".__add__),
    }
)


_ANY_MAY_GO = ("metadata", "packages", "properties", "default_config", "user_location", "url_sources")
_MAY_GO = {
    *("system", "execution_identity", "effort", "speed", "skills", "version", "default", "enum"),
    *("enabled", "permission_policy", "configs", "allowed_domains", "max_content_tokens"),
    *("multiagent", "advisor", "subagents", "workflows", "inline_agents"),
    *("config", "networking", "allowed_hosts", "allow_mcp_servers"),
    *("schedule", "budget", "async_tools", "vault_ids", "resources", "max_iterations"),
    *("access", "instructions", "checkout", "mount_path"),
    *_ANY_MAY_GO,
}


def _optional_lines(value, parent=None):
    """Each mapping with a key that can be deleted from it, leaving a valid file."""
    if isinstance(value, list):
        for item in value:
            yield from _optional_lines(item)
    elif isinstance(value, dict):
        for key, member in value.items():
            if key in _MAY_GO or (parent in _ANY_MAY_GO and key != "type"):
                yield value, key
            yield from _optional_lines(member, key)


@st.composite
def histories(draw):
    """Revisions of a project. Each rewrites the last, or deletes just one line from each of its files."""
    revisions = [draw(FILES)]
    for rewrite in draw(st.lists(one(False, False, True), min_size=2, max_size=4)):
        files = draw(FILES) if rewrite else json.loads(json.dumps(revisions[-1]))
        for content in () if rewrite else files.values():
            if lines := list(_optional_lines(content)):
                holder, key = lines[draw(st.integers(0, len(lines) - 1))]
                del holder[key]
        revisions.append(files)
    return revisions


def write_files(workspace, files):
    for name, content in files.items():
        workspace.write(name, (content if isinstance(content, str) else json.dumps(content)).encode())
