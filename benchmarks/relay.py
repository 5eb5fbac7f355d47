"""Puts a loopback server a network's round trip away: python -m benchmarks.relay PORT."""

import asyncio
import sys
from contextlib import suppress
from functools import partial

ROUND_TRIP = 0.03


async def _carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    """Every byte arrives half a round trip late, however many are on their way."""
    loop = asyncio.get_running_loop()
    with suppress(ConnectionError):
        while data := await source.read(2**16):
            loop.call_later(ROUND_TRIP / 2, sink.write, data)
    loop.call_later(ROUND_TRIP / 2, sink.close)


async def _relay(port: int, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
    # The kernel has answered at once, so TCP's handshake is charged here.
    _, (from_server, to_server) = await asyncio.gather(
        asyncio.sleep(ROUND_TRIP), asyncio.open_connection("127.0.0.1", port)
    )
    # The relay may be stopped while the last bytes are still on their way.
    with suppress(asyncio.CancelledError):
        await asyncio.gather(_carry(from_client, to_server), _carry(from_server, to_client))


async def main(port: int) -> None:
    relay = await asyncio.start_server(partial(_relay, port), "127.0.0.1", 0)
    print(relay.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
