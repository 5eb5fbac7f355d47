import pytest

ON, OFF, SELF = {"type": "enabled"}, {"type": "disabled"}, {"type": "self"}
OPEN = {"type": "enabled", "inline_agents": ON, "predefined_agents": []}
ADVISOR = {"type": "advisor", "model": "claude-fable-5-2"}


def team(**sections):
    return {"type": "multiagent_20261001", **sections}


def listing(*entries):
    return team(subagents={"type": "enabled", "predefined_agents": list(entries)})


def coordinator(*entries):
    return {"type": "coordinator", "agents": list(entries)}


def pin(agent, version=None):
    return {"type": "agent", "id": agent.id, "version": version or agent.version}


def roster(agent):
    block = agent.multiagent.to_dict()
    return block.get("agents") or block["subagents"]["predefined_agents"]


both_forms = pytest.mark.parametrize("form", [listing, coordinator])


def test_defaults(new_agent):
    assert new_agent(multiagent=team()).multiagent.to_dict() == team(
        subagents=OPEN, workflows=OPEN, advisor=OFF
    )


@both_forms
def test_pins_move_only_when_the_list_is_sent(api, new_agent, form):
    member = new_agent()
    lead = new_agent(multiagent=form(member.id))
    api.agents.update(member.id, system="Two.")

    assert roster(api.agents.update(lead.id, system="Lead.")) == [pin(member, 1)]
    assert roster(api.agents.update(lead.id, multiagent=form(member.id))) == [pin(member, 2)]
    assert roster(api.agents.update(lead.id, multiagent=form(pin(member, 1)))) == [pin(member, 1)]


@both_forms
def test_self_follows_the_owner_and_is_no_change(api, new_agent, refused, form):
    lead = api.agents.update(new_agent(multiagent=form(SELF)).id, system="Two.")

    assert roster(lead) == [pin(lead, 2)]
    assert roster(api.agents.retrieve(lead.id, version=1)) == [pin(lead, 1)]
    assert api.agents.update(lead.id, multiagent=form(SELF)) == lead
    refused(api.agents.update, lead.id, multiagent=form(pin(lead)))


@both_forms
def test_who_cannot_be_a_member(api, new_agent, refused, form):
    twice = api.agents.update(new_agent().id, system="Two.")
    rosters = {
        "agent_gone not found": ["agent_gone"],
        "version 3 not found": [pin(twice, 3)],
        "archived": [api.agents.archive(new_agent().id).id],
        "[1]: duplicate": [pin(twice, 1), pin(twice, 2)],
        "duplicate": [SELF, SELF],
        "do not nest": [new_agent(multiagent=coordinator(ADVISOR)).id],
        "inference_geo": [new_agent(model={"id": "claude-opus-5", "inference_geo": "us"}).id],
        "at most 20": [SELF] * 21,
    }

    for reason, entries in rosters.items():
        message = refused(new_agent, multiagent=form(*entries))["message"]
        assert message.startswith("multiagent.")
        assert reason in message


@pytest.mark.parametrize(
    ("block", "path"),
    [
        ({"agents": [SELF]}, "multiagent.type"),
        (coordinator(), "multiagent.agents"),
        (coordinator(ADVISOR, ADVISOR), "multiagent.agents"),
        (coordinator(SELF) | {"workflows": ON}, "multiagent.workflows"),
        (coordinator(ADVISOR | {"model": "claude-sonnet-5"}, SELF), "multiagent.agents[0].model"),
        (listing(ADVISOR), "multiagent.subagents.predefined_agents[0].type"),
        (team(advisor=ON), "multiagent.advisor.model"),
        (team(subagents={"inline_agents": ON}), "multiagent.subagents.type"),
        (team(subagents=OFF | {"predefined_agents": []}), "multiagent.subagents.predefined_agents"),
        (team(workflows=ON | {"inline_agents": OFF}), "multiagent.workflows.predefined_agents"),
    ],
)
def test_malformed_blocks(new_agent, refused, block, path):
    assert refused(new_agent, multiagent=block)["message"].startswith(f"{path}: ")


