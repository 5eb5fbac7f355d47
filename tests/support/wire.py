"""A session server that a test scripts event by event, to do what the emulator is too well-behaved for."""

import asyncio
import itertools
import json
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime

from starlette.applications import Starlette
from starlette.responses import JSONResponse, StreamingResponse
from starlette.routing import Route

SESSION, LEAD = "sesn_1", "sthr_lead"


def text(words):
    return [{"type": "text", "text": words}]


def frame(event):
    return f"event: message\ndata: {json.dumps(event, ensure_ascii=False)}\n\n".encode()


class Wire:
    def __init__(self):
        self.session = {"id": SESSION, "status": "running", "agent": {"name": "lead"}, "archived_at": None}
        self.threads = {
            LEAD: {"id": LEAD, "parent_thread_id": None, "agent": {"name": "lead"}, "status": "idle"}
        }
        self.logs = defaultdict(list)
        # Stored, but not in history yet.
        self.lagging = set()
        self.streams = defaultdict(list)
        self.opened = defaultdict(int)
        self.reads = defaultdict(int)
        self.page_size = 1000
        self.deleted = False
        self._ids = itertools.count(1)
        session, thread = f"/v1/sessions/{SESSION}", f"/v1/sessions/{SESSION}/threads/{{log}}"
        self.app = Starlette(
            routes=[
                Route(session, lambda request: JSONResponse(self.session, 404 if self.deleted else 200)),
                Route(
                    f"{session}/threads", lambda request: JSONResponse({"data": list(self.threads.values())})
                ),
                Route(thread, lambda request: JSONResponse(self.threads[request.path_params["log"]])),
                *(Route(f"{path}/events", self._history) for path in (session, thread)),
                *(Route(f"{path}/stream", self._stream) for path in (f"{session}/events", session, thread)),
            ]
        )

    def emit(self, kind, log=LEAD, *, streamed=True, lagging=False, stored=True, **fields):
        event = {
            "id": f"sevt_{next(self._ids)}",
            "type": kind,
            "processed_at": datetime.now(UTC).isoformat(),
            **fields,
        }
        if lagging:
            self.lagging.add(event["id"])
        if stored:
            self.logs[log].append(event)
        if streamed:
            self.push(log, frame(event))
        return event

    def push(self, log, chunk):
        """None closes the log's streams, and an exception cuts them."""
        for queue in list(self.streams[log]):
            queue.append(chunk)

    def say(self, words, log=LEAD, **how):
        return self.emit("agent.message", log, content=text(words), **how)

    def start(self):
        self.session["status"] = "running"
        self.emit("session.status_running")
        self.emit("user.message", content=text("Go."))

    def idle(self, reason="end_turn", status="idle", **how):
        self.emit("session.status_idle", stop_reason={"type": reason}, **how)
        self.session["status"] = status

    def spawn(self, thread, name="worker", **fields):
        agent = {"type": "advisor"} if name == "anthropic.advisor" else {"name": name}
        listed = {
            "id": thread,
            "session_id": SESSION,
            "parent_thread_id": LEAD,
            "agent": agent,
            "status": "running",
        }
        self.threads[thread] = listed
        self.emit("session.thread_created", session_thread_id=thread, agent_name=name, **fields)
        self.thread_status(thread, "running")

    def thread_status(self, thread, status, reason="end_turn", **how):
        """Cross-posted, under another id."""
        self.threads[thread]["status"] = status
        fields = {
            "session_thread_id": thread,
            **({"stop_reason": {"type": reason}} if status == "idle" else {}),
        }
        self.emit(f"session.thread_status_{status}", thread, **fields, **how)
        self.emit(f"session.thread_status_{status}", **fields)

    def wait(self, condition):
        deadline = time.monotonic() + 10
        while not condition():
            assert time.monotonic() < deadline, "the tail never got there"
            time.sleep(0.001)

    def connected(self, log=LEAD, times=1):
        self.wait(lambda: self.opened[log] >= times and self.streams[log] and self.reads[log] >= times)

    def read_again(self, log=LEAD, times=2):
        """Waits for more reads of history, which shows that the tail has not ended."""
        reads = self.reads[log]
        self.wait(lambda: self.reads[log] >= reads + times)

    @contextmanager
    def playing(self, script):
        failures = []

        def play():
            try:
                script()
            except AssertionError as error:
                failures.append(error)
                self.deleted = True

        thread = threading.Thread(target=play)
        thread.start()
        try:
            yield
        finally:
            thread.join()
        assert failures == []

    async def _history(self, request):
        log, query = request.path_params.get("log", LEAD), request.query_params
        if log != LEAD and set(query) - {"limit", "page"}:
            return JSONResponse({}, 400)
        events = list(itertools.takewhile(lambda event: event["id"] not in self.lagging, self.logs[log]))
        positions = sorted(range(len(events)), reverse=query.get("order") == "desc")
        if "page" in query:
            positions = positions[positions.index(int(query["page"])) :]
        size = min(self.page_size, int(query["limit"]))
        next_page = str(positions[size]) if len(positions) > size else None
        self.reads[log] += next_page is None or query.get("order") == "desc"
        return JSONResponse({"data": [events[index] for index in positions[:size]], "next_page": next_page})

    async def _stream(self, request):
        log, queue = request.path_params.get("log", LEAD), [b": connected\n\n"]
        self.streams[log].append(queue)
        self.opened[log] += 1

        async def chunks():
            try:
                while True:
                    while not queue:
                        await asyncio.sleep(0.002)
                    if (chunk := queue.pop(0)) is None:
                        return
                    if isinstance(chunk, Exception):
                        raise chunk
                    yield chunk
            finally:
                self.streams[log][:] = [other for other in self.streams[log] if other is not queue]

        return StreamingResponse(chunks())
