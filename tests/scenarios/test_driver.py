"""The headless driver, against the emulator."""

import asyncio

from ant_cli.sessions.driver.answers import result
from ant_cli.sessions.driver.request import Message, SessionRequest
from tests.support.driving import run_session, with_api


def request_for(project, agent, text, **more):
    return SessionRequest(
        agent_id=project.id(f"agents/{agent}.md"),
        environment_id=project.id("environments/box.yaml"),
        message=Message(text),
        **more,
    )


def test_fifty_sessions_run_at_once_and_each_gets_its_own_answer(crew):
    requests = [request_for(crew, "caller", f"Ticket {number}. [emulate: steps=1]") for number in range(50)]

    async def look_up(call, state):
        return result(call, "shipped")

    turns = with_api(
        lambda api: asyncio.gather(*(run_session(api, request, look_up) for request in requests))
    )

    assert all(f"Ticket {number}." in turn.answer for number, turn in enumerate(turns))
    assert len(crew.network.seen("POST .*/events")) == 50
