"""Running a command for a tool call: with no shell and no credential, for a limited time and output."""

import asyncio
import inspect
import json
import os
import shutil
import signal
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from pathlib import Path

from ant_cli.sessions.follow.calls import Call
from ant_cli.sessions.follow.waiting import wait_for
from ant_cli.values import Json

# Whatever `ant` itself could authenticate with. In GitHub Actions, the last gives a token for the API.
_CREDENTIALS = ("ANTHROPIC_", "GH_TOKEN", "GITHUB_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_")
DEFAULT_SECONDS = 60
MAX_OUTPUT_BYTES = 2**20
_STDERR_BYTES = 4000
# For a killed process to go, and for a pipe that a process outside its group still holds.
_SECONDS_TO_CLOSE = 1


@dataclass(frozen=True)
class Finished:
    stdout: str = ""
    # Only its end.
    stderr: str = ""
    # None if it did not exit by itself.
    exit_code: int | None = None
    # What went wrong, to follow "the command"; blank if it exited with 0.
    fault: str = ""


@dataclass(frozen=True)
class ToolCommand:
    argv: Sequence[str]
    seconds: float = DEFAULT_SECONDS
    cwd: Path | None = None
    environ: Mapping[str, str] = field(default_factory=dict, repr=False)

    def can_start(self) -> bool:
        program = os.path.join(self.cwd or "", self.argv[0]) if "/" in self.argv[0] else self.argv[0]
        return bool(shutil.which(program, path=self.environ.get("PATH", os.defpath)))

    async def run(self, call: Call, session_id: str) -> Finished:
        stdin = f"{json.dumps({} if call.input is None else call.input)}\n".encode()
        variables = {"ANT_SESSION_ID": session_id, "ANT_CALL_ID": call.id}
        return await run_command(
            self.argv, stdin, seconds=self.seconds, cwd=self.cwd, environ=self.environ, variables=variables
        )


@dataclass(frozen=True)
class ToolFunction:
    """Takes a call's input, and returns text or anything that JSON can hold. It may be async."""

    function: Callable[[Json], object]
    seconds: float | None = None

    async def run(self, call: Call, session_id: str) -> Finished:
        function, given = self.function, {} if call.input is None else call.input
        try:
            async with asyncio.timeout(self.seconds) as limit:
                is_async = inspect.iscoroutinefunction(function)
                made = function(given) if is_async else await _in_own_thread(function, given)
                made = await made if inspect.isawaitable(made) else made
            return Finished(made if isinstance(made, str) else json.dumps(made), exit_code=0)
        except Exception as error:
            if limit.expired():
                return Finished(fault=f"timed out after {self.seconds:g} s, and may still take effect")
            return Finished(stderr=str(error), fault=f"raised {type(error).__name__}")


async def _in_own_thread(function: Callable[[Json], object], given: Json) -> object:
    """In a pool, a few calls that hang would hold up all the others, and the program's exit."""
    future: Future[object] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function(given))
        except (Exception, SystemExit) as error:
            # An asyncio future takes neither of these two.
            is_special = isinstance(error, StopIteration | SystemExit)
            future.set_exception(RuntimeError(repr(error)) if is_special else error)

    threading.Thread(target=copy_context().run, args=[work], daemon=True).start()
    return await asyncio.wrap_future(future)


async def run_command(
    argv: Sequence[str],
    stdin: bytes = b"",
    *,
    seconds: float = DEFAULT_SECONDS,
    cwd: Path | None = None,
    environ: Mapping[str, str],
    variables: Mapping[str, str] | None = None,
) -> Finished:
    """However it ends, a cancel included, the process is gone afterwards, and so are its children."""
    inherited = {name: value for name, value in environ.items() if not name.startswith(_CREDENTIALS)}
    try:
        # A session of its own keeps it off the terminal, and makes it and its children one group.
        transport, process = await asyncio.get_running_loop().subprocess_exec(
            _Process, *argv, cwd=cwd, env={**inherited, **(variables or {})}, start_new_session=True
        )
    except (OSError, ValueError) as error:
        return Finished(fault=f"could not be started: {getattr(error, 'strerror', error)}: {argv[0]}")
    try:
        pipe = transport.get_pipe_transport(0)
        assert isinstance(pipe, asyncio.WriteTransport)
        pipe.write(stdin)
        pipe.write_eof()
        in_time = await wait_for(process.over, seconds)
    finally:
        _kill_group(transport)
        await wait_for(process.closed, _SECONDS_TO_CLOSE)
        transport.close()
    stderr = process.stderr.decode(errors="replace").strip()
    if len(process.stdout) > MAX_OUTPUT_BYTES:
        return Finished(stderr=stderr, fault=f"printed more than {MAX_OUTPUT_BYTES // 2**20} MiB")
    if not in_time:
        return Finished(stderr=stderr, fault=f"timed out after {seconds:g} s")
    code = transport.get_returncode() or 0
    fault = f"was killed by signal {-code}" if code < 0 else f"exited with {code}" if code else ""
    return Finished(process.stdout.decode(errors="replace"), stderr, code if code >= 0 else None, fault)


class _Process(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.stdout, self.stderr = bytearray(), bytearray()
        # It has exited or printed too much; and its pipes have closed as well.
        self.over, self.closed = asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.stderr = (self.stderr + data)[-_STDERR_BYTES:]
        elif len(self.stdout) <= MAX_OUTPUT_BYTES:
            self.stdout += data
        if len(self.stdout) > MAX_OUTPUT_BYTES:
            self.over.set()

    def process_exited(self) -> None:
        self.over.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()


def _kill_group(transport: asyncio.SubprocessTransport) -> None:
    with suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(transport.get_pid(), signal.SIGKILL)
        else:
            transport.kill()
