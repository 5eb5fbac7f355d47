"""The emulator, with each request delayed: python -m benchmarks.server DELAY PACE LIMITED [TRUSTED_FILE]."""

import asyncio
import socket
import sys
from pathlib import Path

import certifi
import trustme
import uvicorn
from starlette.types import Receive, Scope, Send

from ant_cli.emulator import Store, create_app


def _issue_certificate(trusted: Path) -> Path:
    """Returns the server's key. Clients are to trust the file `trusted`."""
    authority, key = trustme.CA(), trusted.with_name("key.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(key)
    # With the public authorities, so that loading them takes as long as it does in real use.
    trusted.write_bytes(Path(certifi.where()).read_bytes() + authority.cert_pem.bytes())
    return key


async def main(delay: str, pace: str, limited: str, trusted: str | None = None) -> None:
    key = _issue_certificate(Path(trusted)) if trusted else None
    with Store(None) as store, socket.create_server(("127.0.0.1", 0)) as listener:
        emulator = create_app(store, pace=float(pace), rate_limits=limited == "1")
        unlimited = create_app(store, pace=float(pace))

        async def delayed(scope: Scope, receive: Receive, send: Send) -> None:
            await asyncio.sleep(float(delay))
            # For a benchmark to prepare its workspace.
            await (unlimited if (b"x-unlimited", b"1") in scope["headers"] else emulator)(
                scope, receive, send
            )

        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(
            delayed, lifespan="off", log_level="error", timeout_keep_alive=600, ssl_certfile=key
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
