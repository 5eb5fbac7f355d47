"""`sessions watch`: a crowd of sessions, the delay of a command, a quiet workspace, and a long run."""

import json
import signal
import statistics
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from benchmarks.baselines import client
from benchmarks.harness import ANT, Bench, bench, seconds_of
from benchmarks.rows import Row

_LOOKUP = "{type: custom, name: lookup, description: Looks up., input_schema: {type: object}}"
# The file's time is when the command started. A second run for one call adds a line.
_TOOL = "--tool=lookup=sh -c 'echo >> runs/$ANT_CALL_ID'"
_MANY = 10_000
# Under the rate limits that many take over an hour. This lifts the client's own, and hurries its polls.
_HURRIED = """
from ant_cli.__main__ import run
from ant_cli.api import client
from ant_cli.sessions.follow import finder, follower
client.READS_A_MINUTE, finder._OVERLAP, follower.PATIENCE = 10**9, 1, follower.Patience(poll=0.3)
run()
"""


@contextmanager
def _workspace(*, pace: float = 0, limited: bool = True) -> Iterator[tuple[Bench, Callable[[int], str]]]:
    """Also gives a function that starts a session with so many calls, outside the rate limits."""
    with bench(pace=pace, limited=limited) as project, client(project.url) as http:
        project.write("agents/clerk.md", f"model: claude-sonnet-5-5\ntools: [{_LOOKUP}]")
        project.write("environment.md", "config: {type: cloud}", "")
        project.apply()
        (project.root / "runs").mkdir()
        agent, environment = (project.output(*ANT, "id", name) for name in ("clerk", "environment.md"))

        def create(calls: int) -> str:
            message = {
                "type": "user.message",
                "content": [{"type": "text", "text": f"[emulate: steps={calls}]"}],
            }
            body = {"agent": agent, "environment_id": environment, "initial_events": [message]}
            return str(http.post("/v1/sessions", json=body, headers={"x-unlimited": "1"}).json()["id"])

        yield project, create


class _Watcher:
    def __init__(self, project: Bench, *flags: str, program: tuple[str, ...] = ANT) -> None:
        self._out, self._err = project.root / "out.jsonl", project.root / "err.txt"
        self._said: Counter[str] = Counter()
        self._read_to = 0
        with self._out.open("wb") as out, self._err.open("wb") as err:
            command = (*program, "sessions", "watch", "--agent=clerk", _TOOL, "--format=jsonl", *flags)
            self._process = project.start(*command, stdout=out.fileno(), stderr=err.fileno())

    def __enter__(self) -> "_Watcher":
        self.wait_for("Watching", 1)
        return self

    def __exit__(self, *_: object) -> None:
        self._process.send_signal(signal.SIGTERM)
        self._process.wait()

    def count(self, word: str) -> int:
        """Of the lines on stderr that begin with this word."""
        with self._err.open("rb") as file:
            file.seek(self._read_to)
            lines = file.read().rpartition(b"\n")[0]
        self._read_to += len(lines)
        self._said.update(line.partition(" ")[0] for line in lines.decode().splitlines())
        return self._said[word]

    def wait_for(self, word: str, times: int) -> None:
        while self.count(word) < times:
            if self._process.poll() is not None:
                raise SystemExit(f"the watch ended: {self._err.read_text()[-500:]}")
            time.sleep(0.01)

    @property
    def lines(self) -> list[Any]:
        return [json.loads(line) for line in self._out.read_text().splitlines()]

    @property
    def refusals(self) -> int:
        return self._err.read_text().count(" 429 in ")

    @property
    def megabytes(self) -> float:
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self._process.pid)])) / 1e3


def watch_crowd() -> Iterator[Row]:
    with _workspace(pace=1) as (project, create), client(project.url) as http:
        with _Watcher(project, "--debug") as watcher:
            began, sessions, megabytes = time.monotonic(), [create(1) for _ in range(200)], 0.0
            while watcher.count("-") < len(sessions):
                megabytes = max(megabytes, watcher.megabytes)
                time.sleep(0.25)
            seconds = time.monotonic() - began
        pages = (
            http.get(f"/v1/sessions/{it}/events?limit=1000", headers={"x-unlimited": "1"}) for it in sessions
        )
        stored = Counter(event["id"] for page in pages for event in page.json()["data"])
        shown = Counter(line["event"]["id"] for line in watcher.lines)
        runs = [path.stat().st_size for path in (project.root / "runs").iterdir()]
        is_once, refusals = shown == stored and runs == [1] * len(sessions), watcher.refusals
    counts = f"{shown.total():,} of {stored.total():,} events; {sum(runs)} commands; {refusals} 429s"
    yield (
        "Watch 200 sessions at once, each with one call",
        f"{seconds:.1f} s",
        "",
        f"{counts}; {megabytes:.0f} MB",
        "each once; no 429; under 200 MB",
        is_once and not refusals and megabytes < 200,
    )


def watch_delay() -> Iterator[Row]:
    with _workspace(pace=1) as (project, create):
        with _Watcher(project) as watcher:
            for _ in range(10):
                create(22)
            watcher.wait_for("-", 10)
        calls = defaultdict(list)
        for line in watcher.lines:
            if line["event"]["type"] == "agent.custom_tool_use":
                calls[line["session_id"]].append(line["event"])
        started = {path.name: path.stat().st_mtime for path in (project.root / "runs").iterdir()}
    # What was called before a session's first command may have been called before the session was found.
    delays = [
        started[call["id"]] - made
        for of_session in calls.values()
        for call in of_session
        if (made := seconds_of(call["processed_at"])) > started[of_session[0]["id"]]
    ]
    p95 = statistics.quantiles(delays, n=20)[-1] * 1000
    work = f"Watch: from a call to its command, 95th percentile of {len(delays)} in 10 sessions"
    yield work, f"{p95:.0f} ms", "", "", "under 200 ms", p95 < 200


def watch_quiet() -> Iterator[Row]:
    with _workspace() as (project, create):
        for _ in range(_MANY):
            create(0)
        time.sleep(2)
        with _Watcher(project, "--debug", "--since=1s") as watcher:
            time.sleep(2)
            before = watcher.count("debug:")
            time.sleep(60)
            requests = watcher.count("debug:") - before
    work = f"Watch: nothing happening, with {_MANY:,} sessions older than `--since`"
    yield work, f"{requests} requests a minute", "", "", "at most 60", requests <= 60


def watch_long() -> Iterator[Row]:
    with (
        _workspace(limited=False) as (project, create),
        _Watcher(project, program=(sys.executable, "-c", _HURRIED)) as watcher,
    ):
        for started in range(_MANY):
            watcher.wait_for("-", started - 19)
            if started == 1020:
                early = watcher.megabytes
            create(1)
        watcher.wait_for("-", _MANY)
        late = watcher.megabytes
    work = f"Watch {_MANY:,} sessions, 20 at a time, with no rate limit: memory at the end, and after 1,000"
    yield (
        work,
        f"{late:.1f} MB",
        f"{early:.1f} MB",
        f"{late / early - 1:+.1%}",
        "within 10%",
        late <= early * 1.1,
    )
