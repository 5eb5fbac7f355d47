"""Applying projects, small and large, and starting up."""

from collections.abc import Iterator
from functools import partial

from benchmarks.harness import ANT, BASELINE, Cost, bench, medians
from benchmarks.relay import ROUND_TRIP
from benchmarks.rows import Row, faster, within

_IMPORTS = "import typer, httpx, yaml, frontmatter, rich.console; httpx.Client()"


def _create(leads: int, delay: float, members: int = 19, *, distant: bool = False) -> Cost:
    with bench(delay, distant=distant) as project:
        project.write_teams(leads, members)
        return project.apply()


def create() -> Iterator[Row]:
    with bench(0.1) as other:
        costs = medians(
            3, lambda: _create(5, 0.1), lambda: other.cost(*BASELINE, "create_one_at_a_time", "100")
        )
    yield faster("Create 100 agents, 100 ms a request", costs, 11)


def team() -> Iterator[Row]:
    with bench() as other:
        ours, imports = medians(15, partial(_create, 1, 0.1, 3), partial(other.python, _IMPORTS))
    yield within("Create a lead and three subagents, 100 ms a request", (ours, imports.plus(3 * 0.1)), 1.1)


def tls() -> Iterator[Row]:
    # The longest chain is the read and then each wave of writes: subagents and lead, or 100 at 32 a time.
    for work, leads, members, chain in (("100 agents", 5, 19, 5), ("the four", 1, 3, 3)):
        near = partial(_create, leads, 0.1, members)
        ours, plain = medians(7, partial(near, distant=True), near)
        # A handshake is two round trips: TCP's, and that of TLS 1.3.
        baseline = plain.plus((2 + chain) * ROUND_TRIP)
        yield within(f"Create {work} over TLS, 30 ms a network round trip", (ours, baseline), 1.15)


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
        yield within(
            "Four resources, unchanged, no latency",
            medians(15, project.apply, partial(project.python, _IMPORTS)),
            1.6,
        )
        for arguments in (["--version"], ["id", "lead-0"]):
            costs = medians(
                15, partial(project.cost, *ANT, *arguments), partial(project.python, "import typer")
            )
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
        among_many.add_other_agents(4996)
        costs = medians(7, among_many.apply, alone.apply)
    # One page more would add 100 ms, which is about a fifth.
    yield within("Four unchanged agents among 5,000, against alone, 100 ms a request", costs, 1.1)
