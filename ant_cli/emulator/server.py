"""Running an application on loopback, in a background thread."""

import asyncio
import logging
import os
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from .errors import EmulatorError

_HOST = "127.0.0.1"
# Far longer than clients keep idle connections, so that none is closed just as it is reused.
_KEEP_ALIVE_SECONDS = 600

# Without a handler, Python prints these loggers' warnings into the output of the command.
for _name in ("uvicorn", "python_multipart", __package__):
    logging.getLogger(_name).addHandler(logging.NullHandler())


@contextmanager
def serve(app: ASGIApp, port: int = 0) -> Iterator[str]:
    """Yield the base URL while `app` is served. Port 0 takes any free port."""
    with _listen(port) as listener:
        url = f"http://{_HOST}:{listener.getsockname()[1]}"
        server = _Server(app)
        # Off the main thread, uvicorn installs no signal handlers.
        thread = threading.Thread(target=server.run_on, args=(listener,), name="emulator", daemon=True)
        thread.start()
        try:
            server.ready.result()
            yield url
        finally:
            server.stop.set_result(None)
            thread.join()


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise EmulatorError(f"Cannot listen on port {port}: ports go from 0 to 65535.")
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise EmulatorError(f"Cannot listen on {_HOST}:{port}: {reason}. Try another port.") from error
    # Connections inherit this. Without it, each response body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Server(uvicorn.Server):
    """Stops when told to. Uvicorn's own main loop and shutdown each sleep in steps of 0.1 s."""

    def __init__(self, app: ASGIApp) -> None:
        config = uvicorn.Config(
            app,
            interface="asgi3",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            proxy_headers=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )
        super().__init__(config)
        self.ready: Future[None] = Future()
        self.stop: Future[None] = Future()

    def run_on(self, listener: socket.socket) -> None:
        try:
            asyncio.run(self.serve([listener]))
        except BaseException as error:
            if self.ready.done():
                raise
            self.ready.set_exception(error)

    async def main_loop(self) -> None:
        self.ready.set_result(None)
        await asyncio.wrap_future(self.stop)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Nothing needs draining: a transaction never spans an await, so none is open now.
        for server in self.servers:
            server.close()
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await asyncio.sleep(0)  # Transports close their sockets on the next turn of the loop.
