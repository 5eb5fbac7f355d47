"""The most that an eval can spend, said before it starts."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ant_cli.evals.cases import Case
from ant_cli.evals.checks import CommandCheck
from ant_cli.evals.folder import Manifest, ResultsFolder
from ant_cli.evals.judge import allowance_cents, judge_checks
from ant_cli.evals.schedule import most_extra_runs, planned_jobs
from ant_cli.views.screen import Screen, Stream
from ant_cli.views.tables import show_table
from ant_cli.views.text import count, money


class Share(NamedTuple):
    """The sessions that one case may still start, on both sides."""

    case: Case
    first_runs: int
    extra_runs: int
    # For each run.
    judge_cents: int

    @property
    def runs(self) -> int:
        return self.first_runs + self.extra_runs

    @property
    def cents(self) -> int:
        return self.runs * (self.case.budget_cents + self.judge_cents)


@dataclass(frozen=True)
class Ceiling:
    manifest: Manifest
    shares: Sequence[Share]
    already_done: int
    spent_cents: int
    # For judging the runs that are done.
    owed_cents: int

    @classmethod
    def of(
        cls,
        cases: Sequence[Case],
        compared: Collection[str],
        manifest: Manifest,
        folder: ResultsFolder,
        owed_cents: int,
    ) -> "Ceiling":
        """`compared` names the cases that the baseline has. No run is listed unless some are stored."""
        records = folder.records(manifest)
        final = {run for run, record in records.items() if record.is_final}
        jobs = planned_jobs(cases, manifest, folder) if final else ()
        done = Counter((job.case.name, job.is_extra) for job in jobs if job.folder in final)

        def share(case: Case) -> Share:
            sides = 2 if manifest.is_paired and case.name in compared else 1
            extra = most_extra_runs(manifest) if case.name in compared and not case.strict else 0
            first_left = sides * case.runs - done[case.name, False]
            judged = 0 if manifest.local else allowance_cents(judge_checks(case), manifest.judge_model)
            return Share(case, first_left, max(sides * extra - done[case.name, True], 0), judged)

        spent = sum(record.cost_cents or 0 for record in records.values()) + math.floor(folder.judge_cents())
        return cls(manifest, [it for it in map(share, cases) if it.runs], done.total(), spent, owed_cents)

    @property
    def first_runs(self) -> int:
        return sum(share.first_runs for share in self.shares)

    @property
    def budgets_cents(self) -> int:
        return sum(share.cents for share in self.shares) + self.owed_cents

    @property
    def judge_cents(self) -> int:
        return sum(share.runs * share.judge_cents for share in self.shares) + self.owed_cents

    @property
    def cents(self) -> int:
        cap = self.manifest.max_cost_cents
        return self.budgets_cents if cap is None else min(self.budgets_cents, max(cap - self.spent_cents, 0))


def show_ceiling(out: Stream, ceiling: Ceiling) -> None:
    manifest, shares = ceiling.manifest, ceiling.shares
    cases = [share.case for share in shares]
    sides = "the working tree" if manifest.draft else "what is deployed"
    sides += " and what is deployed" if manifest.deployed_cases else ""
    if ceiling.already_done:
        out.say(f"{count(ceiling.already_done, 'run')} ended earlier, and will not be started again.")
    if ceiling.owed_cents:
        out.say(f"The judge has yet to rule on some of them: at most {money(ceiling.owed_cents)}.")
    if not shares:
        return
    most = f"at most {money(ceiling.cents)}"
    if ceiling.cents < ceiling.budgets_cents:
        most += f" by --max-cost, of {money(ceiling.budgets_cents)} in budgets"
    out.say(f"{count(ceiling.first_runs, 'run')} of {count(len(cases), 'case')}, on {sides}: {most}.", "bold")
    if extra_runs := sum(share.extra_runs for share in shares):
        dollars = money(sum(it.extra_runs * (it.case.budget_cents + it.judge_cents) for it in shares))
        said = f"up to {count(extra_runs, 'extra run')} ({dollars}), made only for cases that lose passes"
        out.say(f"The budgets include {said}.", "dim")
    if ceiling.judge_cents:
        out.say(
            f"The budgets include {money(ceiling.judge_cents)} for the judge, {manifest.judge_model}.", "dim"
        )
    if manifest.local:
        out.say("On the emulator, costs are made up and nothing is spent.", "dim")
    else:
        out.say("Each thread can pass its session's budget by one request.", "dim")
    if any(tool.argv for case in cases for tool in case.tools.values()) or any(
        isinstance(check, CommandCheck) for case in cases for check in case.checks
    ):
        out.say("These cases run commands on this machine.", "dim")
    if any(store.writable for case in cases for store in case.memory):
        out.say("These cases can write to memory.", "yellow")


def show_dry_run(screen: Screen, ceiling: Ceiling) -> None:
    def as_text() -> None:
        rows = (
            (
                it.case.name,
                f"{it.first_runs} +{it.extra_runs}".removesuffix(" +0"),
                money(it.case.budget_cents + it.judge_cents),
                money(it.cents),
            )
            for it in ceiling.shares
        )
        if ceiling.shares:
            show_table(screen.out, ("case", "runs", "budget", "at most"), rows)
            screen.out.say()
        show_ceiling(screen.out, ceiling)

    cases = [
        {
            "name": case.name,
            "runs": runs,
            "extra_runs": extra_runs,
            "budget_cents": case.budget_cents,
            "judge_cents": judge_cents,
        }
        for case, runs, extra_runs, judge_cents in ceiling.shares
    ]
    screen.show(
        {"format_version": 1, "dry_run": True, "max_cost_cents": ceiling.cents, "cases": cases}, as_text
    )
