"""The driver with its real waits, against a server that misbehaves, on a clock that the test controls."""

import asyncio
import math
import random
from collections import Counter, defaultdict
from contextlib import suppress

import pytest

from ant_cli.api.errors import ApiError
from ant_cli.problems import Failure
from ant_cli.sessions.driver.answers import confirmation, result
from ant_cli.sessions.driver.request import Message, SessionRequest
from ant_cli.sessions.driver.session import Driver
from ant_cli.sessions.follow.calls import Need
from ant_cli.sessions.follow.ending import Ending, Patience
from ant_cli.sessions.follow.follower import Scope
from tests.support.driving import run_session
from tests.support.simulation import Server, Session, now

REQUEST = SessionRequest(agent_id="agent_1", environment_id="env_1", message=Message("Go."))
BILLING = {"type": "billing_error", "message": "No credit.", "retry_status": {"type": "exhausted"}}


@pytest.fixture
def simulate(monkeypatch):
    monkeypatch.setattr("ant_cli.sessions.follow.follower.PATIENCE", Patience())
    # The client's retries have jitter.
    monkeypatch.setattr("ant_cli.api.client.random", random.Random(0))
    return lambda server, steps: server.simulate(monkeypatch, steps)


async def answers(session):
    session.reply("Done.")
    session.idle()


async def runs_out_of_credit(session):
    session.emit("session.error", error=BILLING)
    session.idle()


async def misses_the_rubric(session):
    session.emit("span.outcome_evaluation_end", result="max_iterations_reached", explanation="Too long.")
    await answers(session)


async def answers_late(session):
    session.server.has_holes = True
    session.reply("Done.", lag=6, streamed=False)
    session.idle()


async def is_never_heard(session):
    session.server.has_holes = True
    session.reply("Done.", lag=math.inf, streamed=False)
    session.idle()


async def idles_with_a_call_open(session):
    call = session.emit("agent.tool_use", name="bash", evaluated_permission="allow")
    session.idle()
    await asyncio.sleep(2.5)
    session.emit("agent.tool_result", tool_use_id=call["id"])
    await answers(session)


async def ends_on_an_empty_message(session):
    session.reply("Done.")
    session.reply("")
    session.idle()


async def waits_for_nothing(session):
    session.idle("requires_action", event_ids=[])


async def idles_without_an_event(session):
    session.status = session.threads[session.lead] = "idle"
    session.ended_at = now()


async def dies_and_stays_running(session):
    session.emit("session.error", error=BILLING)
    session.ended_at = now()


async def needs_a_slow_worker(session):
    call = session.emit("agent.tool_use", name="bash", evaluated_permission="allow")
    session.idle("requires_action", event_ids=[call["id"]])
    await asyncio.sleep(400)
    session.emit("user.tool_result", tool_use_id=call["id"])
    session.run()
    await answers(session)


async def reaches_its_budget(session):
    session.idle("budget_reached")


ENDS = {
    answers: Ending.FINISHED,
    answers_late: Ending.FINISHED,
    idles_with_a_call_open: Ending.FINISHED,
    ends_on_an_empty_message: Ending.FINISHED,
    needs_a_slow_worker: Ending.FINISHED,
    runs_out_of_credit: Ending.FAILED,
    is_never_heard: Ending.FAILED,
    idles_without_an_event: Ending.FAILED,
    dies_and_stays_running: Ending.FAILED,
    misses_the_rubric: Ending.UNSATISFIED,
    waits_for_nothing: Ending.WAITING,
    reaches_its_budget: Ending.OVER_BUDGET,
}


def assert_ended_as_it_should(turn, end):
    assert (turn.ending, turn.answer) == (ENDS[end], "Done." if ENDS[end] is Ending.FINISHED else None)


@pytest.mark.parametrize("end", ENDS)
@pytest.mark.parametrize("delay", [0, 5])
def test_each_way_of_ending_is_told_within_a_minute(simulate, end, delay):
    async def play(session):
        session.reply("I'll start.")
        await asyncio.sleep(delay)
        await end(session)

    async def steps(api):
        return await run_session(api, REQUEST), now()

    turn, ended_at = simulate(server := Server(play), steps)

    assert_ended_as_it_should(turn, end)
    assert ended_at - server.sessions["sesn_0"].ended_at < 60


async def work_at_random(session, chance, log=None):
    for _ in range(chance.randint(1, 6)):
        await asyncio.sleep(chance.choice([0, 0.1, 2, 30, chance.uniform(0, 1000)]))
        session.reply("Working.", log)
        match chance.choice(["say", "custom", "ask", "team"]):
            case "custom":
                await session.call(log)
            case "ask":
                await session.call(log, "agent.tool_use", "ask")
            case "team" if log is None:
                session.is_team = True
                await asyncio.gather(*(help_at_random(session, chance) for _ in range(chance.randint(1, 3))))


async def help_at_random(session, chance):
    thread = session.child("running")
    await work_at_random(session, chance, thread)
    session.child("idle", thread)


