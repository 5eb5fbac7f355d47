"""A gateway on loopback that stands in for a proxy or for a server with a certificate."""

import asyncio
import threading
from contextlib import contextmanager, suppress


class Gateway:
    """Passes every connection to the loopback port `upstream`, whichever host was asked for.

    It speaks `http` or `socks` as a proxy, or nothing. With `tls`, it then takes the server's side of that.
    """

    def __init__(self, upstream, speaks=None, tls=None):
        self.upstream, self.speaks, self.tls = upstream, speaks, tls
        self.port = 0
        self.connections = 0
        self.asked_for = []

    @contextmanager
    def running(self):
        ready, stop = threading.Event(), threading.Event()

        async def serve():
            async with await asyncio.start_server(self._handle, "127.0.0.1", 0) as server:
                self.port = server.sockets[0].getsockname()[1]
                ready.set()
                await asyncio.to_thread(stop.wait)

        thread = threading.Thread(target=lambda: asyncio.run(serve()))
        thread.start()
        ready.wait()
        try:
            yield self
        finally:
            stop.set()
            thread.join()

    async def _handle(self, reader, writer):
        self.connections += 1
        with suppress(OSError, EOFError, asyncio.CancelledError):
            await self._greet(reader, writer)
            if self.tls:
                await writer.start_tls(self.tls)
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.upstream)
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))
        writer.close()

    async def _greet(self, reader, writer):
        if self.speaks == "http":
            self.asked_for.append(
                (await reader.readuntil(b"\r\n\r\n")).split()[1].decode().rpartition(":")[0]
            )
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        elif self.speaks == "socks":
            await reader.readexactly(3)
            writer.write(b"\x05\x00")
            length = (await reader.readexactly(5))[4]
            self.asked_for.append((await reader.readexactly(length + 2))[:-2].decode())
            writer.write(b"\x05\x00\x00\x01" + bytes(6))
        elif self.speaks == "nonsense":
            await reader.read(1)
            writer.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            raise EOFError


async def _copy(reader, writer):
    try:
        while chunk := await reader.read(2**16):
            writer.write(chunk)
    finally:
        writer.close()
