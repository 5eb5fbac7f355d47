"""A session server in memory, on a clock that jumps to whatever happens next, so hours take moments."""

import asyncio
import itertools
import json
import selectors
from collections import defaultdict
from datetime import UTC, datetime
from email.utils import formatdate

import httpx

from ant_cli.api.client import Api
from ant_cli.api.credentials import emulator_credentials
from tests.support.wire import frame, text

_EPOCH = 1_800_000_000


class _Jumping(selectors.SelectSelector):
    now = 1.0

    def select(self, timeout=None):
        assert timeout is not None, "everything is waiting, and nothing is due"
        self.now += timeout
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._jumping = _Jumping()
        super().__init__(self._jumping)

    def time(self):
        return self._jumping.now


def now():
    return asyncio.get_running_loop().time()


class Session:
    """A test's `play(session)` coroutine drives it, once for each message."""

    def __init__(self, server, body):
        self.server, self.id = server, f"sesn_{len(server.sessions)}"
        self.lead, self.metadata = f"sthr_{self.id}", body.get("metadata")
        self.status, self.tokens, self.is_team = "running", 0, False
        self.threads = {self.lead: "running"}
        self.logs, self.streams = defaultdict(list), defaultdict(list)
        # When history first shows each event.
        self.shown_at = {}
        self.received = []
        self.answers = defaultdict(asyncio.Queue)
        self.ended_at = self.turn = None

    def emit(self, kind, log=None, *, lag=None, streamed=True, **fields):
        log, stamp = log or self.lead, datetime.fromtimestamp(_EPOCH + now(), UTC).isoformat()
        event = {"id": f"sevt_{next(self.server.ids)}", "type": kind, "processed_at": stamp, **fields}
        self.logs[log].append(event)
        self.shown_at[event["id"]] = now() + (self.server.lag if lag is None else lag)
        for queue in self.streams[log] if streamed else ():
            queue.put_nowait(frame(event))
        return event

    def reply(self, words, log=None, **how):
        self.emit("span.model_request_start", log)
        self.emit("agent.message", log, content=text(words) if words else [], **how)
        self.emit("span.model_request_end", log, model_usage={"output_tokens": 50 if words else 2})
        self.tokens += 50

    async def call(self, log=None, kind="agent.custom_tool_use", permission="allow"):
        """Returns the client's answer."""
        fields = {"name": "lookup", "input": {"n": next(self.server.ids)}, "evaluated_permission": permission}
        call = self.emit(kind, log, **fields)
        if log:
            self.emit(kind, id=call["id"], session_thread_id=log, **fields)
        else:
            self.idle("requires_action", event_ids=[call["id"]])
        answer = await self.answers[call["id"]].get()
        self.emit(answer.pop("type"), **answer)
        if not log:
            self.run()
        if kind == "agent.tool_use":
            self.emit("agent.tool_result", log, tool_use_id=call["id"], content=text("ok"))
        return answer

    def child(self, status, thread=None):
        if thread is None:
            thread = f"sthr_{next(self.server.ids)}"
            self.emit("session.thread_created", session_thread_id=thread, agent_name="helper")
        self.threads[thread] = status
        for log in (thread, self.lead):
            self.emit(f"session.thread_status_{status}", log, session_thread_id=thread)
        return thread

    def run(self):
        self.status = self.threads[self.lead] = "running"
        self.emit("session.status_running")

    def idle(self, reason="end_turn", **more):
        self.emit("session.usage", usage={"output_tokens": self.tokens})
        self.emit("session.status_idle", stop_reason={"type": reason, **more})
        self.status = self.threads[self.lead] = "idle"
        self.ended_at = now()

    def cut_streams(self, *, silently=False):
        for queues in self.streams.values():
            for queue in () if silently else queues:
                queue.put_nowait(None)
            queues.clear()

    def receive(self, event):
        self.received.append(event["type"])
        if event["type"] == "user.interrupt":
            self.turn.cancel()
            self.emit("user.interrupt")
            self.idle()
        elif call_id := event.get("tool_use_id") or event.get("custom_tool_use_id"):
            self.answers[call_id].put_nowait(event)
        else:
            self.run()
            self.emit(event.pop("type"), **event, **self.server.message_fields)
            self.turn = asyncio.create_task(self.server.play(self))

    @property
    def resource(self):
        agent = {"name": "lead", "multiagent": {"type": "coordinator"} if self.is_team else None}
        usage = {"output_tokens": self.tokens}
        return {
            "id": self.id,
            "status": self.status,
            "agent": agent,
            "usage": usage,
            "metadata": self.metadata,
        }

    def listed(self, thread):
        parent = None if thread == self.lead else self.lead
        return {"id": thread, "parent_thread_id": parent, "status": self.threads[thread]}

    def history(self, log, query):
        """An event that is late holds back those after it, unless the server `has_holes`."""
        take = filter if self.server.has_holes else itertools.takewhile
        events = list(take(lambda event: self.shown_at[event["id"]] <= now(), self.logs[log]))
        events = events[::-1] if query.get("order") == "desc" else events
        start = int(query.get("page", 0))
        end = start + int(query["limit"])
        return {"data": events[start:end], "next_page": str(end) if end < len(events) else None}

    def stream(self, log):
        self.streams[log].append(queue := asyncio.Queue())

        async def chunks():
            while chunk := await queue.get():
                yield chunk

        return httpx.Response(200, content=chunks())


