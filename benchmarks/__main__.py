"""Prints the table in docs/performance.md. Name benchmarks to run only those."""

import sys

from benchmarks import applying, capturing, drafts, evals, following, usage, watching

BENCHMARKS = (
    applying.create,
    applying.team,
    applying.tls,
    applying.unchanged,
    applying.startup,
    applying.scale,
    applying.crowded,
    drafts.draft,
    following.history,
    following.delay,
    watching.watch_crowd,
    watching.watch_delay,
    watching.watch_quiet,
    watching.watch_long,
    usage.usage,
    capturing.capture,
    evals.evals,
    evals.regrade,
    evals.spreadsheet,
)


def main(names: list[str]) -> None:
    print("| Work | ant | Baseline | Result | Target | Met |\n|---|---|---|---|---|---|")
    for benchmark in BENCHMARKS:
        for *cells, met in benchmark() if not names or benchmark.__name__ in names else ():
            print(f"| {' | '.join(map(str, cells))} | {'yes' if met else '**no**'} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
