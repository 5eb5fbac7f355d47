"""Many eval runs at once under the API's rate limits, grading many stored runs, and loading many rows."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from benchmarks.harness import ANT, Bench, Cost, bench
from benchmarks.rows import Row

_RUNS, _AT_ONCE, _SECONDS = 200, 100, 30
_STORED_CASES, _STORED_RUNS = 50, 20
_ROWS = 10_000
_CHECKS = (
    "checks: [answer: {contains: scripted}, tool: {name: web_fetch, max: 0}, cost: 0.90, file: turn-1.md]"
)


@contextmanager
def _project(members: int, pace: float) -> Iterator[Bench]:
    """With an emulator that enforces the limits, and an applied agent called lead-0."""
    command = [*ANT, "emulator", "serve", "--port", "0", "--rate-limits", "--pace", str(pace)]
    with bench() as empty, empty.start(*command) as server:
        try:
            assert server.stdout is not None
            [url] = re.findall(r"ANTHROPIC_BASE_URL=(\S+)", server.stdout.readline().decode())
            project = replace(empty, url=url)
            if members:
                project.write_teams(1, members)
            else:
                project.write_agent("lead-0")
            project.write("environment.md", "config: {type: cloud}", "")
            project.apply()
            yield project
        finally:
            server.terminate()


def _write_cases(project: Bench, rows: int, runs: int, cue: str = "") -> None:
    fields = f"agent: ../agents/lead-0.md\nrows: rows.jsonl\nruns: {runs}\n{_CHECKS}"
    project.write("evals/ticket.md", fields, f"Look at ticket {{{{id}}}}. {cue}")
    (project.root / "evals/rows.jsonl").write_text("".join(f'{{"id": {row}}}\n' for row in range(rows)))


def _at_scale(members: int) -> tuple[Cost, int, int]:
    """What it took, how many reads it made, and how many requests were refused."""
    with _project(members, pace=1) as project, (log := project.root / "log").open("wb") as file:
        _write_cases(project, _RUNS, 1, f"[emulate: seconds={_SECONDS}]")
        command = (*ANT, "eval", "--yes", "--concurrency", str(_AT_ONCE), "--debug")
        cost = project.cost(*command, stderr=file.fileno())
        requests = log.read_text()
    return cost, requests.count("debug: GET"), requests.count("→ 429")


def evals() -> Iterator[Row]:
    ideal, work = _RUNS / _AT_ONCE * _SECONDS, f"Eval {_RUNS} runs of {_SECONDS} s, {_AT_ONCE} at a time"
    for team, members in (("one thread", 0), ("three threads", 2)):
        cost, reads, refused = _at_scale(members)
        ratio = cost.seconds / ideal
        yield (
            f"{work}, {team} each, under the rate limits",
            f"{cost.seconds:.1f} s",
            f"{ideal:.0f} s, the ideal",
            f"{ratio:.2f}× the time; {reads:,} reads; {refused} got 429; {cost.megabytes:.0f} MB",
            "at most 1.2×; no 429; under 200 MB",
            not refused and ratio <= 1.2 and cost.megabytes < 200,
        )


def regrade() -> Iterator[Row]:
    with bench() as project:
        project.write_teams(1, members=2)
        project.write("environment.md", "config: {type: cloud}", "")
        _write_cases(project, _STORED_CASES, 1)
        project.cost(*ANT, "eval", "--yes", "--out", "results")
        # Making them all would take ten minutes at the client's pace, so each case's run is copied.
        results = project.root / "results"
        for run in list(results.glob("runs/*/1")):
            for number in range(2, _STORED_RUNS + 1):
                shutil.copytree(run, run.with_name(str(number)))
        manifest = json.loads((results / "ant-eval.json").read_text())
        manifest["runs"] = dict.fromkeys(manifest["runs"], _STORED_RUNS)
        (results / "ant-eval.json").write_text(json.dumps(manifest))
        costs = [project.cost(*ANT, "eval", "--regrade", "results") for _ in range(3)]
        graded = json.loads((results / "results.json").read_text())["summary"]["runs"]["passed"]
    cost = sorted(costs, key=lambda cost: cost.seconds)[1]
    work = f"Regrade {graded:,} stored runs of three threads, and write the page"
    yield work, f"{cost.seconds:.3f} s", "", f"{cost.megabytes:.0f} MB", "under 10 s", cost.seconds < 10


def spreadsheet() -> Iterator[Row]:
    with bench() as project:
        project.write_teams(1, members=2)
        project.write("environment.md", "config: {type: cloud}", "")
        checks = 'checks: [answer: {contains: "{{expected}}"}, thread: "../agents/{{team}}.md", cost: 0.90]'
        project.write("evals/ticket.md", f"agent: ../agents/lead-0.md\nrows: rows.csv\n{checks}", "{{text}}")
        team = min(path.stem for path in project.root.glob("agents/*.md") if path.stem != "lead-0")
        lines = (f'{row};{team};"Order {row} never came.\nWhere is it?";{row}\r\n' for row in range(_ROWS))
        sheet = f"Tickets;;;\r\nid;team;text;expected\r\n{''.join(lines)}"
        (project.root / "evals/rows.csv").write_bytes(sheet.encode("utf-8-sig"))
        costs = [project.cost(*ANT, "eval", "--dry-run", "--format=json") for _ in range(3)]
    cost = sorted(costs, key=lambda cost: cost.seconds)[1]
    work = f"Load and price {_ROWS:,} cases from a CSV, with three checks each"
    yield work, f"{cost.seconds:.3f} s", "", f"{cost.megabytes:.0f} MB", "under 2 s", cost.seconds < 2
