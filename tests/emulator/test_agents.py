import pytest

BUILT_IN = "agent_toolset_20260401"
ALLOW, ASK, AUTO = {"type": "always_allow"}, {"type": "always_ask"}, {"type": "auto"}
SERVER = {"type": "url", "name": "docs", "url": "https://mcp.example.com"}
MCP = {"type": "mcp_toolset", "mcp_server_name": "docs"}
CUSTOM = {"type": "custom", "name": "lookup", "description": "Find.", "input_schema": {"type": "object"}}
PDF = {"type": "anthropic", "skill_id": "pdf"}


def built_in(*configs, **fields):
    return [{"type": BUILT_IN, "configs": list(configs), **fields}]


def fetching(**settings):
    return {"tools": built_in({"name": "web_fetch", **settings})}


def only(name):
    return {"type": "only", "tools": [{"type": "tool_reference", "name": name}]}


def test_a_new_agent_has_every_default(new_agent):
    agent = new_agent().to_dict()

    assert agent.pop("created_at") == agent.pop("updated_at")
    assert agent == {
        "id": agent["id"],
        "type": "agent",
        "version": 1,
        "name": "triage",
        "model": {"id": "claude-opus-5", "speed": "standard", "effort": {"type": "high"}},
        "execution_identity": {"type": "service_account"},
        "metadata": {},
        **{name: [] for name in ("tools", "mcp_servers", "skills")},
        **dict.fromkeys(("description", "system", "multiagent", "archived_at")),
    }


@pytest.mark.parametrize(
    ("model", "effort"),
    [
        ("claude-opus-5-5", {"type": "medium"}),
        ("claude-haiku-5-5", {"type": "medium"}),
        ("claude-haiku-4-5", None),
        ("claude-haiku-4-5-20251001", None),
        ("claude-not-yet-released", {"type": "high"}),
        ({"id": "claude-opus-5", "effort": "low"}, {"type": "low"}),
        ({"id": "claude-opus-5", "effort": {"type": "max"}}, {"type": "max"}),
    ],
)
def test_effort_is_filled_in(new_agent, model, effort):
    assert new_agent(model=model).model.to_dict().get("effort") == effort


@pytest.mark.parametrize(("model", "effort"), [("claude-opus-5", "low"), ("claude-opus-5-5", "medium")])
def test_model_is_replaced_whole_but_effort_survives_under_the_same_id(api, new_agent, model, effort):
    agent = new_agent(model={"id": "claude-opus-5", "effort": "low", "speed": "fast", "inference_geo": "us"})

    updated = api.agents.update(agent.id, model=model)

    assert updated.model.to_dict() == {"id": model, "speed": "standard", "effort": {"type": effort}}


def test_tool_configs_inherit_from_their_toolset(new_agent):
    toolset = built_in(
        {"name": "bash", "enabled": True},
        {"name": "web_fetch", "permission_policy": AUTO},
        default_config={"enabled": False},
    )

    agent = new_agent(tools=[*toolset, MCP | {"configs": [{"name": "find"}]}, CUSTOM], mcp_servers=[SERVER])

    bash = {"name": "bash", "type": "bash", "enabled": True, "permission_policy": ALLOW}
    fetch = {"name": "web_fetch", "type": "web_fetch", "enabled": False, "permission_policy": AUTO}
    asks = {"enabled": True, "permission_policy": ASK}
    assert agent.to_dict()["tools"] == [
        *built_in(
            bash, fetch | {"url_sources": None}, default_config={"enabled": False, "permission_policy": ALLOW}
        ),
        MCP | {"default_config": asks, "configs": [{"name": "find", **asks}]},
        CUSTOM,
    ]


def test_url_sources_read_back_as_objects(new_agent):
    agent = new_agent(
        **fetching(url_sources={"user_input": "none", "server_tool_results": only("web_search")})
    )

    assert agent.tools[0].configs[0].url_sources.to_dict() == {
        "user_input": {"type": "none"},
        "server_tool_results": only("web_search"),
        "client_tool_results": None,
    }


