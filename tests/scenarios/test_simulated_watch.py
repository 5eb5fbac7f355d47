"""The watch with its real waits, on a clock that the test controls."""

import asyncio
import json
import random
import sqlite3
import time
from collections import Counter, defaultdict
from contextlib import asynccontextmanager, closing
from types import SimpleNamespace

import httpx
import pytest

from ant_cli import AsyncProject, Problem
from ant_cli.atomic import write_atomically
from ant_cli.ops.sessions.following import SessionEvents
from ant_cli.ops.sessions.watching import PickedUp, PutDown, Tally
from ant_cli.sessions.follow.ending import Patience
from ant_cli.values import format_time, parse_time
from tests.support.simulation import _EPOCH, Server, Session, now
from tests.support.wire import text

AGENT = "agent_" + "0" * 24


class Listed(Session):
    def __init__(self, server, metadata=None, agent=AGENT):
        super().__init__(server, {"metadata": metadata})
        self.agent, self.status = agent, "idle"
        self.created_at = self.updated_at = format_time(_EPOCH + now())
        server.sessions[self.id] = self

    def emit(self, *arguments, **fields):
        event = super().emit(*arguments, **fields)
        self.updated_at = event["processed_at"]
        return event

    def begin(self, play):
        async def turn():
            await play(self)
            self.reply("Done.")
            self.idle()

        self.run()
        self.emit("user.message", content=text("Go."))
        self.turn = asyncio.create_task(turn())
        return self

    @property
    def resource(self):
        times = {"created_at": self.created_at, "updated_at": self.updated_at}
        return super().resource | times | {"agent": {"id": self.agent, "name": "lead"}}

    @property
    def event_ids(self):
        return [event["id"] for event in self.logs[self.lead]]

    def history(self, log, query):
        page = super().history(log, query.set("limit", 1000))
        types = query.get_list("types[]")
        return {"data": [event for event in page["data"] if not types or event["type"] in types]}


class Workspace(Server):
    def __init__(self):
        super().__init__(None)
        # Gives a status with which to refuse a request, or None.
        self.refuses = lambda request: None

    def _answer(self, request):
        query = request.url.params
        if status := self.refuses(request) or ("/agents/" in request.url.path and 404):
            return httpx.Response(status, headers={"request-id": "req_1"})
        if request.url.path != "/v1/sessions":
            return super()._answer(request)
        since, until = (parse_time(query.get(f"created_at[{it}]")) for it in ("gte", "lte"))
        found = [
            session
            for session in reversed(self.sessions.values())
            if session.status in (query.get_list("statuses[]") or [session.status])
            and (since or 0) <= parse_time(session.created_at) <= (until or 2e9)
        ]
        start = int(query.get("page", 0))
        end = start + int(query["limit"])
        return {
            "data": [it.resource for it in found[start:end]],
            "next_page": str(end) if found[end:] else None,
        }


class Watcher:
    """What a watch has reported and run."""

    def __init__(self, folder):
        self.folder, self.seconds, self.credentials = folder, 0, {"ANTHROPIC_API_KEY": "k"}
        self.shown, self.endings, self.picked_up_at = defaultdict(list), defaultdict(list), defaultdict(list)
        self.runs, self.said, self.tally = Counter(), [], None

    async def lookup(self, given):
        self.runs[given["n"]] += 1
        await asyncio.sleep(self.seconds)
        return "shipped"

    def note(self, event):
        match event:
            case SessionEvents(state, events):
                self.shown[state.session["id"]] += [it.id for it in events if it.log == state.root]
            case PickedUp(session):
                self.picked_up_at[session["id"]].append(now())
            case PutDown(state, ending):
                self.endings[state.session["id"]].append(ending)
            case Problem():
                self.said.append(event.message)
            case Tally():
                self.tally = event

    @asynccontextmanager
    async def watching(self, **more):
        project = AsyncProject(
            self.folder, env={"ANTHROPIC_BASE_URL": "http://127.0.0.1", **self.credentials}
        )
        options = {"agents": [AGENT], "tools": {"lookup": self.lookup}, "on_event": self.note, **more}
        task = asyncio.create_task(project.watch(**options))
        await asyncio.sleep(2)
        yield
        assert task.cancel(), task.exception()
        await asyncio.wait([task])

    def claims(self):
        with closing(sqlite3.connect(self.folder / ".ant/claims/claims.sqlite3")) as database:
            return database.execute("SELECT result, answered_at NOTNULL FROM claims").fetchall()


