"""The most that an eval can spend, said before it starts."""

from ant_cli.evals.ceiling import Ceiling
from ant_cli.evals.checks import CommandCheck, flattened
from ant_cli.evals.results import FORMAT_VERSION
from ant_cli.ops.evals.regrade import PreparedRegrade
from ant_cli.quantities import count, money
from ant_cli.values import JsonObject
from ant_cli.views.screen import Screen, Stream
from ant_cli.views.tables import show_table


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
    if manifest.local:
        most += " (not real money)"
    out.say(f"{count(ceiling.first_runs, 'run')} of {count(len(cases), 'case')}, on {sides}: {most}.", "bold")
    if extra_runs := sum(share.extra_runs for share in shares):
        dollars = money(sum(it.extra_runs * it.cents_a_run for it in shares))
        said = f"up to {count(extra_runs, 'extra run')} ({dollars}), made only for cases that lose passes"
        out.say(f"The budgets include {said}.", "dim")
    if ceiling.judge_cents:
        out.say(
            f"The budgets include {money(ceiling.judge_cents)} for the judge, {manifest.judge_model}.", "dim"
        )
    if not manifest.local:
        out.say("Each thread can pass its session's budget by one request.", "dim")
    if any(it.argv for case in cases for entries in case.tools.values() for it in entries) or any(
        isinstance(check, CommandCheck) for case in cases for check in flattened(case.checks)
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
                money(it.cents_a_run),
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
    screen.show(_dry_run_json(ceiling.cents) | {"cases": cases}, as_text)


def regrade_price(regrade: PreparedRegrade) -> str:
    return f"The judge, {regrade.manifest.judge_model}, costs at most {money(regrade.cents)}."


def show_regrade_dry_run(screen: Screen, regrade: PreparedRegrade) -> None:
    said = f"This would grade {count(len(regrade.cases), 'case')} again, and start no session."
    said += f" {regrade_price(regrade)}" if regrade.cents else ""
    screen.show(_dry_run_json(regrade.cents), lambda: screen.out.say(said))


def _dry_run_json(cents: int) -> JsonObject:
    return {"format_version": FORMAT_VERSION, "dry_run": True, "max_cost_cents": cents}
