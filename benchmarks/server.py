"""The emulator, with a delay on each request: python -m benchmarks.server DELAY PACE [TLS_KEY]."""

import asyncio
import socket
import sys

import uvicorn
from starlette.types import Receive, Scope, Send

from ant_cli.emulator import Store, create_app


async def main(delay: str, pace: str, tls_key: str | None = None) -> None:
    with Store(None) as store, socket.create_server(("127.0.0.1", 0)) as listener:
        emulator = create_app(store, pace=float(pace))

        async def delayed(scope: Scope, receive: Receive, send: Send) -> None:
            await asyncio.sleep(float(delay))
            await emulator(scope, receive, send)

        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(
            delayed, lifespan="off", log_level="error", timeout_keep_alive=600, ssl_certfile=tls_key
        )
        config.load()
        server = uvicorn.Server(config)
        serving = asyncio.create_task(server.serve([listener]))
        print(listener.getsockname()[1], flush=True)
        await asyncio.to_thread(sys.stdin.read)
        server.should_exit = server.force_exit = True
        await serving


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