SOURCES = "tools[0].configs[0].url_sources"
NO_SOURCES = dict.fromkeys(("user_input", "client_tool_results", "server_tool_results"), "none")
REFUSALS = [
    ({"name": ""}, "name"),
    ({"name": None}, "name"),
    ({"name": "n" * 257}, "name"),
    ({"description": "d" * 2049}, "description"),
    ({"system": "s" * 100_001}, "system"),
    ({"system": 3}, "system"),
    ({"version": 1}, "version"),
    ({"callable_agents": []}, "callable_agents"),
    ({"model": {"effort": "low"}}, "model.id"),
    ({"model": {"id": "m", "effort": "hard"}}, "model.effort"),
    ({"model": {"id": "m", "speed": ["fast"]}}, "model.speed"),
    ({"execution_identity": {"type": "aws_role"}}, "execution_identity.role_arn"),
    ({"tools": "bash"}, "tools"),
    ({"tools": [{}]}, "tools[0].type"),
    ({"tools": [None]}, "tools[0]"),
    ({"tools": built_in({"name": "find"})}, "tools[0].configs[0].name"),
    ({"tools": built_in({"name": "bash", "type": "read"})}, "tools[0].configs[0].type"),
    ({"tools": built_in({"name": "bash", "enabled": "yes"})}, "tools[0].configs[0].enabled"),
    ({"tools": built_in({"name": "bash", "allowed_domains": ["a"]})}, "tools[0].configs[0].allowed_domains"),
    ({"tools": built_in({"name": "bash"}, {"name": "bash"})}, "tools[0].configs[1].name"),
    ({"tools": built_in() * 2}, "tools[1].type"),
    ({"tools": [CUSTOM, CUSTOM]}, "tools[1].name"),
    ({"tools": [CUSTOM | {"name": "a b"}]}, "tools[0].name"),
    ({"tools": [CUSTOM | {"name": "ant__x"}]}, "tools[0].name"),
    ({"tools": [CUSTOM | {"input_schema": {"type": "array"}}]}, "tools[0].input_schema.type"),
    ({"tools": [CUSTOM | {"name": f"t{n}"} for n in range(257)]}, "tools"),
    ({"tools": [MCP]}, "tools[0].mcp_server_name"),
    ({"mcp_servers": [SERVER]}, "mcp_servers[0]"),
    ({"mcp_servers": [SERVER, SERVER], "tools": [MCP]}, "mcp_servers[1].name"),
    ({"mcp_servers": [SERVER | {"url": "u" * 2049}], "tools": [MCP]}, "mcp_servers[0].url"),
    ({"mcp_servers": [SERVER] * 21}, "mcp_servers"),
    (fetching(allowed_domains=[]), "tools[0].configs[0].allowed_domains"),
    (fetching(allowed_domains=["a.com"] * 65), "tools[0].configs[0].allowed_domains"),
    (fetching(allowed_domains=["https://a.com"]), "tools[0].configs[0].allowed_domains[0]"),
    (fetching(allowed_domains=["a.com"], blocked_domains=["b.com"]), "tools[0].configs[0].blocked_domains"),
    (fetching(max_content_tokens=True), "tools[0].configs[0].max_content_tokens"),
    (fetching(url_sources=NO_SOURCES), SOURCES),
    (
        fetching(url_sources={"client_tool_results": only("x")}),
        f"{SOURCES}.client_tool_results.tools[0].name",
    ),
    ({"skills": [{"type": "custom", "skill_id": "skill_gone"}], "tools": built_in()}, "skills[0].skill_id"),
]


@pytest.mark.parametrize(("fields", "path"), REFUSALS, ids=[path for _, path in REFUSALS])
def test_a_refusal_starts_with_the_field_and_stores_nothing(api, new_agent, refused, fields, path):
    assert refused(new_agent, **fields)["message"].startswith(f"{path}: ")
    assert api.agents.list().data == []


def test_values_at_the_limits_pass(new_agent):
    tools = [*built_in(), *(CUSTOM | {"name": f"t{n}"} for n in range(255))]

    agent = new_agent(name="é" * 256, system="s" * 100_000, tools=tools, skills=[PDF] * 21)

    assert agent.skills[0].version == "latest"


@pytest.mark.parametrize(
    ("field", "sent", "read"),
    [("system", None, None), ("description", "", None), ("tools", None, []), ("tools", [], [])],
)
def test_an_update_clears_one_field_and_keeps_the_rest(api, new_agent, field, sent, read):
    before = new_agent(system="Sort.", description="Sorts.", tools=[CUSTOM])

    after = api.agents.update(before.id, **{field: sent})

    assert after.to_dict() == before.to_dict() | {field: read, "version": 2, "updated_at": after.updated_at}


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"name": None}, "name"),
        ({"model": None}, "model"),
        ({"version": 0}, "version"),
        ({"tools": []}, "mcp_servers[0]"),
    ],
)
def test_updates_are_checked_on_their_result(api, new_agent, refused, fields, path):
    agent = new_agent(tools=[MCP], mcp_servers=[SERVER])

    assert refused(api.agents.update, agent.id, **fields)["message"].startswith(f"{path}: ")


def test_sending_the_same_fields_again_makes_no_version(api, new_agent):
    fields = {"model": "claude-opus-5", "skills": [PDF], **fetching(url_sources={"user_input": "none"})}
    agent = new_agent(**fields)

    assert api.agents.update(agent.id, version=1, **fields) == agent


def test_true_and_one_differ_in_a_schema(api, new_agent):
    def tools(default):
        return [CUSTOM | {"input_schema": {"type": "object", "default": default}}]

    assert api.agents.update(new_agent(tools=tools(1)).id, tools=tools(True)).version == 2


def test_a_stale_version_conflicts_even_when_nothing_would_change(api, new_agent, refused):
    agent = api.agents.update(new_agent().id, system="Two.")

    assert refused(api.agents.update, agent.id, version=1, status=409)["type"] == "invalid_request_error"


def test_every_version_is_kept(api, new_agent, refused):
    first = new_agent(system="One.")
    second = api.agents.update(first.id, system="Two.")
    third = api.agents.update(first.id, system="Three.")

    assert list(api.agents.versions.list(first.id, limit=2)) == [third, second, first]
    assert api.agents.retrieve(first.id, version=2) == second
    refused(api.agents.retrieve, first.id, version=4, status=404)


def test_archiving_shows_on_every_version(api, new_agent):
    agent = api.agents.update(new_agent().id, system="Two.")

    archived_at = api.agents.archive(agent.id).archived_at

    assert [version.archived_at for version in api.agents.versions.list(agent.id)] == [archived_at] * 2
    assert api.agents.retrieve(agent.id, version=1).archived_at == archived_at
