"""Cues that decide what a turn says, how long it lasts and how it is graded."""

import pytest

REVISE, SPENT = "needs_revision", "max_iterations_reached"


def custom(properties=None, **keywords):
    schema = {"type": "object", "properties": properties or {}, **keywords}
    return {"type": "custom", "name": "look_up", "description": "Finds an order.", "input_schema": schema}


def answer(session):
    return session.events("agent.message")[-1].content[0].text


def give(session, text, **fields):
    (call_id,) = session.stop_reason.event_ids
    content = [{"type": "text", "text": text}]
    session.send(
        {"type": "user.custom_tool_result", "custom_tool_use_id": call_id, "content": content, **fields}
    )


def outcome(description, **fields):
    rubric = {"type": "text", "content": "It is short."}
    return {"type": "user.define_outcome", "description": description, "rubric": rubric, **fields}


@pytest.fixture
def new_lead(api, new_agent):
    def new_lead(own_system=None, **member):
        clerk = api.agents.create(name="clerk", model="claude-sonnet-5", **member)
        return new_agent(system=own_system, multiagent={"type": "coordinator", "agents": [clerk.id]})

    return new_lead


@pytest.mark.parametrize(
    ("cue", "most", "results", "answers"),
    [
        ("revisions=2", None, [REVISE, REVISE, "satisfied"], 3),
        ("revisions=2", 2, [REVISE, SPENT], 3),
        ("unsatisfied", None, [REVISE, REVISE, SPENT], 4),
        ("unsatisfied", 1, [SPENT], 2),
        ("outcome-failed", None, ["failed"], 1),
        ("revisions=1 outcome-failed", None, [REVISE, "failed"], 2),
    ],
)
def test_outcomes_that_are_not_met_at_once(new_agent, new_session, cue, most, results, answers):
    session = new_session(new_agent())

    session.send(outcome(f"A poem [emulate: {cue}]", max_iterations=most))

    ends, (standing,) = session.events("span.outcome_evaluation_end"), session.read().outcome_evaluations
    assert [(end.iteration, end.result) for end in ends] == list(enumerate(results))
    assert (standing.iteration, standing.result) == (len(results) - 1, results[-1])
    assert standing.completed_at == ends[-1].processed_at
    assert len(session.events("agent.message")) == 1 + answers
    assert [idle.stop_reason.type for idle in session.events("session.status_idle")] == ["end_turn"]


def test_a_billing_error_ends_the_turn_as_if_it_had_finished(new_agent, new_session):
    session = new_session(new_agent(), "Go. [emulate: billing-error]")

    (event,) = session.events("session.error")
    assert (event.error.type, event.error.retry_status.type) == ("billing_error", "exhausted")
    assert (session.events("agent.message"), session.stop_reason.type) == ([], "end_turn")


@pytest.mark.parametrize("text", ["Shipped, on Monday.", '{"orders": [1, 2]}', "Two\nlines"])
def test_say_gives_the_answer_and_the_file(api, new_agent, new_session, text):
    session = new_session(new_agent(), f"Go. [emulate: steps=0, say={text} ] Now.")

    assert answer(session) == text
    assert text in api.files.download(api.files.list().data[0].id).text()


def test_a_system_prompt_steers_every_turn_unless_the_message_differs(new_agent, new_session):
    session = new_session(new_agent(system="Be brief. [emulate: say=No.]"), "Go.")
    assert answer(session) == "No."

    session.say("[emulate: say=Yes.]")
    assert answer(session) == "Yes."

    session.say("Again.")
    assert answer(session) == "No."


def test_a_subagents_prompt_steers_only_that_subagent(new_agent, new_session):
    tools = [{"type": "agent_toolset_20260401"}]
    members = [new_agent(tools=tools, system=system).id for system in ("[emulate: steps=3, say=Lost.]", None)]
    team = {"type": "coordinator", "agents": members}

    session = new_session(new_agent(system="[emulate: steps=1]", tools=tools, multiagent=team), "Go.")

    assert [len(session.log(thread, "agent.tool_use")) for thread in session.threads()] == [1, 3, 1]
    assert session.log(session.threads()[1], "agent.thread_message_sent")[0].content[0].text == "Lost."
    assert answer(session).endswith('You said: "Go."\n\ntriage reported: Lost.')