@pytest.fixture
def simulated(monkeypatch, tmp_path):
    monkeypatch.setattr("ant_cli.sessions.follow.follower.PATIENCE", Patience())
    monkeypatch.setattr("ant_cli.api.client.random", random.Random(0))
    monkeypatch.setattr("time.time", lambda: _EPOCH + (now() if asyncio._get_running_loop() else 0))
    (tmp_path / ".git").mkdir()

    def run(story):
        server = Workspace()
        server.simulate(monkeypatch, lambda api: story(server, Watcher(tmp_path)))

    return run


async def at_once(session):
    pass


async def calls(session):
    session.answer = await session.call()


def works(seconds, then=at_once):
    async def play(session):
        await asyncio.sleep(seconds)
        await then(session)

    return play


def test_it_shows_the_current_turn_of_what_works_or_waits_and_no_finished_history(simulated):
    @simulated
    async def story(server, watcher):
        too_old = Listed(server).begin(calls)
        await asyncio.sleep(25 * 3600)
        done, working, waiting = (Listed(server).begin(at_once) for _ in range(3))
        theirs = Listed(server, agent="agent_other").begin(calls)
        await asyncio.sleep(3600)
        earlier = len(done.event_ids)
        working.begin(works(3620)), waiting.begin(calls)
        await asyncio.sleep(3600)

        async with watcher.watching():
            await asyncio.sleep(60)

        assert watcher.shown == {it.id: it.event_ids[earlier:] for it in (working, waiting)}
        assert (too_old.received, theirs.received, waiting.answer["content"]) == ([], [], text("shipped"))


@pytest.mark.parametrize("seed", range(4))
def test_sessions_that_start_wake_and_end_between_polls_are_shown_once_and_in_time(simulated, seed):
    chance = random.Random(seed)

    async def in_a_child(session):
        await session.call(child := session.child("running"))
        session.child("idle", child)

    @simulated
    async def story(server, watcher):
        async def life():
            await asyncio.sleep(chance.uniform(0, 100))
            session = Listed(server)
            for limit in (5, 60, 60):
                began = now()
                play = works(chance.choice([0.01, 2, 30]), chance.choice([at_once, calls, in_a_child]))
                await session.begin(play).turn
                await asyncio.sleep(chance.uniform(70, 100))
                assert 0 <= watcher.picked_up_at[session.id][-1] - began <= limit

        async def cut():
            while True:
                await asyncio.sleep(chance.uniform(1, 20))
                for session in server.sessions.values():
                    session.cut_streams(silently=chance.random() < 0.3)

        server.lag = seed % 2
        async with watcher.watching():
            cutting = asyncio.create_task(cut())
            await asyncio.gather(*(life() for _ in range(5)))
            cutting.cancel()

        assert watcher.shown == {it.id: it.event_ids for it in server.sessions.values()}
        assert set(watcher.runs.values()) == {1}
        assert list(watcher.endings.values()) == [["finished"] * 3] * 5


@pytest.mark.parametrize("outage", ["503", "refused", "silent", 401])
def test_a_long_outage_ends_nothing_loses_nothing_and_runs_nothing_twice(simulated, outage):
    @simulated
    async def story(server, watcher):
        watcher.seconds = 20
        async with watcher.watching():
            Listed(server).begin(calls), Listed(server).begin(works(100, calls))
            await asyncio.sleep(10)
            server.outage, server.refuses = outage, lambda request: 401
            for session in server.sessions.values():
                session.cut_streams()
            Listed(server).begin(calls), Listed(server).begin(at_once)
            await asyncio.sleep(1500)
            server.outage, server.refuses = None, lambda request: None
            await asyncio.sleep(300)

        assert watcher.shown == {it.id: it.event_ids for it in server.sessions.values()}
        assert list(watcher.endings.values()) == [["finished"]] * 4
        assert list(watcher.runs.values()) == [1, 1, 1]
        assert [it.answer["content"] for it in list(server.sessions.values())[:3]] == [text("shipped")] * 3
        assert sum("cannot be listed" in it for it in watcher.said) == 1
        assert len(watcher.said) < 12