async def misbehave_at_random(server, chance):
    while True:
        # Long enough for a request that met silence to time out, and for the next to get through.
        await asyncio.sleep(chance.uniform(150, 400))
        for session in server.sessions.values():
            session.cut_streams(silently=chance.random() < 0.3)
        server.holds_headers = chance.random() < 0.2
        server.outage = chance.choice([None, "503", "refused", "silent", "lost"])
        await asyncio.sleep(chance.choice([1, 8, 60, 280]))
        server.outage = None


async def run_deferring(api, request, answer=None, see=lambda events: None, timeout=None):
    async with Driver(api, Scope(may_defer=True)) as driver:
        await driver.start(request)
        return await driver.turn(answer, see, timeout=timeout)


@pytest.mark.parametrize("run", [run_session, run_deferring])
@pytest.mark.parametrize("seed", range(len(ENDS)))
def test_a_random_turn_through_outages_cuts_and_lag(simulate, monkeypatch, seed, run):
    monkeypatch.setattr("ant_cli.sessions.follow.logs._MOST_SESSIONS_STREAMED_WHOLE", 0)
    chance, end = random.Random(seed), list(ENDS)[seed % len(ENDS)]
    seen, asked = defaultdict(list), Counter()

    async def play(session):
        await work_at_random(session, chance)
        await end(session)

    async def answer(call, state):
        asked[call.id] += 1
        await asyncio.sleep(chance.choice([0, 1, 50]))
        return confirmation(call, allow=True) if call.need is Need.APPROVAL else result(call, "42")

    def see(events):
        for event in events:
            seen[event.log].append(event.id)

    async def steps(api):
        faults = asyncio.create_task(misbehave_at_random(server, chance))
        turn = await run(api, REQUEST, answer, see, timeout=7 * 86400)
        faults.cancel()
        return turn, now()

    server = Server(play)
    server.lag = chance.choice([0, 0.5, 3])
    turn, ended_at = simulate(server, steps)

    [session] = server.sessions.values()
    assert_ended_as_it_should(turn, end)
    assert ended_at - session.ended_at < 400
    assert asked == dict.fromkeys(session.answers, 1)
    for log, events in session.logs.items():
        stored = [event["id"] for event in events if session.shown_at[event["id"]] < math.inf]
        # A message that history is late with comes after its place.
        assert seen[log] == stored or (end is answers_late and sorted(seen[log]) == sorted(stored))


def test_a_thread_whose_history_lags_is_read_once_more_after_the_lag(simulate):
    async def play(session):
        session.is_team, thread = True, session.child("running")
        # Each cut lengthens the pause between the thread's reads.
        for _ in range(5):
            await asyncio.sleep(10)
            session.streams[thread].pop().put_nowait(None)
            session.reply("Waiting.")
        await asyncio.sleep(10)
        session.streams[thread].clear()
        session.server.lag = 3.9
        session.reply("Last words.", thread)
        session.child("idle", thread)
        await asyncio.sleep(20)
        await answers(session)

    seen = []
    simulate(Server(play), lambda api: run_session(api, REQUEST, see=seen.extend))
    assert "Last words." in [event.text for event in seen if event.type == "agent.message"]


def test_two_hundred_sessions_share_the_reads_of_one_organization(simulate):
    async def play(session):
        await asyncio.sleep(30)
        await answers(session)

    async def steps(api):
        slots = asyncio.Semaphore(100)

        async def one():
            async with slots:
                return await run_session(api, REQUEST)

        return await asyncio.gather(*(one() for _ in range(200))), now()

    turns, ended_at = simulate(server := Server(play), steps)

    assert {turn.answer for turn in turns} == {"Done."}
    assert ended_at < 65
    assert len(server.requests["GET"]) <= 5 * 200


@pytest.mark.parametrize("ending", [Ending.FINISHED, Ending.TERMINATED])
def test_among_many_unwatched_sessions_a_thread_is_read_only_at_its_end(simulate, ending):
    async def play(session):
        await asyncio.sleep(2)
        session.is_team, thread = True, session.child("running")
        await asyncio.sleep(2)
        session.reply("Helped.", thread)
        await asyncio.sleep(2)
        assert not session.streams[thread]
        if ending is Ending.FINISHED:
            session.child("idle", thread)
            await answers(session)
        else:
            session.status = "terminated"
            session.emit("session.status_terminated")

    async def steps(api):
        return await asyncio.gather(
            *(run_deferring(api, REQUEST, see=seen.extend, timeout=60) for _ in range(40))
        )

    seen = []
    turns = simulate(Server(play), steps)

    assert {turn.ending for turn in turns} == {ending}
    assert [event.text for event in seen if event.type == "agent.message"].count("Helped.") == 40


def test_a_stream_that_never_opens_gives_way_to_polling(simulate):
    server, seen_at = Server(needs_a_slow_worker), []
    server.holds_headers = True

    turn = simulate(
        server, lambda api: run_session(api, REQUEST, see=lambda new: new and seen_at.append(now()))
    )

    assert (turn.answer, seen_at[0] < 5, turn.seconds < 420) == ("Done.", True, True)


def test_a_long_silence_is_polled_slowly(simulate):
    async def play(session):
        await asyncio.sleep(3600)
        await answers(session)

    simulate(server := Server(play), lambda api: run_session(api, REQUEST))
    assert len(server.requests["GET"]) < 10 * 60


