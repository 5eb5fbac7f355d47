"""Prints the table in docs/performance.md. Name benchmarks to run only those."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial

from benchmarks.baselines import client
from benchmarks.harness import ANT, BASELINE, Bench, Cost, bench, medians

Row = tuple[str, str, str, str, str, bool]

_IMPORTS = "import typer, httpx, yaml, frontmatter, rich.console; httpx.Client()"
_MOST_MEGABYTES = 150
_FEW_SECONDS = 6
_SESSIONS = 10_000


def faster(work: str, costs: tuple[Cost, Cost], times: float, *, memory: bool = False) -> Row:
    ratio = costs[1].seconds / costs[0].seconds
    return _row(work, costs, f"{ratio:.1f}× faster", f"{times}× faster", ratio >= times, memory)


def within(work: str, costs: tuple[Cost, Cost], times: float, *, memory: bool = False) -> Row:
    ratio = costs[0].seconds / costs[1].seconds
    return _row(work, costs, f"{ratio:.2f}× the time", f"at most {times}×", ratio <= times, memory)


def _row(work: str, costs: tuple[Cost, Cost], result: str, target: str, met: bool, memory: bool) -> Row:
    ours, baseline = costs
    if memory:
        result, target = f"{result}; {ours.megabytes:.0f} MB", f"{target}; under {_MOST_MEGABYTES} MB"
        met = met and ours.megabytes < _MOST_MEGABYTES
    return work, f"{ours.seconds:.3f} s", f"{baseline.seconds:.3f} s", result, target, met


def _create(leads: int, delay: float) -> Cost:
    with bench(delay) as project:
        project.write_teams(leads)
        return project.apply()


def create() -> Iterator[Row]:
    with bench(0.1) as other:
        costs = medians(
            3, lambda: _create(5, 0.1), lambda: other.cost(*BASELINE, "create_one_at_a_time", "100")
        )
    yield faster("Create 100 agents, 100 ms a request", costs, 8)


def unchanged() -> Iterator[Row]:
    with bench(0.1) as project:
        project.write_teams(5)
        project.apply()
        costs = medians(
            7, project.apply, lambda: project.cost(*BASELINE, "read_eight_at_a_time", "claude-lock.json")
        )
    yield faster("The same project, unchanged", costs, 2)


def startup() -> Iterator[Row]:
    with bench() as project:
        project.write_teams(1, members=2)
        project.write("environment.md", "config: {type: cloud}", "")
        project.apply()

        def python(code: str) -> Callable[[], Cost]:
            return lambda: project.cost(sys.executable, "-c", code)

        yield within(
            "Four resources, unchanged, no latency", medians(15, project.apply, python(_IMPORTS)), 1.6
        )
        for arguments in (["--version"], ["id", "lead-0"]):
            costs = medians(15, partial(project.cost, *ANT, *arguments), python("import typer"))
            yield within(f"`ant {arguments[0]}`", costs, 1.5)


def scale() -> Iterator[Row]:
    costs = medians(3, lambda: _create(50, 0), lambda: _create(5, 0))
    yield within("Create 1,000 agents, against 100, no latency", costs, 10, memory=True)
    with bench() as large, bench() as small:
        for project, leads in ((large, 50), (small, 5)):
            project.write_teams(leads)
            project.apply()
        costs = medians(5, large.apply, small.apply)
    yield within("The same two, unchanged", costs, 10, memory=True)


def crowded() -> Iterator[Row]:
    with bench(0.1) as among_many, bench(0.1) as alone:
        for project in (among_many, alone):
            project.write_teams(1, members=3)
            project.apply()
        with client(among_many.url) as http, ThreadPoolExecutor(64) as pool:
            bodies = ({"name": f"other-{number}", "model": "claude-sonnet-5-5"} for number in range(4996))
            for response in pool.map(lambda body: http.post("/v1/agents", json=body), bodies):
                response.raise_for_status()
        costs = medians(7, among_many.apply, alone.apply)
    # One page more would add 100 ms, which is about a fifth.
    yield within("Four unchanged agents among 5,000, against alone, 100 ms a request", costs, 1.1)


def history() -> Iterator[Row]:
    with bench() as project:
        project.write_teams(1, members=2)
        project.write("environment.md", "config: {type: cloud}", "")
        project.apply()
        session = project.output(
            *ANT, "sessions", "create", "lead-0", "[emulate: threads=24] [emulate: steps=1335]"
        )
        tail = (*ANT, "sessions", "tail", session, "--format", "jsonl")
        with project.save("tail.jsonl", *tail).open("rb") as lines:
            events = sum(1 for _ in lines)
        costs = medians(
            3, lambda: project.cost(*tail), lambda: project.cost(*BASELINE, "loop_with_the_sdk", session)
        )
        yield faster(f"Tail {events:,} events of 25 threads", costs, 3, memory=True)
        project.save("s.jsonl", *ANT, "sessions", "export", session)
        trace = partial(project.cost, *ANT, "sessions", "trace")
        costs = medians(3, partial(trace, session), partial(trace, "s.jsonl", "--format", "html"))
    for work, cost in zip(("Trace that session", "Trace its export, as HTML"), costs, strict=True):
        result = f"{cost.megabytes:.0f} MB"
        yield (
            work,
            f"{cost.seconds:.3f} s",
            "",
            result,
            f"at most {_FEW_SECONDS} s",
            cost.seconds <= _FEW_SECONDS,
        )


def delay() -> Iterator[Row]:
    with bench(pace=1) as project:
        project.write_agent("planner", "multiagent: {type: multiagent_20261001, subagents: {type: disabled}}")
        project.write("environment.md", "config: {type: cloud}", "")
        project.apply()
        readers = ((*ANT, "sessions", "tail", "--format", "jsonl"), (*BASELINE, "read_one_stream"))
        runs = [[_delays(project, reader) for reader in readers] for _ in range(3)]
    for work, skipped in (("64 live threads", 1), ("the same with the second in which all 64 start", 0)):
        ours, bare = (
            statistics.median(_p95(delays, skipped) for delays in side) for side in zip(*runs, strict=True)
        )
        figures = f"{ours:.0f} ms", f"{bare:.0f} ms", f"{ours - bare:.0f} ms more"
        yield f"Release to line, 95th percentile: {work}", *figures, "at most 50 ms more", ours - bare <= 50


def _delays(project: Bench, reader: tuple[str, ...]) -> list[tuple[float, float]]:
    """For each event, how long after the first child it was released, and how late its line came."""
    session = project.output(
        *ANT, "sessions", "create", "planner", "[emulate: threads=64] [emulate: steps=24]"
    )
    with project.start(*reader, session) as process:
        assert process.stdout is not None
        arrivals = [(time.time(), line) for line in process.stdout]
    with client(project.url) as http:
        threads = http.get(f"/v1/sessions/{session}/threads?limit=100").json()["data"]
    begun = min(_seconds(thread["created_at"]) for thread in threads if thread["parent_thread_id"])
    # The emulator's `processed_at` is the moment of release.
    releases = ((arrived, _seconds(json.loads(line)["event"]["processed_at"])) for arrived, line in arrivals)
    return [(released - begun, arrived - released) for arrived, released in releases]


def _p95(delays: list[tuple[float, float]], skipped: float) -> float:
    return statistics.quantiles([late for when, late in delays if when >= skipped], n=20)[-1] * 1000


def _seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def usage() -> Iterator[Row]:
    with bench() as project:
        project.write_agent("worker")
        project.write("environment.md", "config: {type: cloud}", "")
        project.apply()
        agent, environment = (project.output(*ANT, "id", name) for name in ("worker", "environment.md"))
        message = {"type": "user.message", "content": [{"type": "text", "text": "[emulate: steps=1]"}]}
        body = {"agent": agent, "environment_id": environment, "initial_events": [message]}
        with client(project.url) as http:
            for _ in range(_SESSIONS):
                http.post("/v1/sessions", json=body).raise_for_status()
        command = (*ANT, "usage", "--by", "day", "--format", "json")
        cost = max((project.cost(*command) for _ in range(3)), key=lambda cost: cost.megabytes)
        logged = subprocess.run(
            [*command, "--debug"], cwd=project.root, env=project.environment, capture_output=True, check=True
        )
    sessions, requests = json.loads(logged.stdout)["sessions"], logged.stderr.count(b"debug: GET")
    yield (
        f"`ant usage --by day`, {sessions:,} sessions",
        f"{cost.seconds:.3f} s",
        "",
        f"{requests} requests; {cost.megabytes:.0f} MB",
        "about 100 requests; under 100 MB",
        requests <= 105 and cost.megabytes < 100,
    )


def main(names: list[str]) -> None:
    print("| Work | ant | Baseline | Result | Target | Met |\n|---|---|---|---|---|---|")
    for benchmark in (create, unchanged, startup, scale, crowded, history, delay, usage):
        for *cells, met in benchmark() if not names or benchmark.__name__ in names else ():
            print(f"| {' | '.join(map(str, cells))} | {'yes' if met else '**no**'} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
