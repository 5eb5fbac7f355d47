"""Running a command for a tool call: with no shell and no credential, for a limited time and output."""

import asyncio
import inspect
import json
import os
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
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

    async def run(self, call: Call, session_id: str) -> Finished:
        try:
            # In a thread, so that a slow one holds up no other session.
            made = await asyncio.to_thread(self.function, {} if call.input is None else call.input)
            made = await made if inspect.isawaitable(made) else made
            return Finished(made if isinstance(made, str) else json.dumps(made), exit_code=0)
        except Exception as error:
            return Finished(stderr=str(error), fault=f"raised {type(error).__name__}")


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