def test_a_message_that_is_never_marked_as_processed_does_not_hold_up_its_answer(simulate):
    server, warnings = Server(answers), []
    server.message_fields = {"processed_at": None}

    async def steps(api):
        async with Driver(api, warn=warnings.append) as driver:
            await driver.start(REQUEST)
            first = (await driver.turn()).answer
            server.play = runs_out_of_credit
            await driver.send(Message("Again."))
            return first, (await driver.turn()).ending, now() < 30

    assert simulate(server, steps) == ("Done.", Ending.FAILED, True)


@pytest.mark.parametrize(("outage", "ending"), [("lost", Ending.FINISHED), ("503", Ending.FAILED)])
def test_a_message_in_doubt_is_never_sent_again_nor_given_the_last_answer(simulate, outage, ending):
    async def steps(api):
        async with Driver(api) as driver:
            await driver.start(REQUEST)
            await driver.turn()
            server.outage = outage
            await driver.send(Message("Again."))
            server.outage = None
            return await driver.turn()

    server = Server(answers)
    assert simulate(server, steps).ending is ending
    assert len(server.requests["POST"]) == 2


def test_a_worker_that_never_comes_is_named_and_then_given_up_on(simulate):
    server, warnings = Server(needs_a_slow_worker), []
    server.work_stats = {"workers_polling": 0, "depth": 1}

    turn = simulate(server, lambda api: run_session(api, REQUEST, warn=warnings.append))

    assert (turn.ending, 300 < turn.seconds < 330) == (Ending.WAITING, True)
    assert ["no worker is polling" in warning.message for warning in warnings] == [True]


async def never_ends(session):
    await asyncio.sleep(10**6)


def during(server, outage, start, end=math.inf):
    loop = asyncio.get_running_loop()
    loop.call_later(start, setattr, server, "outage", outage)
    loop.call_later(min(end, 10**6), setattr, server, "outage", None)


@pytest.mark.parametrize("outage", ["503", "refused", "silent"])
@pytest.mark.parametrize("start", [0.07, 20])
def test_an_outage_is_given_five_minutes_and_not_much_more(simulate, outage, start):
    async def steps(api):
        during(server, outage, start)
        with pytest.raises(ApiError):
            await run_session(api, REQUEST)
        return now() - start

    server = Server(never_ends)
    assert 300 < simulate(server, steps) < 340


@pytest.mark.parametrize(
    ("outage", "seconds", "outlasted"), [("503", 8, True), ("503", 20, False), ("refused", 8, False)]
)
def test_a_server_that_has_never_answered_gets_only_a_moment(simulate, outage, seconds, outlasted):
    async def steps(api):
        session = Session(server, {})
        server.sessions[session.id] = session
        during(server, outage, 0, seconds)
        async with Driver(api) as driver:
            driver.resume(session.id)
            with suppress(ApiError):
                return await driver.read_state()

    server = Server(answers)
    assert (simulate(server, steps) is not None) == outlasted


def test_a_create_whose_reply_is_lost_is_found_and_followed(simulate):
    async def steps(api):
        during(server, "lost", 0, 8)
        return await run_session(api, REQUEST)

    server = Server(answers)
    assert simulate(server, steps).answer == "Done."
    assert len(server.sessions) == 1


def test_a_create_that_cannot_be_found_may_be_running(simulate):
    async def steps(api):
        during(server, "503", 0, 1)
        await run_session(api, REQUEST)

    server = Server(answers)
    with pytest.raises(Failure, match="may be running"):
        simulate(server, steps)
    assert len(server.requests["POST"]) == 1


@pytest.mark.parametrize(
    ("outage", "start", "said"),
    [
        (None, 0, "sesn_0 was interrupted and is idle"),
        ("silent", 0, "may have been created"),
        ("silent", 1, "sesn_0 may still be running"),
        ("503", 1, "sesn_0 may still be running"),
        ("refused", 0, "no session was started"),
    ],
)
@pytest.mark.parametrize("after", [0.01, 2])
def test_stopping_takes_seconds_and_says_what_may_run(simulate, outage, start, said, after):
    async def steps(api):
        during(server, outage, min(start, after + 0.06))
        async with Driver(api) as driver:
            with suppress(TimeoutError):
                async with asyncio.timeout(after):
                    await driver.start(REQUEST)
                    await driver.turn()
            stopped_at = now()
            return (await driver.stop()).message, now() - stopped_at

    message, seconds = simulate(server := Server(never_ends), steps)
    assert (said in message, seconds < 5) == (True, True)


def test_a_timeout_and_a_cancel_each_interrupt_their_own_session(simulate):
    async def steps(api):
        cancelled = asyncio.create_task(run_session(api, REQUEST))
        turn = await run_session(api, REQUEST, timeout=600)
        cancelled.cancel()
        await asyncio.wait([cancelled])
        return turn.ending, api.followed

    server = Server(never_ends)
    assert simulate(server, steps) == (Ending.TIMED_OUT, 0)
    assert [session.received[1:] for session in server.sessions.values()] == [["user.interrupt"]] * 2
