"""Reading sessions: a long history, and the delay of a live line."""

import json
import statistics
import time
from collections.abc import Iterator
from functools import partial

from benchmarks.baselines import client
from benchmarks.harness import ANT, BASELINE, Bench, bench, medians, seconds_of
from benchmarks.rows import Row, faster, within

_FEW_SECONDS = 6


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
        yield faster(f"Tail {events:,} events of 25 threads", costs, 10, memory=True)
        project.save("s.jsonl", *ANT, "sessions", "export", session)
        trace = partial(project.cost, *ANT, "sessions", "trace")
        costs = medians(5, partial(trace, session), partial(project.cost, *tail))
        yield within("Trace that session, against its tail", costs, 1, memory=True)
        cost = sorted((trace("s.jsonl", "--format", "html") for _ in range(3)), key=lambda it: it.seconds)[1]
    figures = f"{cost.seconds:.3f} s", "", f"{cost.megabytes:.0f} MB"
    yield "Trace its export, as HTML", *figures, f"at most {_FEW_SECONDS} s", cost.seconds <= _FEW_SECONDS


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
    begun = min(seconds_of(thread["created_at"]) for thread in threads if thread["parent_thread_id"])
    # The emulator's `processed_at` is the moment of release.
    releases = (
        (arrived, seconds_of(json.loads(line)["event"]["processed_at"])) for arrived, line in arrivals
    )
    return [(released - begun, arrived - released) for arrived, released in releases]


def _p95(delays: list[tuple[float, float]], skipped: float) -> float:
    return statistics.quantiles([late for when, late in delays if when >= skipped], n=20)[-1] * 1000
