"""A row of the table: the work, two figures, the result, the target, and whether it is met."""

from benchmarks.harness import Cost

Row = tuple[str, str, str, str, str, bool]

_MOST_MEGABYTES = 150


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