def test_the_two_lists_are_independent(new_agent):
    section = OPEN | {"predefined_agents": [pin(new_agent())]}

    lead = new_agent(multiagent=team(subagents=section, workflows=section))

    assert lead.multiagent.to_dict() == team(subagents=section, workflows=section, advisor=OFF)


def test_the_advisor_reads_back_last(new_agent):
    lead = new_agent(multiagent=coordinator(ADVISOR, SELF))

    assert roster(lead) == [pin(lead), ADVISOR]


def test_the_advisor_keeps_its_name_to_itself(new_agent, refused):
    namesake = new_agent(name="anthropic.advisor")

    new_agent(multiagent=coordinator(namesake.id))
    refused(new_agent, multiagent=coordinator(namesake.id, ADVISOR))


@pytest.mark.parametrize(
    ("agent", "advisor", "allowed"),
    [
        ("sonnet-5", "opus-4-7", True),
        ("opus-5-5", "fable-5", True),
        ("opus-4-8", "sonnet-5-5", True),
        ("sonnet-5-5", "opus-4-8", False),
        ("fable-5-2", "fable-5-1", False),
        ("haiku-4-5", "haiku-4-5", False),
        ("opus-5-6", "haiku-4-5-20251001", False),
        ("opus-5-6", "sonnet-4-6", True),
        ("fable-5-2", "sonnet-5-6", True),
    ],
)
def test_advisor_pairing(new_agent, refused, agent, advisor, allowed):
    fields = {"model": f"claude-{agent}", "multiagent": team(advisor=ON | {"model": f"claude-{advisor}"})}

    if allowed:
        assert new_agent(**fields).multiagent.advisor.model == f"claude-{advisor}"
    else:
        assert refused(new_agent, **fields)["message"].startswith("multiagent.advisor.model: ")


@pytest.mark.parametrize("model", ["claude-fable-5-2", {"id": "claude-opus-5", "inference_geo": "us"}])
def test_a_new_model_must_suit_the_stored_team(api, new_agent, refused, model):
    lead = new_agent(multiagent=coordinator(new_agent().id, ADVISOR | {"model": "claude-opus-5"}))

    assert refused(api.agents.update, lead.id, model=model)["message"].startswith("multiagent.agents[")


def test_updates_merge_at_every_level(api, new_agent, refused):
    first, second = pin(new_agent()), pin(new_agent())
    closed = ON | {"inline_agents": OFF, "predefined_agents": [first]}
    stored = team(subagents=closed, workflows=OFF, advisor=ON | {"model": "claude-fable-5-2"})
    cases = [
        ({}, {}),
        ({"subagents": ON}, {}),
        ({"workflows": None}, {"workflows": OPEN}),
        ({"workflows": ON}, {"workflows": OPEN}),
        ({"advisor": None}, {"advisor": OFF}),
        ({"subagents": OFF}, {"subagents": OFF}),
        ({"subagents": ON | {"inline_agents": None}}, {"subagents": closed | {"inline_agents": ON}}),
        (
            {"subagents": ON | {"predefined_agents": [second]}},
            {"subagents": closed | {"predefined_agents": [second]}},
        ),
    ]

    for sent, changed in cases:
        updated = api.agents.update(new_agent(multiagent=stored).id, multiagent=team(**sent))
        assert updated.multiagent.to_dict() == stored | changed
    refused(api.agents.update, new_agent(multiagent=stored).id, multiagent=listing())


def test_a_change_of_form_replaces_the_block_and_null_clears_it(api, new_agent):
    lead = new_agent(multiagent=team(workflows=OFF))

    assert api.agents.update(lead.id, multiagent=coordinator(ADVISOR)).multiagent.to_dict() == coordinator(
        ADVISOR
    )
    assert api.agents.update(lead.id, multiagent=team()).multiagent.workflows.to_dict() == OPEN
    assert api.agents.update(lead.id, multiagent=None).multiagent is None
