"""How much later a session starts when it runs an edit as a draft."""

import time
from collections.abc import Iterator
from functools import partial

from benchmarks.baselines import client
from benchmarks.harness import ANT, Bench, Cost, bench, medians, seconds_of
from benchmarks.rows import Row

_DELAY = 0.1
_MOST_ROUND_TRIPS = 5


def draft() -> Iterator[Row]:
    with bench(_DELAY) as project:
        project.write_teams(1)
        project.write("environment.md", "config: {type: cloud}", "")
        project.apply()
        yield _row("Start a draft of one edit to a team of 20, 100 ms a request", project)
        project.add_other_agents(4978)
        yield _row("The same among 5,000 agents, once the draft has been used", project)


def _row(work: str, project: Bench) -> Row:
    ours, plain = medians(7, partial(_start_edited, project), partial(_start, project))
    later = (ours.seconds - plain.seconds) / _DELAY
    figures = f"{ours.seconds:.3f} s", f"{plain.seconds:.3f} s", f"{later:.1f} round trips later"
    return work, *figures, f"at most {_MOST_ROUND_TRIPS}", later <= _MOST_ROUND_TRIPS


def _start_edited(project: Bench) -> Cost:
    """The edit is new each time, and is then undone: a plain run would spend a request to warn of it."""
    subagent = project.root / "agents/member-0-0.md"
    applied = subagent.read_text()
    subagent.write_text(f"{applied}It is now {time.time()}.\n")
    cost = _start(project, "--draft")
    subagent.write_text(applied)
    return cost


def _start(project: Bench, *flags: str) -> Cost:
    """From the start of the process until the server has made the session."""
    started = time.time()
    cost = project.cost(*ANT, "run", "lead-0", "Hello", *flags)
    with client(project.url) as http:
        (newest,) = http.get("/v1/sessions?limit=1").json()["data"]
    return Cost(seconds_of(newest["created_at"]) - started, cost.megabytes)