class Issuer:
    """Has the server take only its newest token, for 100 seconds. A refresh token works once."""

    def __init__(self, server):
        self.granted, self.expires_at = 0, 0
        self.expires_in, self.seconds_to_reply, self.is_down = 100, 0, False
        self._handle, server.handle_async_request = server.handle_async_request, self.handle
        server.refuses = lambda request: not self.accepts(request.headers["authorization"]) and 401

    def accepts(self, authorization):
        return authorization == f"Bearer t{self.granted}" and now() < self.expires_at

    async def handle(self, request):
        if request.url.path != "/v1/oauth/token":
            return await self._handle(request)
        if self.is_down or json.loads(request.content)["refresh_token"] != f"r{self.granted}":
            return httpx.Response(503 if self.is_down else 400)
        self.granted, self.expires_at = self.granted + 1, now() + 100
        tokens = {"access_token": f"t{self.granted}", "refresh_token": f"r{self.granted}"}
        await asyncio.sleep(self.seconds_to_reply)
        return httpx.Response(200, json=tokens | {"expires_in": self.expires_in})


@pytest.mark.parametrize("trouble", [None, "it expires early", "the issuer is slow", "the issuer is down"])
def test_a_token_that_expires_is_renewed_and_nothing_is_lost(simulated, monkeypatch, tmp_path, trouble):
    profile = {"authentication": {"type": "user_oauth", "client_id": "c"}}
    for folder, content in (("configs", profile), ("credentials", {"refresh_token": "r0"})):
        write_atomically(tmp_path / folder / "default.json", json.dumps(content).encode(), mode=0o600)
    monkeypatch.setattr("ant_cli.api.tokens.time", SimpleNamespace(time=time.time, monotonic=now))

    @simulated
    async def story(server, watcher):
        issuer = Issuer(server)
        issuer.expires_in = 3600 if trouble == "it expires early" else 100
        watcher.seconds, watcher.credentials = 20, {"ANTHROPIC_CONFIG_DIR": str(tmp_path)}
        async with watcher.watching():
            # When the first token expires, one has a tool running and the other has yet to call.
            Listed(server).begin(works(90, calls)), Listed(server).begin(works(150, calls))
            issuer.is_down = trouble == "the issuer is down"
            # For longer than a stream is waited for, so the request that renews is cancelled.
            issuer.seconds_to_reply = 5 if trouble == "the issuer is slow" else 0
            await asyncio.sleep(issuer.expires_at - now() - 0.25)
            for session in server.sessions.values():
                session.cut_streams()
            await asyncio.sleep(1)
            Listed(server).begin(calls)
            await asyncio.sleep(100)
            issuer.is_down = False
            await asyncio.sleep(150)

        assert watcher.shown == {it.id: it.event_ids for it in server.sessions.values()}
        assert list(watcher.endings.values()) == [["finished"]] * 3
        assert list(watcher.runs.values()) == [1, 1, 1]
        assert [it.answer["content"] for it in server.sessions.values()] == [text("shipped")] * 3
        if trouble == "the issuer is down":
            assert (issuer.granted, sum("is still pending" in it for it in watcher.said)) == (3, 1)
        else:
            assert (issuer.granted, watcher.said) == (4, [])


def test_an_answer_that_was_refused_is_sent_again_without_a_second_run(simulated):
    @simulated
    async def story(server, watcher):
        server.refuses = lambda request: request.method == "POST" and now() < 500 and 403
        async with watcher.watching():
            session = Listed(server).begin(calls)
            await asyncio.sleep(600)

        assert (session.answer["content"], list(watcher.runs.values())) == (text("shipped"), [1])


def test_broken_sessions_and_tools_that_hang_hold_up_no_other(simulated):
    @simulated
    async def story(server, watcher):
        async with watcher.watching():
            watcher.seconds = 1e6
            hung = [Listed(server).begin(calls) for _ in range(10)]
            broken = {Listed(server).begin(calls).id for _ in range(10)}
            server.refuses = lambda request: broken & set(request.url.path.split("/")) and 403
            await asyncio.sleep(10)
            watcher.seconds, sound = 0, Listed(server).begin(calls)
            await asyncio.sleep(5)
            assert sound.answer["content"] == text("shipped")
            await asyncio.sleep(60)
            assert all("timed out after 60 s" in it.answer["content"][0]["text"] for it in hung)
            timed_out = [it.partition(":")[0] for it in watcher.said if "timed out" in it]
            assert sorted(timed_out) == sorted(it.id for it in hung)


