"""Dependency order, and the cycles that prevent one."""

import heapq
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from ant_cli.kinds import rank
from ant_cli.problems import Problem
from ant_cli.project.resources import Resource


def dependency_order(resources: Mapping[str, Resource]) -> dict[str, Resource]:
    """Of the resources whose dependencies are listed already, the least by kind and key comes next."""
    sorter = TopologicalSorter({key: resources.keys() & r.dependencies for key, r in resources.items()})
    sorter.prepare()
    ready: list[tuple[int, str]] = []
    ordered: dict[str, Resource] = {}
    while sorter.is_active():
        for key in sorter.get_ready():
            heapq.heappush(ready, (rank(resources[key].kind), key))
        _, key = heapq.heappop(ready)
        ordered[key] = resources[key]
        sorter.done(key)
    return ordered


def cycles(resources: Mapping[str, Resource]) -> Iterator[Problem]:
    graph = {key: resource.dependencies for key, resource in resources.items()}
    while cycle := _first_cycle(graph):
        # Each file is reported once, however many circles it is in.
        for key in cycle[1:]:
            del graph[key]
        reference = next(ref for ref in resources[cycle[0]].references if ref.key == cycle[1])
        yield Problem(
            f"these files refer to each other in a circle: {' → '.join(cycle)}",
            "remove one of the references; an agent that another lists cannot list agents itself",
            reference.location,
        )


def _first_cycle(graph: Mapping[str, tuple[str, ...]]) -> list[str]:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        # graphlib lists each file before the one that refers to it.
        return list(reversed(error.args[1]))
    return []
