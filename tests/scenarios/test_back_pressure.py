"""Memory follows the reader of the events, and not the length of the session."""

import asyncio

from ant_cli.api.sessions import SessionApi
from ant_cli.sessions.follow.follower import Scope, follow, read_state
from tests.support.driving import with_api
from tests.support.wire import SESSION


def test_history_is_fetched_no_faster_than_it_is_taken(project, wire):
    wire.page_size = 100
    for number in range(2000):
        wire.say(str(number))
    wire.idle()

    def pages():
        return len(project.network.seen("GET .*/events"))

    async def take_late(api):
        session = SessionApi(api, SESSION)
        async with follow(session, await read_state(session), Scope()) as follower:
            while pages() < 3:
                await asyncio.sleep(0.005)
            # A reader that went on would fetch a page in the time of each of these.
            for _ in range(10):
                await session.read()
            return pages(), sum([len(events) async for events in follower.batches()])

    assert with_api(take_late) == (3, 2003)
