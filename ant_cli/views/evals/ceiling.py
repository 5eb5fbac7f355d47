"""The most that an eval can spend, said before it starts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ant_cli.evals.checks import CommandCheck, JudgeCheck
from ant_cli.evals.folder import Manifest
from ant_cli.evals.running import Job
from ant_cli.views.screen import Screen, Stream
from ant_cli.views.tables import show_table
from ant_cli.views.text import count, money


@dataclass(frozen=True)
class Ceiling:
    manifest: Manifest
    # Those that are still to be started.
    jobs: Sequence[Job]
    already_started: int
    spent_cents: int

    @classmethod
    def of(cls, jobs: Sequence[Job], manifest: Manifest) -> "Ceiling":
        started = {job: record for job in jobs if (record := job.folder.read()) and record.session_id}
        spent = sum(record.cost_cents or 0 for record in started.values())
        return cls(manifest, [job for job in jobs if job not in started], len(started), spent)

    @property
    def budgets_cents(self) -> int:
        return sum(job.case.budget_cents for job in self.jobs)

    @property
    def cents(self) -> int:
        cap = self.manifest.max_cost_cents
        return self.budgets_cents if cap is None else min(self.budgets_cents, max(cap - self.spent_cents, 0))


def show_ceiling(out: Stream, ceiling: Ceiling) -> None:
    manifest, jobs = ceiling.manifest, ceiling.jobs
    cases = {job.case.name: job.case for job in jobs}.values()
    sides = "the working tree" if manifest.draft else "what is deployed"
    sides += " and what is deployed" if manifest.deployed_cases else ""
    if ceiling.already_started:
        out.say(f"{count(ceiling.already_started, 'run')} began earlier, and will not be started again.")
    if not jobs:
        return
    most = f"at most {money(ceiling.cents)}"
    if ceiling.cents < ceiling.budgets_cents:
        most += f" by --max-cost, of {money(ceiling.budgets_cents)} in budgets"
    out.say(f"{count(len(jobs), 'run')} of {count(len(cases), 'case')}, on {sides}: {most}.", "bold")
    judged = sum(isinstance(check, JudgeCheck) for job in jobs for check in job.case.checks)
    if manifest.local:
        out.say("On the emulator, costs are made up and nothing is spent.", "dim")
    else:
        extra = f" The judge, {manifest.judge_model}, adds {count(judged, 'request')}." if judged else ""
        out.say(f"Each thread can pass its session's budget by one request.{extra}", "dim")
    if any(tool.argv for case in cases for tool in case.tools.values()) or any(
        isinstance(check, CommandCheck) for case in cases for check in case.checks
    ):
        out.say("These cases run commands on this machine.", "dim")
    if any(store.writable for case in cases for store in case.memory):
        out.say("These cases can write to memory.", "yellow")


def show_dry_run(screen: Screen, ceiling: Ceiling) -> None:
    budgets = {job.case.name: job.case.budget_cents for job in ceiling.jobs}
    runs = Counter(job.case.name for job in ceiling.jobs)

    def as_text() -> None:
        rows = ((n, str(runs[n]), money(cents), money(cents * runs[n])) for n, cents in budgets.items())
        if budgets:
            show_table(screen.out, ("case", "runs", "budget", "at most"), rows)
            screen.out.say()
        show_ceiling(screen.out, ceiling)

    cases = [{"name": name, "runs": runs[name], "budget_cents": cents} for name, cents in budgets.items()]
    screen.show(
        {"format_version": 1, "dry_run": True, "max_cost_cents": ceiling.cents, "cases": cases}, as_text
    )