def test_solo_gives_the_team_no_work(new_lead, new_session):
    assert len(new_session(new_lead("[emulate: solo]"), "Go.").threads()) == 1


@pytest.mark.parametrize("cue", ["sya=No.", "seconds=soon", "remember=a.md", "remember=/../a.md Text."])
def test_a_bad_cue_in_any_prompt_refuses_the_session(new_lead, new_agent, new_session, refused, cue):
    text = f"[emulate: {cue}]"

    for arguments in ([new_lead(text)], [new_lead(system=text)], [new_agent(), text]):
        assert "cue" in refused(new_session, *arguments)["message"]


@pytest.mark.parametrize(("pace", "seconds"), [(0, 0.5), (0, 30), (1, 30)])
def test_a_turn_lasts_the_seconds_asked_for(new_agent, new_session, skip, pace, seconds):
    session = new_session(new_agent(), f"[emulate: seconds={seconds}]")

    skip(seconds + 1)

    events = session.events()
    assert (events[-1].processed_at - events[0].processed_at).total_seconds() == pytest.approx(
        seconds, abs=0.001
    )
    assert (len(events), session.stop_reason.type) == (13, "end_turn")


def test_the_answer_quotes_this_turns_custom_results(new_agent, new_session):
    session = new_session(new_agent(tools=[custom()]), "Go.")
    give(session, '{"status": "shipped"}\n')
    assert answer(session).endswith('\n\nlook_up returned: {"status": "shipped"}')

    session.say("Again.")
    give(session, "x" * 5000, is_error=True)
    assert answer(session).endswith(f'"Again."\n\nlook_up failed: {"x" * 2000}…')


def test_a_subagents_result_reaches_the_answer_through_its_report(new_lead, new_session):
    session = new_session(new_lead(tools=[custom()]), "Go.")

    give(session, "shipped")

    assert session.events("agent.thread_message_received")[0].content[0].text.endswith("returned: shipped")
    assert answer(session).endswith("look_up returned: shipped")


@pytest.mark.parametrize(
    ("schema", "message", "value"),
    [
        ({"type": "string"}, "[emulate: steps=1] Where is order #1234? And 5?", "1234"),
        ({"type": ["string", "null"], "default": "0"}, "Refund A-1001.", "A-1001"),
        ({"type": "string", "maxLength": 7}, "Hello.", "example"),
        ({"type": "string", "minLength": 4}, "Order 12", "0012"),
        ({"type": "string", "enum": ["a"]}, "Order 12", "a"),
        ({"type": "string", "format": "date"}, "Order 12", "2026-01-31"),
        ({"type": "integer"}, "Order 12", 12),
        ({"type": "integer", "maximum": 5}, "Order 12", 5),
        ({"type": "number", "exclusiveMinimum": 9}, "Hello.", 10),
        ({"anyOf": [{"type": "boolean"}, {"type": "null"}]}, "Hello.", True),
        ({"type": "array", "minItems": 2, "items": {"type": "string"}}, "Order 12", ["12", "12"]),
        ({"type": "object", "required": ["id"]}, "Order 12", {"id": "12"}),
        (
            {"type": "object", "required": 1, "properties": {"a": {"minLength": "x", "format": []}}},
            "1",
            {"a": "1"},
        ),
    ],
)
def test_a_custom_call_fits_its_schema(new_agent, new_session, schema, message, value):
    session = new_session(new_agent(tools=[custom({"order": schema}, required=["order"])]), message)

    assert session.events("agent.custom_tool_use")[0].input == {"order": value}


@pytest.mark.parametrize(
    ("system", "said"),
    [
        (None, "No."),
        ("Be brief.", "No."),
        ("[emulate: unless=cancel]", "No."),
        ("Cancel on request.", "Yes."),
    ],
)
def test_a_cue_can_depend_on_the_prompt(new_agent, new_session, system, said):
    session = new_session(new_agent(system=system))

    text = "[emulate: say=Yes.] [emulate: unless=cancel say=No.]"
    session.send({"type": "user.message", "content": [{"type": "text", "text": text}]})

    assert answer(session) == said
