import pytest

from ant_cli.emulator import add_placeholder

AGENT, ENVIRONMENT, SKILL, MEMORY, VAULT = (
    f"{prefix}_{'a' * 24}" for prefix in ("agent", "env", "skill", "memstore", "vlt")
)


@pytest.mark.parametrize(
    ("kind", "pasted"),
    [
        ("agents", AGENT),
        ("environments", ENVIRONMENT),
        ("skills", SKILL),
        ("memory_stores", MEMORY),
        ("vaults", VAULT),
    ],
)
def test_a_placeholder_is_made_once(api, store, kind, pasted):
    assert add_placeholder(store, pasted)
    first = getattr(api, kind).retrieve(pasted)

    assert add_placeholder(store, pasted)
    assert list(getattr(api, kind).list()) == [first]


def test_ordinary_resources_and_other_prefixes_are_left_alone(api, store, new_agent):
    agent = new_agent()

    assert not add_placeholder(store, agent.id)
    assert not add_placeholder(store, f"depl_{'a' * 24}")
    assert api.agents.retrieve(agent.id) == agent


def test_references_to_placeholders_pass_at_any_version_and_geo(store, new_agent, new_deployment):
    for pasted in (AGENT, ENVIRONMENT, SKILL):
        add_placeholder(store, pasted)
    pinned = {"type": "agent", "id": AGENT, "version": 7}

    lead = new_agent(
        model={"id": "claude-opus-5", "inference_geo": "us"},
        multiagent={"type": "coordinator", "agents": [pinned]},
        skills=[{"type": "custom", "skill_id": SKILL, "version": "skver_elsewhere"}],
        tools=[{"type": "agent_toolset_20260401"}],
    )

    assert lead.multiagent.agents[0].to_dict() == pinned
    assert new_deployment(agent=pinned, environment_id=ENVIRONMENT).agent.to_dict() == pinned


def test_a_session_starts_with_placeholders_whose_ids_have_any_length(store, new_agent, new_session):
    member, *skills = "agent_01J8XkN5uT3vHpLqRfWdY2", "skill_short", f"skill_{'a' * 40}"
    assert all(add_placeholder(store, pasted) for pasted in (member, *skills))

    lead = new_agent(
        multiagent={"type": "coordinator", "agents": [member]},
        skills=[{"type": "custom", "skill_id": skill} for skill in skills],
        tools=[{"type": "agent_toolset_20260401"}],
    )

    assert new_session(lead, "Go.").threads()[1].agent.id == member
