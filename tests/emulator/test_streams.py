"""Streams, and paging through history."""

import json
from itertools import islice

import pytest

from ant_cli.emulator import EmulatorError, Store, create_app, serve, streams

TOOLSET = {"type": "agent_toolset_20260401"}


def until(last_type, stream):
    events = []
    for event in stream:
        events.append(event)
        if event.type == last_type:
            return events
    raise AssertionError(f"the stream ended before {last_type}")


@pytest.mark.parametrize("pace", [0, 0.01])
def test_a_stream_has_no_replay_and_then_matches_history(api, new_team, new_session):
    session = new_session(new_team())
    api.sessions.update(session.id, title="Before the stream")

    with api.sessions.events.stream(session.id) as stream:
        echo = session.say("Go.")
        queued, *live = until("session.status_idle", stream)

    assert queued == echo
    assert live == session.events()[1:]


def test_a_child_has_a_stream_of_its_own(api, new_team, new_session):
    session = new_session(new_team(), "Go.")
    tester = session.threads()[2]
    earlier = len(session.log(tester))

    with api.sessions.threads.events.stream(tester.id, session_id=session.id) as stream:
        session.say("Again.")
        assert until("session.thread_status_idle", stream) == session.log(tester)[earlier:]


@pytest.mark.parametrize(
    "wanted", [["agent.message"], ["agent.thinking"], ["agent.message", "agent.thinking"]]
)
def test_previews_come_on_request_and_add_up_to_the_event(api, new_agent, new_session, wanted):
    session = new_session(new_agent())

    with api.sessions.events.stream(session.id, event_deltas=wanted) as stream:
        session.say("Go, twice-over: " + "é" * 90)
        events = until("session.status_idle", stream)

    started = [event.event.id for event in events if event.type == "event_start"]
    assert started == [event.id for event in session.events(*wanted)]
    for message in session.events("agent.message"):
        deltas = [
            e.delta.content.text for e in events if e.type == "event_delta" and e.event_id == message.id
        ]
        assert "".join(deltas) == (message.content[0].text if "agent.message" in wanted else "")


def test_deleting_a_session_ends_its_streams(api, new_agent, new_session):
    session = new_session(new_agent())

    with api.sessions.events.stream(session.id) as stream:
        api.sessions.delete(session.id)
        assert [event.type for event in stream] == ["session.deleted"]


@pytest.mark.parametrize(
    ("named", "ping", "name"),
    [(True, "event: ping", "event: session.updated"), (False, ": ping", "event: message")],
)
def test_framing(store, http, api, new_agent, new_session, monkeypatch, named, ping, name):
    monkeypatch.setattr(streams, "PING_SECONDS", 0.01)
    session = new_session(new_agent())

    with (
        serve(create_app(store, named_frames=named)) as url,
        http.stream("GET", f"{url}/v1/sessions/{session.id}/events/stream") as response,
    ):
        lines = response.iter_lines()
        assert list(islice(lines, 3)) == [": connected", "", ping]
        api.sessions.update(session.id, title="New")
        assert name in lines
        assert json.loads(next(lines).removeprefix("data: "))["title"] == "New"


def test_a_second_server_tails_a_turn_that_plays_on_after_the_first_has_gone(sdk, tmp_path):
    database = tmp_path / "emulator.sqlite3"
    with Store(database) as store, serve(create_app(store)) as url:
        tailing = sdk.with_options(base_url=url).beta
        agent = tailing.agents.create(name="triage", model="claude-opus-5", tools=[TOOLSET])
        session = tailing.sessions.create(
            agent=agent.id, environment_id=tailing.environments.create(name="a").id
        )
        with tailing.sessions.events.stream(session.id) as stream:
            with Store(database) as other, serve(create_app(other, pace=0.05)) as other_url:
                message = {"type": "user.message", "content": [{"type": "text", "text": "Go."}]}
                sdk.with_options(base_url=other_url).beta.sessions.events.send(session.id, events=[message])

            assert until("session.status_idle", stream)[1:] == list(tailing.sessions.events.list(session.id))


def test_history_pages_in_either_order_by_type_and_by_time(new_agent, new_session):
    session = new_session(new_agent(tools=[TOOLSET]), "[emulate: steps=6]")
    everything = session.events()
    moment = session.events("agent.tool_use")[2].processed_at
    some = ("agent.tool_use", "agent.message")

    assert session.events(limit=3) == everything
    assert session.events(limit=3, order="desc") == everything[::-1]
    assert session.events(*some, limit=3) == [event for event in everything if event.type in some]
    assert session.events(created_at_lt=moment) + session.events(created_at_gte=moment) == everything
    assert session.events(created_at_lte=moment) + session.events(created_at_gt=moment) == everything


def test_a_read_takes_no_more_work_in_a_longer_session(store, http, new_agent, new_session):
    def work(steps):
        session = new_session(new_agent(tools=[TOOLSET]), f"[emulate: steps={steps}]")
        path = f"/v1/sessions/{session.id}"
        middle = http.get(f"{path}/events?limit={steps}").json()["next_page"]
        instructions = []
        store._connection.set_progress_handler(lambda: instructions.append(1), 1)
        for query in (
            "",
            "/threads",
            f"/events?page={middle}",
            "/events?order=desc",
            "/events?types=session.usage",
        ):
            assert http.get(path + query).status_code == 200
        store._connection.set_progress_handler(None, 1)
        return len(instructions)

    assert work(1000) < 1.2 * work(50)


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("{session}/events?limit=1001", 400),
        ("{session}/events?types[]=made.up", 400),
        ("{session}/events?created_at[gt]=9999-12-31T23:59:59.999999Z", 200),
        ("{session}/events/stream?event_deltas[]=agent.tool_use", 400),
        ("{session}/threads/{thread}/events?order=desc", 400),
        ("{session}/threads/{thread}/events/stream", 404),
        ("{session}/threads/sthr_a/stream", 404),
        ("sesn_a/threads/{thread}", 404),
        ("sesn_a/events/stream", 404),
    ],
)
def test_routes_and_queries(http, new_agent, new_session, path, status):
    session = new_session(new_agent())

    response = http.get("/v1/sessions/" + path.format(session=session.id, thread=session.threads()[0].id))

    assert response.status_code == status


@pytest.mark.parametrize("bad", [-1, float("nan"), float("inf")])
def test_an_impossible_pace_is_explained(store, bad):
    with pytest.raises(EmulatorError, match="pace"):
        create_app(store, pace=bad)
