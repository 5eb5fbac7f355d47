"""ASGI middleware between the command and a server: it records requests and injects faults."""

import asyncio
import json
import re
from dataclasses import dataclass, field


@dataclass
class Seen:
    method: str
    path: str
    query: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    def __str__(self):
        return f"{self.method} {self.path}"


@dataclass
class Fault:
    """Answers `status` (None cuts the connection) to the next `times` requests that match."""

    pattern: str
    status: int | None
    times: float = 1
    after_acting: bool = False
    containing: str = ""
    message: str = "injected"
    headers: dict = field(default_factory=dict)

    def matches(self, seen):
        return (
            self.times > 0 and re.fullmatch(self.pattern, str(seen)) and self.containing.encode() in seen.body
        )


class Network:
    def __init__(self, app):
        self.app = app
        self.requests = []
        self.faults = []
        # Awaited with each request before the server sees it, to hold or to act on it.
        self.before = None
        self.in_flight = self.most_in_flight = 0

    def fail(self, pattern, status, **how):
        self.faults.append(Fault(pattern, status, **how))

    def seen(self, pattern):
        return [request for request in self.requests if re.fullmatch(pattern, str(request))]

    @property
    def writes(self):
        return self.seen("(POST|DELETE) .*")

    async def __call__(self, scope, receive, send):
        body = b""
        while (message := await receive()).get("more_body"):
            body += message["body"]
        body += message.get("body", b"")
        headers = {name.decode(): value.decode() for name, value in scope["headers"]}
        messages = [{"type": "http.request", "body": body}]

        async def replay():
            return messages.pop() if messages else await receive()

        if "x-test" in headers:
            return await self.app(scope, replay, send)
        seen = Seen(scope["method"], scope["path"], scope["query_string"].decode(), headers, body)
        self.requests.append(seen)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            if self.before:
                await self.before(seen)
        finally:
            self.in_flight -= 1
        fault = next((fault for fault in self.faults if fault.matches(seen)), None)
        if fault is None:
            return await self.app(scope, replay, send)
        fault.times -= 1
        if fault.after_acting:
            await self.app(scope, replay, _discard)
        return await _answer(fault, send)


async def _discard(message):
    pass


async def _answer(fault, send):
    body = json.dumps({"type": "error", "error": {"type": "api_error", "message": fault.message}}).encode()
    headers = {
        "request-id": "req_injected",
        "retry-after-ms": "1",
        "content-length": len(body),
        **fault.headers,
    }
    pairs = [(name.encode(), str(value).encode()) for name, value in headers.items() if value is not None]
    await send({"type": "http.response.start", "status": fault.status or 200, "headers": pairs})
    # Returning without the promised body makes the server drop the connection.
    if fault.status:
        await send({"type": "http.response.body", "body": body})


async def until(condition):
    """For `Network.before`: holds a request until the condition is true, or gives up on it."""
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.002)
