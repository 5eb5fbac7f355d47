"""The emulator, with a delay on each request: python -m benchmarks.server DELAY PACE."""

import asyncio
import sys

from starlette.types import Receive, Scope, Send

from ant_cli.emulator import Store, create_app, serve


def main(delay: float, pace: float) -> None:
    with Store(None) as store:
        emulator = create_app(store, pace=pace)

        async def delayed(scope: Scope, receive: Receive, send: Send) -> None:
            await asyncio.sleep(delay)
            await emulator(scope, receive, send)

        with serve(delayed) as url:
            print(url, flush=True)
            sys.stdin.read()


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
