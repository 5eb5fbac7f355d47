"""ASGI middleware for a server that is slow to agree with itself: writes that land late, and stale reads."""

import json

PAGE = b"<html><body>Service Unavailable</body></html>"


class Gateway:
    def __init__(self, app):
        self.app = app
        # The next write gets this status and an HTML page, and reaches the server only at `deliver`.
        self.holds_write = None
        # How many requests pass before a held write is delivered without being asked.
        self.holds_for = 99
        # How many of the next reads of one resource show it as it was before its last write.
        self.stale_reads = 0
        self._held = []
        self._before_last_write = {}

    async def __call__(self, scope, receive, send):
        is_test = any(name == b"x-test" for name, _ in scope["headers"])
        self.holds_for -= not is_test
        if self._held and (self.holds_for < 0 or scope["path"] == "/deliver"):
            await self._pass_on(*self._held.pop(), _discard)
        if scope["path"] == "/deliver":
            return await reply(send, 200, b"{}")
        if scope["method"] == "GET":
            if self.stale_reads and not is_test and scope["path"] in self._before_last_write:
                self.stale_reads -= 1
                return await reply(send, 200, self._before_last_write[scope["path"]])
            return await self.app(scope, receive, send)
        message = await receive()
        if self.holds_write and not is_test:
            self._held.append((scope, message))
            status, self.holds_write = self.holds_write, None
            return await reply(send, status, PAGE, "text/html")
        return await self._pass_on(scope, message, send)

    def deliver(self, project):
        project.call("GET", "/deliver")

    async def _pass_on(self, scope, message, send):
        path = "/".join(scope["path"].split("/")[:4])
        if path.count("/") == 3 and not scope["path"].endswith("/archive"):
            sent = []

            async def keep(message):
                sent.append(message.get("body", b""))

            await self.app({**scope, "method": "GET", "path": path}, _giving({"type": "http.request"}), keep)
            if "id" in json.loads(b"".join(sent)):
                self._before_last_write[path] = b"".join(sent)
        else:
            self._before_last_write.pop(path, None)
        await self.app(scope, _giving(message), send)


async def reply(send, status, body, content_type="application/json"):
    headers = [(b"content-type", content_type.encode()), (b"retry-after-ms", b"1")]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def answering(project, matches, status, body=b"", content_type="text/html"):
    """Until the returned function is called, requests that match get this and do not reach the server."""
    app = project.network.app

    async def server(scope, receive, send):
        if matches(f"{scope['method']} {scope['path']}"):
            return await reply(send, status, body, content_type)
        return await app(scope, receive, send)

    project.network.app = server
    return lambda: setattr(project.network, "app", app)


def _giving(message):
    async def receive():
        return message

    return receive


async def _discard(message):
    pass