class _Client(httpx.AsyncClient):
    """Hours of polling repeat a few reads, and building each anew would take half of the time."""

    def __init__(self, base_url, server):
        super().__init__(base_url=base_url, transport=server, trust_env=False)
        self._server, self._reads = server, {}

    def build_request(self, method, path, *, params=None, **more):
        key = path, repr(params), more["headers"].get("authorization")
        if method == "GET" and key in self._reads:
            return self._reads[key]
        request = super().build_request(method, path, params=params, **more)
        return self._reads.setdefault(key, request) if method == "GET" else request

    async def send(self, request, *, stream):
        """There are no cookies, redirects or authentication to handle."""
        response = await self._server.handle_async_request(request)
        response.request = request
        return response


class Server(httpx.AsyncBaseTransport):
    def __init__(self, play):
        self.play, self.sessions, self.ids = play, {}, itertools.count()
        # "503", "refused", "silent", or "lost": the request is acted on, and its reply does not arrive.
        self.outage = None
        self.lag, self.has_holes, self.holds_headers = 0, False, False
        self.message_fields, self.work_stats = {}, {"workers_polling": 1, "depth": 0}
        # When each request came, by method.
        self.requests = defaultdict(list)

    def simulate(self, monkeypatch, steps):
        """Runs `steps(api)` with the real client in front of this server."""
        monkeypatch.setattr(
            "ant_cli.api.transport.make_client",
            lambda client, base_url, *settings: _Client(base_url, self),
        )

        async def connected():
            return await steps(Api(emulator_credentials("http://127.0.0.1"), 32, lambda exchange: None))

        with asyncio.Runner(loop_factory=VirtualLoop) as runner:
            return runner.run(connected())

    async def handle_async_request(self, request):
        await asyncio.sleep(0.05)
        self.requests[request.method].append(now())
        outage = self.outage
        if outage == "refused":
            raise httpx.ConnectError("refused")
        if outage == "silent" or (self.holds_headers and request.url.path.endswith("stream")):
            await asyncio.sleep(120)
            raise httpx.ReadTimeout("silent")
        response = httpx.Response(503) if outage == "503" else self._answer(request)
        if outage == "lost":
            raise httpx.ReadError("lost")
        response = response if isinstance(response, httpx.Response) else httpx.Response(200, json=response)
        response.headers["date"] = formatdate(_EPOCH + now(), usegmt=True)
        return response

    def _answer(self, request):
        body = json.loads(request.content or "{}")
        match request.method, request.url.path.split("/")[2:]:
            case "POST", ["sessions"]:
                session = Session(self, body)
                self.sessions[session.id] = session
                session.receive(*body["initial_events"])
                return session.resource
            case "GET", ["sessions"]:
                return {"data": [session.resource for session in self.sessions.values()]}
            case "GET", ["environments", _, "work", "stats"]:
                return self.work_stats
            case "POST", ["sessions", session_id, "events"]:
                self.sessions[session_id].receive(*body["events"])
                return {"data": []}
            case "GET", ["sessions", session_id, *rest]:
                return self._read(self.sessions[session_id], rest, request.url.params)

    def _read(self, session, path, query):
        log = path[1] if len(path) == 3 else session.lead
        match path[-1:]:
            case []:
                return session.resource
            case ["threads"]:
                return {"data": [session.listed(thread) for thread in session.threads]}
            case ["stream"]:
                return session.stream(log)
        return session.history(log, query)