def test_it_answers_no_evals_call_and_leaves_other_calls_waiting(simulated):
    async def asks_then_calls(session):
        await session.call(kind="agent.tool_use", permission="ask")
        await calls(session)

    @simulated
    async def story(server, watcher):
        async with watcher.watching():
            trial, asking = (
                Listed(server, {"ant_eval": "1"}).begin(calls),
                Listed(server).begin(asks_then_calls),
            )
            await asyncio.sleep(600)
            assert (trial.received, asking.received, watcher.runs) == ([], [], {})
            assert (watcher.tally, watcher.endings[asking.id]) == (Tally(0, 2, 0, 0), ["waiting"])
            assert watcher.said == ["lead is waiting for approval: lookup"]
            [call] = asking.answers
            asking.receive({"type": "user.tool_confirmation", "tool_use_id": call, "result": "allow"})
            await asyncio.sleep(60)

        assert (asking.answer["content"], watcher.shown[asking.id]) == (text("shipped"), asking.event_ids)
        assert watcher.tally == Tally(0, 1, 0, 0)


def test_a_session_that_moves_on_just_as_it_is_let_go_is_found_again(simulated):
    async def asks_then_calls(session):
        await session.call(kind="agent.tool_use", permission="ask")
        await calls(session)

    @simulated
    async def story(server, watcher):
        async with watcher.watching():
            session = Listed(server).begin(asks_then_calls)
            await asyncio.sleep(270)
            # Its status is still read, but neither its stream nor its history shows what follows.
            session.cut_streams(silently=True)
            server.lag, [call] = 45, session.answers
            session.receive({"type": "user.tool_confirmation", "tool_use_id": call, "result": "allow"})
            await asyncio.sleep(1)
            server.lag = 0
            await asyncio.sleep(150)

        assert (session.answer["content"], watcher.endings[session.id]) == (
            text("shipped"),
            ["waiting", "finished"],
        )


def test_a_cancel_lets_a_running_tool_be_answered_and_interrupts_nothing(simulated):
    @simulated
    async def story(server, watcher):
        watcher.seconds = 50
        async with watcher.watching():
            calling, working = Listed(server).begin(calls), Listed(server).begin(works(10, calls))
            await asyncio.sleep(5)

        assert (calling.received, working.received) == (["user.custom_tool_result"], [])
        assert watcher.claims() == [(None, True)]


def test_past_the_rate_limit_it_says_so_answers_first_and_loses_nothing(simulated, monkeypatch):
    monkeypatch.setattr("ant_cli.api.client.READS_A_MINUTE", 400)

    @simulated
    async def story(server, watcher):
        async with watcher.watching():
            crowd = [Listed(server).begin(at_once) for _ in range(150)]
            await asyncio.sleep(30)
            late = Listed(server).begin(calls)
            await asyncio.sleep(30)
            assert (late.status, late.received, watcher.tally.behind > 20) == (
                "idle",
                ["user.custom_tool_result"],
                True,
            )
            await asyncio.sleep(200)

        assert watcher.shown == {it.id: it.event_ids for it in (*crowd, late)}
        assert [it.split(",")[0] for it in watcher.said] == ["the watch is behind", "the watch has caught up"]


def test_with_nothing_happening_it_makes_few_requests_and_still_finds_the_oldest_when_it_wakes(simulated):
    @simulated
    async def story(server, watcher):
        for _ in range(1300):
            Listed(server).begin(at_once)
            await asyncio.sleep(1)
        await asyncio.sleep(60)
        async with watcher.watching():
            await asyncio.sleep(60)
            before = len(server.requests["GET"])
            await asyncio.sleep(120)
            assert (len(server.requests["GET"]) - before <= 120, watcher.shown) == (True, {})
            oldest = server.sessions["sesn_0"].begin(calls)
            await asyncio.sleep(60)

        assert oldest.answer["content"] == text("shipped")


def test_claims_do_not_grow_and_a_watcher_that_hears_late_runs_nothing_again(simulated):
    @simulated
    async def story(server, watcher):
        async with watcher.watching(), watcher.watching():
            for _ in range(10):
                session = Listed(server).begin(works(4, calls))
                await asyncio.sleep(3.9)
                # The second watcher learns of the call only from history, where the answer is late.
                session.streams[session.lead].pop()
                await asyncio.sleep(0.11)
                server.lag = 15
                await asyncio.sleep(200)
                server.lag = 0

        assert list(watcher.runs.values()) == [1] * 10
        assert watcher.claims() == [(None, True)] * 3
